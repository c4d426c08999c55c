"""One step of learning, as a Lightning module."""

import lightning
import torch
from torch import Tensor, nn

from qgcn.batch import Observation, Truth
from qgcn.config import AS_CAPTURED, TrainConfig
from qgcn.data.batches import Batches
from qgcn.data.pool import MotionPool
from qgcn.losses import loss_terms, total_loss
from qgcn.muon import Muon
from skeletal.detector_errors import DetectorErrors

_WARM_UP_STEPS = 130
_DECAY = 0.6
"""The share of a run over which the learning rate falls."""
_MIN_MUON_SIDE = 128
_VALIDATION_BATCHES = 6

Data = tuple[MotionPool, DetectorErrors | None]


class Learner(lightning.LightningModule):
    """Trains `network`. An epoch is `validate_every` steps."""

    def __init__(self, network: nn.Module, config: TrainConfig, training: Data, held_out: Data) -> None:
        super().__init__()
        self.network, self.config, self.held_out = network, config, held_out
        self.pool, self.errors = training
        self.automatic_optimization = False  # for two optimisers

    def setup(self, stage: str) -> None:
        self.terms = torch.compile(self._terms, dynamic=False) if self.config.compile else self._terms

    def _terms(self, observation: Observation, truth: Truth) -> dict[str, Tensor]:
        predicted = self.network(observation)
        with torch.autocast(self.device.type, enabled=False):
            return loss_terms(predicted, truth)

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        """Muon for the large matrices, and Adam for the rest."""
        large = {
            p
            for name, p in self.network.named_parameters()
            if p.ndim == 2 and "head" not in name and min(p.shape) >= _MIN_MUON_SIDE
        }
        parameters = list(self.network.parameters())
        optimisers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(
                [p for p in parameters if p not in large], betas=(0.9, 0.98), weight_decay=0.01, fused=True
            )
        ]
        if large:
            optimisers.append(Muon([p for p in parameters if p in large], weight_decay=0.05))
        return optimisers

    def train_dataloader(self) -> Batches:
        config, epoch = self.config, self.current_epoch
        steps = min(config.validate_every, config.steps - epoch * config.validate_every)
        self.pool = self.pool.to(self.device)
        purpose = f"epoch {epoch} of process {self.global_rank}"
        share = config.late_as_captured if 2 * epoch * config.validate_every >= config.steps else AS_CAPTURED
        return Batches(self.pool, self.errors, config.batch, steps, config.seed, purpose, share)

    def val_dataloader(self) -> Batches:
        pool, errors = self.held_out
        return Batches(pool.to(self.device), errors, self.config.batch, _VALIDATION_BATCHES, 0, "validation")

    def _rate(self, step: float) -> float:
        steps = self.config.steps
        rising, falling = step / min(_WARM_UP_STEPS, steps / 10), (1 - step / steps) / _DECAY
        return self.config.learning_rate * min(rising, 1, falling)

    def training_step(self, batch: tuple[Observation, Truth], index: int) -> None:
        rate = self._rate(self.current_epoch * self.config.validate_every + index + 0.5)
        loss = total_loss(self.terms(*batch))
        self.network.zero_grad()
        self.manual_backward(loss)
        nn.utils.clip_grad_norm_(self.network.parameters(), 2.0)
        for optimiser in self.trainer.optimizers:
            for group in optimiser.param_groups:
                group["lr"] = rate
            optimiser.step()
        self.log("train_loss", loss, on_step=False, on_epoch=True, batch_size=1, sync_dist=True)

    def validation_step(self, batch: tuple[Observation, Truth], index: int) -> None:
        terms = self._terms(*batch)
        scores = {f"val_{name}": term for name, term in ({"loss": total_loss(terms)} | terms).items()}
        self.log_dict(scores, batch_size=1, sync_dist=True)
