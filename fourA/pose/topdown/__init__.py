"""Top-down whole-body models: from a picture and a person's box to COCO-WholeBody's 133 points."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, Protocol, get_args

import numpy as np
from jaxtyping import Float

from fourA.footage import Picture
from fourA.pose.topdown import mmpose_adapter, published
from qgcn.config import Device
from skeletal.errors import InputError

ModelName = Literal["hrnet", "rtmw", "mmpose"]

_PACKAGES = {"hrnet": ("timm", "pooch"), "rtmw": ("onnxruntime", "pooch"), "mmpose": ("mmpose", "pooch")}


class TopDown(Protocol):
    def __call__(
        self, pictures: Sequence[Picture], boxes: Float[np.ndarray, "people 4"]
    ) -> tuple[Float[np.ndarray, "people 133 2"], Float[np.ndarray, "people 133"]]:
        """One RGB picture for each tight box (x1, y1, x2, y2 in pixels).

        Gives COCO-WholeBody points in pixels, and confidence from 0 to 1.
        """


def check_model(name: ModelName, weights: str | None) -> None:
    """Raise what `open_model` would for a missing package or file, and download published weights."""
    _locate(name, weights)


def _locate(name: ModelName, weights: str | None) -> Path:
    if name not in get_args(ModelName):
        raise InputError(f"the pose model must be one of {', '.join(get_args(ModelName))}, not {name!r}")
    if missing := [package for package in _PACKAGES[name] if find_spec(package) is None]:
        remedy = "install that, or use hrnet" if name == "mmpose" else f'pip install ".[{name}]"'
        raise InputError(f"the {name} pose model needs {' and '.join(missing)}: {remedy}")
    path = published.locate(published.SIMCC if name == "rtmw" else published.HRNET, weights)
    if name == "mmpose":
        mmpose_adapter.find_config(path)
    return path


@lru_cache(maxsize=2)
def open_model(name: ModelName, weights: str | None = None, device: Device = "auto") -> TopDown:
    """`weights` is a file or the short name of a published model; by default the most accurate one."""
    path = _locate(name, weights)
    if name == "rtmw":
        from fourA.pose.topdown.rtmw import RTMW

        return RTMW(path, device)
    if name == "hrnet":
        from fourA.pose.topdown.hrnet import HRNet

        return HRNet(path, device)
    return mmpose_adapter.MMPose(path, device)
