"""Training the network on a folder of motion capture."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import lightning
import numpy as np
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from torch import Tensor

from dsi.learned import network
from dsi.learned.examples import Examples
from dsi.learned.loss import losses
from dsi.options import Recipe
from skeletal.corpus import load_corpus
from skeletal.errors import InputError
from skeletal.files import atomic_write, claim_folder
from skeletal.seeds import derive_rng

_WARM_UP_STEPS = 50
_SAMPLE_SIZE = 8192


class _Learner(lightning.LightningModule):
    def __init__(self, recipe: Recipe, training: Examples, validation: Examples) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.recipe, self.examples, self.held_out = recipe, training, validation
        rng = derive_rng(recipe.seed, "weights")
        features = next(training.batches(1, _SAMPLE_SIZE, rng))["features"]
        weights = network.initial_weights(recipe.width, recipe.depth, features, rng)
        self.weights = torch.nn.ParameterDict(
            {
                name: torch.nn.Parameter(torch.from_numpy(array), requires_grad=not name.startswith("input"))
                for name, array in weights.items()
            }
        )

    def train_dataloader(self) -> Iterator[dict[str, Tensor]]:
        # Each epoch has its own stream, so a resumed run sees what an unbroken one would.
        rng = derive_rng(self.recipe.seed, "epoch", self.current_epoch)
        return map(_tensors, self.examples.batches(self.recipe.steps, self.recipe.batch, rng))

    def val_dataloader(self) -> Iterator[dict[str, Tensor]]:
        return map(_tensors, self.held_out.batches(1, _SAMPLE_SIZE, derive_rng(0, "validation")))

    def _losses(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        dtype = getattr(torch, self.recipe.precision)
        weights = {name: weight.to(dtype) for name, weight in self.weights.items()}
        inputs = {name: batch[name].to(dtype) for name in ("features", "slopes", "groups", "noise")}
        return losses(network.forward(weights, **inputs, relu=torch.relu), batch)

    def training_step(self, batch: dict[str, Tensor], index: int) -> None:
        parts = self._losses(batch)
        self.manual_backward(torch.stack(list(parts.values())).sum())
        step, total = self.current_epoch * self.recipe.steps + index, self.recipe.epochs * self.recipe.steps
        pace = min((step + 1) / _WARM_UP_STEPS, 1, (total - step) / (0.8 * total))
        optimizers: Any = self.optimizers()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * pace
            optimizer.step()
            optimizer.zero_grad()
        self.log(
            "train_mm", 1000 * parts["joints"], on_step=False, on_epoch=True, prog_bar=True, batch_size=1
        )

    def validation_step(self, batch: dict[str, Tensor]) -> None:
        self.log("val_mm", 1000 * self._losses(batch)["joints"], prog_bar=True, batch_size=1)

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        trunk: list[Tensor] = []
        rest: list[Tensor] = []
        for name, weight in self.weights.items():
            (trunk if weight.ndim == 2 and not name.startswith("head") else rest).append(weight)
        rate, decay = self.recipe.learning_rate, 0.1
        return [
            torch.optim.Muon(trunk, rate, decay, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(rest, rate / 2, betas=(0.9, 0.98), weight_decay=decay, fused=True),
        ]


def _tensors(batch: dict[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in batch.items()}


def train(mocap: Path, out: Path, recipe: Recipe) -> Path:
    """Train on the `train` split of `mocap`, or go on with the run in `out`, and return the weights' path."""
    training, validation = (
        Examples(load_corpus(mocap, split).values(), augment=split == "train") for split in ("train", "val")
    )
    claim_folder(out, "dsi-run")
    checkpoint, record, wanted = out / "last.ckpt", out / "recipe.json", json.dumps(asdict(recipe), indent=2)
    if checkpoint.exists() and record.exists() and record.read_text() != wanted:
        raise InputError(
            f"{out}: was started with other options; repeat those in {record.name}, or choose a new folder"
        )
    with atomic_write(record) as partial:
        partial.write_text(wanted)

    learner = _Learner(recipe, training, validation)
    trainer = lightning.Trainer(
        devices=1,
        max_epochs=recipe.epochs,
        limit_train_batches=recipe.steps,
        limit_val_batches=1,
        reload_dataloaders_every_n_epochs=1,
        num_sanity_val_steps=0,
        logger=CSVLogger(out, name="logs"),
        log_every_n_steps=1,
        callbacks=[
            ModelCheckpoint(out, checkpoint.stem, enable_version_counter=False, save_on_train_epoch_end=True)
        ],
        enable_progress_bar=sys.stdout.isatty(),
        enable_model_summary=False,
    )
    trainer.fit(learner, ckpt_path=checkpoint if checkpoint.exists() else None, weights_only=True)
    path = out / network.SHIPPED.name
    network.save_weights(
        path, {name: weight.detach().cpu().numpy() for name, weight in learner.weights.items()}
    )
    return path
