"""What every training run shares: its folder, Lightning's set-up, safe checkpoints and curves."""

import json
import logging
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import lightning
import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO
from matplotlib.figure import Figure

from qgcn.config import Device, Precision
from qgcn.weights import has_bfloat16, resolve_device
from skeletal.errors import InputError
from skeletal.files import atomic_write, claim_folder

CHECKPOINT = "last.ckpt"
Curves = list[dict[str, float]]
"""A row of scores for each validation, with its `step`."""


def open_run(out: Path, kind: str, settings: dict[str, Any], free: Collection[str], started: bool) -> None:
    """Claim `out` and save the `settings` there. Once a run has `started`, only `free` ones may change."""
    claim_folder(out, kind)
    path = out / "config.json"
    settings = json.loads(json.dumps(settings, default=str))
    if started:
        before = json.loads(path.read_text())
        for name, value in settings.items():
            if name not in free and before.get(name, value) != value:
                raise InputError(
                    f"{out}: was started with {name} {before[name]}, not {value}; choose another --out"
                )
    with atomic_write(path) as partial:
        partial.write_text(json.dumps(settings, indent=2))


def make_trainer(
    out: Path, device: Device, processes: int, precision: Precision, **settings: Any
) -> lightning.Trainer:
    """A quiet trainer that writes nothing by itself. `auto` precision mixes in bfloat16 where it is fast."""
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module="lightning")
    accelerator = resolve_device(device)
    if precision == "auto":
        precision = "bf16-mixed" if has_bfloat16(accelerator) else "32-true"
    return lightning.Trainer(
        accelerator=accelerator,
        devices=processes,
        strategy="ddp_spawn" if processes > 1 else "auto",
        precision=precision,
        plugins=[_SafeCheckpoints()],
        default_root_dir=out,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
        **settings,
    )


def write_curves(curves: Curves, names: Sequence[str], out: Path) -> None:
    """`curves.json`, and the scores of these `names` in `curves.png`."""
    with atomic_write(out / "curves.json") as partial:
        partial.write_text(json.dumps(curves, indent=1))
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name in names:
        axes.plot([row["step"] for row in curves], [row[name] for row in curves], ".-", label=name)
    axes.set(xlabel="step", yscale="log")
    axes.legend()
    with atomic_write(out / "curves.png") as partial:
        figure.savefig(partial, format="png")


class _SafeCheckpoints(TorchCheckpointIO):
    """Written whole or not at all, and read without running code."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with atomic_write(Path(path)) as partial:
            torch.save(checkpoint, partial)

    def load_checkpoint(
        self, path: Any, map_location: Any = None, weights_only: Any = None
    ) -> dict[str, Any]:
        return torch.load(path, "cpu", weights_only=True)
