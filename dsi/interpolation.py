"""Key poses in, dense motion out."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate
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
from skeletal.motion import Motion, gather
from skeletal.timeline import Times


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
    if method not in get_args(Method):
        raise InputError(f"unknown method {method!r}; choose from {', '.join(get_args(Method))}")
    timeline.check_fps(fps)
    kind, keys = np.result_type(keys.rotations, np.float32), _checked(keys)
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
    pieces = (piece for unit, times in units for piece in _unit_motion(unit, times, method, settings))
    *cuts, count = accumulate(len(times) for _, times in units)
    motion = replace(gather((piece.astype(kind) for piece in pieces), count), cuts=np.array(cuts, int))
    if not timed:
        motion = replace(motion, times=grid[: len(motion)])
    return segmentation.bridge_units(motion, fps, settings) if bridge and len(motion.cuts) else motion


def _checked(keys: Motion) -> Motion:
    if keys.confidence.min() < 0 or keys.confidence.max() > 1:
        raise InputError("the keys' confidence must be between 0 and 1")
    if len(empty := np.argwhere(np.linalg.norm(keys.rotations, axis=-1) < 1e-6)):
        raise InputError(f"key {empty[0, 0]} has a quaternion of zero length, which is no rotation")
    if ((keys.cuts < 1) | (keys.cuts >= len(keys))).any():
        raise InputError(f"the keys' cuts must be frames from 1 to {len(keys) - 1}")
    return replace(
        keys,
        times=keys.times.astype(float),
        rotations=rot.normalize(keys.rotations.astype(float)),
        root=keys.root.astype(float),
        confidence=keys.confidence.astype(float),
    )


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
