"""What happens to a picture after any engine has made it: rain or snow, flicker, greyscale, noise."""

from collections.abc import Iterable, Iterator

import numpy as np

from engine_bridge.scene import Image, Scene
from skeletal.seeds import derive_rng

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Drops in a 320x240 picture, their length and width in its pixels, pictures fallen a second, and opacity.
_FALLING = {"rain": (150, 9, 1, 4.0, 0.22), "snow": (160, 2, 2, 0.3, 0.6)}


def develop(scene: Scene, images: Iterable[Image]) -> Iterator[Image]:
    """The frames as the scene's `Sensor` records them. It may change the arrays it is given."""
    sensor = scene.sensor
    rng = derive_rng(sensor.seed, "sensor")
    falling = _FALLING.get(scene.light.weather) if scene.stage.floor and not scene.stage.room else None
    drops = rng.random((falling[0] if falling else 0, 3))
    hertz, phases = derive_rng(sensor.seed, "flicker").uniform((0.3, 0), (2, 1), (3, 2)).T
    for frame, image in enumerate(images):
        if sensor.flicker:
            gain = 1 + sensor.flicker * np.sin(2 * np.pi * (hertz * frame / scene.fps + phases)).mean()
            image[:] = np.minimum(np.arange(256) * gain + 0.5, 255).astype(np.uint8)[image]
        if falling:
            _, length, width, speed, opacity = falling
            _draw_drops(image, drops, frame / scene.fps * speed, length, width, opacity)
        if sensor.greyscale or sensor.noise:
            values = (image @ _LUMA)[..., None] if sensor.greyscale else image.astype(np.float32)
            if sensor.noise:
                # Shot noise grows with the light, over a floor of read noise.
                deviation = np.sqrt(values / 160 + 0.2) * (255 * sensor.noise)
                values += rng.standard_normal(values.shape, np.float32) * deviation
            image[:] = np.clip(values + 0.5, 0, 255)
        yield image


def _draw_drops(
    image: Image, drops: np.ndarray, fallen: float, length: int, width: int, opacity: float
) -> None:
    rows, columns = image.shape[:2]
    down, across = (np.arange(max(1, round(side * rows / 240))) for side in (length, width))
    drop = drops[:, 1] + fallen * (0.6 + drops[:, 2])
    y = (drop * rows).astype(int)[:, None, None] + down[:, None]
    x = ((drops[:, 0] + 0.1 * drop) * columns).astype(int)[:, None, None] + across
    at = (y % rows, x % columns)
    image[at] = image[at] + (240.0 - image[at]) * opacity
