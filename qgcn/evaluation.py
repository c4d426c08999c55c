"""Scoring a lifter: the paper's angular errors, positions, and how the motion sits on the floor."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import nn

from qgcn.batch import VIEW_FROM_CAMERA
from qgcn.config import Device
from qgcn.data.h3wb import load_h3wb
from qgcn.data.sources import load_motions
from qgcn.data.views import camera_for, see
from qgcn.grounding import ground
from qgcn.lifting import lift_in_view
from qgcn.weights import load_network
from skeletal import metrics, skeleton, timeline
from skeletal import rotations as rot
from skeletal.camera import Camera
from skeletal.corpus import Split
from skeletal.errors import InputError
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion
from skeletal.parallel import Progress
from skeletal.seeds import derive_rng

Row = dict[str, float]
Case = tuple[Motion, Camera, Keypoints]

PITCHES = {f"pitch-{degrees}": degrees for degrees in (0, 30, 60, 85)}
CONDITIONS = ("clean", "noisy", "res", *PITCHES)
OWN_VIEWS = "h3wb"
"""The condition in which H3WB is scored on its own 2D points."""
MEAN_POSE = "mean pose"
_GROUPS = {
    "whole": list(range(skeleton.JOINT_COUNT)),
    "major": skeleton.MAJOR,
    "upper": skeleton.UPPER,
    "lower": skeleton.LOWER,
    "hands": skeleton.HANDS,
}
_COLUMNS = [f"maad_{group}" for group in _GROUPS]
_COLUMNS += ["mpjpe_mm", "pa_mpjpe_mm", "grounded_pa_mpjpe_mm", "root_mm", "jitter_m_s3", "foot_slide_mm"]
_MOVING_FINGERS = np.radians(3)
_MAX_DENSE_STEP = 0.09


def evaluate(
    mocap: Path | None = None,
    h3wb: Path | None = None,
    lifter: Path | None = None,
    split: Split = "test",
    conditions: tuple[str, ...] = (),
    clips: int | None = None,
    seed: int = 0,
    device: Device = "auto",
    progress: Progress | None = None,
) -> dict[str, dict[str, Row]]:
    """For each condition, the mean errors of the `lifter` and of always answering the split's mean pose."""
    valid = (OWN_VIEWS,) * (h3wb is not None) + CONDITIONS
    if unknown := [name for name in conditions if name not in valid]:
        raise InputError(f"unknown condition {unknown[0]!r}; choose from {', '.join(valid)}")
    network = load_network(lifter, device)
    motions = [motion for motion in load_motions(mocap, h3wb, split) if len(motion) > 1]
    if not motions:
        raise InputError(f"{mocap or h3wb}: has nothing in the {split} split")
    mean_pose = _mean_pose(motions)
    motions = motions[:: -(-len(motions) // max(clips or len(motions), 1))]
    table, conditions = {}, conditions or valid
    for row, condition in enumerate(conditions):
        if h3wb is not None and condition == OWN_VIEWS:
            cases = [(take.motion, *view) for take in load_h3wb(h3wb, split) for view in take.views]
        else:
            cases = list(_filmed(motions, condition, seed))
        errors: dict[str, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
        for done, case in enumerate(cases, start=1):
            for who, found in _score(network, mean_pose, *case).items():
                for column, values in found.items():
                    errors[who][column] += [values] * bool(values.size)
            if progress:
                progress(row * len(cases) + done, len(conditions) * len(cases))
        table[condition] = {
            who: {column: float(np.concatenate(parts).mean()) for column, parts in columns.items() if parts}
            for who, columns in errors.items()
        }
    return table


def format_table(table: dict[str, dict[str, Row]]) -> str:
    """Markdown, with the mean pose's error in brackets beside each figure."""

    def cell(rows: dict[str, Row], column: str) -> str:
        digits = 3 if column.startswith("maad") else 1
        found = [
            f"{rows[who][column]:.{digits}f}" for who in ("lifter", MEAN_POSE) if column in rows.get(who, {})
        ]
        return "{} ({})".format(*found) if found else "-"

    lines = [["input", *_COLUMNS], ["---"] * (len(_COLUMNS) + 1)]
    lines += [[condition, *(cell(rows, column) for column in _COLUMNS)] for condition, rows in table.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _filmed(motions: list[Motion], condition: str, seed: int) -> Iterator[Case]:
    for number, motion in enumerate(motions):
        rng = derive_rng(seed, "evaluation", number)
        pitch = PITCHES.get(condition, rng.uniform(0, 20))
        camera = camera_for(motion, np.radians(pitch), rng)
        keypoints = see(motion, camera, None if condition == "clean" else rng)
        kept = timeline.res_frames(len(motion), rng) if condition == "res" else slice(None)
        yield motion.take(kept), camera, keypoints.take(kept)


def _mean_pose(motions: list[Motion]) -> skeleton.Pose:
    """Each joint's mean rotation over the clips that have it."""
    scatter = np.einsum("ja,jb->jab", skeleton.RELAXED_POSE, skeleton.RELAXED_POSE) * 1e-6
    for motion in motions:
        scatter += (
            np.einsum("tja,tjb->jab", motion.rotations, motion.rotations) * _scored(motion)[:, None, None]
        )
    mean = np.linalg.eigh(scatter)[1][..., -1]
    mean[0] = rot.IDENTITY
    return mean


def _scored(truth: Motion) -> np.ndarray:
    """The joints that the truth has; wrists and fingers only where its fingers move."""
    fingers = truth.rotations[:, skeleton.FINGERS]
    scored = truth.known.copy()
    scored[skeleton.HANDS] &= rot.angle_between(fingers, fingers[len(fingers) // 2]).mean() > _MOVING_FINGERS
    return scored


def _score(
    network: nn.Module, mean_pose: skeleton.Pose, truth: Motion, camera: Camera, keypoints: Keypoints
) -> dict[str, dict[str, np.ndarray]]:
    world_from_view = rot.multiply(camera.world_from_camera, VIEW_FROM_CAMERA)
    in_view = truth.transformed(rot.inverse(world_from_view))
    estimate = lift_in_view(network, keypoints)
    still = replace(truth, rotations=np.broadcast_to(mean_pose, truth.rotations.shape), root=0 * truth.root)
    return {
        "lifter": _errors(estimate.motion, in_view, ground(estimate, keypoints), truth),
        MEAN_POSE: _errors(still, in_view, still, truth),
    }


def _errors(seen: Motion, true_view: Motion, grounded: Motion, truth: Motion) -> dict[str, np.ndarray]:
    scored = _scored(truth)
    angles = rot.angle_between(seen.rotations, true_view.rotations)
    errors = {f"maad_{name}": angles[:, group][:, scored[group]].ravel() for name, group in _GROUPS.items()}
    # One camera cannot tell a person's size, so that is given.
    size = skeleton.body_scale(truth.offsets) / skeleton.body_scale(seen.offsets)
    joints = [joint for joint in skeleton.BODY if truth.known[joint]]
    ours, theirs = (motion.positions()[:, joints] - motion.root[:, None] for motion in (seen, true_view))
    errors["mpjpe_mm"] = 1000 * metrics.position_error(size * ours, theirs)
    errors["pa_mpjpe_mm"] = 1000 * metrics.aligned_error(ours, theirs)
    errors["grounded_pa_mpjpe_mm"] = 1000 * metrics.aligned_error(grounded.positions()[:, joints], theirs)
    errors["root_mm"] = 1000 * _path_error(size * grounded.root, truth.root)
    if np.diff(truth.times).max() < _MAX_DENSE_STEP:
        errors["jitter_m_s3"] = metrics.jitter(grounded)
        errors["foot_slide_mm"] = 1000 / 30 * metrics.foot_slide(grounded, truth)
    return errors


def _path_error(path: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Distances after the best turn and shift along the floor. Heights are compared as they are."""
    ours, theirs = (p[:, 0] + 1j * p[:, 2] for p in (path - path.mean(axis=0), truth - truth.mean(axis=0)))
    turned = ours * np.exp(1j * np.angle(np.vdot(ours, theirs)))
    return np.hypot(np.abs(turned - theirs), path[:, 1] - truth[:, 1])
