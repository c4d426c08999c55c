"""From heatmaps to points as mmpose does it: the flip test, and plain or DARK decoding."""

import cv2
import numpy as np
from jaxtyping import Float, Int

from skeletal import landmarks

Heatmaps = Float[np.ndarray, "points height width"]
Peaks = Int[np.ndarray, "points 2"]

# Runs of face points whose order reverses in a mirror. Each eye's lids trade with the other's.
_FACE_RUNS = [range(23, 40), range(40, 50), range(54, 59), [*range(59, 63), *range(65, 69)], [63, 64, 69, 70]]
_FACE_RUNS += [range(71, 78), range(78, 83), range(83, 88), range(88, 91)]
MIRRORED = np.arange(landmarks.POINT_COUNT)
"""Each of the 133 points' twin on the other side."""
MIRRORED[landmarks.TRACKED] = landmarks.TRACKED[landmarks.TRACKED_MIRRORED]
for _run in _FACE_RUNS:
    MIRRORED[_run] = _run[::-1]

_BLUR = cv2.getGaussianKernel(11, 2.0).ravel()
_FLOOR = 1e-10


def with_mirror(direct: Heatmaps, mirrored: Heatmaps) -> Heatmaps:
    """The mean of a crop's heatmaps and those of its mirror image, which lie one column too far left."""
    width = direct.shape[-1]
    return (direct + mirrored[MIRRORED][..., np.r_[width - 1, width - 1 : 0 : -1]]) / 2


def decode(
    heatmaps: Heatmaps, dark: bool
) -> tuple[Float[np.ndarray, "points 2"], Float[np.ndarray, " points"]]:
    """Each peak's x and y in heatmap pixels, and its height. One that is not above 0 is put at (-1, -1)."""
    count, height, width = heatmaps.shape
    rows, columns = np.unravel_index(heatmaps.reshape(count, -1).argmax(1), (height, width))
    scores = heatmaps[np.arange(count), rows, columns]
    peaks = np.where(scores[:, None] > 0, np.stack([columns, rows], 1), -1)
    return peaks + (_newton_step if dark else _quarter_step)(heatmaps, peaks), scores


def _around(heatmaps: Heatmaps, peaks: Peaks, reach: int) -> Float[np.ndarray, "points side side"]:
    """The square about each peak, with zeros outside the heatmap."""
    count, height, width = heatmaps.shape
    steps = np.arange(-reach, reach + 1)
    x, y = peaks[:, 0, None, None] + steps, peaks[:, 1, None, None] + steps[:, None]
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    return heatmaps[np.arange(count)[:, None, None], y % height, x % width] * inside


def _quarter_step(heatmaps: Heatmaps, peaks: Peaks) -> Float[np.ndarray, "points 2"]:
    near = _around(heatmaps, peaks, 1)
    slopes = np.stack([near[:, 1, 2] - near[:, 1, 0], near[:, 2, 1] - near[:, 0, 1]], 1)
    inside = (peaks > 1) & (peaks < np.array(heatmaps.shape[:0:-1]) - 1) & (peaks[:, ::-1] > 0)
    return 0.25 * np.sign(slopes) * inside


def _newton_step(heatmaps: Heatmaps, peaks: Peaks) -> Float[np.ndarray, "points 2"]:
    """DARK: to the top of the quadratic that fits the logarithm of the blurred heatmap at the peak."""
    # Only 5x5 blurred values are read.
    blur = np.array([np.pad(_BLUR, (start, 4 - start)) for start in range(5)])
    near = blur @ _around(heatmaps, peaks, 7) @ blur.T
    # Restoring the height that the blur took changes the log's slopes only where some values meet the floor.
    for point in np.flatnonzero((near.min((1, 2)) < _FLOOR) & (peaks[:, 0] >= 0)):
        whole = cv2.sepFilter2D(heatmaps[point], -1, _BLUR, _BLUR, borderType=cv2.BORDER_CONSTANT)
        near[point] *= heatmaps[point].max() / (whole.max() or 1)
    log = np.log(np.maximum(near, _FLOOR)).transpose(1, 2, 0)
    dx, dy = (log[2, 3] - log[2, 1]) / 2, (log[3, 2] - log[1, 2]) / 2
    dxx, dyy = (log[2, 4] - 2 * log[2, 2] + log[2, 0]) / 4, (log[4, 2] - 2 * log[2, 2] + log[0, 2]) / 4
    dxy = (log[3, 3] - log[1, 3] - log[3, 1] + log[1, 1]) / 4
    determinant = dxx * dyy - dxy**2
    moves = ((peaks > 1) & (peaks < np.array(heatmaps.shape[:0:-1]) - 2)).all(1) & (determinant != 0)
    return (np.stack([dxy * dy - dyy * dx, dxy * dx - dxx * dy]) / np.where(moves, determinant, np.inf)).T
