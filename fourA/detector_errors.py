"""Films motion capture and records what the real detector makes of it, for `qgcn train` to imitate."""

from functools import partial
from pathlib import Path

import numpy as np

import engine_bridge
from fourA.detection import check_detection
from fourA.options import DetectOptions
from fourA.pose.tracks import track
from skeletal import landmarks
from skeletal import rotations as rot
from skeletal.corpus import load_corpus
from skeletal.detector_errors import DetectorErrors
from skeletal.errors import InputError
from skeletal.files import is_our_npz, require_writable
from skeletal.motion import Motion
from skeletal.parallel import Progress, run_jobs
from skeletal.seeds import derive_rng

_SHOT_FRAMES, _SHOT_FPS = 5, 12
_SIZES = ("320x240", "640x480")
_SOMEONE_ELSE = 0.3
"""Metres of median error beyond which the detector did not find the person at all."""


def measure_detector(
    mocap: Path,
    out: Path,
    shots: int = 1500,
    options: DetectOptions | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
) -> DetectorErrors:
    """Film `shots` short stretches of the `train` split of `mocap`, and save the detector's errors."""
    options = options or DetectOptions()
    check_detection(options)
    require_writable(out, is_our_npz)
    motions = list(load_corpus(mocap, "train").values())
    rng = derive_rng(seed, "shots")
    lengths = np.sqrt([len(motion) for motion in motions])
    jobs = []
    for number, chosen in enumerate(rng.choice(len(motions), shots, p=lengths / lengths.sum())):
        start = rng.choice(motions[chosen].times)
        jobs.append((number, motions[chosen].at(start + np.arange(_SHOT_FRAMES) / _SHOT_FPS)))
    results = {}
    for (number, _), result in run_jobs(partial(_measure_shot, options, seed), jobs, workers, progress):
        results[number] = result
    if not any(len(truth) for truth, _, _ in results.values()):
        raise InputError(f"{mocap}: the detector found nobody in {shots} shots of it")
    errors = DetectorErrors(*map(np.concatenate, zip(*(results[n] for n in range(shots)), strict=True)))
    errors.save(out)
    return errors


def _measure_shot(
    detection: DetectOptions, seed: int, job: tuple[int, Motion]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    number, motion = job
    options = engine_bridge.RenderOptions(views=8, size=_SIZES[number // 8 % len(_SIZES)])
    scene = engine_bridge.sample_scene(motion, options, seed, (number,), number % 8)
    camera, body = scene.camera, slice(landmarks.BODY_COUNT)
    pictures = list(zip(scene.motion.times, engine_bridge.frames(scene), strict=True))
    if not (people := track(pictures.copy, len(pictures), camera.size, scene.fps, detection)):
        return np.zeros((0, body.stop, 3)), np.zeros((0, body.stop, 3)), np.zeros((0, body.stop))
    found = people[0]

    points = landmarks.locate(*scene.motion.forward())[:, body]
    seen = camera.to_camera(points)
    across = (found.points[:, body] - camera.project(points)) * seen[..., 2:] / camera.focal
    truth = seen - seen[:, landmarks.HIPS].mean(axis=1, keepdims=True)
    hints = truth[..., 2] if found.depth is None else found.depth[:, body]
    confidence = found.confidence[:, body]
    error = np.where(confidence[..., None] > 0, np.dstack([across, hints - truth[..., 2]]), 0)
    usable = found.found & (np.median(np.linalg.norm(error[..., :2], axis=-1), axis=1) < _SOMEONE_ELSE)
    to_view = rot.X - rot.Y - rot.Z
    return truth[usable] * to_view, error[usable] * to_view, confidence[usable]
