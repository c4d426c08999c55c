"""Shots for `train --live`, filmed at the moment that a stream reads them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import engine_bridge
from engine_bridge import RenderOptions, Scene
from fourA.footage import Footage, Picture
from fourA.live import fresh_scene, read_people
from fourA.poses import Poses
from fourA.recognition.shots import Shot

_FILMING = RenderOptions(size="240x180")


@dataclass(frozen=True, eq=False)
class _Unfilmed(Footage):
    scene: Scene

    def read(self, frames: Sequence[int], longest_side: int) -> Iterator[tuple[int, Picture]]:
        return zip(frames, engine_bridge.frames(self.scene.at(np.array(frames, float))), strict=True)


def live_shot(motions: tuple[Path, ...], rng: np.random.Generator) -> Shot:
    """A new scene of these people's motions, whose frames are drawn only when they are read."""
    scene = fresh_scene(read_people(motions), _FILMING, rng)
    poses = Poses.filmed(scene)
    footage = _Unfilmed(motions[0], poses.times, scene.camera.size, scene.fps, True, scene)
    return Shot(str(motions[0]), poses.times, footage, poses)
