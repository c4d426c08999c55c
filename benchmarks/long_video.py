"""Time and peak memory of the commands on a minute and on an hour of video. Needs Linux.

python benchmarks/long_video.py
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import tyro

import engine_bridge
from fourA.demo_motions import demo_motions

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


def main(minutes: tuple[int, ...] = (1, 60), command: str = "recover", sparse: bool = True) -> None:
    """Run `foura COMMAND` on a waving person."""
    print("| minutes | seconds | peak memory, MB |\n| --- | --- | --- |")
    with TemporaryDirectory() as name:
        folder = Path(name)
        scene = engine_bridge.studio_scene(
            demo_motions(SECONDS)["wave"].take(slice(SECONDS * FPS)), 0.3, SIZE
        )
        with engine_bridge.VideoWriter(folder / "clip.mp4", SIZE, FPS) as writer:
            for picture in engine_bridge.frames(scene):
                writer.write(picture)
        for length in minutes:
            repeat(folder / "clip.mp4", folder / "long.mp4", length * 60 // SECONDS)
            words = [command, folder / "long.mp4", "--out", folder / "out.npz", *["--sparse", "res"] * sparse]
            start = time.perf_counter()
            process = subprocess.Popen([Path(sys.executable).with_name("foura"), *words], stdout=sys.stderr)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit(f"foura {command} failed")
            print(
                f"| {length} | {time.perf_counter() - start:.0f} | {usage.ru_maxrss / 1024:.0f} |", flush=True
            )


if __name__ == "__main__":
    tyro.cli(main)
