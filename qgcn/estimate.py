"""A network's answer for a clip of any length, in the view frame."""

from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import nn

from qgcn.batch import Observation, observe
from qgcn.config import WINDOW
from qgcn.smoothing import smooth_rotations
from skeletal import landmarks, skeleton
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion

_WINDOW_FPS = 20
"""Faster footage is dealt into interleaved streams, so that a window spans most of a second."""
_WINDOWS_AT_ONCE, _FEW_WINDOWS = 24, 16
_JITTER_SECONDS = 0.025
_FLIP = np.array([-1, 1, 1], np.float32)


@dataclass(frozen=True, eq=False)
class Estimate:
    """The fields of `Prediction` along a clip. Only the shipped network gives the optional ones."""

    motion: Motion
    """In the view frame, with the camera at the origin."""
    focal: float
    up: Float[np.ndarray, "frames 3"] | None = None
    velocity: Float[np.ndarray, "frames 3"] | None = None
    contacts: Float[np.ndarray, "frames 4"] | None = None
    """Probabilities."""
    airborne: Float[np.ndarray, " frames"] | None = None


def estimate(network: nn.Module, keypoints: Keypoints) -> Estimate:
    """The mean of what `network` says of overlapping windows of `keypoints` and of their mirror images."""
    sums: dict[str, np.ndarray] = {}
    total = np.zeros(len(keypoints))
    every = _windows(keypoints)
    weights = 1 + np.minimum(np.arange(every.shape[1]), np.arange(every.shape[1])[::-1])
    # Windows overlap by half, so mirroring every other one shows each frame both ways at half the cost.
    shares = (every, every) if len(every) <= _FEW_WINDOWS else (every[::2], every[1::2])
    for mirrored, share in enumerate(shares):
        for windows in np.split(share, range(_WINDOWS_AT_ONCE, len(share), _WINDOWS_AT_ONCE)):
            seen = observe(keypoints, windows)
            answer = _unmirrored(_answer(network, _mirrored(seen))) if mirrored else _answer(network, seen)
            for name, values in answer.items():
                running = sums.setdefault(name, np.zeros((len(keypoints), *values.shape[2:]), np.float32))
                for frames, value in zip(windows, values, strict=True):
                    if name == "rotations":
                        value = np.where(
                            (value * running[frames]).sum(axis=-1, keepdims=True) < 0, -value, value
                        )
                    running[frames] += (value.T * weights).T
            np.add.at(total, windows, weights)
    means = {name: np.divide(sum_.T, total, out=sum_.T).T for name, sum_ in sums.items()}
    del sums

    # A clip has one lens, so depth is redone with the typical guess.
    focals, root = means.pop("focal"), means.pop("root").astype(float)
    root[:, 2] *= np.median(focals) / focals
    offsets = means.pop("offsets", skeleton.REST_OFFSETS[None]).mean(axis=0, dtype=float)
    smooth_rotations(rotations := means.pop("rotations"), keypoints.times, _JITTER_SECONDS)
    return Estimate(Motion(keypoints.times, rotations, root, offsets), float(np.median(focals)), **means)


def _windows(keypoints: Keypoints) -> Int[np.ndarray, "windows time"]:
    count = len(keypoints)
    rate = 1 / np.median(np.diff(keypoints.times)) if count > 1 else 0
    stride = int(np.clip(round(rate / _WINDOW_FPS), 1, max(count // WINDOW, 1)))
    length = min(WINDOW, count)
    windows = []
    for stream in (np.arange(phase, count, stride) for phase in range(stride)):
        starts = np.r_[0 : len(stream) - length : WINDOW // 2, len(stream) - length]
        windows.append(stream[starts[:, None] + np.arange(length)])
    return np.concatenate(windows)


def _answer(network: nn.Module, observation: Observation) -> dict[str, np.ndarray]:
    device = next(network.parameters()).device
    with torch.inference_mode():
        predicted = network(Observation(*(field.to(device) for field in observation)))
    if predicted.contacts is not None:
        predicted = predicted._replace(body=None, contacts=predicted.contacts.sigmoid())
    return {name: value.cpu().numpy() for name, value in predicted._asdict().items() if value is not None}


def _mirrored(seen: Observation) -> Observation:
    twins = landmarks.TRACKED_MIRRORED
    points = seen.points[:, :, twins] * torch.from_numpy(_FLIP[:2])
    return seen._replace(
        points=points, confidence=seen.confidence[:, :, twins], depth=seen.depth[:, :, twins]
    )


def _unmirrored(answer: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    answer |= {name: answer[name] * _FLIP for name in answer.keys() & {"root", "up", "velocity"}}
    if "contacts" in answer:
        answer["contacts"] = answer["contacts"][..., [1, 0, 3, 2]]
    return answer | {"rotations": skeleton.mirror_pose(answer["rotations"])}
