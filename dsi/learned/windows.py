"""The keys around a gap, in the gap's own frame of reference, and the curves that can fill it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.linalg import block_diag

from dsi.learned import states as st
from dsi.learned.states import HEADING, ROOT_X, ROOT_Z, States
from skeletal.timeline import Times

# Where keys are dense, a window skips some, so as to see a stride and not only a velocity.
_SPACINGS = (0.03, 0.06, 0.12)
START = len(_SPACINGS)
"""The place in a window of the key that opens the gap."""
KEYS = 2 * START + 2
SHORTEST_GAP = 0.06
"""Seconds below which there is nothing to add to a polynomial."""

_WAVES = np.arange(1, 9, dtype=np.float32)
_MOMENTS = np.array([0.06, 0.18], np.float32)
CURVES = len(_WAVES) + 2 * len(_MOMENTS)
REVERSAL = block_diag(
    np.eye(2)[::-1], np.diag(-((-1) ** _WAVES)), np.roll(np.eye(2 * len(_MOMENTS)), len(_MOMENTS), axis=0)
).astype(np.float32)
"""Turns the terms of `curves` into those of the same path run backwards."""
_STEP_SCALES = np.array([0.01, 0.1, 0.3, 1.0], np.float32)
_GAP_CENTRES = np.linspace(np.log(0.08), np.log(4), 16, dtype=np.float32)
_MAX_NOISE = 0.3


def keys_around(
    times: Times, gaps: Int[np.ndarray, " gaps"], first: np.ndarray | int, last: np.ndarray | int
) -> Int[np.ndarray, "gaps 8"]:
    """The window of each gap, named by the key before it. Keys `first` and `last` repeat as needed."""
    window = [gaps, gaps + 1]
    for spacing in _SPACINGS:
        earlier = np.searchsorted(times, times[window[0]] - spacing, side="right") - 1
        later = np.searchsorted(times, times[window[-1]] + spacing)
        window = [np.maximum(earlier, first), *window, np.minimum(later, last)]
    return np.stack(window, axis=1)


def turn_root(states: Float[np.ndarray, "gaps n 76"], radians: Float[np.ndarray, " gaps"]) -> None:
    """Turn the root's path about the vertical, in place."""
    cos, sin = np.cos(radians)[:, None], np.sin(radians)[:, None]
    x, z = states[..., ROOT_X], states[..., ROOT_Z]
    states[..., ROOT_X], states[..., ROOT_Z] = cos * x + sin * z, cos * z - sin * x


def centre(states: Float[np.ndarray, "gaps n 76"]) -> Float[np.ndarray, " gaps"]:
    """See each row of states, in place, from the middle of its gap; return the heading there."""
    placed = [ROOT_X, ROOT_Z, HEADING]
    middle = states[:, START : START + 2, placed].mean(axis=1)
    states[..., placed] -= middle[:, None]
    turn_root(states, -middle[:, 2])
    return middle[:, 2]


@dataclass(frozen=True, eq=False)
class Windows:
    """Gaps with their keys, centred."""

    states: Float[np.ndarray, "gaps 8 76"]
    steps: Float[np.ndarray, "gaps 7"]
    """Seconds from each key to the next; 0 where there is no such key."""
    noise: Float[np.ndarray, "gaps 8 5"]
    """For each body part, in radians."""
    backwards: Bool[np.ndarray, "gaps 1"]
    """Whether time runs the other way, which is nearly as good a motion to learn from."""

    def mirrored(self) -> Self:
        """The same gaps in the mirrored motion."""
        return replace(self, states=st.mirror(self.states), noise=self.noise[..., st.MIRRORED_PARTS])

    def reversed(self) -> Self:
        """The same gaps with time running the other way."""
        return type(self)(self.states[:, ::-1], self.steps[:, ::-1], self.noise[:, ::-1], ~self.backwards)

    def inputs(self) -> dict[str, np.ndarray]:
        """The arguments of `network.forward`."""
        noise = np.minimum(self.noise, _MAX_NOISE)
        slopes = np.diff(self.states, axis=1) / (self.steps[..., None] + np.float32(0.15))
        speeds = np.sqrt(np.square(slopes) @ st.GROUPS.T) + np.float32(0.02)
        onward = (slopes[:, 1:] * slopes[:, :-1]) @ st.GROUPS.T / (speeds[:, 1:] * speeds[:, :-1])
        ankles = st.ankles(self.states)
        strides = np.diff(ankles, axis=1)
        lengths = np.linalg.norm(strides, axis=2, keepdims=True)
        parts = (
            self.states[:, START : START + 2],
            slopes,
            # These follow from the rest, but a small network is slow to find that a foot stayed where it was.
            np.log(speeds),
            onward,
            np.sqrt(np.maximum(ankles[:, :, 1], 0)),
            strides / (lengths + np.float32(0.15)),
            np.log(lengths + np.float32(0.01)),
            np.exp(-self.steps[..., None] / _STEP_SCALES),
            np.exp(-8 * np.square(np.log(self.steps[:, START, None]) - _GAP_CENTRES)),
            np.sqrt(noise),
            self.backwards,
        )
        features = np.concatenate([part.reshape(len(slopes), -1) for part in parts], axis=1)
        return {
            "features": features,
            "slopes": slopes,
            "groups": st.GROUPS,
            "noise": noise[:, START : START + 2, st.PART_OF],
        }


def curves(fraction: Float[np.ndarray, "*batch"], gap: Float[np.ndarray, "*batch"]) -> States:
    """The weights, at `fraction` of a gap of so many seconds, of its two ends and then of its `CURVES`.

    The curves vanish at both ends. Waves span the gap; the rest carry momentum out of it and into it.
    """
    u, gap = fraction[..., None], gap[..., None]
    size = gap / (gap + np.float32(0.4))
    since, until = u * gap / _MOMENTS, (1 - u) * gap / _MOMENTS
    waves = size * np.sin(np.float32(np.pi) * u * _WAVES) / np.sqrt(_WAVES)
    leaving, arriving = since * np.exp(-since) * (1 - u), until * np.exp(-until) * u
    return np.concatenate([1 - u, u, waves, 4 * _MOMENTS * leaving, 4 * _MOMENTS * arriving], axis=-1)
