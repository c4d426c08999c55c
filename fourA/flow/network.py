"""Two stacked hourglasses (Newell et al., 2016), as SURREACT uses them for flow and for parts."""

from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from jaxtyping import Float
from torch import Tensor, nn

from engine_bridge import PARTS
from fourA.flow.matching import CLUES, clues, warped
from qgcn.weights import has_bfloat16
from skeletal.errors import InputError
from skeletal.files import atomic_write, require_file

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("hourglass.safetensors")
STRIDE = 4
"""Pixels of the input to a cell of the output."""

_QUARTERS = (4, 5, 6, 6, 6)
"""The width of each level, in quarters of the first one's."""
_STACKS = 2
_STILL = 0.6 / 256
"""The share of a picture's side below which flow counts as none: mostly it is noise on a still background."""
_OUTPUTS = 2 + len(PARTS)

Pairs = Float[Tensor, "pairs 2 3 h w"]
"""Two RGB frames, from 0 to 1."""
Maps = Float[Tensor, "pairs 17 h/4 w/4"]
"""The flow right and down, in cells, and then a logit for each of the first frame's `PARTS`."""


class _Convolution(nn.Module):
    """Its weight is a matrix, which is what Muon optimises."""

    def __init__(self, inputs: int, outputs: int, side: int = 3, stride: int = 1, gain: float = 1.4) -> None:
        super().__init__()
        self.side, self.stride, fan = side, stride, inputs * side**2
        self.weight = nn.Parameter(torch.randn(outputs, fan) * gain / fan**0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, maps: Tensor) -> Tensor:
        kernel = self.weight.view(len(self.weight), self.side, self.side, -1).permute(0, 3, 1, 2)
        return nn.functional.conv2d(maps, kernel, self.bias, self.stride, (self.side - 1) // 2)


class _Residual(nn.Module):
    """It starts as the identity and has no batch norm, so that one network serves every size of picture."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = _Convolution(width, width), _Convolution(width, width, gain=0)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.second(self.first(maps).relu_())


class _Level(nn.Module):
    """Half the resolution, all the levels below, and back."""

    def __init__(self, outer: int, width: int, below: nn.Module) -> None:
        super().__init__()
        down, up = _Convolution(outer, width, 3, 2, gain=1), _Convolution(width, outer, 1, gain=0.5)
        self.inner = nn.Sequential(down, _Residual(width), below, _Residual(width), up)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + nn.functional.interpolate(self.inner(maps), maps.shape[2:]).to(maps.dtype)


def _stack(width: int) -> nn.Module:
    levels: nn.Module = nn.Identity()
    for outer, inner in reversed(list(pairwise(width * quarters // 4 for quarters in _QUARTERS))):
        levels = _Level(outer, inner, levels)
    return nn.Sequential(levels, _Residual(width))


class Hourglass(nn.Module):
    """The second stack sees how well the first one's flow joins the frames, and corrects it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            _Convolution(6, width // 2, 4, 2),
            nn.ReLU(inplace=True),
            _Convolution(width // 2, width, 4, 2),
            nn.ReLU(inplace=True),
        )
        self.clues = nn.ModuleList(_Convolution(CLUES, width, 1, gain=1) for _ in range(_STACKS))
        self.mixing = nn.ModuleList(_Residual(width) for _ in range(_STACKS))
        self.stacks = nn.ModuleList(_stack(width) for _ in range(_STACKS))
        self.heads = nn.ModuleList(_Convolution(width, _OUTPUTS, 1, gain=0) for _ in range(_STACKS))
        self.feedback = _Convolution(_OUTPUTS, width, 1, gain=0)

    def forward(self, pairs: Pairs) -> list[Maps]:
        deviation, mean = torch.std_mean(pairs, dim=(1, 2, 3, 4), keepdim=True)
        first, second = ((pairs - mean) / (deviation + 0.05)).unbind(1)
        maps = torch.cat([first, second - first], dim=1)
        maps = self.stem(maps.to(self.feedback.weight.dtype, memory_format=torch.channels_last))
        rough, maps = self._look(0, maps, first, second)
        moved_back = warped(second, STRIDE * rough[:, :2].detach().float())
        correction, _ = self._look(1, maps + self.feedback(rough), first, moved_back)
        return [rough, rough + correction]

    def _look(self, stack: int, maps: Tensor, first: Tensor, second: Tensor) -> tuple[Maps, Tensor]:
        with torch.autocast(maps.device.type, enabled=False):
            matches = clues(first, second).to(self.feedback.weight.dtype)
        maps = self.stacks[stack](self.mixing[stack](maps + self.clues[stack](matches)))
        return self.heads[stack](maps), maps

    @torch.inference_mode()
    def estimate(self, pairs: Tensor) -> Maps:
        """The last stack's maps, on the CPU, for bytes of shape (pairs, 2, h, w, 3)."""
        maps = self(pairs.to(self.feedback.weight.device).movedim(-1, 2) / 255)[-1].float().cpu()
        maps[:, :2] *= maps[:, :2].norm(dim=1, keepdim=True) > _STILL * max(maps.shape[2:])
        return maps


def save_hourglass(network: Hourglass, path: Path) -> None:
    """Write it in half precision."""
    state = {name: tensor.half().cpu() for name, tensor in network.state_dict().items()}
    with atomic_write(path) as partial:
        partial.write_bytes(safetensors.torch.save(state, {"foura_hourglass": str(FORMAT_VERSION)}))


def hourglass_file(source: Path | str | None) -> Path:
    """The weights in a run's folder, or the file itself; by default the shipped ones."""
    path = Path(source or SHIPPED)
    path = path / SHIPPED.name if path.is_dir() else path
    require_file(path)
    return path


def load_hourglass(source: Path | str | None = None, device: str = "cpu") -> Hourglass:
    """The network of `hourglass_file`, ready to estimate."""
    path = hourglass_file(source)
    return _load(path, path.stat().st_mtime_ns, device)


@lru_cache(maxsize=1)
def _load(path: Path, modified: int, device: str) -> Hourglass:
    try:
        with safetensors.safe_open(path, "pt") as stored:
            version = (stored.metadata() or {})["foura_hourglass"]
        if version != str(FORMAT_VERSION):
            raise InputError(f"{path}: has format version {version}; upgrade fourA to read it")
        state = safetensors.torch.load_file(path)
        with torch.device("meta"):
            network = Hourglass(len(state["feedback.bias"]))
        network.load_state_dict(state, assign=True)
    except (safetensors.SafetensorError, RuntimeError, KeyError) as error:
        raise InputError(f"{path}: not the weights of a fourA hourglass, or damaged ones") from error
    return network.to(device, torch.bfloat16 if has_bfloat16(device) else torch.float32).eval()
