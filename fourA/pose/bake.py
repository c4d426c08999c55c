"""Take the shipped networks out of MediaPipe 0.10.21's wheel, the last that holds them.

python -m fourA.pose.bake mediapipe-0.10.21-*.whl
"""

import zipfile
from pathlib import Path
from typing import get_args

import flatbuffers
import tyro
from ai_edge_litert.schema_py_generated import ModelT

from fourA.pose.networks import WEIGHTS, Name

_MASK = 2


def _without_mask(stored: bytes) -> bytes:
    """The body network, less the layers that only draw a segmentation mask."""
    model = ModelT.InitFromPackedBuf(stored, 0)
    (graph,) = model.subgraphs
    graph.outputs = [tensor for place, tensor in enumerate(graph.outputs) if place != _MASK]
    needed, kept = set(graph.outputs), []
    for operator in reversed(graph.operators):
        if needed.intersection(operator.outputs):
            needed.update(operator.inputs)
            kept.append(operator)
    graph.operators = kept[::-1]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def main(wheel: Path, /) -> None:
    """Write the networks into the package."""
    with zipfile.ZipFile(wheel) as archive:
        members = {Path(name).stem: name for name in archive.namelist() if name.endswith(".tflite")}
        for name in get_args(Name):
            stored = archive.read(members[name])
            baked = _without_mask(stored) if name == "pose_landmark_full" else stored
            (WEIGHTS / f"{name}.tflite").write_bytes(baked)


if __name__ == "__main__":
    tyro.cli(main)
