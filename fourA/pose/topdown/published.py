"""The weights that OpenMMLab publishes, and their checked download into the user's cache."""

import hashlib
import re
import sys
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from skeletal.errors import InputError
from skeletal.files import atomic_write, cache_folder, require_file

HOST = "https://download.openmmlab.com/mmpose/"


@dataclass(frozen=True)
class Published:
    """A file on `HOST`."""

    address: str
    sha256: str
    """The digest, or its start. For a zip, that of the ONNX model inside."""

    @property
    def file(self) -> str:
        return self.address.rpartition("/")[2]


def _hrnet(file: str) -> Published:
    # mmpose's publish_model.py puts the first 8 digits of a checkpoint's SHA-256 into its name.
    return Published(f"top_down/hrnet/{file}", re.findall(r"-([0-9a-f]{8})_", file)[0])


# The first of each table is its default.
HRNET = {
    "w48-384x288-dark": _hrnet("hrnet_w48_coco_wholebody_384x288_dark-f5726563_20200918.pth"),
    "w48-384x288": _hrnet("hrnet_w48_coco_wholebody_384x288-6e061c6a_20200922.pth"),
    "w48-256x192": _hrnet("hrnet_w48_coco_wholebody_256x192-643e18cb_20200922.pth"),
    "w32-384x288": _hrnet("hrnet_w32_coco_wholebody_384x288-78cacac3_20200922.pth"),
    "w32-256x192-dark": _hrnet("hrnet_w32_coco_wholebody_256x192_dark-469327ef_20200922.pth"),
    "w32-256x192": _hrnet("hrnet_w32_coco_wholebody_256x192-853765cd_20200918.pth"),
}
# OpenMMLab gives no digests for these. Each is the one that several unrelated projects have recorded.
SIMCC = {
    "rtmw-l-384x288": Published(
        "v1/projects/rtmw/onnx_sdk/rtmw-dw-x-l_simcc-cocktail14_270e-384x288_20231122.zip",
        "bd033156e5104c4f5d2edfe0453e02661e30a2f3da453ec93c8764d561b83054",
    ),
    "rtmw-l-256x192": Published(
        "v1/projects/rtmw/onnx_sdk/rtmw-dw-x-l_simcc-cocktail14_270e-256x192_20231122.zip",
        "9a9bc17c13ff0a1e37507f45a037a21bc410cd08374b0e664c57d0080843aa58",
    ),
    "rtmw-m-256x192": Published(
        "v1/projects/rtmw/onnx_sdk/rtmw-dw-l-m_simcc-cocktail14_270e-256x192_20231122.zip",
        "68db326c5c6f3273456f803eae0faf5440478369f2c3ee67258d2f36512e8d76",
    ),
    "dwpose-l-384x288": Published(
        "v1/projects/rtmposev1/onnx_sdk/rtmpose-l_simcc-ucoco_dw-ucoco_270e-384x288-2438fd99_20230728.zip",
        "8cfecfc2226d8e14b510c2fd28442226c518b4d60690535753187877411d4005",
    ),
}


def locate(models: dict[str, Published], weights: str | None) -> Path:
    """The file that `weights` means: one of `models` by its short name, or else a path."""
    weights = next(iter(models)) if weights is None else weights
    if weights in models:
        return _fetch(models[weights])
    path = Path(weights).expanduser()
    if not path.exists():
        raise InputError(f"{weights}: no such file, and not a published model ({', '.join(models)})")
    require_file(path)
    return path


def read_model(path: Path) -> bytes:
    """The content of a file, or of the one ONNX model in a zip."""
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    try:
        with zipfile.ZipFile(path) as archive:
            models = [name for name in archive.namelist() if re.search(r"(^|/)[^./][^/]*\.onnx$", name)]
            if len(models) != 1:
                raise InputError(f"{path}: holds {len(models)} ONNX models, not one")
            return archive.read(models[0])
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: a damaged zip ({error})") from error


def _fetch(model: Published) -> Path:
    path, url = cache_folder() / "models" / model.file, HOST + model.address
    if path.exists():
        return path
    import pooch

    remedy = "fetch it yourself and pass the file with --pose-weights"
    print(f"Downloading {url}", file=sys.stderr)
    with atomic_write(path) as partial:
        # pooch.retrieve can check neither the start of a digest nor that of a member.
        try:
            pooch.HTTPDownloader(chunk_size=1 << 20)(url, str(partial), None)
            content = read_model(partial) if path.suffix == ".zip" else partial.read_bytes()
        except (OSError, InputError) as error:
            raise InputError(f"{url}: the download failed ({type(error).__name__}); {remedy}") from error
        if not hashlib.sha256(content).hexdigest().startswith(model.sha256):
            raise InputError(f"{url}: the download does not have the SHA-256 {model.sha256}; {remedy}")
    return path
