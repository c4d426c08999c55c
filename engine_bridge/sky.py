"""A `Sky` as an equirectangular image. Its middle column looks along -Z, and row 0 looks up."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from jaxtyping import Float

from engine_bridge.media import read_radiance
from engine_bridge.scene import Sky
from engine_bridge.surfaces import SIDE, noise
from skeletal import rotations as rot

BUNDLED_PHOTOS = tuple(Path(__file__).with_name("data") / name for name in ("city.exr", "sunrise.exr"))
"""Both have open ground all around, so that people do not seem to stand on a wall."""
_SUN_THRESHOLD = 8.0
"""In a photo, whatever is this many times brighter than the average is its sun."""


@dataclass(frozen=True, eq=False)
class Panorama:
    """The light of a sky, with the sun of a photo taken out so that every engine can cast its shadow."""

    radiance: Float[np.ndarray, "height width 3"]
    sun_direction: Float[np.ndarray, "3"]
    sun_colour: Float[np.ndarray, "3"]

    @cached_property
    def ambient(self) -> Float[np.ndarray, "4 3"]:
        """A surface with the normal (x, y, z) receives (x, y, z, 1) times this."""
        step = max(1, len(self.radiance) // 32)
        coarse = self.radiance[step // 2 :: step, step // 2 :: step]
        directions, shares = _sphere(*coarse.shape[:2])
        basis = np.concatenate([1.5 * directions, np.ones_like(shares)], axis=-1) * shares
        return basis.reshape(-1, 4).T @ coarse.reshape(-1, 3)

    @cached_property
    def picture(self) -> Float[np.ndarray, "height width 3"]:
        """The radiance as a display shows it, before clipping."""
        return self.radiance ** np.float32(1 / 2.2)


@lru_cache(maxsize=4)
def _sphere(height: int, width: int) -> tuple[Float[np.ndarray, "h w 3"], Float[np.ndarray, "h w 1"]]:
    """Each texel's direction, and its share of the sphere."""
    across = ((np.arange(width, dtype=np.float32) + 0.5) / width - 0.5) * 2 * np.pi
    down = (np.arange(height, dtype=np.float32)[:, None] + 0.5) * np.pi / height
    ring = np.broadcast_to(np.sin(down), (height, width))
    axes = np.broadcast_arrays(ring * np.sin(across), np.cos(down), -ring * np.cos(across))
    return np.stack(axes, axis=-1), ring[..., None] / ring.sum()


@lru_cache(maxsize=8)
def _photo(path: Path) -> Panorama:
    radiance = read_radiance(path)
    directions, shares = _sphere(*radiance.shape[:2])
    # Sums by einsum, because those of BLAS vary with its number of threads.
    brightness, shares = np.einsum("hwc->hw", radiance) / 3, shares[..., 0]
    typical = np.sum(np.minimum(brightness, np.quantile(brightness[::3, ::3], 0.99)) * shares)
    kept = np.minimum(1, _SUN_THRESHOLD * typical / brightness)
    excess = (1 - kept) * shares * (directions[..., 1] > 0)
    towards = np.einsum("hw,hwc->c", excess * brightness, directions)
    # Half of the way to white balance, so that skin under a tinted sky still looks like skin.
    average = np.einsum("hw,hwc->c", kept * shares, radiance)
    level = np.sqrt(average * average.mean())
    return Panorama(
        (radiance * kept[..., None] / level).astype(np.float32),
        rot.normalize(towards + 1e-9 * rot.Y),
        4 * np.einsum("hw,hwc->c", excess, radiance) / level,
    )


@lru_cache(maxsize=2)
def _gradient(sky: Sky) -> Panorama:
    up = np.cos((np.arange(SIDE) + 0.5) * np.pi / SIDE)[:, None, None]
    zenith, horizon, ground = np.array([sky.zenith, sky.horizon, sky.ground])
    above = horizon + (zenith - horizon) * np.sqrt(np.clip(2 * up, 0, 1))
    column = np.where(up > 0, above, horizon + (ground - horizon) * np.minimum(-8 * up, 1)).astype(np.float32)
    cover = np.clip(0.6 * noise(1.7, 2.5, seed=7)[..., None] + 2 * sky.clouds - 0.8, 0, 1)
    cover = (cover * np.clip(10 * up, 0, 1) * (sky.clouds > 0)).astype(np.float32)
    return Panorama(
        np.tile(column + (1.2 * float(horizon.max()) - column) * cover, (1, 2, 1)), rot.Y, np.zeros(3)
    )


def panorama(sky: Sky) -> Panorama:
    """The image of `sky`. A photo is scaled to an average of 1."""
    return _photo(sky.photo) if sky.photo else _gradient(sky)
