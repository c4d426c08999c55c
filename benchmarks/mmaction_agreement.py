"""The video models against MMAction2's own modules, on shared random weights, through a checkpoint file.

pip install --no-deps --target SITE mmaction2==1.2.0 mmcv-lite==2.1.0 mmengine addict yapf termcolor einops
python benchmarks/mmaction_agreement.py SITE
"""

import contextlib
import importlib
import io
import sys
import tempfile
import types
from pathlib import Path

import torch
from torch import nn

from fourA.recognition.models import spec_of
from fourA.recognition.options import TrainOptions

CASES = {
    "videomae": ("videomae/vit-base*", 4),
    "tanet": ("tanet/*dense*", 8),
    "tpn": ("tpn/tpn-slowonly_imagenet*", 8),
    "x3d": ("x3d/x3d_m*", 4),
    "i3d": ("i3d/*r50_8xb8-32*", 16),
    "i3d-nonlocal": ("i3d/*nl-dot*", 16),
    "tsn": ("tsn/*r50_8xb32-1x1x3*", 3),
}
MODULES = {
    "backbones": ("resnet", "resnet3d", "resnet3d_slowonly", "tanet", "x3d", "vit_mae"),
    "necks": ("tpn",),
    "heads": ("i3d_head", "tsm_head", "tsn_head", "tpn_head", "x3d_head", "timesformer_head"),
}
SIDE = 48


def import_networks(site: Path) -> None:
    """The packages' own __init__ files pull in what does not install, so empty ones stand in."""
    sys.path.insert(0, str(site))
    inner = [f"models.{name}" for name in (*MODULES, "common")]
    for name in ("mmaction", *(f"mmaction.{name}" for name in ("models", "utils", "evaluation", *inner))):
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = [str(site.joinpath(*name.split(".")))]
    aliases = dict.fromkeys(("ConfigType", "OptConfigType", "SampleList", "ForwardResults"), object)
    vars(sys.modules["mmaction.utils"]).update(aliases, get_str_type=str)
    sys.modules["mmaction.evaluation"].top_k_accuracy = None
    registry = importlib.import_module("mmaction.registry").MODELS
    registry._imported = True
    registry.register_module("CrossEntropyLoss", module=nn.CrossEntropyLoss)
    sys.modules["mmaction.models.common"].TAM = importlib.import_module("mmaction.models.common.tam").TAM
    for package, names in MODULES.items():
        for name in names:
            importlib.import_module(f"mmaction.models.{package}.{name}")


def reference(site: Path, model: str) -> tuple[nn.ModuleDict, str]:
    """MMAction2's network with no weight left at zero, and the text of its config."""
    import mmengine
    from mmaction.registry import MODELS

    pattern, frames = CASES[model]
    config = mmengine.Config.fromfile(next((site / "mmaction/.mim/configs/recognition").glob(pattern)))
    sized = {"img_size": SIDE, "num_frames": frames} if model == "videomae" else {}
    config.model.backbone.update(sized, pretrained=None)
    with contextlib.redirect_stdout(io.StringIO()):
        parts = {
            n: MODELS.build(config.model[n]) for n in ("backbone", "neck", "cls_head") if n in config.model
        }
    network = nn.ModuleDict(parts).eval()
    for name, tensor in network.state_dict().items():
        if name.endswith(("bias", "running_mean")):
            tensor.normal_(0, 0.1)
        elif tensor.ndim == 1:
            tensor.uniform_(0.5, 1).mul_(0.3 if name.endswith(("conv3.bn.weight", "out.bn.weight")) else 1)
    return network, config.pretty_text


@torch.no_grad()
def main(site: Path) -> None:
    import_networks(site)
    torch.manual_seed(0)
    print(
        "| Model | Parameters | MMAction2's | Largest difference | Between two clips |\n" + "| --- " * 5 + "|"
    )
    for model, (_, frames) in CASES.items():
        (theirs, config), clips = reference(site, model), torch.randn(2, 3, frames, SIDE, SIDE)
        if model in ("tanet", "tsn"):
            expected = theirs.cls_head(theirs.backbone(clips.transpose(1, 2).flatten(0, 1)), frames)
        else:
            maps = theirs.backbone(clips)
            expected = theirs.cls_head(theirs.neck(maps)[0] if model == "tpn" else maps)

        spec = spec_of(TrainOptions(model=model))
        ours = spec.build(400, clips.shape[1:]).eval()
        with tempfile.TemporaryDirectory() as folder:
            torch.save({"meta": {"cfg": config}, "state_dict": theirs.state_dict()}, f"{folder}/model.pth")
            spec.load_published(ours, f"{folder}/model.pth")
        linear = next(part for part in ours.classifier.modules() if isinstance(part, nn.Linear))
        linear.load_state_dict(
            theirs.cls_head.get_submodule("fc2" if model == "x3d" else "fc_cls").state_dict()
        )
        counts = (f"{sum(weight.numel() for weight in each.parameters()):,}" for each in (ours, theirs))
        gaps = (
            f"{gap.abs().max() / expected.std():.0e}"
            for gap in (ours(clips) - expected, expected.diff(dim=0))
        )
        print("|", " | ".join([model, *counts, *gaps]), "|", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
