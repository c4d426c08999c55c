"""Fitting one network, as a Lightning module."""

import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightning
import loky
import torch
from torch import Tensor, nn
from torch.utils.data import ConcatDataset, DataLoader, Subset

from fourA.recognition.batches import Batches
from fourA.recognition.models.spec import Schedule
from qgcn.fitting import CHECKPOINT, Curves, write_curves
from skeletal.seeds import derive_rng

_WARM_UP = 0.08


def rate_at(schedule: Schedule, done: float) -> float:
    """The learning rate when this share of the run is `done`."""
    if schedule.drops:
        return schedule.learning_rate * 0.1 ** sum(done >= drop for drop in schedule.drops)
    return schedule.learning_rate * min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)


class Learner(lightning.LightningModule):
    """An epoch of Lightning's is the steps between two checkpoints."""

    def __init__(
        self,
        network: nn.Module,
        phases: list[tuple[Batches, int]],
        validate: Callable[[], dict[str, float]],
        out: Path,
    ) -> None:
        """`phases` are the batches to train on, one after the other, each with its number of steps."""
        super().__init__()
        self.network, self.phases, self.validate, self.out = network, phases, validate, out
        self.spec, self.seed = phases[0][0].spec, phases[0][0].seed
        self.steps = sum(steps for _, steps in phases)
        self.curves: Curves = []
        self._losses: list[Tensor] = []

    def configure_optimizers(self) -> torch.optim.Optimizer:
        parameters, decay = list(self.network.parameters()), self.spec.schedule.weight_decay
        match self.spec.schedule.optimiser:
            case "adamw":
                return torch.optim.AdamW(parameters, weight_decay=decay, fused=True)
            case "sgd":
                return torch.optim.SGD(parameters, momentum=0.9, weight_decay=decay)
            case "rmsprop":
                return torch.optim.RMSprop(parameters, weight_decay=decay)

    def train_dataloader(self) -> DataLoader:
        schedule, processes, first = self.spec.schedule, self.trainer.world_size, self.global_step
        last = min(first + schedule.checkpoint_every, self.steps)
        run: ConcatDataset = ConcatDataset(Subset(part, range(n * processes)) for part, n in self.phases)
        # On a CPU the cores are better spent on the network than on making its data.
        hungry = self.device.type == "cuda" and (not schedule.light or self.phases[0][0].live)
        workers = min(loky.cpu_count() // processes - 1, 12) if hungry and last - first > 20 else 0
        return DataLoader(
            Subset(run, range(first * processes, last * processes)),
            None,
            num_workers=max(workers, 0),
            multiprocessing_context="spawn" if workers > 0 else None,
        )

    def training_step(self, batch: tuple[Tensor, Tensor], index: int) -> Tensor:
        if index == 0:
            torch.manual_seed(derive_rng(self.seed, self.global_step, self.global_rank).integers(1 << 62))
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = rate_at(self.spec.schedule, (self.global_step + 0.5) / self.steps)
        with torch.autocast(self.device.type, enabled=False):
            inputs, targets = self._blended(self.spec.stream.finish(batch[0]), batch[1])
        error = nn.CrossEntropyLoss(label_smoothing=self.spec.schedule.label_smoothing)
        outputs = self.network(inputs)
        logits, *auxiliary = outputs if isinstance(outputs, tuple) else (outputs,)
        loss = error(logits, targets) + sum(error(each, targets) / 2 for each in auxiliary)
        self._losses.append(loss.detach())
        return loss

    def _blended(self, inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        if not (mixup := self.spec.schedule.mixup):
            return inputs, labels
        shares = torch.distributions.Beta(mixup, mixup).sample((len(inputs), 1)).to(self.device)
        flat, targets = (
            inputs.flatten(1),
            nn.functional.one_hot(labels, len(self.phases[0][0].classes)).float(),
        )
        flat, targets = (torch.lerp(each, each.roll(1, 0), shares) for each in (flat, targets))
        return flat.view(inputs.shape), targets

    def on_train_epoch_end(self) -> None:
        scores = {"train_loss": float(torch.stack(self._losses).mean())}
        self._losses = []
        if self.trainer.is_global_zero:
            scores |= self.validate()
            self.network.train()
            self.curves.append({"step": self.global_step} | scores)
            write_curves(self.curves, list(scores), self.out)
            if not self.spec.schedule.light:
                told = ", ".join(f"{name} {value:.3f}" for name, value in scores.items())
                print(f"step {self.global_step} of {self.steps}: {told}", file=sys.stderr, flush=True)
        self.trainer.save_checkpoint(self.out / CHECKPOINT, weights_only=False)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["curves"] = self.curves

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.curves = checkpoint["curves"]
