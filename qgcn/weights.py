"""Trained networks on disk: safetensors, with the preset and a format version."""

from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import safetensors
import safetensors.torch
import torch
from torch import nn

from qgcn.config import Device, Preset
from qgcn.networks import network_for
from skeletal.errors import InputError
from skeletal.files import atomic_write, require_file

FORMAT_VERSION = 2
WEIGHTS_NAME = "qgcn.safetensors"
SHIPPED = Path(__file__).with_name(WEIGHTS_NAME)


def save_network(network: nn.Module, preset: Preset, path: Path) -> None:
    """Write `network`, its matrices in half precision."""
    state = {
        name: (t.half() if t.ndim > 1 else t).cpu().contiguous() for name, t in network.state_dict().items()
    }
    with atomic_write(path) as partial:
        partial.write_bytes(
            safetensors.torch.save(state, {"foura_lifter": preset, "version": str(FORMAT_VERSION)})
        )


def load_network(lifter: Path | None = None, device: Device = "cpu") -> nn.Module:
    """The network of a run's folder or a weights file, ready to lift; by default the shipped one."""
    path = SHIPPED if lifter is None else lifter / WEIGHTS_NAME if lifter.is_dir() else lifter
    require_file(path)
    return _load(path, path.stat().st_mtime_ns, resolve_device(device))


def resolve_device(device: Device) -> str:
    """`cuda` or `cpu`."""
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("the device is cuda, but PyTorch finds no GPU")
    return "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"


def has_bfloat16(device: str) -> bool:
    """Whether this `cpu` or `cuda` multiplies in bfloat16 natively."""
    return torch.cuda.is_bf16_supported() if device == "cuda" else torch.cpu._is_avx512_bf16_supported()


@lru_cache(maxsize=1)
def _load(path: Path, modified: int, device: str) -> nn.Module:
    try:
        with safetensors.safe_open(path, "pt") as stored:
            about: dict[str, Any] = stored.metadata() or {}
        if int(about.get("version", 0)) > FORMAT_VERSION:
            raise InputError(f"{path}: has format version {about['version']}; upgrade fourA to read it")
        if about.get("foura_lifter") not in get_args(Preset):
            raise InputError(f"{path}: not the weights of a fourA lifter")
        state = safetensors.torch.load_file(path)
        network = network_for(about["foura_lifter"], state)
        network.load_state_dict(state)
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise InputError(f"{path}: not the weights of a fourA lifter, or damaged ones") from error
    return network.to(device).eval()
