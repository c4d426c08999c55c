"""Blender's camera is a pinhole: a distorting lens is a wider pinhole picture, warped."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.ndimage import map_coordinates

from engine_bridge.blender.messages import Rgba
from skeletal.camera import Camera


def pinhole(camera: Camera) -> tuple[Camera, Callable[[Rgba], Rgba]]:
    """A centred camera without distortion that sees all that `camera` does, and the warp back to it."""
    if not any(camera.distortion + camera.shift):
        return camera, lambda image: image
    places = camera.rays() * camera.focal
    half = np.ceil(np.minimum(np.abs(places).max(axis=(0, 1)), 2 * max(camera.size))).astype(int) + 1
    rows_and_columns = np.moveaxis(places + half - 0.5, -1, 0)[::-1]

    def warp(image: Rgba) -> Rgba:
        return np.stack(
            [map_coordinates(layer, rows_and_columns, order=1) for layer in np.moveaxis(image, -1, 0)], -1
        )

    return replace(camera, size=(2 * int(half[0]), 2 * int(half[1])), distortion=(0,) * 5, shift=(0, 0)), warp
