"""Training batches, balanced over classes and between real and synthetic clips."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.utils.data import Dataset

from fourA.recognition.examples import Example
from fourA.recognition.live import live_shot
from fourA.recognition.models.spec import Spec
from fourA.recognition.preparation import Shelf
from fourA.recognition.sampling import training_times
from skeletal.seeds import derive_rng


def epoch_size(examples: Sequence[Example]) -> int:
    """Every real clip once, and as many synthetic ones."""
    real = sum(not example.synthetic for example in examples)
    return 2 * real if 0 < real < len(examples) else len(examples)


def shares(examples: Sequence[Example]) -> Float[np.ndarray, " examples"]:
    """How often to draw each: classes alike, and within a class its real and its synthetic clips alike."""
    counts = Counter((example.clip.label, example.synthetic) for example in examples)
    kinds = Counter(label for label, _ in counts)
    return np.array(
        [1 / (len(kinds) * kinds[e.clip.label] * counts[e.clip.label, e.synthetic]) for e in examples]
    )


class Batches(Dataset[tuple[Tensor, Tensor]]):
    """Batch `n` of a run depends only on the seed and `n`, so a resumed run goes on as it would have."""

    def __init__(
        self, examples: Sequence[Example], classes: list[str], shelf: Shelf, spec: Spec, seed: int, live: bool
    ) -> None:
        self.examples, self.shelf, self.spec, self.seed, self.live = examples, shelf, spec, seed, live
        self.classes = classes
        numbers = {label: number for number, label in enumerate(classes)}
        self.labels = np.array([numbers[example.clip.label] for example in examples])
        self.shares, self.epoch_size = shares(examples), epoch_size(examples)
        self._orders: dict[int, np.ndarray] = {}

    def _order(self, epoch: int) -> Int[np.ndarray, " draws"]:
        """Evenly spaced draws give each example its share to within one."""
        if epoch not in self._orders:
            rng = derive_rng(self.seed, "epoch", epoch)
            shuffled = rng.permutation(len(self.examples))
            marks = (np.arange(self.epoch_size) + rng.random()) / self.epoch_size
            drawn = np.searchsorted(np.cumsum(self.shares[shuffled])[:-1], marks)
            self._orders = {epoch: rng.permutation(shuffled[drawn])}
        return self._orders[epoch]

    def __getitem__(self, number: int) -> tuple[Tensor, Tensor]:
        size, rng = self.spec.schedule.batch, derive_rng(self.seed, "batch", number)
        places = (divmod(place, self.epoch_size) for place in range(number * size, (number + 1) * size))
        drawn = [self._order(epoch)[place] for epoch, place in places]
        samples = np.stack([self._sample(self.examples[index], rng) for index in drawn])
        return torch.from_numpy(samples), torch.from_numpy(self.labels[drawn])

    def _sample(self, example: Example, rng: np.random.Generator) -> np.ndarray:
        spec, stream = self.spec, self.spec.stream
        afresh = self.live and example.synthetic
        opened = stream.prepare(live_shot(example.motions, rng), True) if afresh else self.shelf[example]
        times = training_times(spec.sampling, spec.frames, opened.times, rng, stream.jitter)
        return stream.take(opened, times, rng)
