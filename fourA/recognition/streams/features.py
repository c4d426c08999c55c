"""What a frozen, pretrained image model makes of a few crops a second."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn

from fourA.recognition.sampling import nearest
from fourA.recognition.shots import Shot, jittered
from fourA.recognition.streams import Series, StoredStream, UnusableSetting, spaced
from fourA.recognition.streams.pixels import recoloured, standardised
from qgcn.weights import has_bfloat16, resolve_device
from skeletal.seeds import derive_rng
from skeletal.timeline import Times

_RATE = 4.0
_VERSIONS = 4
"""Of a real clip, when it is augmented. Synthetic clips are varied already."""
_AT_ONCE = 32


@lru_cache(maxsize=1)
def load_backbone(name: str, device: str = "cpu") -> nn.Module:
    """A Hugging Face image model, from a folder, the hub's cache or the hub."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    kind = torch.bfloat16 if has_bfloat16(device) else torch.float32
    try:
        model = transformers.AutoModel.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).strip().splitlines()[0]
        raise UnusableSetting(
            f"the backbone {name} cannot be loaded (--model stgcn needs none): {cause}"
        ) from error
    if model.main_input_name != "pixel_values":
        raise UnusableSetting(f"the backbone {name} is not an image model")
    return model.to(device, kind).eval()


@dataclass(frozen=True, kw_only=True)
class Features(StoredStream):
    """Gives batches of (clips, frames, channels)."""

    backbone: str

    def depends_on(self, synthetic: bool) -> object:
        stamps = sorted(file.stat().st_mtime_ns for file in Path(self.backbone).glob("*"))
        return (
            super().depends_on(synthetic),
            stamps,
            self.jitter and not synthetic and (_VERSIONS, self.mirror),
        )

    def prepare(self, shot: Shot, synthetic: bool) -> Series:
        frames, rng = spaced(shot.times, _RATE), derive_rng(0, "features", Path(shot.name).name)
        extra = range(1, _VERSIONS if self.jitter and not synthetic else 1)
        boxes = [shot.boxes, *(jittered(shot.boxes, rng, self.mirror and n % 2 == 1) for n in extra)]
        colours = torch.tensor(np.c_[np.full(3, 0.5), rng.random((3, len(extra)))], dtype=torch.float32)
        crops = (
            [shot.cut(picture, path[frame], self.size) for path in boxes]
            for frame, picture in zip(frames, shot.pictures(frames.tolist(), self.size), strict=True)
        )
        values = []
        while some := list(islice(crops, _AT_ONCE // len(boxes))):
            pixels = recoloured(torch.from_numpy(np.array(some)) / 255, colours[:, None, :, None, None, None])
            values.append(self._described(pixels.flatten(0, 1)).unflatten(0, pixels.shape[:2]))
        return Series(shot.times[frames], torch.cat(values).transpose(0, 1).numpy())

    def _described(self, pixels: Float[Tensor, "crops h w 3"]) -> Float[Tensor, "crops channels"]:
        model = load_backbone(self.backbone, resolve_device(self.detection.device))
        with torch.inference_mode():
            tokens = model(standardised(pixels).movedim(-1, 1).to(next(model.parameters()))).last_hidden_state
        # A transformer gives a class token and patches; a convolutional network gives maps.
        pooled = (
            torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1) if tokens.ndim == 3 else tokens.mean((2, 3))
        )
        return pooled.half().cpu()

    def take(self, opened: Series, times: Times, rng: np.random.Generator) -> Float[np.ndarray, "t channels"]:
        return opened.values[rng.integers(len(opened.values)), nearest(opened.times, times)]
