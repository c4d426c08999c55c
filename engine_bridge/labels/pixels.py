"""What is at the middle of each pixel: who, which part, how far, and where it goes next."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8, UInt16

from engine_bridge.labels import kernels
from engine_bridge.raster import crowd, tracing
from engine_bridge.raster.backdrop import Backdrop
from engine_bridge.raster.triangles import f32, rasterise, window
from engine_bridge.scene import Scene
from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.skeleton import JOINT_COUNT

_LIMBS = {
    "Arm": "upper_arm",
    "ForeArm": "forearm",
    "Hand": "hand",
    "UpLeg": "thigh",
    "Leg": "shin",
    "Foot": "foot",
}
PARTS = (
    "background",
    "head",
    "torso",
    *(f"{s.lower()}_{limb}" for s in skeleton.SIDES for limb in _LIMBS.values()),
)
"""The names of the numbers in `parts`."""


def _part_of_joint() -> UInt8[np.ndarray, "54"]:
    starts = {"Hips": "torso", "Neck1": "head"}
    starts |= {
        side + joint: f"{side.lower()}_{limb}" for side in skeleton.SIDES for joint, limb in _LIMBS.items()
    }
    parts = np.zeros(JOINT_COUNT, np.uint8)
    for joint, name in enumerate(skeleton.NAMES):
        parts[joint] = PARTS.index(starts[name]) if name in starts else parts[skeleton.PARENTS[joint]]
    return parts


class Geometry:
    """A scene, ready to say what its frames show."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.mesh, self.backdrop = scene, crowd.merge(scene), Backdrop(scene)
        joints = self.mesh.joints[self.mesh.faces[:, 0], 0]
        # One more entry, for the face -1.
        self.person_of_face = np.append(joints // JOINT_COUNT + 1, 0).astype(np.uint8)
        self.part_of_face = np.append(_part_of_joint()[joints % JOINT_COUNT], 0).astype(np.uint8)
        self._moves = scene.camera_moves
        self._rotations = rot.to_matrix(scene.camera.world_from_camera)

    def __iter__(self) -> Iterator["Frame"]:
        pixels = (pose.pixels for pose in crowd.poses(self.scene, self.mesh))
        for number, (now, following) in enumerate(pairwise(chain(pixels, [None]))):
            assert now is not None
            yield Frame(self, number, now, now if following is None else following)

    def stage_depths(self, frame: int) -> Float[np.ndarray, "height width"]:
        """`tracing.FAR` where the sky or a plate shows."""
        if not self._moves:
            return self._first_depths
        return self._depths(frame)

    @cached_property
    def _first_depths(self) -> Float[np.ndarray, "height width"]:
        return self._depths(0)

    def _depths(self, frame: int) -> Float[np.ndarray, "height width"]:
        if self.scene.stage.floor is None and self.scene.stage.room is None and not self.scene.stage.props:
            return np.full(self.backdrop.rays.shape[1:], tracing.FAR, np.float32)
        return self.backdrop.trace(frame)[1]

    def stage_flow(
        self, frame: int, depths: Float[np.ndarray, "height width"]
    ) -> Float[np.ndarray, "height width 2"]:
        """How the camera's movement to the next frame shifts the stage. A plate stays where it is."""
        camera, rays = self.scene.camera, self.backdrop.rays
        if not self._moves or frame + 1 == len(self.scene) or self.scene.stage.plate is not None:
            return np.zeros((*depths.shape, 2), np.float32)
        step = np.column_stack([self._rotations[frame], camera.position[frame] - camera.position[frame + 1]])
        seen = kernels.seen_next(rays, depths, (self._rotations[frame + 1].T @ step).astype(np.float32))
        if any(camera.distortion):
            return camera.to_pixels(np.dstack([*seen, np.ones_like(depths)])) - self._centres
        return kernels.pinhole_flow(rays, seen, f32(camera.focal))

    @cached_property
    def _centres(self) -> Float[np.ndarray, "height width 2"]:
        return (np.dstack(np.meshgrid(*map(np.arange, self.scene.camera.size))) + 0.5).astype(np.float32)


@dataclass
class Frame:
    """One frame's labels, each computed when asked for."""

    geometry: Geometry
    number: int
    pixels: Float[np.ndarray, "vertices 3"]
    next_pixels: Float[np.ndarray, "vertices 3"]

    def __post_init__(self) -> None:
        mesh = self.geometry.mesh
        self._points, left, top, width, height = window(self.pixels, *self.geometry.scene.camera.size, 1)
        self._faces, self._nearness = rasterise(self._points, mesh.faces, mesh.solid, width, height)
        self._window = (slice(top, top + height), slice(left, left + width))

    @cached_property
    def _stage_depths(self) -> Float[np.ndarray, "height width"]:
        return self.geometry.stage_depths(self.number)

    def _painted(self, by_face: UInt8[np.ndarray, " faces"]) -> UInt8[np.ndarray, "height width"]:
        image = np.zeros(self.geometry.scene.camera.size[::-1], np.uint8)
        image[self._window] = by_face.take(self._faces)
        return image

    def masks(self) -> UInt8[np.ndarray, "height width"]:
        """0, or the number of the person from 1."""
        return self._painted(self.geometry.person_of_face)

    def parts(self) -> UInt8[np.ndarray, "height width"]:
        """Indices into `PARTS`."""
        return self._painted(self.geometry.part_of_face)

    def depth(self) -> UInt16[np.ndarray, "height width"]:
        """Millimetres along the optical axis; 0 for the sky, a plate, or more than 65 m."""
        depths = self._stage_depths.copy()
        np.divide(1, self._nearness, out=depths[self._window], where=self._faces >= 0)
        return kernels.millimetres(depths)

    def flow(self) -> Int[np.ndarray, "height width 2"]:
        """Right and down to the next frame, in steps of `kernels.FLOW_STEP`; 0 in the last."""
        flow = self.geometry.stage_flow(self.number, self._stage_depths).astype(np.float32, copy=False)
        moved = (self._faces, self._points, self.pixels, self.next_pixels, self.geometry.mesh.faces)
        kernels.mesh_flow(flow, self._window[1].start, self._window[0].start, *moved)
        return kernels.flow_steps(flow)

    def boxes(self) -> Float[np.ndarray, "people 4"]:
        """Left, top, right and bottom of what shows of each person, or NaN."""
        corner = (self._window[1].start, self._window[0].start)
        return kernels.boxes(self._faces, self.geometry.person_of_face, *corner)

    def visible(
        self, places: Float[np.ndarray, "joints 2"], depths: Float[np.ndarray, " joints"]
    ) -> Bool[np.ndarray, " joints"]:
        """Which of the crowd's joints are in the picture and hidden by nothing but the flesh around them."""
        mesh, corner = self.geometry.mesh, (self._window[1].start, self._window[0].start)
        inside = (places >= 0).all(axis=1) & (places < self.geometry.scene.camera.size).all(axis=1)
        found = (self._faces, self._nearness, mesh.faces, mesh.joints, mesh.weights)
        return inside & (depths > 0) & kernels.unhidden(places - corner, depths, *found)
