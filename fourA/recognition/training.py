"""Training a recogniser on real clips, synthetic ones or both."""

import hashlib
import logging
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from fourA.dataset import MANIFEST, load_dataset
from fourA.detection import check_detection
from fourA.recognition.batches import Batches, epoch_size
from fourA.recognition.evaluation import evaluate_examples, number_labels
from fourA.recognition.examples import Example, find_examples, hold_out
from fourA.recognition.learner import Learner
from fourA.recognition.metrics import Evaluation, measure
from fourA.recognition.models import spec_of
from fourA.recognition.options import TrainOptions
from fourA.recognition.preparation import Shelf, prepare
from fourA.recognition.recogniser import (
    FORMAT_VERSION,
    LISTING,
    WEIGHTS_NAME,
    Member,
    Recogniser,
    load_member,
)
from qgcn.fitting import CHECKPOINT, make_trainer, open_run
from qgcn.weights import resolve_device
from skeletal.errors import InputError
from skeletal.parallel import Progress
from skeletal.seeds import derive_rng

# These change how a run is computed, not what it computes, so they may differ on resuming.
_FREE_SETTINGS = ("device", "precision")
_SPAN_SAMPLE = 500


@dataclass(frozen=True)
class Training:
    """A finished run."""

    folder: Path
    recogniser: Recogniser
    real: int
    synthetic: int
    """How many clips of each kind it learned from."""
    skipped: list[str]
    """Why each clip that no network could use was left out."""
    held_out: Evaluation | None


def train(
    out: Path | str,
    real: Path | str | None = None,
    synthetic: Path | str | None = None,
    options: TrainOptions | None = None,
    *,
    holdout: float = 0.0,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Training:
    """Train into `out`, or resume there, on `real` clips, on what `augment` wrote to `synthetic`, or on both.

    `holdout` is the share of each class to test on instead, in whole groups or recordings.
    """
    options, examples, frames_seed = options or TrainOptions(), [], seed
    if synthetic is not None:
        if not (Path(synthetic) / MANIFEST).is_file():
            raise InputError(f"{synthetic}: not a folder that foura augment wrote")
        # Other frames than the synthetic set was made from would add up to more than a tenth.
        examples, frames_seed = find_examples(Path(synthetic)), load_dataset(synthetic).seed
    if real is not None:
        examples = find_examples(Path(real), frames_seed if options.sparse else None) + examples
    if not examples:
        raise InputError("there is nothing to train on; name --real, --synthetic or both")
    examples, held = hold_out(examples, holdout, seed) if holdout else (examples, [])
    held = [replace(example, sparse_seed=None) for example in held]
    return fit(examples, Path(out), options, held=held, seed=seed, workers=workers, progress=progress)


def fit(
    examples: Sequence[Example],
    out: Path,
    options: TrainOptions,
    *,
    classes: list[str] | None = None,
    held: Sequence[Example] = (),
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Training:
    """`train`, on examples in hand. `classes` may name more than the examples have."""
    classes = classes or sorted({example.clip.label for example in examples})
    if len(classes) < 2:
        raise InputError(f"training needs two classes or more, but every clip is labelled {classes[0]!r}")
    spellings = {name.casefold(): name for name in classes}
    if twin := next((name for name in classes if spellings[name.casefold()] != name), None):
        raise InputError(f"the labels {twin!r} and {spellings[twin.casefold()]!r} differ only in letter case")
    check_detection(options)
    resolve_device(options.device)
    members = [replace(options, model=name) for name in options.members]
    specs = [spec_of(member) for member in members]
    if options.weights and not all(spec.load_published for spec in specs):
        raise InputError(f"{options.model} takes no published weights")
    settings = {"version": FORMAT_VERSION, **asdict(options), "seed": seed, "clips": _fingerprint(examples)}
    started = any(out.glob(f"*/{CHECKPOINT}")) or any(out.glob(f"*/{WEIGHTS_NAME}"))
    open_run(out, "recogniser", settings, _FREE_SETTINGS, started)

    stored = [example for example in examples if not (options.live and example.synthetic)]
    ready = prepare(stored, [spec.stream for spec in specs], workers, progress)
    skipped = {e: cause for e, cause in ready[-1].causes.items() if all(e in state.causes for state in ready)}
    trained = {}
    for member, state in zip(members, ready, strict=True):
        usable = [example for example in examples if example not in state.causes]
        if len({example.clip.label for example in usable}) < 2:
            continue
        if not (path := out / member.model / WEIGHTS_NAME).exists():
            _fit_member(member, usable, held, classes, path.parent, seed, workers).save(path)
            (path.parent / CHECKPOINT).unlink()
        trained[load_member(path, options)] = options.members[member.model]
    if not trained:
        cause = next(iter(ready[0].causes.values()), "the clips are all of one class")
        raise InputError(f"fewer than two classes have a usable clip: {cause}")
    for member in members:
        if member.model not in (each.options.model for each in trained):
            logging.warning("%s is left out: it can use too few of the clips", member.model)

    recogniser = Recogniser(list(trained), list(trained.values()))
    recogniser.list_in(out)
    kinds = [example.synthetic for example in examples if example not in skipped]
    result = evaluate_examples(recogniser, held, workers, progress) if held else None
    return Training(out, recogniser, kinds.count(False), kinds.count(True), list(skipped.values()), result)


def discard_run(out: Path) -> None:
    """Make the next `train` into `out` start afresh."""
    if (out / ".foura-recogniser").exists():
        for path in (*out.glob(LISTING), *out.glob(f"*/{WEIGHTS_NAME}"), *out.glob(f"*/{CHECKPOINT}")):
            path.unlink()


def _fingerprint(examples: Sequence[Example]) -> str:
    """It survives a move of the data, but not a change of it."""
    facts = [
        (clip.path.name, clip.path.is_file() and clip.path.stat().st_size, clip.label, clip.start, clip.end)
        for clip in (example.clip for example in examples)
    ]
    return f"{len(examples)} ({hashlib.sha256(repr(facts).encode()).hexdigest()[:8]})"


def _fit_member(
    options: TrainOptions,
    examples: list[Example],
    held: Sequence[Example],
    classes: list[str],
    out: Path,
    seed: int,
    workers: int | None,
) -> Member:
    spec = spec_of(options)
    schedule, shelf = spec.schedule, Shelf(spec.stream)
    by_epochs = math.ceil(schedule.epochs * epoch_size(examples) / (schedule.batch * options.processes))
    steps = options.steps or max(schedule.least_steps, by_epochs)
    real = [example for example in examples if not example.synthetic]
    last = round(options.fine_tune * steps) if real else 0
    phases = [
        (Batches(part, classes, shelf, spec, seed, options.live), count)
        for part, count in ((examples, steps - last), (real, last))
        if count
    ]

    shape = tuple(spec.stream.finish(phases[0][0][0][0]).shape[1:])
    torch.manual_seed(seed)
    network = spec.build(len(classes), shape)
    if options.weights and spec.load_published:
        spec.load_published(network, options.weights)
    some = derive_rng(0, "span").permutation(len(examples))[:_SPAN_SAMPLE]
    span = float(np.quantile([np.ptp(shelf[examples[index]].times) for index in some], 0.9))
    member = Member(options, network, classes, shape, span)

    tested = prepare(held, [member.spec.stream], workers)[0].usable
    trainer = make_trainer(
        out,
        options.device,
        options.processes,
        options.precision,
        max_epochs=math.ceil(steps / schedule.checkpoint_every),
        reload_dataloaders_every_n_epochs=1,
    )
    learner = Learner(network, phases, partial(_validate, member, tested, Shelf(member.spec.stream)), out)
    trainer.fit(learner, ckpt_path=out / CHECKPOINT if (out / CHECKPOINT).exists() else None)
    return member


def _validate(member: Member, held: Sequence[Example], shelf: Shelf) -> dict[str, float]:
    if not held:
        return {}
    scores = member.score_whole(held, shelf)
    return {"held_out_error": 1 - measure(scores, number_labels(held, member.classes), member.classes).top1}
