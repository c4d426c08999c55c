"""One step of learning, as a Lightning module."""

import lightning
import loky
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from qgcn.batch import Observation, Truth
from qgcn.config import TrainConfig
from qgcn.data.batches import Batches
from qgcn.data.pool import MotionPool
from qgcn.losses import loss_terms, total_loss
from skeletal.detector_errors import DetectorErrors

_WARM_UP_STEPS = 130
_DECAY = 0.6
"""The share of a run over which the learning rate falls."""
_MIN_MUON_SIDE = 128


class Learner(lightning.LightningModule):
    """Trains `network`. An epoch is `validate_every` steps."""

    def __init__(
        self, network: nn.Module, config: TrainConfig, pool: MotionPool, errors: DetectorErrors | None
    ) -> None:
        super().__init__()
        self.network, self.config, self.pool, self.errors = network, config, pool, errors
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
            matrices = [p for p in parameters if p in large]
            optimisers.append(
                torch.optim.Muon(matrices, weight_decay=0.05, momentum=0.9, adjust_lr_fn="match_rms_adamw")
            )
        return optimisers

    def train_dataloader(self) -> DataLoader:
        config, epoch = self.config, self.current_epoch
        steps = min(config.validate_every, config.steps - epoch * config.validate_every)
        batches = Batches(
            self.pool, self.errors, config.batch, steps * config.processes, config.seed, f"epoch {epoch}"
        )
        # On a CPU the cores are better spent on the network than on making its data.
        workers = max(0, loky.cpu_count() // self.config.processes - 1) if self.device.type == "cuda" else 0
        context = "spawn" if workers else None
        return DataLoader(batches, None, num_workers=min(workers, 4), multiprocessing_context=context)

    def training_step(self, batch: tuple[Observation, Truth], index: int) -> None:
        step, steps = self.current_epoch * self.config.validate_every + index + 0.5, self.config.steps
        rising, falling = step / min(_WARM_UP_STEPS, steps / 10), (1 - step / steps) / _DECAY
        rate = self.config.learning_rate * min(rising, 1, falling)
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
