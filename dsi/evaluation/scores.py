"""The figures by which the methods are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dsi.evaluation import measures
from dsi.evaluation.sampling import SAMPLERS, splices, without_cuts
from dsi.interpolation import interpolate
from dsi.options import BASELINES, Method, Settings
from dsi.segmentation import find_cuts
from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.errors import InputError
from skeletal.metrics import foot_slide
from skeletal.motion import Motion
from skeletal.seeds import derive_rng

Table = dict[str, dict[str, float]]
"""Rows of named figures."""

GAP_FRAMES = (5, 15, 30)
_GAP_FPS = 30.0
_CONTEXT_FRAMES = 10
_WINDOW_STRIDE = 120
_SPLICES = 100


def sparse(
    motions: Mapping[str, Motion], sampler: str, methods: Sequence[Method], settings: Settings, seed: int
) -> Table:
    """Each method on every clip with a tenth of its frames kept, from the first kept frame to the last.

    Frames that a method leaves out, at a false cut or in an over-long gap, count as holding the last pose.
    The baselines bridge gaps of any length.
    """
    cases = []
    for name, motion in motions.items():
        if len(motion) >= 2:
            kept = SAMPLERS[sampler](len(motion), derive_rng(seed, name))
            cases.append((motion.take(kept), motion.take(slice(kept[0], kept[-1] + 1))))
    true_range = sum(measures.range_of_motion(truth).sum() for _, truth in cases)

    def figures(method: Method) -> tuple[float, float, float, float]:
        errors, slides, extent = [], [], 0.0
        chosen = replace(settings, max_gap=np.inf) if method in BASELINES else settings
        for keys, truth in cases:
            estimate = interpolate(keys, truth.fps, method, settings=chosen).at(truth.times)
            errors.append(measures.joint_error(estimate, truth))
            slides.append(foot_slide(estimate, truth))
            extent += measures.range_of_motion(estimate).sum()
        by_clip = np.mean([error.mean() for error in errors])
        return np.concatenate(errors).mean(), by_clip, extent / true_range, np.concatenate(slides).mean()

    results = {method: figures(method) for method in dict.fromkeys(("slerp", *methods))}
    slerp_error, slerp_by_clip, _, slerp_slide = results["slerp"]
    return {
        method: {
            "error, mm": 1000 * error,
            "error / slerp": error / slerp_error,
            "by clip / slerp": by_clip / slerp_by_clip,
            "range / truth": extent,
            "slide, mm/s": 1000 * slide,
            "slide / slerp": slide / slerp_slide,
        }
        for method, (error, by_clip, extent, slide) in results.items()
    }


def in_between(motions: Mapping[str, Motion], methods: Sequence[Method], settings: Settings) -> Table:
    """L2Q, L2P and NPSS of the body joints over gaps at 30 fps, given ten frames before and one after."""
    length = _CONTEXT_FRAMES + max(GAP_FRAMES) + 1
    clips = [motion.resampled(_GAP_FPS) for motion in motions.values()]
    windows = [
        _from_origin(clip.take(slice(start, start + length)))
        for clip in clips
        for start in range(0, len(clip) - length + 1, _WINDOW_STRIDE)
    ]
    if not windows:
        raise InputError(f"no clip has the {length / _GAP_FPS:.1f} s that the longest gap needs")
    true_turns, true_places = _body(windows)
    spread, table = true_places.std(axis=(0, 1)), Table()
    for gap in GAP_FRAMES:
        missing, kept = (
            slice(_CONTEXT_FRAMES, _CONTEXT_FRAMES + gap),
            np.r_[:_CONTEXT_FRAMES, _CONTEXT_FRAMES + gap],
        )
        for method in methods:
            turns, places = _body(
                [
                    interpolate(window.take(kept), _GAP_FPS, method, settings=settings).at(window.times)
                    for window in windows
                ]
            )
            ours, true = (curves[:, missing].reshape(len(windows), gap, -1) for curves in (turns, true_turns))
            table.setdefault(method, {}).update(
                {
                    f"L2Q {gap}": measures.l2q(turns[:, missing], true_turns[:, missing]),
                    f"L2P {gap}": measures.l2p(places[:, missing], true_places[:, missing], spread),
                    f"NPSS {gap}": measures.npss(ours, true),
                }
            )
    return table


def _from_origin(window: Motion) -> Motion:
    """Placed so that the last frame before the gap is over the origin and faces +Z."""
    last = _CONTEXT_FRAMES - 1
    centred = replace(window, root=window.root - window.root[last] * (1, 0, 1))
    return centred.transformed(rot.about(rot.Y, -rot.twist_angle(window.rotations[last, 0], rot.Y)))


def _body(windows: list[Motion]) -> tuple[np.ndarray, np.ndarray]:
    pairs = [(rot.align_signs(turns), places) for turns, places in map(Motion.forward, windows)]
    turns, places = (np.array(arrays)[:, :, skeleton.BODY] for arrays in zip(*pairs, strict=True))
    return turns, places


def cuts(motions: Mapping[str, Motion], settings: Settings, seed: int) -> Table:
    """How many joins are found, on the very key, in sequences spliced from five clips."""
    table = Table()
    for placing in ("as recorded", "matched"):
        rng = derive_rng(seed, "splices")
        whole = list(splices(list(motions.values()), _SPLICES, rng, matched=placing == "matched"))
        for sampler, timed in (
            ("all", True),
            ("fifth", True),
            ("res", True),
            ("all", False),
            ("fifth", False),
        ):
            sequences = [motion.take(SAMPLERS[sampler](len(motion), rng)) for motion in whole]
            hits = np.concatenate(
                [
                    np.isin(find_cuts(without_cuts(keys), timed=timed, settings=settings), keys.cuts)
                    for keys in sequences
                ]
            )
            table[f"{sampler}{'' if timed else ' untimed'}, {placing}"] = {
                "found": hits.sum() / sum(len(keys.cuts) for keys in sequences),
                "false a minute": 60 * (~hits).sum() / sum(keys.duration for keys in sequences),
            }
    return table


def trusted(motions: Mapping[str, Motion], methods: Sequence[Method], settings: Settings) -> Table:
    """The most that any joint of any clip moves when all frames are given and trusted."""

    def change(motion: Motion, method: Method) -> float:
        result = interpolate(motion, motion.fps, method, settings=settings)
        return float(np.abs(result.positions() - motion.positions()).max())

    return {
        method: {"largest change, mm": 1000 * max(change(clip, method) for clip in motions.values())}
        for method in methods
    }
