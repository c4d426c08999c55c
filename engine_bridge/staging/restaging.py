"""What the scene settings change in the motions themselves."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from engine_bridge.staging.settings import People
from skeletal import rotations as rot
from skeletal.motion import Motion, concatenate


def restaged(group: list[Motion], people: People) -> list[Motion]:
    """Motions that are on the same even frames, smoothed and moved as `people` asks."""
    if people.smoothing:
        group = [concatenate([_smoothed(unit, people.smoothing) for unit in m.split()]) for m in group]
    if people.planar:
        group = [replace(motion, root=motion.root * (1, 1, 0)) for motion in group]
    if people.centred:
        travel = np.mean([motion.root for motion in group], axis=0) * (1, 0, 1)
        group = [replace(motion, root=motion.root - travel) for motion in group]
    return group


def _smoothed(motion: Motion, seconds: float) -> Motion:
    rotations, root = (
        gaussian_filter1d(track, seconds * motion.fps, axis=0, mode="nearest")
        for track in (rot.align_signs(motion.rotations), motion.root)
    )
    return replace(motion, rotations=rot.normalize(rotations), root=root)
