"""Doing the jobs: the synthetic sets, each clip's slow work once, then the trainings."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from fourA.benchmarking.matchers import haa4d_scores, nearest_scores
from fourA.benchmarking.planning import Job
from fourA.benchmarking.recipe import MATCHERS
from fourA.benchmarking.results import Result, result_file
from fourA.benchmarking.synthesis import make_datasets
from fourA.options import RecoverOptions
from fourA.recognition.examples import Example
from fourA.recognition.models import spec_of
from fourA.recognition.options import TrainOptions
from fourA.recognition.preparation import prepare
from fourA.recognition.streams import Stream
from fourA.recognition.training import fit
from skeletal.parallel import Progress, run_jobs
from skeletal.shards import Shard


@dataclass(frozen=True, eq=False)
class _Task:
    """A job with its clips in hand, and no more than a worker needs."""

    key: str
    model: str
    options: TrainOptions
    recovery: RecoverOptions
    seed: int
    classes: list[str]
    train: list[Example]
    tests: list[Example]
    failed: int


def run(
    jobs: Sequence[Job],
    out: Path,
    keep_weights: bool,
    workers: int | None,
    shard: Shard | None,
    stage: Callable[[str], Progress | None],
) -> None:
    """Leave each job's result in `out`."""
    materials = dict.fromkeys(job.material for job in jobs)
    syntheses = [material.synthetic for material in materials if material.synthetic]
    datasets = make_datasets(syntheses, out / "synthetic", workers, shard, stage)
    clips = {}
    for material in materials:
        made, failed = own.examples(datasets[own.name]) if (own := material.synthetic) else ([], 0)
        clips[material] = material.real + made, [Example(clip) for clip in material.sides.tested], failed
    tasks = [
        _Task(
            job.key,
            job.model,
            job.options,
            job.recovery,
            job.seed,
            job.material.classes,
            *clips[job.material],
        )
        for job in jobs
    ]
    _prepare(tasks, workers, shard, stage)

    light = [task for task in tasks if _is_light(task)]
    list(run_jobs(partial(_perform, out, keep_weights, 1), light, workers, stage("Training light models")))
    heavy = [task for task in tasks if task not in light]
    list(run_jobs(partial(_perform, out, keep_weights, workers), heavy, 1, stage("Training in turn")))


def _is_light(task: _Task) -> bool:
    return task.model not in MATCHERS and spec_of(task.options).schedule.light and task.options.processes == 1


def _prepare(
    tasks: Sequence[_Task], workers: int | None, shard: Shard | None, stage: Callable[[str], Progress | None]
) -> None:
    needs: dict[Example, dict[Stream, None]] = defaultdict(dict)
    for task in {(id(t.train), t.options): t for t in tasks if t.model != "haa4d"}.values():
        stored = [example for example in task.train if not (task.options.live and example.synthetic)]
        plain = replace(task.options, jitter=False, mirror=False)
        for examples, stream in ((stored, spec_of(task.options).stream), (task.tests, spec_of(plain).stream)):
            for example in examples:
                needs[example][stream] = None
    alike = defaultdict(list)
    for example, streams in needs.items():
        alike[tuple(streams)].append(example)
    for number, (kinds, examples) in enumerate(alike.items(), start=1):
        # Shards that share a cache start at different clips.
        ordered = [*shard.of(examples), *examples] if shard else examples
        prepare(ordered, kinds, workers, stage(f"Preparing clips, part {number} of {len(alike)}"))


def _perform(out: Path, keep_weights: bool, workers: int | None, task: _Task) -> None:
    folder = out / "runs" / task.key
    if task.model == "nearest":
        scores = nearest_scores(task.train, task.tests, task.classes, task.options)
    elif task.model == "haa4d":
        scores = haa4d_scores(task.train, task.tests, task.classes, task.recovery, task.seed, workers)
    else:
        trained = fit(task.train, folder, task.options, classes=task.classes, seed=task.seed, workers=workers)
        scores, _ = trained.recogniser.score(task.tests, workers)
    made = sum(example.synthetic for example in task.train)
    Result(scores, made, task.failed).save(result_file(out, task.key))
    if folder.exists() and not keep_weights:
        shutil.rmtree(folder)
