"""Everything behind the people."""

from functools import cached_property

import numpy as np
from jaxtyping import Float, Int

from engine_bridge.raster import shading, shadows, tracing
from engine_bridge.raster.edges import edge_rays, resolve
from engine_bridge.raster.shading import FLOOR_MAP_METRES, FLOOR_MAP_SIDE
from engine_bridge.raster.triangles import f32
from engine_bridge.scene import CEILING, Image, Scene
from engine_bridge.sky import panorama
from skeletal import rotations as rot

_FACE_NORMALS = np.kron(np.eye(3), [[-1], [1]])


class Backdrop:
    """The stage of one scene, ready to be drawn from any frame's camera."""

    def __init__(self, scene: Scene) -> None:
        self.scene, stage, camera = scene, scene.stage, scene.camera
        self.rays = np.ascontiguousarray(np.moveaxis(camera.rays(), -1, 0), np.float32)
        views = np.concatenate([rot.to_matrix(camera.world_from_camera), camera.position[..., None]], axis=-1)
        self.world_views = views.astype(np.float32)
        self._views = (stage.world_from_stage.T @ views).astype(np.float32)
        self._pixel = 1 / float(camera.focal)
        self._limits = (float(np.abs(self.rays[0]).max()) + self._pixel, 2 * self._pixel)
        far = tracing.FAR
        shell = (stage.room.low, stage.room.high) if stage.room else ((-far, 0, -far), (far, far, far))
        self._boxes = np.array([shell, *((prop.low, prop.high) for prop in stage.props)], np.float32)

    def trace(self, frame: int) -> tuple[Int[np.ndarray, "height width"], Float[np.ndarray, "height width"]]:
        """The face that each pixel shows, and its depth."""
        return tracing.trace(self.rays, self._views[frame], self._boxes, *self._limits, True)

    def draw(self, frame: int) -> tuple[Image, Float[np.ndarray, "2 height width"]]:
        """The picture, and where in the world its floor is."""
        met, depths = self.trace(frame)
        ground = tracing.ground_points(self.rays, self.world_views[frame], met, depths)
        if self.scene.stage.plate is not None:
            return self.scene.stage.plate_at(frame).copy(), ground
        view, pixel = self._views[frame], self._pixel
        image = shading.shade(self.rays, view, met, depths, pixel, self._paints)
        edges, rays = edge_rays(self.rays, met, pixel)
        if len(edges):
            met, depths = tracing.trace(rays, view, self._boxes, *self._limits, False)
            resolve(image, edges, shading.shade(rays, view, met, depths, pixel, self._paints))
        return image, ground

    @cached_property
    def ambient(self) -> Float[np.ndarray, "4 3"]:
        """`Panorama.ambient` in the world's frame, at the scene's strength, with the light off the floor."""
        stage, light = self.scene.stage, self.scene.light
        ambient = panorama(light.sky).ambient * light.sky_strength
        ambient[:3] = stage.world_from_stage @ ambient[:3]
        if stage.floor:
            above = ambient[3] + ambient[1]
            below = (
                0.7
                * np.power(stage.floor.colour, 2.2)
                * (above + np.multiply(light.colour, light.direction[1]))
            )
            ambient[1], ambient[3] = (above - below) / 2, (above + below) / 2
        return ambient.astype(np.float32)

    @cached_property
    def shade(self) -> Float[np.ndarray, "3"]:
        """The factor on the floor's colour where the sun does not reach it."""
        sky, light = self.ambient[3] + self.ambient[1], self.scene.light
        return np.sqrt(sky / (sky + np.multiply(light.colour, light.direction[1]))).astype(np.float32)

    @cached_property
    def _paints(self) -> shading.Paints:
        stage, light = self.scene.stage, self.scene.light
        normals = _FACE_NORMALS @ stage.world_from_stage.T
        sunlit = np.maximum(normals @ light.direction, 0)[:, None] * light.colour
        gains = np.sqrt(np.maximum(normals @ self.ambient[:3] + self.ambient[3], 0.01) + sunlit)
        walls = stage.room.surface if stage.room else None
        surfaces = [None, walls, walls, CEILING, stage.floor, walls, walls]
        surfaces += [prop.surface for prop in stage.props for _ in range(6)]
        faces = np.array(
            [(*s.colour, *s.accent, 1 / s.scale, s.pattern) if s else (0,) * 8 for s in surfaces]
        )
        faces[1:, :6] *= np.tile(gains, (len(self._boxes), 2))
        haze = [*np.power(np.multiply(light.sky.horizon, light.sky_strength), 1 / 2.2), stage.haze]
        return shading.Paints(
            shading.pack_colours(faces[:, :6]),
            faces[:, 6].astype(np.float32),
            faces[:, 7].astype(np.int32),
            shading.mipmaps(),
            shading.pack_quads(self._floor_light()),
            panorama(light.sky).picture,
            f32(light.sky_strength ** (1 / 2.2)),
            np.array(haze, np.float32),
        )

    def _floor_light(self) -> shadows.Map:
        """The props' shadows, each drawn as its footprint at several steps along the sun's rays."""
        sun = self.scene.stage.world_from_stage.T @ self.scene.light.direction
        texels = FLOOR_MAP_SIDE / FLOOR_MAP_METRES
        light = np.ones((FLOOR_MAP_SIDE, FLOOR_MAP_SIDE), np.float32)
        boxes = self._boxes[1:]
        heights = np.linspace(boxes[:, 0, 1], boxes[:, 1, 1], 16)[..., None, None]
        prints = (boxes[..., ::2] - heights * sun[::2] / sun[1]) * texels + FLOOR_MAP_SIDE / 2
        shade = self.shade.mean()
        for (left, top), (right, bottom) in (
            np.maximum(prints.round(), 0).astype(int).reshape(-1, 2, 2).tolist()
        ):
            light[top:bottom, left:right] = shade
        # Beyond the map its rim applies.
        return np.pad(shadows.blur(light, 1.0, 1.0)[1:-1, 1:-1], 1, constant_values=1)
