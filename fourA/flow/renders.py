"""A few frames of many scenes, with their true flow and parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Float, UInt8

import engine_bridge
from engine_bridge.labels.kernels import FLOW_STEP
from engine_bridge.labels.pixels import Geometry
from engine_bridge.scene import Image
from skeletal.corpus import Split, load_corpus, without_glitches
from skeletal.errors import InputError
from skeletal.motion import Motion
from skeletal.parallel import Progress, run_jobs
from skeletal.seeds import derive_rng

SIDE = 256
_FILMING = engine_bridge.RenderOptions(size=f"{SIDE}x{SIDE}")
_SHAPES = 150


@dataclass(frozen=True, eq=False)
class Renders:
    """Labels are of each frame but the last, at half the pictures' resolution."""

    pictures: UInt8[np.ndarray, "scenes frames 256 256 3"]
    flow: Float[np.ndarray, "scenes frames-1 128 128 2"]
    """In pixels of the pictures."""
    parts: UInt8[np.ndarray, "scenes frames-1 128 128"]


def draw_moves(
    mocap: Path, split: Split, count: int, frames: int, rates: tuple[float, float], seed: int
) -> list[Motion]:
    """`count` random pieces of the split's motions, each of so many `frames` at a rate within `rates`."""
    rng, longest = derive_rng(seed, "moves", split), (frames - 1) / rates[0]
    pieces = (piece for motion in load_corpus(mocap, split).values() for piece in without_glitches(motion))
    if not (motions := [piece for piece in pieces if piece.duration >= longest]):
        raise InputError(f"{mocap}: no motion for {split} lasts {longest:.1f} s")
    moves = []
    for index in rng.integers(len(motions), size=count):
        motion, times = motions[index], np.arange(frames) / np.exp(rng.uniform(*np.log(rates)))
        start = motion.times[0] + rng.uniform(0, max(motion.duration - times[-1], 0))
        moves.append(replace(motion.at(start + times), times=times))
    return moves


def film(
    moves: Sequence[Motion],
    split: Split,
    seed: int,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Renders:
    """Each move on its own person, in its own place. No two splits share a scene."""
    count, frames, half = len(moves), len(moves[0]), SIDE // 2
    renders = Renders(
        np.empty((count, frames, SIDE, SIDE, 3), np.uint8),
        np.empty((count, frames - 1, half, half, 2), np.float16),
        np.empty((count, frames - 1, half, half), np.uint8),
    )
    for (number, _), arrays in run_jobs(
        partial(_filmed, split, seed), [*enumerate(moves)], workers, progress
    ):
        renders.pictures[number], renders.flow[number], renders.parts[number] = arrays
    return renders


def _filmed(split: Split, seed: int, job: tuple[int, Motion]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    number, move = job
    plates = [_clutter(derive_rng(seed, "clutter", number))] if split == "train" else []
    key, view = ("flow", split, number), number % _FILMING.views
    scene = engine_bridge.sample_scene(move, _FILMING, seed, key, view, plates=plates)
    labelled = list(Geometry(scene))[:-1]
    flow = [cv2.resize(np.float32(FLOW_STEP) * frame.flow(), None, fx=0.5, fy=0.5) for frame in labelled]
    parts = [frame.parts()[::2, ::2] for frame in labelled]
    return np.array(list(engine_bridge.frames(scene))), np.array(flow, np.float16), np.array(parts)


def _clutter(rng: np.random.Generator) -> Image:
    """Overlapping shapes of all sizes: real places are busier than the engine's."""
    picture = np.full((SIDE, SIDE, 3), rng.integers(256), np.uint8)
    for size in np.sort(np.exp(rng.uniform(np.log(3), np.log(SIDE / 2), rng.integers(10, _SHAPES))))[::-1]:
        tilt = rng.uniform(0, 180) * rng.integers(2)
        box = (rng.uniform(0, SIDE, 2).tolist(), (size * np.exp(rng.normal(0, 0.7, 2))).tolist(), tilt)
        colour = np.clip(rng.uniform(10, 240) + rng.normal(0, 30, 3), 0, 255).tolist()
        if rng.random() < 0.4:
            cv2.ellipse(picture, box, colour, cv2.FILLED, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints(box).astype(np.int32), colour, cv2.LINE_AA)
    grain = sum(cv2.resize(rng.standard_normal((n, n), np.float32), (SIDE, SIDE)) for n in (4, 16, 64, 128))
    shaded = picture * (1 + rng.uniform(0, 0.15) * np.asarray(grain)[..., None])
    return cv2.GaussianBlur(np.clip(shaded, 0, 255).astype(np.uint8), (0, 0), rng.uniform(0.3, 1.5))
