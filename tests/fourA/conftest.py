import json
from fractions import Fraction

import av
import pytest

import engine_bridge
from fourA import cli
from fourA.demo_motions import demo_motions


@pytest.fixture(scope="session")
def waving():
    """A motion, and the scene and pictures of someone doing it."""
    motion = demo_motions(1.0)["wave"]
    scene = engine_bridge.studio_scene(motion, 0.3, (320, 320))
    return motion, scene, list(engine_bridge.frames(scene))


@pytest.fixture(scope="session")
def encode():
    """Writes pictures as some camera might have."""

    def write(path, pictures, fps=30, milliseconds=None, degrees=0, codec="libx264", options=None):
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(str(path), "w", options=options or {}) as container:
            stream = container.add_stream(codec, fps)
            encoder = stream.codec_context
            encoder.height, encoder.width = pictures[0].shape[:2]
            encoder.qmax = 4 if codec == "mpeg4" else encoder.qmax
            if degrees:
                stream.set_display_rotation(degrees)
            if milliseconds is not None:
                encoder.time_base = Fraction(1, 1000)
            for number, picture in enumerate(pictures):
                frame = av.VideoFrame.from_ndarray(picture.copy(), "rgb24")
                frame.pts = number if milliseconds is None else milliseconds[number]
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
        return path

    return write


@pytest.fixture
def foura(capsys):
    """Runs the command and gives its JSON."""

    def run(*words):
        capsys.readouterr()
        cli.main([*map(str, words), "--json"])
        return json.loads(capsys.readouterr().out)

    return run
