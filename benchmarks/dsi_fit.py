"""Fit DSI's bone weights, threshold, η and cut rules on `val`: python benchmarks/dsi_fit.py MOCAP."""

from pathlib import Path

import numpy as np
import tyro
from scipy.optimize import differential_evolution, nnls

from dsi import segmentation
from dsi.evaluation.measures import joint_error
from dsi.evaluation.sampling import SAMPLERS, splices
from dsi.options import DEFAULT_SETTINGS
from dsi.segmentation import Steps, TimedRule, UntimedRule
from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.corpus import load_corpus
from skeletal.motion import Motion
from skeletal.seeds import derive_rng
from skeletal.timeline import DEFAULT_FPS

FALSE_CUTS_A_MINUTE = 0.3


def is_cut(keys: Motion) -> np.ndarray:
    return np.isin(np.arange(1, len(keys)), keys.cuts)


def bone_weights(sequences: list[Motion]) -> dict[str, float]:
    """The weights with which d best tells how far the limbs move about the root."""
    parts = {"Hips": [0], "Spine to Head": list(range(1, 8))}
    parts |= {name: skeleton.both(name) for name in ("Arm", "ForeArm", "UpLeg", "Leg")}
    turns, moves = [], []
    for keys in sequences:
        angles = rot.angle_between(keys.rotations[1:], keys.rotations[:-1])
        turns.append(np.column_stack([angles[:, joints].sum(axis=1) for joints in parts.values()]))
        moves.append(joint_error(keys.take(slice(1, None)), keys.take(slice(-1))))
    weights = nnls(np.concatenate(turns), np.concatenate(moves))[0]
    return dict(zip(parts, (weights / weights.max()).round(2).tolist(), strict=True))


def pooled(sequences: list[Motion]) -> tuple[Steps, np.ndarray]:
    parts = [vars(Steps.of(keys)).values() for keys in sequences]
    return Steps(*map(np.concatenate, zip(*parts, strict=True))), np.concatenate(list(map(is_cut, sequences)))


def eta(motions: list[Motion], threshold: float) -> float:
    """From the median speed of movements that cover `threshold` within a second."""
    seconds = []
    for motion in motions:
        reach = round(motion.fps)
        for start in range(0, len(motion) - reach, reach):
            later = start + np.arange(1, reach + 1)
            beyond = later[segmentation.pose_distance(motion, np.full(reach, start), later) > threshold]
            seconds += list(motion.times[beyond[:1]] - motion.times[start])
    return DEFAULT_SETTINGS.delta * float(np.median(seconds)) * DEFAULT_FPS / threshold


def fit(
    kind: type[TimedRule | UntimedRule],
    bounds: list[tuple[float, float]],
    pools: dict[tuple[str, bool], tuple[Steps, np.ndarray]],
    threshold: float,
    false_a_minute: float,
) -> None:
    """Print the rule that finds most cuts with about so many false ones, and both figures for each case."""

    def scores(rule: np.ndarray) -> np.ndarray:
        found = [(kind(*rule).jumps(steps, threshold), steps, cuts) for steps, cuts in pools.values()]
        return np.array(
            [(said[cuts].mean(), 60 * said[~cuts].sum() / steps.seconds.sum()) for said, steps, cuts in found]
        )

    def cost(rule: np.ndarray) -> float:
        recall, false = scores(rule).T
        return 2 * np.maximum(false - false_a_minute, 0).sum() - recall.sum()

    best = differential_evolution(cost, bounds, maxiter=30, seed=0, polish=False).x
    print(kind(*best.round(2).tolist()), dict(zip(pools, scores(best).round(2).tolist(), strict=True)))


def main(mocap: Path, /) -> None:
    """Print the values. The later ones depend on the bone weights in dsi/segmentation.py."""
    motions, rng = list(load_corpus(mocap, "val").values()), derive_rng(0, "fit")
    cases = {}
    for matched in (False, True):
        whole = list(splices(motions, 100, rng, matched))
        for name in ("all", "fifth", "res"):
            cases[name, matched] = [motion.take(SAMPLERS[name](len(motion), rng)) for motion in whole]
    print("bone weights", bone_weights(cases["fifth", True]))

    pools = {case: pooled(sequences) for case, sequences in cases.items()}
    steps, cuts = pools["fifth", False]
    threshold = np.sort(steps.distance[~cuts])[-round(FALSE_CUTS_A_MINUTE * steps.seconds.sum() / 60)]
    print(f"threshold {threshold:.2f}, eta {eta(motions, threshold):.1f}")
    fit(TimedRule, [(0.04, 1), (0, 6), (0, 3), (0, 3)], pools, threshold, FALSE_CUTS_A_MINUTE)
    even = {case: pool for case, pool in pools.items() if case[0] != "res"}
    fit(UntimedRule, [(0, 1), (0, 4)], even, threshold, 2.5 * FALSE_CUTS_A_MINUTE)


if __name__ == "__main__":
    tyro.cli(main)
