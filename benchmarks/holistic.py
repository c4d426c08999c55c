"""MediaPipe's own Holistic tracker, as a peer. It needs an environment of its own:

uv venv --python 3.12 holistic-env && uv pip install --python holistic-env mediapipe==0.10.21 av
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any


def track(python: Path, video: Path, frames: int | None = None, smooth: bool = True) -> dict[str, Any]:
    """The `seconds` that it takes under that `python`, and each frame's 3D `points`, or None."""
    request = json.dumps([str(video), frames, smooth])
    return json.loads(subprocess.run([python, __file__, request], capture_output=True, check=True).stdout)


def _answer(video: str, frames: int | None, smooth: bool) -> dict[str, Any]:
    from itertools import islice

    import av
    from mediapipe.python.solutions.holistic import Holistic

    start = time.perf_counter()
    with Holistic(smooth_landmarks=smooth) as model:
        pictures = (frame.to_ndarray(format="rgb24") for frame in av.open(video).decode(video=0))
        bodies = [model.process(picture).pose_world_landmarks for picture in islice(pictures, frames)]
    points = [body and [(p.x, p.y, p.z) for p in body.landmark] for body in bodies]
    return {"seconds": time.perf_counter() - start, "points": points}


if __name__ == "__main__":
    print(json.dumps(_answer(*json.loads(sys.argv[1]))))
