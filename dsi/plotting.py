"""The paper's figure: a joint's angle against time, as each method rebuilds it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dsi.interpolation import interpolate
from dsi.options import DEFAULT_SETTINGS, Method, Settings
from dsi.segmentation import find_cuts
from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.errors import InputError
from skeletal.files import atomic_write
from skeletal.motion import Motion

_MAKER = "fourA angle plot"
_MAKER_KEYS = {"png": "Software", "svg": "Creator", "pdf": "Creator"}


def plot_angles(
    keys: Motion,
    path: Path | str,
    *,
    original: Motion | None = None,
    joint: str | None = None,
    methods: Sequence[Method] = ("pi", "pw-pi", "dsi", "learned"),
    fps: float = 60.0,
    settings: Settings = DEFAULT_SETTINGS,
) -> None:
    """Write a PNG, SVG or PDF with one panel a method: the angle of `joint` from the identity, over time.

    Each panel shows the keys, the `original` if there is one, and the unit motions as alternate shading.
    Without `joint`, it is the major joint whose angle varies most.
    """
    path = Path(path)
    if (kind := path.suffix.lower()[1:]) not in _MAKER_KEYS:
        raise InputError(f"{path}: a plot's name must end in one of {', '.join(_MAKER_KEYS)}")
    if not methods:
        raise InputError("name at least one method to plot")
    if joint is None:
        joint = max(
            (skeleton.NAMES[index] for index in skeleton.MAJOR if index),
            key=lambda name: _degrees(keys, name).std(),
        )
    if joint not in skeleton.INDEX:
        raise InputError(f"unknown joint {joint!r}; choose from {', '.join(skeleton.NAMES)}")

    figure = Figure(figsize=(9, 0.8 + 1.6 * len(methods)), layout="constrained")
    panels = figure.subplots(len(methods), sharex=True, sharey=True, squeeze=False)[:, 0]
    units = np.split(keys.times, find_cuts(keys, settings=settings))
    for panel, method in zip(panels, methods, strict=True):
        for unit in units[1::2]:
            panel.axvspan(unit[0], unit[-1], color="#e8eef5", zorder=0)
        if original is not None:
            _draw(panel, original, joint, color="0.65", linewidth=2.5, label="original")
        _draw(
            panel, interpolate(keys, fps, method, settings=settings), joint, color="#c8401e", label="rebuilt"
        )
        panel.plot(keys.times, _degrees(keys, joint), "k.", label="keys")
        panel.set_title(method if method == "learned" else method.upper(), loc="left", fontsize=10)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
    figure.supylabel(f"{joint}, degrees from the identity", fontsize=10)
    panels[-1].set_xlabel("seconds")
    with atomic_write(path, lambda old: _MAKER.encode() in old.read_bytes()) as partial:
        figure.savefig(partial, format=kind, dpi=110, metadata={_MAKER_KEYS[kind]: _MAKER})


def _degrees(motion: Motion, joint: str) -> np.ndarray:
    return np.degrees(rot.angle_between(rot.IDENTITY, motion.rotations[:, skeleton.INDEX[joint]]))


def _draw(panel: Axes, motion: Motion, joint: str, color: str, label: str, linewidth: float = 1.2) -> None:
    """The curve, broken at the cuts."""
    times, angles = (
        np.insert(values, motion.cuts, np.nan) for values in (motion.times, _degrees(motion, joint))
    )
    panel.plot(times, angles, color=color, label=label, linewidth=linewidth)
