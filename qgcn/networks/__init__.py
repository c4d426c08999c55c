"""The networks that lift 2D points to rotations: Q-GCN, and the baselines it is measured against."""

from collections.abc import Iterable
from typing import assert_never

from torch import nn

from qgcn.config import DEPTH, Preset
from qgcn.networks import baselines
from qgcn.networks.paper import QuaternionLifter, paper_qgcn
from qgcn.networks.wide import WideQGCN


def build_network(preset: Preset, depth: int = DEPTH, corrected: bool = True) -> nn.Module:
    """An untrained network from `Observation` to `Prediction`. The other arguments shape only `wide`."""
    match preset:
        case "wide":
            return WideQGCN(depth, corrected)
        case "paper":
            return paper_qgcn()
        case "videopose3d":
            return QuaternionLifter(baselines.TemporalConvolutions())
        case "jointformer":
            return QuaternionLifter(baselines.JointTransformer())
        case "gla-gcn":
            return QuaternionLifter(baselines.GlobalLocalGraph())
    assert_never(preset)


def network_for(preset: Preset, names: Iterable[str]) -> nn.Module:
    """The untrained network whose stored tensors have these `names`. Format 1 has no corrector."""
    paths = [name.split(".") for name in names]
    depth = len({path[1] for path in paths if path[0] == "frame_layers"})
    return build_network(preset, depth, any(path[0] == "corrector" for path in paths))
