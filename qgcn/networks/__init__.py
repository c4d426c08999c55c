"""The networks that lift 2D points to rotations: Q-GCN, and the baselines it is measured against."""

from typing import assert_never

from torch import nn

from qgcn.config import DEPTH, Preset
from qgcn.networks import baselines
from qgcn.networks.paper import QuaternionLifter, paper_qgcn
from qgcn.networks.wide import WideQGCN


def build_network(preset: Preset, depth: int = DEPTH) -> nn.Module:
    """An untrained network from `Observation` to `Prediction`. Only `wide` has a choice of `depth`."""
    match preset:
        case "wide":
            return WideQGCN(depth)
        case "paper":
            return paper_qgcn()
        case "videopose3d":
            return QuaternionLifter(baselines.TemporalConvolutions())
        case "jointformer":
            return QuaternionLifter(baselines.JointTransformer())
        case "gla-gcn":
            return QuaternionLifter(baselines.GlobalLocalGraph())
    assert_never(preset)
