"""Checkpoints from before PyTorch 1.6, which PyTorch itself will read only by running their code."""

import pickle
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import torch

_MAGIC = 0x1950A86A20F9469CFC6C
_STORAGES = {"Float": torch.float32, "Double": torch.float64, "Half": torch.float16, "Long": torch.int64}


def _view(storage: torch.Tensor, offset: int, shape: Any, strides: Any, *_: Any) -> torch.Tensor:
    return storage.as_strided(shape, strides, offset)


_NAMES: dict[str, Any] = {
    "collections.OrderedDict": OrderedDict,
    "torch._utils._rebuild_tensor_v2": _view,
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
    "_codecs.encode": lambda text, _: text,
} | {f"torch.{kind}Storage": dtype for kind, dtype in _STORAGES.items()}


class _Reader(pickle.Unpickler):
    def __init__(self, stream: IO[bytes], stand_ins: Mapping[str, Any], room: int = 0) -> None:
        super().__init__(stream, encoding="latin1")
        self.names, self.room = {**stand_ins, **_NAMES}, room
        self.storages: dict[str, torch.Tensor] = {}

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in self.names:
            raise pickle.UnpicklingError(f"GLOBAL {module}.{name} is not allowed")
        return self.names[f"{module}.{name}"]

    def persistent_load(self, identity: Any) -> torch.Tensor:
        _, dtype, key, _, count, _ = identity
        if key not in self.storages:
            self.room -= count * dtype.itemsize
            if self.room < 0:
                raise pickle.UnpicklingError("its tensors are larger than the file")
            self.storages[key] = torch.zeros(count, dtype=dtype)
        return self.storages[key]


def read_unzipped(path: Path, stand_ins: Mapping[str, Any]) -> Any:
    """What was saved. Besides tensors and plain data, it may name only the keys of `stand_ins`."""
    with path.open("rb") as stream:
        magic, _version, _system = (_Reader(stream, {}).load() for _ in range(3))
        if magic != _MAGIC:
            raise pickle.UnpicklingError("it is no checkpoint")
        reader = _Reader(stream, stand_ins, path.stat().st_size)
        stored = reader.load()
        # The numbers follow, each storage's after its length.
        for key in _Reader(stream, {}).load():
            target = reader.storages.pop(key).numpy()
            if (
                int.from_bytes(stream.read(8), "little") != target.size
                or stream.readinto(target) != target.nbytes
            ):
                raise pickle.UnpicklingError("it is cut short")
    if reader.storages:
        raise pickle.UnpicklingError("some tensors have no numbers")
    return stored
