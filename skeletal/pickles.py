"""Other tools' pickles of plain data and arrays, read without running any code of theirs."""

import math
import pickle
import re
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

_NUMPY = re.compile(r"numpy(\._?core\.(multiarray|numeric))?")
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, EOFError, OverflowError, MemoryError)


def load_data(stream: IO[bytes]) -> Any:
    """The next pickle in `stream`, from any Python or from joblib. It raises `UnpicklingError` if bad."""
    try:
        return _DataOnly(stream).load()
    except _DAMAGE as error:
        raise pickle.UnpicklingError(f"it is damaged or cut short ({type(error).__name__})") from error


class _Dtype:
    """Takes only the byte order from a pickle, which could make a real dtype read any bytes as pointers."""

    def __init__(self, name: str, *_: bool) -> None:
        self.real = np.dtype(name)
        if self.real.kind not in "biufSUO":
            raise pickle.UnpicklingError(f"it holds an array of {name!r:.20}")

    def __setstate__(self, state: Any) -> None:
        self.real = self.real.newbyteorder(state[1])


class _Array(np.ndarray):
    def __new__(cls, *_: Any) -> "_Array":
        return super().__new__(cls, 0)

    def __setstate__(self, state: Any) -> None:
        version, shape, dtype, is_fortran, content = state
        if dtype.real.hasobject and not (isinstance(content, list) and len(content) == math.prod(shape)):
            raise pickle.UnpicklingError("it holds an array of objects that cannot be read")
        super().__setstate__((version, shape, dtype.real, is_fortran, content))


def _bytes(raw: bytes | str, *_: str) -> bytes:
    return raw.encode("latin1") if isinstance(raw, str) else raw


def _from_buffer(raw: bytes, dtype: _Dtype, shape: Any, order: Any, axes: Any = None) -> np.ndarray:
    """With `axes`, the bytes are those of a transposed array."""
    return (
        np.frombuffer(raw, dtype.real)
        .reshape(shape, order="C" if axes else order)
        .transpose(axes or range(len(shape)))
    )


_ARRAY_PARTS = {
    "ndarray": None,
    "dtype": _Dtype,
    "_reconstruct": _Array,
    "scalar": lambda dtype, raw: np.frombuffer(_bytes(raw), dtype.real)[0],
    "_frombuffer": _from_buffer,
}
"""Stand-ins for what NumPy's pickles call."""


class _DataOnly(pickle.Unpickler):
    def __init__(self, stream: IO[bytes]) -> None:
        # Given `peek`, the unpickler would read ahead, into the bytes that joblib puts between its opcodes.
        super().__init__(SimpleNamespace(read=stream.read, readline=stream.readline), encoding="latin1")
        self.stream = stream

    def find_class(self, module: str, name: str) -> Any:
        if name in _ARRAY_PARTS and _NUMPY.fullmatch(module):
            return _ARRAY_PARTS[name]
        if (module, name) == ("_codecs", "encode"):
            return _bytes
        if (module, name) == ("joblib.numpy_pickle", "NumpyArrayWrapper"):
            return _joblib_array(self.stream)
        raise pickle.UnpicklingError(f"it refers to {module}.{name}, which is not data")


def _joblib_array(stream: IO[bytes]) -> type:
    class Described(_Array):
        """Its state is only a description, which the bytes follow in the stream."""

        def __setstate__(self, state: Any) -> None:
            dtype, shape = state["dtype"], state["shape"]
            if state.get("numpy_array_alignment_bytes"):
                stream.read(stream.read(1)[0])
            raw = stream.read(math.prod(shape) * dtype.real.itemsize)
            super().__setstate__((1, shape, dtype, state["order"] == "F", raw))

    return Described
