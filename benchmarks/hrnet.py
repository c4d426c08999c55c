"""fourA's HRNet beside real mmpose: how far apart their keypoints are, and how fast each is.

python benchmarks/hrnet.py DATA/clips/sit_and_stand.mp4 MMPOSE_ENV/bin/python

Both read one checkpoint of random weights, so this says nothing about accuracy.
"""

import json
import os
import subprocess
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
import torch
import tyro
from jaxtyping import Float

from fourA.footage import open_footage
from fourA.pose.topdown.crop import Crops
from fourA.pose.topdown.hrnet import HRNet, Network

MODELS = {
    "w48": (48, (288, 384), "td-hm_hrnet-w48_dark-8xb32-210e_coco-wholebody-384x288.py"),
    "w32": (32, (192, 256), "td-hm_hrnet-w32_dark-8xb64-210e_coco-wholebody-256x192.py"),
}


def random_weights(width: int, crops: Float[torch.Tensor, "crops 3 height width"]) -> dict[str, torch.Tensor]:
    """Random weights that behave like trained ones on these `crops`: smooth heatmaps that peak near 1."""
    torch.manual_seed(0)
    network = Network(width).requires_grad_(False)
    for name, layer in network.named_modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            # Blocks that add little to their input, as after training; otherwise the network is chaotic.
            layer.weight.uniform_(0.5, 1).mul_(0.2 if name.endswith("bn2") and "branches" in name else 1)
            layer.bias.normal_(0, 0.1)
            layer.momentum = 1
    network.train()(crops)
    # DARK divides by a peak's curvature, which in noise can be so near 0 that rounding decides the answer.
    # So the last blocks blur, and the blocky upsampled branches are turned down.
    last, identity = network.backbone.stage4[-1], torch.eye(width)[..., None, None]
    centre = identity * torch.nn.functional.pad(torch.ones(1, 1), (1, 1, 1, 1))
    for block in last.branches[0]:
        block.conv1.weight[:], block.conv2.weight[:] = centre, identity / 9 - centre
        block.bn1.reset_parameters()
        block.bn2.reset_parameters()
    for _, norm, _ in last.fuse_layers[0][1:]:
        norm.weight *= 0.02
    head = network.head["final_layer"]
    head.weight.abs_().mul_(torch.rand_like(head.weight) < 0.3)
    maps = network.eval()(crops).transpose(0, 1).flatten(1)
    background = maps.median(1).values
    heights = maps.amax(1) - background
    head.weight /= heights[:, None, None, None]
    head.bias[:] = (head.bias - background) / heights
    return network.state_dict()


def main(
    video: Path,
    mmpose_python: Path,
    /,
    model: Literal["w48", "w32"] = "w48",
    frames: int = 6,
    threads: int = 2,
) -> None:
    """Compare on `frames` frames from across `video`, each with a box of its own, some past the edge."""
    torch.set_num_threads(threads)
    width, size, config = MODELS[model]
    footage = open_footage(video)
    chosen = np.linspace(0, len(footage.times) - 1, frames).astype(int).tolist()
    pictures = [picture for _, picture in footage.read(chosen, max(footage.size))]
    corners = np.random.default_rng(0).uniform((0.1, 0, 0.6, 0.7), (0.4, 0.3, 0.9, 1), (len(pictures), 4))
    boxes = (corners * np.tile(footage.size, 2)).astype(np.float32)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        checkpoint = folder / f"random_{size[1]}x{size[0]}.pth"
        crops = torch.from_numpy(Crops(boxes[:2], size).cut(pictures[:2]))
        torch.save({"state_dict": random_weights(width, crops)}, checkpoint)
        np.save(folder / "pictures.npy", pictures)
        np.save(folder / "boxes.npy", boxes)
        ours = HRNet(checkpoint, "cpu")
        ours(pictures[:1], boxes[:1])
        command = [mmpose_python, Path(__file__).with_name("hrnet_mmpose.py"), folder, config, str(threads)]
        pipe, environment = subprocess.PIPE, os.environ | {"OMP_NUM_THREADS": str(threads)}
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment) as theirs:
            if not (version := theirs.stdout.readline().strip()):
                raise SystemExit(f"{mmpose_python} could not start mmpose")
            print(
                f"HRNet-W{width} at {size[1]}x{size[0]}, {len(boxes)} frames, {threads} threads; {version}\n"
            )
            print(
                "| flip test | DARK | largest gap, px | points past 0.1 px | largest score gap "
                "| mmpose, ms a person | fourA, ms a person | speed-up | speed-up in processor time |"
            )
            print("| --- " * 9 + "|")
            for ours.flip_test, ours.dark in product((True, False), repeat=2):
                print(json.dumps([ours.flip_test, ours.dark]), file=theirs.stdin, flush=True)
                their_wall, their_processor = json.loads(theirs.stdout.readline())
                wall, processor = time.perf_counter(), time.process_time()
                points, scores = ours(pictures, boxes)
                wall, processor = time.perf_counter() - wall, time.process_time() - processor
                with np.load(folder / "mmpose.npz") as expected:
                    gaps = np.linalg.norm(points - expected["points"], axis=-1)
                    score_gap = np.abs(scores - expected["scores"].clip(0, 1)).max()
                print(
                    f"| {'on' if ours.flip_test else 'off'} | {'on' if ours.dark else 'off'} "
                    f"| {gaps.max():.4f} | {(gaps > 0.1).sum()} of {gaps.size} | {score_gap:.6f} "
                    f"| {1000 * their_wall / len(boxes):.0f} | {1000 * wall / len(boxes):.0f} "
                    f"| {their_wall / wall:.1f} | {their_processor / processor:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    tyro.cli(main)
