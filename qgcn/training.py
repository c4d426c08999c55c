"""A training run: its data, its folder, and resuming it."""

import json
import math
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import lightning
import torch
from torch import nn

from qgcn.config import TrainConfig
from qgcn.data.pool import MotionPool
from qgcn.data.sources import load_motions
from qgcn.fitting import CHECKPOINT, make_trainer, open_run, write_curves
from qgcn.learner import Learner
from qgcn.networks import build_network, network_for
from qgcn.weights import WEIGHTS_NAME, load_network, resolve_device, save_network
from skeletal.detector_errors import DetectorErrors
from skeletal.errors import InputError

RUN_VERSION = 1
# These change how a run is computed, not what it computes, so they may differ on resuming.
_FREE_SETTINGS = ("out", "device", "precision", "compile")


def train(config: TrainConfig) -> dict[str, float]:
    """Train into `config.out`, or resume there, and return the last validation's scores."""
    if min(config.steps, config.batch, config.validate_every, config.processes, config.depth) < 1:
        raise InputError("steps, batch, validate-every, processes and depth must be at least 1")
    if not 0 <= config.late_as_captured <= 1:
        raise InputError(f"late-as-captured must be from 0 to 1, not {config.late_as_captured:g}")
    resolve_device(config.device)
    errors, held_out_errors = _detector_errors(config.detector_errors)
    torch.manual_seed(config.seed)
    network = _first_network(config)
    pool, held_out = (
        MotionPool.of(load_motions(config.mocap, config.h3wb, split)) for split in ("train", "val")
    )
    checkpoint = config.out / CHECKPOINT
    settings = {"version": RUN_VERSION} | asdict(config)
    open_run(config.out, "run", settings, _FREE_SETTINGS, checkpoint.exists())
    if checkpoint.exists():  # a run keeps the layers that it began with
        stored = torch.load(checkpoint, "meta", weights_only=True)["state_dict"]
        network = network_for(config.preset, (name.removeprefix("network.") for name in stored))

    trainer = make_trainer(
        config.out,
        config.device,
        config.processes,
        config.precision,
        max_epochs=math.ceil(config.steps / config.validate_every),
        reload_dataloaders_every_n_epochs=1,
        callbacks=[_Record(config)],
    )
    learner = Learner(network, config, (pool, errors), (held_out, held_out_errors))
    trainer.fit(learner, ckpt_path=checkpoint if checkpoint.exists() else None)
    return json.loads((config.out / "curves.json").read_text())[-1]


def _first_network(config: TrainConfig) -> nn.Module:
    network = build_network(config.preset, config.depth)
    if config.init:
        start = load_network(config.init).state_dict()
        # An untrained corrector changes nothing, so weights without one can start a run that has one.
        if any(not name.startswith("corrector.") for name in start.keys() ^ network.state_dict().keys()):
            raise InputError(f"{config.init}: is another network than this run's; name its preset and depth")
        network.load_state_dict(start, strict=False)
    return network


def _detector_errors(path: Path | None) -> list[DetectorErrors | None]:
    """Nine tenths to train on, and the rest to validate."""
    if path is None:
        return [None, None]
    arrays = vars(DetectorErrors.load(path)).values()
    cut = max(min(map(len, arrays)) // 10, 1)
    parts = ([array[:-cut] for array in arrays], [array[-cut:] for array in arrays])
    if not len(parts[0][0]):
        raise InputError(f"{path}: holds too few errors; record more shots")
    return [DetectorErrors(*part).with_mirror_images() for part in parts]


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
            write_curves(self.curves, ("train_loss", "val_loss", "val_aad"), out)
            losses = f"loss {scores['train_loss']:.3f}, on validation {scores['val_loss']:.3f}"
            print(f"step {step} of {self.config.steps}: {losses}", file=sys.stderr, flush=True)
        trainer.save_checkpoint(out / CHECKPOINT, weights_only=False)
