"""Time and peak memory of the commands on a minute and on an hour of video. Needs Linux.

python benchmarks/long_video.py [--stored]
"""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import tyro

import engine_bridge
from fourA.demo_motions import demo_motions
from skeletal import timeline
from skeletal.keypoints import Keypoints

FPS, SIZE, SECONDS = 30, (320, 240), 6


def repeat(clip: Path, path: Path, times: int) -> None:
    """The same packets again and again, which needs no encoding."""
    with av.open(str(path), "w") as long:
        with av.open(str(clip)) as short:
            stream = long.add_stream_from_template(short.streams.video[0])
        for turn in range(times):
            with av.open(str(clip)) as short:
                for packet in filter(lambda packet: packet.size, short.demux()):
                    shift = round(turn * SECONDS / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    long.mux(packet)


def repeat_keypoints(clip: Keypoints, path: Path, times: int, sparse: bool) -> None:
    """What detection would find in the repeated clip, without the wait."""
    count = times * len(clip)
    frames = timeline.res_frames(count, np.random.default_rng(0)) if sparse else np.arange(count)
    tiled = {k: a[frames % len(clip)] for k, a in vars(clip).items() if isinstance(a, np.ndarray)}
    replace(clip, **tiled | {"times": frames / FPS}).save(path)


def run(*words: Path | str) -> tuple[float, float]:
    """The seconds and the peak megabytes of a `foura` command."""
    start = time.perf_counter()
    process = subprocess.Popen([Path(sys.executable).with_name("foura"), *words], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"foura {words[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main(
    minutes: tuple[int, ...] = (1, 60),
    command: str = "recover",
    sparse: bool = True,
    stored: bool = False,
    out: str = "out.bvh",
) -> None:
    """Run `foura COMMAND` on a waving person: on the video, or on its `stored` keypoints."""
    print("| minutes | seconds | peak memory, MB |\n| --- | --- | --- |")
    with TemporaryDirectory() as name:
        folder = Path(name)
        scene = engine_bridge.studio_scene(
            demo_motions(SECONDS)["wave"].take(slice(SECONDS * FPS)), 0.3, SIZE
        )
        with engine_bridge.VideoWriter(folder / "clip.mp4", SIZE, FPS) as writer:
            for picture in engine_bridge.frames(scene):
                writer.write(picture)
        if stored:
            run("detect", folder / "clip.mp4", "--out", folder / "clip.npz")
        for length in minutes:
            source, times = folder / ("long.npz" if stored else "long.mp4"), length * 60 // SECONDS
            if stored:
                repeat_keypoints(Keypoints.load(folder / "clip.npz"), source, times, sparse)
            else:
                repeat(folder / "clip.mp4", source, times)
            thinning = ["--sparse", "res"] * (sparse and not stored)
            seconds, megabytes = run(command, source, "--out", folder / out, *thinning)
            print(f"| {length} | {seconds:.0f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
