"""2D pose: from pictures to `Keypoints`. People are found in one way, then described by the chosen model."""

from typing import Literal

PoseName = Literal["mediapipe", "hrnet", "rtmw", "mmpose"]
