"""Reading mmpose's checkpoints without running the code that a pickle can hold."""

import re
import zipfile
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from fourA.pose.topdown.unzipped import read_unzipped
from skeletal.errors import InputError

# What training leaves beside the weights. None of it is needed, so none of it is built.
_BOOKKEEPING = (
    "builtins.getattr",
    "mmengine.config.config.ConfigDict",
    "mmengine.logging.history_buffer.HistoryBuffer",
    "numpy._core.multiarray._reconstruct",
    "numpy._core.multiarray.scalar",
    "numpy.core.multiarray._reconstruct",
    "numpy.core.multiarray.scalar",
    "numpy.dtype",
    "numpy.ndarray",
    "torch.torch_version.TorchVersion",
)


class _Skipped:
    def __init__(self, *_: Any) -> None: ...

    def __setstate__(self, _: Any) -> None: ...


def read_checkpoint(path: Path) -> tuple[dict[str, torch.Tensor], str]:
    """The tensors under mmpose 1's names, and the text of the training config if the file has it."""
    try:
        if path.suffix == ".safetensors":
            stored: Any = safetensors.torch.load_file(path)
        elif zipfile.is_zipfile(path):
            with torch.serialization.safe_globals([(_Skipped, name) for name in _BOOKKEEPING]):
                stored = torch.load(path, map_location="cpu", weights_only=True)
        else:
            stored = read_unzipped(path, dict.fromkeys(_BOOKKEEPING, _Skipped))
    # A damaged pickle can raise nearly anything.
    except Exception as error:
        if refused := re.search(r"GLOBAL (\S+)", str(error)):
            raise InputError(f"{path}: not loaded, because it would run {refused[1]}") from error
        raise InputError(f"{path}: not a PyTorch checkpoint, or a damaged one") from error
    state = stored.get("state_dict", stored) if isinstance(stored, dict) else None
    if not isinstance(state, dict):
        raise InputError(f"{path}: holds no state dict")
    tensors = {
        re.sub(r"^(module\.)?(keypoint_(?=head\.))?", "", str(name)): value
        for name, value in state.items()
        if isinstance(value, torch.Tensor)
    }
    meta = stored["meta"] if isinstance(stored.get("meta"), dict) else {}
    return tensors, str(meta.get("cfg") or meta.get("config") or "")


def load_tensors(network: torch.nn.Module, tensors: dict[str, torch.Tensor], kind: str) -> None:
    """Fill all of `network`, which is a `kind`. Tensors that it has no use for are left."""
    wanted = {name: t.shape for name, t in network.state_dict().items() if "num_batches_tracked" not in name}
    for name, shape in wanted.items():
        if name not in tensors or tensors[name].shape != shape:
            raise InputError(f"not {kind}: it has no {name} of shape {tuple(shape)}")
    network.load_state_dict({name: tensors[name] for name in wanted}, strict=False)
