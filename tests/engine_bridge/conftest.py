import pytest

from engine_bridge import RenderOptions, read_labels, sample_scene
from engine_bridge.labels import write_labels


@pytest.fixture
def options_from(tmp_path):
    """Makes options with a scene file of this text."""

    def make(text="", **options):
        (tmp_path / "scene.toml").write_text(text + "\n", encoding="utf-8")
        return RenderOptions(scene=tmp_path / "scene.toml", **{"size": "160x120"} | options)

    return make


@pytest.fixture
def staged(options_from, stroll):
    """Makes a scene from a scene file's text; by default of four frames of walking."""

    def make(text="", motion=None, seed=0, view=0, **options):
        motions = stroll(0.1) if motion is None else motion
        return sample_scene(motions, options_from(text, **options), seed, (), view)

    return make


@pytest.fixture
def labels_of(tmp_path):
    def make(scene, kinds=("all",)):
        write_labels(scene, tmp_path / "labels.npz", kinds)
        return read_labels(tmp_path / "labels.npz")

    return make
