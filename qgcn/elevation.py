"""Rises and falls that feet on a flat floor do not explain: hanging, stairs, and sitting on unseen legs."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from qgcn.flight import above_surroundings
from qgcn.smoothing import Samples, smooth
from skeletal import contacts, landmarks, skeleton
from skeletal import rotations as rot
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion

_LONGEST = 5.0
"""Seconds. A slower change of height cannot be told from drift."""
_DOUBT = 0.1
"""Metres by which a still camera may misjudge the height of someone who stays on the spot."""
_DOUBT_OF_TRAVEL, _DOUBT_OF_SHIFT = 0.12, 0.3
"""More, for each metre that the person travels and that the picture slides up or down."""
_PLAINLY_SEEN = 0.5
_DEEPEST_CROUCH = 0.55
"""In leg lengths."""


def follow_height(
    motion: Motion, keypoints: Keypoints, seen: Float[np.ndarray, "frames 3"], shift: Samples
) -> Motion:
    """The grounded `motion` at the heights at which the camera saw its root, where they are beyond doubt.

    `seen` is the root from the camera, and `shift` the metres by which the background has slid down.
    """
    times, clearance = motion.times, contacts.clearance(motion)
    hips = smooth(seen[:, 1] + shift, times, 0.04)
    lowest = smooth(hips + clearance - motion.root[:, 1], times, 0.04)
    rise, lift = (above_surroundings(heights, times, _LONGEST) for heights in (hips, lowest))
    legs = keypoints.confidence[:, landmarks.KNEES + landmarks.ANKLES].mean(axis=1)
    wrists, shoulders = (keypoints.points[:, pair, 1] for pair in (landmarks.WRISTS, landmarks.SHOULDERS))
    holding_on = (wrists < shoulders).all(axis=1).mean() > 0.5

    def believed(unexplained: Samples, moved: Samples) -> Samples:
        kept = np.zeros(len(times))
        for run in contacts.runs(unexplained > 1e-3):
            around, peak = slice(max(run.start - 1, 0), run.stop + 1), unexplained[run].max()
            travel = np.linalg.norm(np.ptp(seen[around, ::2], axis=0))
            # The more the camera looks down on the person, the more an error of depth is one of height.
            steepness = np.abs(rot.normalize(seen[around])[:, 1]).mean()
            doubt = (
                _DOUBT + (_DOUBT_OF_TRAVEL + steepness / 2) * travel + _DOUBT_OF_SHIFT * np.ptp(shift[around])
            )
            # Where the hips move much further than the feet, the lifter has only misjudged a crouch.
            if doubt < peak and moved[run].max() / 2 < peak < moved[run].max() * 2:
                kept[run] = unexplained[run]
        return kept

    if np.median(legs) > _PLAINLY_SEEN or holding_on:
        raised = believed(np.maximum(lift - clearance, 0), rise)
        return replace(motion, root=motion.root + raised[:, None] * rot.Y)
    sunk = believed(*(above_surroundings(-heights, times, _LONGEST) for heights in (lowest, hips)))
    return _crouched(motion, sunk) if sunk.any() else motion


def _crouched(motion: Motion, by: Samples) -> Motion:
    """The hips lower, over the same feet."""
    ankles = contacts.ankle_points(motion)
    room = (
        motion.root[:, 1]
        - ankles[..., 1].mean(axis=1)
        - (1 - _DEEPEST_CROUCH) * skeleton.leg_length(motion.offsets)
    )
    lowered = motion.root - np.minimum(by, np.maximum(room, 0))[:, None] * rot.Y
    return contacts.place_feet(replace(motion, root=lowered), ankles)
