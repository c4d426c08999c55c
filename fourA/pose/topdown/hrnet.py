"""HRNet with COCO-WholeBody's 133 heatmaps, from mmpose's checkpoints."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from jaxtyping import Float
from torch import nn

from fourA.footage import Picture
from fourA.pose.topdown import heatmaps, winograd
from fourA.pose.topdown.checkpoints import load_tensors, read_checkpoint
from fourA.pose.topdown.crop import Crops
from qgcn.config import Device
from qgcn.weights import resolve_device
from skeletal.errors import InputError, naming
from skeletal.landmarks import POINT_COUNT

STRIDE = 4
_USUAL_SIZES = {32: (192, 256), 48: (288, 384)}


class Network(nn.Module):
    """timm's HRNet of this `width` with a heatmap head. Its tensors have mmpose's names."""

    def __init__(self, width: int) -> None:
        super().__init__()
        backbone: Any = timm.create_model(
            f"hrnet_w{width}", features_only=True, feature_location="", out_indices=(1,)
        )
        # Only the finest branch is read, so the last module need not feed the others.
        del backbone.stage4[-1].fuse_layers[1:]
        self.backbone: Any = backbone
        self.head = nn.ModuleDict({"final_layer": nn.Conv2d(width, POINT_COUNT, 1)})

    def forward(
        self, crops: Float[torch.Tensor, "crops 3 height width"]
    ) -> Float[torch.Tensor, "crops 133 height/4 width/4"]:
        return self.head["final_layer"](self.backbone(crops)[0])


class HRNet:
    """A `TopDown` model. `dark` and `size` (width, height) default to those of the checkpoint's config."""

    def __init__(
        self,
        path: Path,
        device: Device = "auto",
        flip_test: bool = True,
        dark: bool | None = None,
        size: tuple[int, int] | None = None,
    ) -> None:
        self.device, self.flip_test = resolve_device(device), flip_test
        tensors, config = read_checkpoint(path)
        head = tensors.get("head.final_layer.weight", torch.empty(0)).shape
        if head not in [(POINT_COUNT, width, 1, 1) for width in _USUAL_SIZES]:
            raise InputError(f"{path}: not an HRNet-W32 or W48 with a head for {POINT_COUNT} points")
        if re.search(r"UDPHeatmap|use_udp=True", config) or "_udp" in path.name:
            raise InputError(f"{path}: trained with UDP, whose crop differs; use the mmpose pose model")
        self.size = size or _stated_size(path.name, config) or _USUAL_SIZES[head[1]]
        if any(side <= 0 or side % 32 for side in self.size):
            raise InputError(f"{path}: the sides of the input must be multiples of 32, not {self.size}")
        self.dark = (
            "dark" in path.name or bool(re.search(r"unbiased\w*=True", config)) if dark is None else dark
        )
        with torch.device("meta"):
            network = Network(head[1])
        with naming(path):
            load_tensors(network.to_empty(device="cpu"), tensors, f"an HRNet-W{head[1]}")
        self.network = _for_inference(network, self.device)

    def __call__(
        self, pictures: Sequence[Picture], boxes: Float[np.ndarray, "people 4"]
    ) -> tuple[Float[np.ndarray, "people 133 2"], Float[np.ndarray, "people 133"]]:
        crops, count = Crops(boxes, self.size), len(boxes)
        inputs = torch.from_numpy(crops.cut(pictures))
        maps = self._heatmaps(torch.cat([inputs, inputs.flip(-1)]) if self.flip_test else inputs)
        points, scores = np.empty((count, POINT_COUNT, 2)), np.empty((count, POINT_COUNT))
        for i in range(count):
            merged = heatmaps.with_mirror(maps[i], maps[count + i]) if self.flip_test else maps[i]
            points[i], scores[i] = heatmaps.decode(merged, self.dark)
        return crops.to_picture(STRIDE * points), scores.clip(0, 1)

    def _heatmaps(self, inputs: Float[torch.Tensor, "crops 3 height width"]) -> list[heatmaps.Heatmaps]:
        def run(batch: torch.Tensor) -> list[heatmaps.Heatmaps]:
            with torch.inference_mode():
                batch = batch.to(self.device, memory_format=torch.channels_last)
                return list(self.network(batch).contiguous().cpu().numpy()) if len(batch) else []

        if self.device == "cuda":
            return run(inputs)
        # A crop to each core: its features stay in that core's cache, and no core waits for another.
        threads = torch.get_num_threads()
        try:
            with ThreadPoolExecutor(threads, initializer=_use_one_thread) as pool:
                return [maps for (maps,) in pool.map(run, inputs[:, None])]
        finally:
            torch.set_num_threads(threads)


def _use_one_thread() -> None:
    # A thread's first call sets it to the process's count, which would undo the second.
    torch.get_num_threads()
    torch.set_num_threads(1)


def _stated_size(name: str, config: str) -> tuple[int, int] | None:
    """Configs give the width first, and file names the height."""
    if found := re.search(r"(?:input|image)_size=[(\[]\s*(\d+),\s*(\d+)", config):
        return int(found[1]), int(found[2])
    if found := re.search(r"(\d{3})x(\d{3})", name):
        return int(found[2]), int(found[1])
    return None


def _for_inference(network: Network, device: str) -> nn.Module:
    network.eval().requires_grad_(False)
    for module in list(network.modules()):
        for (name, layer), (next_name, next_layer) in pairwise(list(module.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(next_layer, nn.BatchNorm2d):
                setattr(module, name, nn.utils.fuse_conv_bn_eval(layer, next_layer))
                setattr(module, next_name, nn.Identity())
    if device == "cpu":
        for module in (*network.backbone.stage2, *network.backbone.stage3, *network.backbone.stage4):
            module.branches = nn.ModuleList(map(_WinogradBranch, module.branches))
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


class _WinogradBranch(nn.Module):
    """A run of residual blocks whose batch norms are folded in, for one crop at a time."""

    def __init__(self, blocks: Any) -> None:
        super().__init__()
        layers = [layer for block in blocks for layer in (block.conv1, block.conv2)]
        self.filters = [winograd.transform_filters(layer.weight.numpy()) for layer in layers]
        self.biases = [layer.bias.numpy() for layer in layers]

    def forward(
        self, features: Float[torch.Tensor, "1 channels height width"]
    ) -> Float[torch.Tensor, "1 channels height width"]:
        result = winograd.residual_blocks(features[0].permute(1, 2, 0).numpy(), self.filters, self.biases)
        return torch.from_numpy(result.copy()[None]).permute(0, 3, 1, 2)
