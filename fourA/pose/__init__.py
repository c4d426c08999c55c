"""2D pose: from pictures to `Keypoints`. A new detector is one file here and one case below."""

from typing import TYPE_CHECKING, Literal, get_args

from skeletal.errors import InputError

if TYPE_CHECKING:
    from fourA.pose.detector import Detector

PoseName = Literal["mediapipe"]


def open_detector(name: PoseName) -> "Detector":
    """A detector that has seen nothing yet."""
    if name not in get_args(PoseName):
        raise InputError(f"pose must be one of {', '.join(get_args(PoseName))}, not {name!r}")
    from fourA.pose.holistic import HolisticDetector

    return HolisticDetector()
