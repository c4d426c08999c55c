"""Other tools' pickles of plain data and arrays, read without running any code of theirs."""

import math
import pickle
import re
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

_NUMPY = re.compile(r"numpy(\._?core\.(multiarray|numeric))?")
# Stand-ins for what NumPy's pickles call. The real `ndarray` would take any bytes as pointers to objects.
_ARRAY_PARTS = {
    "ndarray": None,
    "dtype": np.dtype,
    "_reconstruct": lambda *_: np.empty(0),
    "scalar": lambda dtype, raw: np.frombuffer(_bytes(raw), dtype)[0],
    "_frombuffer": lambda raw, dtype, shape, order: np.frombuffer(raw, dtype).reshape(shape, order=order),
}


def load_data(stream: IO[bytes]) -> Any:
    """The next pickle in `stream`, from any Python or from joblib. It raises `UnpicklingError` if bad."""
    try:
        return _DataOnly(stream).load()
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        EOFError,
        OverflowError,
        MemoryError,
    ) as error:
        raise pickle.UnpicklingError(f"it is damaged or cut short ({type(error).__name__})") from error


def _bytes(raw: bytes | str, *_: str) -> bytes:
    return raw.encode("latin1") if isinstance(raw, str) else raw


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
    class Array(np.ndarray):
        """Its state is a description, which the bytes follow in the stream."""

        def __new__(cls) -> "Array":
            return super().__new__(cls, 0)

        def __setstate__(self, state: Any) -> None:
            dtype, shape = state["dtype"], state["shape"]
            if dtype.hasobject:
                raise pickle.UnpicklingError("it holds an array of objects")
            if state.get("numpy_array_alignment_bytes"):
                stream.read(stream.read(1)[0])
            raw = stream.read(math.prod(shape) * dtype.itemsize)
            super().__setstate__((1, shape, dtype, state["order"] == "F", raw))

    return Array
