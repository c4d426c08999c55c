"""Filling the gaps of one unit motion with the network."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int
from scipy.special import expit

from dsi import polynomials
from dsi.channels import from_channels, linear, locate, to_channels
from dsi.learned import network, windows
from dsi.learned import states as st
from dsi.learned.network import Prediction
from dsi.learned.planting import plant_feet
from dsi.learned.windows import KEYS, Windows
from dsi.smoothing import noise_level
from skeletal import limits, skeleton
from skeletal import rotations as rot
from skeletal.motion import Motion
from skeletal.timeline import Times

_GAPS_AT_ONCE = 512


def fill_gaps(keys: Motion, times: Times, weights: dict[str, np.ndarray]) -> Motion:
    """The motion at `times`, which lie between the first and the last of two or more keys without cuts."""
    # The keys join the frames, so that every correction can be made to vanish at them.
    _, _, fraction = locate(keys.times, times)
    nodes = np.union1d(keys.times, times[fraction % 1 > 0])
    is_key, steps = np.isin(nodes, keys.times), np.diff(keys.times)
    gaps = np.flatnonzero(steps > windows.SHORTEST_GAP)
    if len(gaps):
        prediction = _predict(keys, gaps, weights)
        keys = _corrected(keys, gaps, prediction)
    guess = from_channels(polynomials.damped(keys.times, to_channels(keys), nodes), keys, nodes)
    if len(gaps) == 0:
        return guess.at(times)

    before, _, fraction = locate(keys.times, nodes)
    frames = np.flatnonzero(np.isin(before, gaps))
    rows = np.searchsorted(gaps, before[frames])
    curves = windows.curves(fraction[frames], steps[before[frames]])
    states = linear(keys.times, st.to_states(keys), nodes)[frames]
    for curve in range(windows.CURVES):
        states += curves[:, 2 + curve, None] * prediction.bends[rows, curve]
    planted = np.zeros((len(nodes), 4))
    planted[frames] = expit(np.einsum("ft,fts->fs", curves, prediction.contacts[rows]))

    rotations, root = guess.rotations.copy(), guess.root.copy()
    rotations[frames], root[frames] = st.pose_like(states, guess.take(frames))
    motion = _within_limits(replace(guess, rotations=rotations, root=root), is_key)
    if keys.known[skeleton.LOWER].all():
        motion = plant_feet(motion, planted, is_key)
    return motion.at(times)


def _predict(keys: Motion, gaps: Int[np.ndarray, " gaps"], weights: dict[str, np.ndarray]) -> Prediction:
    """The mean of what the network says of the gaps and of their mirror images, in the world's frame."""
    states, noise, parts = st.to_states(keys), noise_level(st.part_confidence(keys)), []
    for some in np.array_split(gaps, -(-len(gaps) // _GAPS_AT_ONCE)):
        around = windows.keys_around(keys.times, some, 0, len(keys) - 1)
        heading = windows.centre(seen := states[around])
        view = Windows(seen.astype(np.float32), np.diff(keys.times[around]).astype(np.float32), noise[around], np.zeros((len(some), 1), bool))
        plain, mirrored = (network.forward(weights, **side.inputs()) for side in (view, view.mirrored()))
        ends, bends = ((ours + st.mirror(theirs)) / 2 for ours, theirs in zip(plain[:2], mirrored[:2], strict=True))
        windows.turn_root(ends, heading)
        windows.turn_root(bends, heading)
        parts.append((ends, bends, (plain.contacts + mirrored.contacts[..., st.MIRRORED_SOLES]) / 2))
    return Prediction(*map(np.concatenate, zip(*parts, strict=True)))


def _corrected(keys: Motion, gaps: Int[np.ndarray, " gaps"], prediction: Prediction) -> Motion:
    """Doubtful keys, moved to where the gaps on both sides would have them."""
    doubtful = (keys.confidence > 0) & (keys.confidence < 1)
    if not doubtful.any():
        return keys
    votes, errors = np.zeros(len(keys)), np.zeros((len(keys), st.SIZE))
    for end in range(2):
        votes[gaps + end] += 1
        errors[gaps + end] += prediction.ends[:, end]
    # A key with a near neighbour has been smoothed with it, and moving it alone would be a jolt.
    neighbours = np.r_[1, np.full(len(keys) - 2, 2), 1]
    rotations, root = st.pose_like(st.to_states(keys) + errors * ((votes == neighbours) / neighbours)[:, None], keys)
    rotations = np.where(doubtful[..., None], limits.limit_joints(rotations), keys.rotations)
    return replace(keys, rotations=rotations, root=np.where(doubtful[:, :1], root, keys.root))


def _within_limits(motion: Motion, is_key: np.ndarray) -> Motion:
    """No joint further beyond its limits than the keys around it are."""
    excess = rot.to_rotvec(rot.relative(limits.limit_joints(motion.rotations), motion.rotations))
    size = np.linalg.norm(excess, axis=-1)
    allowed = linear(motion.times[is_key], size[is_key], motion.times)
    removed = excess * (1 - np.minimum(allowed, size) / np.maximum(size, 1e-12))[..., None]
    return replace(motion, rotations=rot.multiply(motion.rotations, rot.from_rotvec(-removed)))
