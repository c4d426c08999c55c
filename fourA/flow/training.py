"""Training the hourglass on renders of a folder of motion capture."""

import math
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import lightning
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from fourA.flow.evaluation import FlowScores, score_flow, unseen_pairs
from fourA.flow.network import FORMAT_VERSION, SHIPPED, Hourglass, Maps, load_hourglass, save_hourglass
from fourA.flow.options import FlowOptions
from fourA.flow.renders import SIDE, draw_moves, film
from fourA.flow.samples import Samples
from qgcn.fitting import CHECKPOINT, Curves, make_trainer, open_run, write_curves
from qgcn.muon import Muon
from qgcn.weights import resolve_device
from skeletal.parallel import Progress
from skeletal.seeds import derive_rng

_FRAMES, _RATES = 4, (8.0, 30.0)
_SIDES = (SIDE, 112, SIDE, 160)
"""Of the pictures, step by step: a CPU can afford only small ones."""
_WARM_UP, _CHECKPOINT_EVERY, _VALIDATED = 100, 1000, 48


def train_flow(
    mocap: Path | str,
    out: Path | str,
    options: FlowOptions | None = None,
    *,
    workers: int | None = None,
    progress: Progress | None = None,
) -> FlowScores:
    """Train on the `train` split of `mocap` into `out`, or resume there, and score on the `val` split."""
    mocap, out, options = Path(mocap), Path(out), options or FlowOptions()
    device, checkpoint = resolve_device(options.device), out / CHECKPOINT
    settings = {"version": FORMAT_VERSION, **asdict(options)}
    open_run(out, "flow-run", settings, ("device", "precision"), checkpoint.exists())
    moves = draw_moves(mocap, "train", options.scenes, _FRAMES, _RATES, options.seed)
    held = unseen_pairs(mocap, "val", min(_VALIDATED, options.scenes), 1)
    samples = Samples(film(moves, "train", options.seed, workers, progress), torch.device(device))

    torch.manual_seed(options.seed)
    learner = _Learner(options, samples, out)
    epochs = math.ceil(options.steps / _CHECKPOINT_EVERY)
    trainer = make_trainer(
        out, options.device, 1, options.precision, max_epochs=epochs, reload_dataloaders_every_n_epochs=1
    )
    trainer.fit(learner, ckpt_path=checkpoint if checkpoint.exists() else None)
    return score_flow(load_hourglass(out, device), held)


def _losses(maps: Maps, flow: Tensor, parts: Tensor) -> Tensor:
    squares = (maps[:, :2] - flow).square().sum(dim=1) + 1e-6
    # The root of each pair's squared error keeps fast moves from drowning slow ones, and the
    # end-point error keeps still backgrounds still.
    errors = [squares.mean(dim=(1, 2)).sqrt().mean(), squares.sqrt().mean()]
    return torch.stack([*errors, nn.functional.cross_entropy(maps[:, 2:], parts)])


class _Learner(lightning.LightningModule):
    """An epoch of Lightning's is the steps between two checkpoints."""

    def __init__(self, options: FlowOptions, samples: Samples, out: Path) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.network, self.options, self.samples, self.out = Hourglass(options.width), options, samples, out
        self.curves: Curves = []
        self.steps, self.seconds, self._clock = 0, 0.0, 0.0
        self._losses: list[Tensor] = []

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        trunk: list[Tensor] = []
        rest: list[Tensor] = []
        for name, weight in self.network.named_parameters():
            (trunk if weight.ndim == 2 and not name.startswith(("heads", "feedback")) else rest).append(
                weight
            )
        return [
            Muon(trunk, weight_decay=0.1, rounds=4),
            torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0, fused=True),
        ]

    def train_dataloader(self) -> DataLoader:
        """Only a count of the steps, which draw their own samples."""
        self._clock = time.monotonic()
        return DataLoader(TensorDataset(torch.arange(_CHECKPOINT_EVERY)), batch_size=None)

    @property
    def _done(self) -> float:
        return max(self.steps / self.options.steps, self.seconds / 60 / (self.options.minutes or math.inf))

    def training_step(self, *_: Any) -> None:
        self.trainer.should_stop = self._done >= 1
        if self.trainer.should_stop:
            return
        step = self.steps
        torch.manual_seed(derive_rng(self.options.seed, "flow", step).integers(1 << 62))
        with torch.autocast(self.device.type, enabled=False):
            side = min(_SIDES[step % len(_SIDES)], self.options.size)
            pairs, flow, parts = self.samples.draw(self.options.batch, side)
        first, last = (_losses(maps.float(), flow, parts) for maps in self.network(pairs))
        self.manual_backward((first / 2 + last).sum())
        nn.utils.clip_grad_norm_(self.parameters(), 2.0)
        pace = min((step + 1) / _WARM_UP, 1, (1 - self._done) / 0.7)
        for optimizer in self.trainer.optimizers:
            optimizer.param_groups[0]["lr"] = self.options.learning_rate * pace
            optimizer.step()
            optimizer.zero_grad()
        self._losses.append(last.detach())
        now = time.monotonic()
        self.steps, self.seconds, self._clock = step + 1, self.seconds + now - self._clock, now

    def on_train_epoch_end(self) -> None:
        if not self._losses:
            return
        means, self._losses = torch.stack(self._losses).mean(dim=0).tolist(), []
        scores = dict(zip(("rms_error", "end_point_error", "parts_loss"), means, strict=True))
        self.curves.append({"step": self.steps} | scores)
        save_hourglass(self.network, self.out / SHIPPED.name)
        self.trainer.save_checkpoint(self.out / CHECKPOINT, weights_only=False)
        write_curves(self.curves, list(scores), self.out)
        told = ", ".join(f"{name} {value:.3f}" for name, value in scores.items())
        print(f"step {self.steps}, {self._done:.0%} done: {told}", file=sys.stderr, flush=True)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["run"] = (self.curves, self.steps, self.seconds)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.curves, self.steps, self.seconds = checkpoint["run"]
