"""What NumPy and zipfile raise on a damaged file, as one `InputError`."""

import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from skeletal.errors import InputError

# A header may claim any shape, compression, password or offset, and an array may have any type.
_HEADER_ERRORS = (MemoryError, OverflowError, RuntimeError, SyntaxError, tokenize.TokenError)
_CONTENT_ERRORS = (ValueError, TypeError, LookupError, EOFError, OSError, zipfile.BadZipFile, zlib.error)


@contextmanager
def refusing_damage(complaint: str) -> Iterator[None]:
    """Around the reading of an .npy or .npz file. The cause is put after the `complaint`."""
    try:
        yield
    except (InputError, PermissionError):
        raise
    except (*_HEADER_ERRORS, *_CONTENT_ERRORS) as error:
        cause = " ".join(str(error).split(". ")[0].split())[:150]
        raise InputError(f"{complaint}: {cause or type(error).__name__}") from error
