"""RTMW and DWPose as ONNX files. They score each column and each row of the crop (SimCC)."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from jaxtyping import Float

from fourA.footage import Picture
from fourA.pose.topdown import published
from fourA.pose.topdown.confidence import confidence
from fourA.pose.topdown.crop import Crops
from qgcn.config import Device
from skeletal.errors import InputError
from skeletal.landmarks import POINT_COUNT

_GPU, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


class RTMW:
    """A `TopDown` model, from an `.onnx` file or the zip that it is published in."""

    def __init__(self, path: Path, device: Device = "auto") -> None:
        on_gpu = device != "cpu" and _GPU in onnxruntime.get_available_providers()
        if device == "cuda" and not on_gpu:
            raise InputError(
                "the device is cuda, but ONNX Runtime has no GPU support: install onnxruntime-gpu"
            )
        model = published.read_model(path)
        self.tenfold = hashlib.sha256(model).hexdigest() == published.SIMCC["rtmw-l-384x288"].sha256
        options = onnxruntime.SessionOptions()
        # Left alone it takes every core, in each of several workers.
        options.intra_op_num_threads = torch.get_num_threads()
        options.log_severity_level = 4
        try:
            self.session = onnxruntime.InferenceSession(model, options, [_GPU, _CPU] if on_gpu else [_CPU])
        # Its errors have no base class of their own.
        except Exception as error:
            raise InputError(f"{path}: not an ONNX model that ONNX Runtime can load") from error
        (self.input, *others), outputs = self.session.get_inputs(), self.session.get_outputs()
        shape = [side if isinstance(side, int) and side > 0 else 0 for side in self.input.shape]
        if others or self.input.type != "tensor(float)" or len(shape) != 4 or shape[1] != 3 or 0 in shape[2:]:
            raise InputError(f"{path}: must take float32 RGB crops of a fixed size, not {self.input.shape}")
        self.batch, self.size = shape[0], (shape[3], shape[2])
        # Published files leave their outputs' shapes open, so only a run tells.
        self.outputs = sorted(output.name for output in outputs)
        scores = self._run(np.zeros((1, *shape[1:]), np.float32))
        if [axis.shape[1:-1] for axis in scores] != [(POINT_COUNT,)] * 2:
            shapes = [axis.shape for axis in scores]
            raise InputError(f"{path}: must give x and y scores for {POINT_COUNT} points, not {shapes}")
        if scores[0].shape[-1] * self.size[1] != scores[1].shape[-1] * self.size[0]:
            # Not named simcc_x and simcc_y, but their lengths tell which is which.
            self.outputs.reverse()

    def __call__(
        self, pictures: Sequence[Picture], boxes: Float[np.ndarray, "people 4"]
    ) -> tuple[Float[np.ndarray, "people 133 2"], Float[np.ndarray, "people 133"]]:
        if len(boxes) == 0:
            return np.empty((0, POINT_COUNT, 2)), np.empty((0, POINT_COUNT))
        crops = Crops(boxes, self.size)
        x, y = self._run(crops.cut(pictures))
        points = np.stack([x.argmax(-1) / x.shape[-1], y.argmax(-1) / y.shape[-1]], -1) * self.size
        return crops.to_picture(points), confidence(np.minimum(x.max(-1), y.max(-1)), self.tenfold)

    def _run(self, crops: Float[np.ndarray, "people 3 height width"]) -> list[np.ndarray]:
        count = len(crops)
        batch = self.batch or count
        batches = np.resize(crops, (-(-count // batch), batch, *crops.shape[1:]))
        results = [self.session.run(self.outputs, {self.input.name: inputs}) for inputs in batches]
        return [np.concatenate(parts)[:count] for parts in zip(*results, strict=True)]
