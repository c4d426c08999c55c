"""Fitting an estimate to the points that the detector saw, as far as their precision allows.

Each frame gets the likeliest small turns of its joints, given how a lifter errs and how the points scatter.
"""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from qgcn.batch import image_units
from qgcn.estimate import Estimate
from qgcn.smoothing import smooth
from skeletal import landmarks, skeleton
from skeletal import rotations as rot
from skeletal.blocks import in_blocks
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion

Turns = Float[np.ndarray, "frames joints 3"]
"""Radians about the own axes of each of `_JOINTS`."""
Misses = Float[np.ndarray, "frames 46"]
"""Metres from each body point to its ray, across and up the picture, times the trust in the point."""
Slopes = Float[np.ndarray, "frames 46 changes"]
"""How much of each miss goes when a joint turns, or the root moves, by its doubt."""

# Radians about X, Y and Z by which the shipped lifter typically errs on exact points of the train split.
_DOUBT_OF = {
    "Hips": (0.065, 0.04, 0.02),
    "Spine": (0.015, 0.01, 0.005),
    "Spine1": (0.11, 0.035, 0.045),
    "Spine2": (0.06, 0.015, 0.04),
    "Spine3": (0.015, 0.01, 0.005),
    "Neck": (0.07, 0.025, 0.06),
    "Head": (0.075, 0.035, 0.075),
    "Shoulder": (0.005, 0.02, 0.02),
    "Arm": (0.08, 0.06, 0.05),
    "ForeArm": (0.015, 0.055, 0.015),
    "UpLeg": (0.07, 0.08, 0.045),
    "Leg": (0.06, 0.015, 0.005),
    "Foot": (0.075, 0.085, 0.055),
    "ToeBase": (0.03, 0.005, 0.01),
}
_ROOT_DOUBT_METRES = (0.03, 0.03, 0.15)
_KINDS = [name.removeprefix("Left").removeprefix("Right") for name in skeleton.NAMES]
_JOINTS = [joint for joint, kind in enumerate(_KINDS) if kind in _DOUBT_OF]
_DOUBTS = np.array([*(_DOUBT_OF[_KINDS[joint]] for joint in _JOINTS), _ROOT_DOUBT_METRES])
_POINTS = slice(landmarks.BODY_COUNT)
_MOVES = np.pad(skeleton.ANCESTRY[landmarks.JOINTS[_POINTS]][:, _JOINTS], [(0, 0), (0, 1)], constant_values=1)
_WRISTS = skeleton.both("Hand")

_SCATTERS = np.geomspace(0.1, 0.012, 30)
"""Largest first, to win a tie."""
_OWN_SCATTER, _BOLDNESS = 0.01, 2
"""Fitted on the val split: even exact points seem to scatter, and others are best followed closely."""
_SAMPLED_FRAMES = 12
_OUTLIER_METRES = 0.08
_JITTER_SECONDS = 0.06


def refine(estimate: Estimate, keypoints: Keypoints) -> Estimate:
    """Turn the joints of `estimate` so that the body's points come nearer their rays. The root stays."""
    motion, count = estimate.motion, len(keypoints)

    def linearised(frames: slice | np.ndarray) -> tuple[Misses, Slopes]:
        return _linearised(motion.take(frames), keypoints.take(frames), estimate.focal)

    scatter = _scatter(*linearised(np.linspace(0, count - 1, min(count, _SAMPLED_FRAMES), dtype=int)))
    scatter = (scatter - _OWN_SCATTER) / _BOLDNESS
    turns = in_blocks(lambda some: _likeliest_turns(*linearised(some), scatter), count)
    turns = smooth(turns, motion.times, _JITTER_SECONDS)
    rotations = in_blocks(lambda some: _turned(motion.take(some), turns[some]), count)
    return replace(estimate, motion=replace(motion, rotations=rotations))


def _linearised(motion: Motion, keypoints: Keypoints, focal: float) -> tuple[Misses, Slopes]:
    world, joints = motion.forward()
    points = landmarks.locate(world, joints)[:, _POINTS, None]
    rays = image_units(keypoints.points[:, _POINTS], keypoints.image_size) / focal
    # A ray is where two planes through the camera meet.
    normals = np.eye(2, 3) + rays[..., None] * rot.Z
    misses = -np.vecdot(points, normals)
    trust = _trust(misses, keypoints.confidence[:, _POINTS, None])

    # In Plücker's coordinates, how fast a turn takes a point through a plane is one product.
    lines = np.concatenate([np.cross(points, normals), normals], axis=-1) * trust[..., None]
    axes = rot.to_matrix(world[:, _JOINTS]).mT
    screws = np.zeros((len(motion), *_DOUBTS.shape, 6))
    screws[:, :-1] = np.concatenate([axes, np.cross(joints[:, _JOINTS, None], axes)], axis=-1)
    screws[:, -1, :, 3:] = np.eye(3)
    slopes = lines.reshape(len(motion), -1, 6) @ screws.reshape(len(motion), -1, 6).mT
    slopes *= (_MOVES[..., None] * _DOUBTS).reshape(len(_MOVES), -1).repeat(2, axis=0)
    return (misses * trust).reshape(len(motion), -1), slopes


def _trust(
    misses: Float[np.ndarray, "frames 23 2"], confidence: Float[np.ndarray, "frames 23 1"]
) -> Float[np.ndarray, "frames 23 1"]:
    """A large miss is likelier the detector's mistake, such as swapped legs, than the network's."""
    weights = np.broadcast_to(confidence**2 + 1e-9, misses.shape)
    apart = misses - np.average(misses, axis=1, weights=weights, keepdims=True)
    return confidence / (1 + np.square(apart / _OUTLIER_METRES).sum(axis=-1, keepdims=True) ** 2)


def _scatter(misses: Misses, slopes: Slopes) -> float:
    """Metres by which the points err, next to the joints' doubts: the likeliest of `_SCATTERS`.

    Misses that no turn could cause can only be the detector's, which is what tells the two apart.
    """
    spreads, axes = np.linalg.eigh(slopes @ slopes.mT)
    variances = 1 + spreads / _SCATTERS[:, None, None] ** 2
    # Each frame has its own scale, or the hardest one would decide for all.
    scales = (np.matvec(axes.mT, misses) ** 2 / variances).sum(axis=-1) + 1e-18
    counts = np.count_nonzero(misses, axis=1)
    best = (np.log(variances).sum(axis=(1, 2)) + np.log(scales) @ counts).argmin()
    # Next to a poor lifter any detector is precise, but following it would take more than small turns.
    return max(_SCATTERS[best], _BOLDNESS * np.sqrt(np.median(scales[best] / np.maximum(counts, 1))))


def _likeliest_turns(misses: Misses, slopes: Slopes, scatter: float) -> Turns:
    covariances = slopes @ slopes.mT + scatter**2 * np.eye(misses.shape[1])
    changes = slopes.mT @ np.linalg.solve(covariances, misses[..., None])
    return (changes.reshape(-1, *_DOUBTS.shape) * _DOUBTS)[:, :-1]


def _turned(motion: Motion, turns: Turns) -> skeleton.Pose:
    pose = motion.rotations.copy()
    pose[:, _JOINTS] = rot.multiply(pose[:, _JOINTS], rot.from_rotvec(turns))
    # Hands point where their own points said, whatever the arms did.
    before, after = motion.forward()[0], replace(motion, rotations=pose).forward()[0]
    pose[:, _WRISTS] = rot.relative(after[:, skeleton.PARENTS[_WRISTS]], before[:, _WRISTS])
    return pose
