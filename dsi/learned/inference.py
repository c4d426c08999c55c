"""Filling the gaps of one unit motion with the network."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
from jaxtyping import Int
from scipy.special import expit

from dsi import constraints, polynomials
from dsi.channels import from_channels, linear, locate, to_channels
from dsi.learned import network, windows
from dsi.learned import states as st
from dsi.learned.network import Prediction
from dsi.learned.planting import plant_feet
from dsi.learned.windows import Windows
from dsi.smoothing import noise_level
from skeletal import blocks, contacts
from skeletal.motion import Motion
from skeletal.timeline import Times

_GAPS_AT_ONCE = 256
_STILL_RADIANS = 0.004


def fill_gaps(keys: Motion, times: Times, weights: dict[str, np.ndarray]) -> Iterator[Motion]:
    """In pieces, the motion at `times`, which lie within two or more keys without cuts."""
    gaps = np.flatnonzero(np.diff(keys.times) > windows.SHORTEST_GAP)
    prediction = _predict(keys, gaps, weights)
    keys = _corrected(keys, gaps, prediction)
    channels = to_channels(keys)
    # The keys join the frames, so that every correction can be made to vanish at them. That also lets a
    # long motion be worked on in pieces that fit the processor's cache.
    before, _, fraction = locate(keys.times, times)
    for first, last in pairwise([*np.unique(before[:: blocks.FRAMES_AT_ONCE]), len(keys) - 1]):
        frames, own = (slice(*np.searchsorted(starts, (first, last))) for starts in (before, gaps))
        ends = keys.take(slice(first, last + 1))
        nodes = np.union1d(ends.times, times[frames][fraction[frames] % 1 > 0])
        guess = from_channels(polynomials.damped(keys.times, channels, nodes), keys, nodes)
        motion = _bent(guess, ends, gaps[own] - first, Prediction(*(part[own] for part in prediction)))
        left, _, onward = locate(nodes, times[frames])
        yield replace(motion.take(left + np.round(onward).astype(int)), times=times[frames])


def _bent(guess: Motion, keys: Motion, gaps: Int[np.ndarray, " gaps"], prediction: Prediction) -> Motion:
    """`guess`, whose frames include `keys`, with the network's curves in `gaps` and planted feet."""
    before = np.searchsorted(keys.times, guess.times[:-1], side="right") - 1
    down = contacts.foot_contacts(keys)
    planted = (down[before] & down[before + 1]).astype(float)
    if len(frames := np.flatnonzero(np.isin(before, gaps))):
        rows, seconds = np.searchsorted(gaps, before[frames]), np.diff(keys.times)[before[frames]]
        since = guess.times[[frames, frames + 1]] - keys.times[before[frames]]
        curves = windows.curves(since / seconds, seconds)
        planted[frames] = expit(np.einsum("eft,fts->efs", curves, prediction.contacts[rows]).min(axis=0))
        states = linear(keys.times, st.to_states(keys), guess.times[frames])
        states += np.einsum("fc,fcs->fs", curves[0, :, 2:], prediction.bends[rows])
        guess.rotations[frames], guess.root[frames] = st.pose_like(states, guess.take(frames))
    motion = constraints.within_limits(plant_feet(guess, planted, np.isin(guess.times, keys.times)), keys)
    return constraints.above_floor(constraints.with_stand_ins(motion, keys), keys)


def _predict(keys: Motion, gaps: Int[np.ndarray, " gaps"], weights: dict[str, np.ndarray]) -> Prediction:
    """What the network says of the gaps, in the world's frame."""
    states, noise = st.to_states(keys), noise_level(st.part_confidence(keys))
    terms, logits = (np.zeros((len(gaps), 2 + windows.CURVES, size), np.float32) for size in (st.SIZE, 4))
    for start in range(0, len(gaps), _GAPS_AT_ONCE):
        some = slice(start, start + _GAPS_AT_ONCE)
        around = windows.keys_around(keys.times, gaps[some], 0, len(keys) - 1)
        heading = windows.centre(seen := states[around])
        steps, backwards = np.diff(keys.times[around]).astype(np.float32), np.zeros((len(around), 1), bool)
        view = Windows(seen.astype(np.float32), steps, noise[around], backwards)
        terms[some], logits[some] = _mean_opinion(view, weights)
        windows.turn_root(terms[some], heading)
        # Captured people always sway a little, and so does the network; a held pose must not.
        terms[some] *= np.minimum(np.ptp(seen, axis=1).max(axis=1) / _STILL_RADIANS, 1)[:, None, None]
    return Prediction(terms[:, :2], terms[:, 2:], logits)


def _mean_opinion(view: Windows, weights: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The terms and the contacts' logits, over the gaps as they are, mirrored, backwards, and both."""
    opinions = []
    for backwards, mirrored in product((False, True), repeat=2):
        seen = view.reversed() if backwards else view
        inputs: dict[str, network.Array] = (seen.mirrored() if mirrored else seen).inputs()
        ends, bends, logits = network.forward(weights, **inputs)
        terms = np.concatenate([ends, bends], axis=1)
        if mirrored:
            terms, logits = st.mirror(terms), logits[..., st.MIRRORED_SOLES]
        opinions.append([windows.REVERSAL @ part if backwards else part for part in (terms, logits)])
    terms, logits = (np.mean(parts, axis=0) for parts in zip(*opinions, strict=True))
    return terms, logits


def _corrected(keys: Motion, gaps: Int[np.ndarray, " gaps"], prediction: Prediction) -> Motion:
    """Doubtful keys, moved to where the gaps on both sides would have them."""
    if len(gaps) == 0 or np.isin(keys.confidence, (0, 1)).all():
        return keys
    votes, errors = np.zeros(len(keys)), np.zeros((len(keys), st.SIZE))
    for end in range(2):
        votes[gaps + end] += 1
        errors[gaps + end] += prediction.ends[:, end]
    # A key with a near neighbour has been smoothed with it, and moving it alone would be a jolt.
    neighbours = np.r_[1, np.full(len(keys) - 2, 2), 1]
    rotations, root = st.pose_like(
        st.to_states(keys) + errors * ((votes == neighbours) / neighbours)[:, None], keys
    )
    return constraints.settled(replace(keys, rotations=rotations, root=root), keys)
