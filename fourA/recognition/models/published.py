"""Loading published weights: MMAction2's, or a ResNet-50's under torchvision's names."""

import re
from pathlib import Path

from torch import Tensor, nn

from fourA.pose.topdown.checkpoints import load_tensors, read_checkpoint
from skeletal.errors import InputError, naming
from skeletal.files import require_file

Renames = dict[str, str]
"""Patterns in a file's names, with what stands for them in ours."""

_SUFFIXES, _ON_HUB = (".pth", ".pt", ".bin", ".safetensors"), "model.safetensors"
_CLASSIFIERS = ("classifier.", "auxiliary_classifier.")
_STEM = "backbone.conv1.conv.weight"
_MMACTION: Renames = {
    r"^(cls_head\.(fc_cls|fc2)|neck\.aux_head\.fc)\.": "classifier.",
    r"\.block\.": ".",
    r"\.non_local_block\.": ".after.",
}
_TORCHVISION: Renames = {
    r"conv(\d)\.": r"conv\1.conv.",
    r"bn(\d)\.": r"conv\1.bn.",
    r"downsample\.0": "downsample.conv",
    r"downsample\.1": "downsample.bn",
    r"^(?!fc\.)": "backbone.",
    r"^fc\.": "classifier.",
}
_ADDED = re.compile(r"^(?!backbone\.)|\.(tam|after)\.")
"""What video models add to a ResNet."""


def load_published(model: str, network: nn.Module, source: str, renames: Renames | None = None) -> None:
    """Fill all but the classifier of `network`, which is a `model`, from `source`."""
    (tensors, config), own = read_published(source), network.state_dict()
    with naming(source):
        if re.search(r"mode'?\s*[=:]\s*'(embedded_)?gaussian", config):
            raise InputError("its non-local blocks are Gaussian, and those of i3d-nonlocal are dot products")
        plain = "bn1.weight" in tensors
        tensors = renamed(tensors, _TORCHVISION if plain else _MMACTION | (renames or {}))
        for name in tensors.keys() & own.keys():
            tensors[name] = _inflated(tensors[name], own[name], plain)
        if plain and _STEM in tensors.keys() & own.keys() and tensors[_STEM].shape[1] != own[_STEM].shape[1]:
            # As in TSN, each channel of flow starts from the mean of the colours' filters.
            tensors[_STEM] = tensors[_STEM].mean(1, keepdim=True).repeat_interleave(own[_STEM].shape[1], 1)
        fresh = {name: own[name] for name in own if plain and _STEM in own and _ADDED.search(name)}
        fill(network, tensors | fresh, model)


def read_published(source: str) -> tuple[dict[str, Tensor], str]:
    """As `read_checkpoint`, of a file, or of a Hugging Face model in a folder or on the hub."""
    if (path := Path(source)).is_file() or path.suffix in _SUFFIXES:
        require_file(path)
        return read_checkpoint(path)
    from transformers.utils import cached_file

    try:
        found = cached_file(source, _ON_HUB)
    except (OSError, ValueError):
        found = None
    if found is None:
        raise InputError(f"{source}: is no file, nor a folder or a model on the hub with {_ON_HUB}")
    return read_checkpoint(Path(found))


def renamed(tensors: dict[str, Tensor], renames: Renames) -> dict[str, Tensor]:
    """With each of the `renames` applied in turn."""
    for pattern, replacement in renames.items():
        tensors = {re.sub(pattern, replacement, name): tensor for name, tensor in tensors.items()}
    return tensors


def fill(network: nn.Module, tensors: dict[str, Tensor], model: str) -> None:
    """The `tensors` must be those of a `model`, no more and no fewer, but for its classifier."""
    own, kind = network.state_dict(), f"weights for {model}"
    if spare := [name for name in tensors if name not in own and not name.startswith(_CLASSIFIERS)]:
        raise InputError(f"not {kind}, which has no {spare[0]}")
    load_tensors(network, tensors | {name: own[name] for name in own if name.startswith(_CLASSIFIERS)}, kind)


def _inflated(given: Tensor, own: Tensor, spread: bool) -> Tensor:
    """An image's filter as a video's, which if `spread` over frames gives the same on a still."""
    if (given.ndim, own.ndim) != (4, 5):
        return given
    span = own.shape[2] if spread else 1
    return given[:, :, None].repeat_interleave(span, dim=2) / span
