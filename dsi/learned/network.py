"""The network: a gated residual MLP from the keys around a gap to the curves that fill it.

`forward` uses only what NumPy arrays and torch tensors share, so inference never imports torch.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from dsi.learned import states, windows
from skeletal.errors import InputError
from skeletal.files import atomic_write, require_file

Array = Any
"""A NumPy array or a torch tensor."""

SHIPPED = Path(__file__).with_name("weights.safetensors")
FORMAT_VERSION = 1
_KIND = "gap network"
_TERMS = 2 + windows.CURVES
_HEADS = {
    "terms": (_TERMS, states.SIZE),
    "filter": (_TERMS, len(states.GROUPS) * (windows.KEYS - 1)),
    "contacts": (_TERMS, 4),
}
_GAIN = 0.3


def initial_weights(
    width: int, depth: int, features: Float[np.ndarray, "gaps inputs"], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """An untrained network, for inputs like `features`, which draws straight lines."""
    hidden = width * 3 // 2
    shapes = {"embed": (features.shape[1], width)}
    for block in range(depth):
        shapes |= {
            f"gate{block}": (width, hidden),
            f"up{block}": (width, hidden),
            f"down{block}": (hidden, width),
        }
    weights = {name: rng.normal(0, 0.5 / np.sqrt(shape[0]), shape) for name, shape in shapes.items()}
    weights |= {f"head_{name}": np.zeros((width, np.prod(shape))) for name, shape in _HEADS.items()}
    weights |= {f"{name}_bias": np.zeros(matrix.shape[1]) for name, matrix in weights.items()}
    weights |= {"input_mean": features.mean(axis=0), "input_scale": 1 / (features.std(axis=0) + 0.15)}
    return {name: array.astype(np.float32) for name, array in weights.items()}


class Prediction(NamedTuple):
    """What to add to the straight line across each gap, by the terms of `windows.curves`."""

    ends: Array
    """(gaps, 2, 76): the errors of the two keys, which are zero for trusted ones."""
    bends: Array
    """(gaps, curves, 76)."""
    contacts: Array
    """(gaps, 2 + curves, 4): the logits of each sole point being planted."""


def forward(
    weights: dict[str, Array],
    features: Array,
    slopes: Array,
    groups: Array,
    noise: Array,
    relu: Callable[[Array], Array] = lambda x: np.maximum(x, 0),
) -> Prediction:
    """Run the network on `Windows.inputs`."""

    def layer(name: str, x: Array) -> Array:
        return x @ weights[name] + weights[f"{name}_bias"]

    def normed(x: Array) -> Array:
        return x * ((x * x).mean(axis=-1, keepdims=True) + 1e-4) ** -0.5

    x = layer("embed", ((features - weights["input_mean"]) * weights["input_scale"]).clip(-8, 8))
    for block in range(sum(name.startswith("gate") for name in weights) // 2):
        y = normed(x)
        x = x + layer(f"down{block}", relu(layer(f"gate{block}", y)) * layer(f"up{block}", y))
    x = normed(x) * _GAIN
    out = {name: layer(f"head_{name}", x).reshape(len(x), *shape) for name, shape in _HEADS.items()}
    # Filters over the keys' own slopes carry detail that is too fine for the narrow trunk.
    terms = out["terms"] + out["filter"] @ (groups[:, None] * slopes[:, None]).reshape(
        len(x), -1, states.SIZE
    )
    return Prediction(terms[:, :2] * (4 * noise), terms[:, 2:], out["contacts"] * 12)


def _metadata(path: Path) -> dict[str, str]:
    try:
        with safe_open(path, "numpy") as file:
            return file.metadata() or {}
    except SafetensorError:
        return {}


def is_our_weights(path: Path) -> bool:
    """Whether `save_weights` made this file."""
    return _metadata(path).get("foura_format") == _KIND


def save_weights(path: Path, weights: dict[str, np.ndarray]) -> None:
    """Write the weights in half precision, with the version of their format."""
    with atomic_write(path, is_our_weights) as partial:
        halves = {name: array.astype(np.float16) for name, array in weights.items()}
        save_file(halves, partial, {"foura_format": _KIND, "version": str(FORMAT_VERSION)})


def load_weights(path: Path) -> dict[str, np.ndarray]:
    """Read a file that `save_weights` wrote."""
    require_file(path)
    return _read(path, path.stat().st_mtime_ns)


@cache
def _read(path: Path, _modified: int) -> dict[str, np.ndarray]:
    if not is_our_weights(path):
        raise InputError(f"{path}: not the weights of a fourA {_KIND}")
    if (version := _metadata(path).get("version")) != str(FORMAT_VERSION):
        raise InputError(f"{path}: has format version {version}, and this fourA reads {FORMAT_VERSION}")
    with safe_open(path, "numpy") as file:
        weights = {name: file.get_tensor(name).astype(np.float32) for name in file.keys()}  # noqa: SIM118
    if missing := {"embed", "input_mean", "input_scale", *(f"head_{name}" for name in _HEADS)} - set(weights):
        raise InputError(f"{path}: damaged weights, without {', '.join(sorted(missing))}")
    return weights
