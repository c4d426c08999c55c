"""The limit on how long any input may last."""

from skeletal.errors import InputError

MAX_HOURS = 18
"""At 30 frames a second, the least at which motion is rebuilt, that fits `timeline.MAX_FRAMES`."""


def check_duration(seconds: float) -> None:
    """Raise if footage, keypoints or a motion last longer than the limit."""
    if seconds > 3600 * MAX_HOURS:
        raise InputError(f"lasts {seconds / 3600:,.4g} hours, past the limit of {MAX_HOURS}")
