"""A training run: its data, its folder, and resuming it."""

import json
import logging
import math
import sys
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import lightning
import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO
from matplotlib.figure import Figure
from torch.utils.data import DataLoader

from qgcn.config import TrainConfig
from qgcn.data.batches import Batches
from qgcn.data.pool import MotionPool
from qgcn.data.sources import load_motions
from qgcn.learner import Learner
from qgcn.networks import build_network
from qgcn.weights import WEIGHTS_NAME, load_network, resolve_device, save_network
from skeletal.detector_errors import DetectorErrors
from skeletal.errors import InputError
from skeletal.files import atomic_write, claim_folder

RUN_VERSION = 1
_CHECKPOINT = "last.ckpt"
_VALIDATION_BATCHES = 6
# These change how a run is computed, not what it computes, so they may differ on resuming.
_FREE_SETTINGS = ("out", "device", "precision", "compile")


def train(config: TrainConfig) -> dict[str, float]:
    """Train into `config.out`, or resume there, and return the last validation's scores."""
    if min(config.steps, config.batch, config.validate_every, config.processes) < 1:
        raise InputError("steps, batch, validate-every and processes must be at least 1")
    device = resolve_device(config.device)
    errors = (
        DetectorErrors.load(config.detector_errors).with_mirror_images() if config.detector_errors else None
    )
    torch.manual_seed(config.seed)
    network = build_network(config.preset)
    if config.init:
        start = load_network(config.init).state_dict()
        if start.keys() != network.state_dict().keys():
            raise InputError(f"{config.init}: is not a {config.preset} network; name its preset")
        network.load_state_dict(start)
    pool, held_out = (
        MotionPool.of(load_motions(config.mocap, config.h3wb, split)) for split in ("train", "val")
    )
    _open_run(config)

    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module="lightning")
    record = _Record(config)
    trainer = lightning.Trainer(
        accelerator=device,
        devices=config.processes,
        strategy="ddp_spawn" if config.processes > 1 else "auto",
        precision=_best_precision(device) if config.precision == "auto" else config.precision,
        max_epochs=math.ceil(config.steps / config.validate_every),
        reload_dataloaders_every_n_epochs=1,
        callbacks=[record],
        plugins=[_SafeCheckpoints()],
        default_root_dir=config.out,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
    )
    validation = Batches(held_out, errors, config.batch, _VALIDATION_BATCHES, 0, "validation")
    checkpoint = config.out / _CHECKPOINT
    trainer.fit(
        Learner(network, config, pool, errors),
        val_dataloaders=DataLoader(validation, None),
        ckpt_path=checkpoint if checkpoint.exists() else None,
    )
    return json.loads((config.out / "curves.json").read_text())[-1]


def _best_precision(device: str) -> Any:
    fast = torch.cuda.is_bf16_supported() if device == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return "bf16-mixed" if fast else "32-true"


def _open_run(config: TrainConfig) -> None:
    claim_folder(config.out, "run")
    path = config.out / "config.json"
    settings = json.loads(json.dumps({"version": RUN_VERSION} | asdict(config), default=str))
    if (config.out / _CHECKPOINT).exists():
        before = json.loads(path.read_text())
        for name, value in settings.items():
            if name not in _FREE_SETTINGS and before.get(name) != value:
                started = f"was started with {name} {before.get(name)}, not {value}"
                raise InputError(f"{config.out}: {started}; choose another --out")
    with atomic_write(path) as partial:
        partial.write_text(json.dumps(settings, indent=2))


class _SafeCheckpoints(TorchCheckpointIO):
    """Written whole or not at all, and read without running code."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with atomic_write(Path(path)) as partial:
            torch.save(checkpoint, partial)

    def load_checkpoint(
        self, path: Any, map_location: Any = None, weights_only: Any = None
    ) -> dict[str, Any]:
        return torch.load(path, "cpu", weights_only=True)


class _Record(lightning.Callback):
    """After each validation: the curves, the best weights so far, and a checkpoint to resume from."""

    def __init__(self, config: TrainConfig) -> None:
        self.config = config
        self.curves: list[dict[str, float]] = []

    def state_dict(self) -> dict[str, Any]:
        return {"curves": self.curves}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.curves = state_dict["curves"]

    def on_train_epoch_end(self, trainer: lightning.Trainer, learner: Any) -> None:
        out, step = (
            self.config.out,
            min((trainer.current_epoch + 1) * self.config.validate_every, self.config.steps),
        )
        scores = {"step": step} | {name: float(value) for name, value in trainer.callback_metrics.items()}
        self.curves.append(scores)
        if trainer.is_global_zero:
            if scores["val_loss"] <= min(row["val_loss"] for row in self.curves):
                save_network(learner.network, self.config.preset, out / WEIGHTS_NAME)
            with atomic_write(out / "curves.json") as partial:
                partial.write_text(json.dumps(self.curves, indent=1))
            _plot(self.curves, out / "curves.png")
            losses = f"loss {scores['train_loss']:.3f}, on validation {scores['val_loss']:.3f}"
            print(f"step {step} of {self.config.steps}: {losses}", file=sys.stderr, flush=True)
        trainer.save_checkpoint(out / _CHECKPOINT, weights_only=False)


def _plot(curves: list[dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name in ("train_loss", "val_loss", "val_aad"):
        axes.plot([row["step"] for row in curves], [row[name] for row in curves], ".-", label=name)
    axes.set(xlabel="step", yscale="log")
    axes.legend()
    with atomic_write(path) as partial:
        figure.savefig(partial, format="png")
