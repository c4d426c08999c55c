"""Training examples: gaps of every kind cut into motion capture, between clean or noisy keys."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import loky
import numpy as np
from jaxtyping import Float, Int

from dsi.learned import states as st
from dsi.learned import windows
from dsi.learned.windows import KEYS, START, Windows
from dsi.options import DEFAULT_SETTINGS
from dsi.smoothing import noise_level
from skeletal import contacts, corpus, timeline
from skeletal.errors import InputError
from skeletal.motion import Motion

_FRAMES_ASKED = 6
_LIFTED_SHARE = 0.2
_BACKWARDS_SHARE = 0.35
_SHORTEST_CLIP = 8
_CORES_TO_TRAIN = 6
_REST = np.append(np.pad(st.AXES.T, ((0, 0), (0, 1))), 0).astype(np.float32)


class Examples:
    """All clips and their mirror images, end to end."""

    def __init__(self, motions: Iterable[Motion], augment: bool) -> None:
        self.augment = augment
        clips = [
            clip
            for motion in motions
            for clip in corpus.without_glitches(motion)
            if len(clip) >= _SHORTEST_CLIP
        ]
        if not clips:
            raise InputError(f"there is no clip of {_SHORTEST_CLIP} frames or more to learn from")
        states = np.concatenate([st.to_states(clip).astype(np.float32) for clip in clips])
        planted = np.concatenate([contacts.foot_contacts(clip) for clip in clips])
        self.states = np.concatenate([states, st.mirror(states)])
        self.planted = np.concatenate([planted, planted[:, st.MIRRORED_SOLES]])
        self.clip_of = np.repeat(np.arange(2 * len(clips)), [len(clip) for clip in clips] * 2)
        self.times = np.cumsum(
            np.concatenate([np.diff(clip.times, prepend=clip.times[0] - 1) for clip in clips] * 2)
        )

    def batches(self, count: int, size: int, rng: np.random.Generator) -> Iterator[dict[str, np.ndarray]]:
        """`count` batches: the network's inputs, and the truth on a few frames of each gap."""
        frames = len(self.times)
        stride, holes = rng.integers(2, 9), rng.random(frames // 24 + 1) < 0.35
        patterns = (
            (0.40, timeline.res_frames(frames, rng)),
            (0.35, np.flatnonzero(rng.random(frames) < 0.1)),
            (
                0.10,
                np.unique(
                    timeline.res_frames(frames, rng) * rng.integers(2, 5) // 5 + rng.integers(frames // 5)
                ),
            ),
            (0.05, np.arange(int(rng.integers(stride)), frames, stride)),
            (0.05, np.flatnonzero(rng.random(frames) < rng.uniform(0.15, 0.7))),
            (0.05, np.flatnonzero(~np.repeat(holes, rng.integers(2, 36, len(holes)))[:frames])),
        )
        pool = np.concatenate(
            [self._windows(keys, round(share * count * size), rng) for share, keys in patterns]
        )
        order = rng.permutation(np.arange(count * size) % len(pool)).reshape(count, size)
        # A GPU outruns one core. Each batch has its own stream, so the number of threads changes nothing.
        threads = max(loky.cpu_count() - _CORES_TO_TRAIN, 1)
        with ThreadPoolExecutor(threads) as makers:
            coming: deque[Future[dict[str, np.ndarray]]] = deque()
            for rows, stream in zip(order, rng.spawn(count), strict=True):
                coming.append(makers.submit(self._batch, pool[rows], stream))
                if len(coming) > threads:
                    yield coming.popleft().result()
            while coming:
                yield coming.popleft().result()

    def _windows(
        self, keys: Int[np.ndarray, " keys"], count: int, rng: np.random.Generator
    ) -> Int[np.ndarray, "gaps 8"]:
        times, clip_of = self.times[keys], self.clip_of[keys]
        steps = np.diff(times)
        usable = (np.diff(clip_of) == 0) & (steps > windows.SHORTEST_GAP) & (steps < DEFAULT_SETTINGS.max_gap)
        # A gap matters by the frames that it lacks.
        if not (missing := (np.diff(keys) - 1) * usable).any():
            return np.zeros((0, KEYS), dtype=int)
        gaps = np.repeat(np.arange(len(missing)), rng.multinomial(count, missing / missing.sum()))
        first, beyond = (np.searchsorted(clip_of, clip_of[gaps], side=side) for side in ("left", "right"))
        # Clips of a second or two have few keys beside the gap.
        reach = np.where(rng.random(count) < 0.06, rng.integers(0, 3, (2, count)), len(keys))
        return keys[
            windows.keys_around(
                times, gaps, np.maximum(first, gaps - reach[0]), np.minimum(beyond - 1, gaps + 1 + reach[1])
            )
        ]

    def _batch(self, keys: Int[np.ndarray, "gaps 8"], rng: np.random.Generator) -> dict[str, np.ndarray]:
        count, lifted = len(keys), int(_LIFTED_SHARE * len(keys))
        backwards = rng.random((count, 1)) < _BACKWARDS_SHARE * self.augment
        keys = np.where(backwards, keys[:, ::-1], keys)
        start, end = keys[:, START, None], keys[:, START + 1, None]
        spread = (np.arange(_FRAMES_ASKED) + rng.random((count, 1))) / _FRAMES_ASKED
        asked = np.minimum(start, end) + (spread * (np.abs(end - start) + 1)).astype(int)
        states, planted = self.states[np.concatenate([keys, asked], axis=1)], self.planted[asked]
        noise = np.zeros((count, KEYS, len(st.PARTS)), dtype=np.float32)
        windows.centre(states)
        if self.augment:
            _restyle(states, rng)
        noise[:lifted] = _as_if_lifted(states[:lifted], planted[:lifted], keys[:lifted], rng)
        windows.centre(states)

        steps = (
            np.abs(np.diff(self.times[keys])) * np.exp(self.augment * rng.uniform(-0.3, 0.25, (count, 1)))
        ).astype(np.float32)
        fraction = (self.times[asked] - self.times[start]) / (self.times[end] - self.times[start])
        curves = windows.curves(fraction.astype(np.float32), steps[:, START, None])
        return Windows(states[:, :KEYS], steps, noise, backwards).inputs() | {
            "curves": curves,
            "line": curves[..., :2] @ states[:, START : START + 2],
            "truth": states[:, KEYS:],
            "planted": planted.astype(np.float32),
        }


def _restyle(states: Float[np.ndarray, "gaps frames 76"], rng: np.random.Generator) -> None:
    """Change posture and amplitude, in place: a network would learn the few performers by heart."""
    count = len(states)
    strength = rng.random((count, 1, 1), dtype=np.float32)
    gains = np.exp(
        strength
        * rng.standard_normal((count, 1, 3), dtype=np.float32)
        * np.array([0.15, 0.35, 0.35], np.float32)
    )
    # The trunk, the root and the legs change together, which keeps planted feet nearly still.
    gains = gains[..., [0, 1, 2, 0, 0]][..., st.PART_OF]
    offsets = strength * rng.standard_normal((count, 1, st.SIZE), dtype=np.float32)
    offsets *= np.array([0.1, 0.22, 0.22, 0.07, 0.07], np.float32)[st.PART_OF]
    offsets[..., [st.ROOT_X, st.ROOT_Y, st.ROOT_Z, st.HEADING]] = 0
    usual = states[:, :KEYS].mean(axis=1, keepdims=True)
    states *= gains
    states += usual * (1 - gains) + offsets
    pointers = states[..., :-1].reshape(count, -1, 3, st.POINTERS + 1)[..., :-1]
    pointers /= np.sqrt(np.einsum("gfap,gfap->gfp", pointers, pointers))[:, :, None] + np.float32(1e-6)


def _as_if_lifted(
    states: Float[np.ndarray, "gaps frames 76"],
    planted: np.ndarray,
    keys: np.ndarray,
    rng: np.random.Generator,
) -> Float[np.ndarray, "gaps 8 5"]:
    """Spoil keys, in place, as lifting from video does, and return the noise that their confidence admits.

    An error that lasts through the window cannot be seen, so the truth gets it too.
    """
    count, parts = len(states), len(st.PARTS)
    confidence = 0.9 - rng.random((count, 1, 1)) ** 2 * (0.3 + 0.5 * rng.random((count, KEYS, parts)) ** 2)
    states += 0.05 * rng.standard_normal((count, 1, st.SIZE), dtype=np.float32)
    followed = rng.random(count) < 0.15
    states[..., st.ROOT_X] *= (pace := np.where(followed, rng.random(count), 1)[:, None])
    states[..., st.ROOT_Z] *= pace
    planted[followed] = False

    errors = rng.standard_normal((count, KEYS, st.SIZE), dtype=np.float32)
    errors *= (noise_level(confidence) * rng.uniform(0.1, 1.2, (count, 1, 1)).astype(np.float32))[
        ..., st.PART_OF
    ]
    # A key that repeats for want of another repeats its error.
    same = (keys[:, :, None] == keys[:, None]).argmax(axis=-1)
    states[:, :KEYS] += errors[np.arange(count)[:, None], same]

    unseen = rng.random((count, 1, 3))[..., [0, 0, 1, 2, 2]] < (0, 0.03, 0.03, 0.08, 0.08)
    np.copyto(states, _REST, where=unseen[..., st.PART_OF])
    return noise_level(confidence * ~unseen)
