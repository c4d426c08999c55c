"""Key poses in, dense motion out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import get_args

import numpy as np

from dsi import constraints, polynomials, segmentation, smoothing
from dsi.channels import from_channels, linear, locate, to_channels
from dsi.learned import network
from dsi.learned.inference import fill_gaps
from dsi.options import BASELINES, DEFAULT_METHOD, DEFAULT_SETTINGS, Method, Settings
from skeletal import rotations as rot
from skeletal import timeline
from skeletal.blocks import blocks
from skeletal.errors import InputError
from skeletal.motion import Motion
from skeletal.stream import MotionStream, whole
from skeletal.timeline import Times

_LOCAL_METHODS = ("learned", "slerp")
_CONTEXT_SECONDS, _CONTEXT_KEYS = 1.5, 10


def interpolate(
    keys: Motion,
    fps: float,
    method: Method = DEFAULT_METHOD,
    *,
    timed: bool = True,
    bridge: bool = False,
    settings: Settings = DEFAULT_SETTINGS,
) -> Motion:
    """The motion through `keys`, at `fps` frames a second from the first key to the last.

    Keys of confidence 1 are passed through, less sure ones are weighed, and joints at 0 stay as given.
    If not `timed`, the keys' timestamps only give their order. The result has the keys' precision.

    Nothing is invented across a cut or an over-long gap: the frames there are left out, and the result's
    `cuts` part the unit motions. With `bridge`, the units are joined by short transitions instead.
    """
    return whole(stream(keys, fps, method, timed=timed, bridge=bridge, settings=settings))


def stream(
    keys: Motion,
    fps: float,
    method: Method = DEFAULT_METHOD,
    *,
    timed: bool = True,
    bridge: bool = False,
    settings: Settings = DEFAULT_SETTINGS,
) -> MotionStream:
    """`interpolate`, with the frames made only as they are read."""
    if method not in get_args(Method):
        raise InputError(f"unknown method {method!r}; choose from {', '.join(get_args(Method))}")
    timeline.check_fps(fps)
    keys = _checked(keys)
    if not timed:
        keys = segmentation.evenly_timed(keys, fps, settings)
    find = segmentation.given_cuts if method in BASELINES else segmentation.find_cuts
    keys = replace(keys, cuts=find(keys, timed=timed, settings=settings))
    grid = timeline.regular_times(keys.times[0], keys.times[-1], fps)

    units, free = [], 0
    for unit in keys.split():
        first, last = (round((time - grid[0]) * fps) for time in unit.times[[0, -1]])
        if len(times := grid[max(first, free) : last + 1]):
            units.append((unit, times))
        free = last + 1
    cuts = np.cumsum([len(times) for _, times in units[:-1]], dtype=int)
    frames = np.concatenate([times for _, times in units])
    motion = MotionStream(frames, keys.offsets, cuts, partial(_pieces, units, method, settings))
    if not timed:
        motion = MotionStream.of(replace(whole(motion), times=grid[: len(motion)]))
    if bridge and len(cuts):
        motion = MotionStream.of(segmentation.bridge_units(whole(motion), fps, settings))
    return motion


def _checked(keys: Motion) -> Motion:
    if keys.confidence.min() < 0 or keys.confidence.max() > 1:
        raise InputError("the keys' confidence must be between 0 and 1")
    if len(empty := np.argwhere(np.linalg.norm(keys.rotations, axis=-1) < 1e-6)):
        raise InputError(f"key {empty[0, 0]} has a quaternion of zero length, which is no rotation")
    if ((keys.cuts < 1) | (keys.cuts >= len(keys))).any():
        raise InputError(f"the keys' cuts must be frames from 1 to {len(keys) - 1}")
    keys = keys.astype(np.result_type(keys.rotations, np.float32))
    return replace(
        keys,
        times=keys.times.astype(float),
        rotations=rot.align_signs(rot.normalize(keys.rotations)),
        root=keys.root.astype(float),
    )


def _pieces(units: list[tuple[Motion, Times]], method: Method, settings: Settings) -> Iterator[Motion]:
    for unit in units:
        for keys, times in _stretches(*unit) if method in _LOCAL_METHODS else [unit]:
            exact = replace(keys.astype(float), rotations=rot.normalize(keys.rotations.astype(float)))
            yield from (p.astype(keys.rotations.dtype) for p in _unit_motion(exact, times, method, settings))


def _stretches(keys: Motion, times: Times) -> Iterator[tuple[Motion, Times]]:
    """A long unit's frames a block of keys at a time, each with the keys that are near enough to matter."""
    starts = [some.start for some in blocks(len(keys) - 1)]
    for frames in np.split(times, np.searchsorted(times, keys.times[starts[1:]] - 1e-7)):
        if len(frames):
            first, last = np.searchsorted(keys.times, frames[[0, -1]] + (-_CONTEXT_SECONDS, _CONTEXT_SECONDS))
            yield keys.take(slice(max(first - _CONTEXT_KEYS, 0), last + _CONTEXT_KEYS)), frames


def _unit_motion(keys: Motion, times: Times, method: Method, settings: Settings) -> Iterable[Motion]:
    """In pieces, where the method allows."""
    if method not in BASELINES:
        keys = smoothing.denoise(keys)
    _, _, fraction = locate(keys.times, times)
    if method == "slerp" or (fraction % 1 == 0).all():
        return (keys.at(times[some]) for some in blocks(len(times)))
    if method == "learned":
        return fill_gaps(keys, times, network.load_weights(settings.weights or network.SHIPPED))

    # The frame nearest a unit's end may lie beyond it, where a polynomial would run on.
    inside, channels = np.clip(times, keys.times[0], keys.times[-1]), to_channels(keys)
    through = {"pi": polynomials.single, "pw-pi": polynomials.pointwise}.get(method, polynomials.damped)
    curves = through(keys.times, channels, inside)
    if method in BASELINES:
        return [from_channels(curves, keys, times)]
    change = smoothing.supersmooth(inside, curves) - curves
    # Smoothing may round the path between the keys, but not move the keys.
    curves += change - linear(keys.times, linear(inside, change, keys.times), inside)
    motion = constraints.with_stand_ins(from_channels(curves, keys, times), keys)
    return [constraints.above_floor(motion, keys)]
