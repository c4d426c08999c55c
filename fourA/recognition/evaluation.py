"""Using a trained recogniser: its accuracy on labelled clips, and labels for a new video."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fourA.clips import Clip
from fourA.options import DetectOptions
from fourA.recognition.examples import Example, find_examples
from fourA.recognition.metrics import Evaluation, Labels, fuse, measure
from fourA.recognition.recogniser import Recogniser, load_recogniser
from fourA.recognition.shots import NothingToSee
from skeletal.errors import InputError
from skeletal.parallel import Progress
from skeletal.timeline import DEFAULT_FPS


@dataclass(frozen=True)
class Prediction:
    """What happens from `start` to `end` seconds."""

    start: float
    end: float
    label: str | None
    """None where the recogniser had nothing to go by."""
    scores: dict[str, float]
    """Each class's probability, the likeliest first."""


def evaluate(
    run: Path | str,
    data: Path | str,
    detection: DetectOptions | None = None,
    *,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """The accuracy of a `train` run on labelled clips. One that cannot be scored counts as wrong."""
    examples = find_examples(Path(data), seed if detection and detection.sparse else None)
    return evaluate_examples(load_recogniser(run, detection), examples, workers, progress)


def evaluate_examples(
    recogniser: Recogniser,
    examples: Sequence[Example],
    workers: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """`evaluate`, on examples in hand."""
    labels = number_labels(examples, recogniser.classes)
    scores, failed = recogniser.score(examples, workers, progress)
    if np.isnan(scores).all():
        raise InputError(f"no clip can be scored: {next(iter(failed.values()))}")
    result = measure(scores, labels, recogniser.classes, [example.clip.view for example in examples])
    return replace(result, failed=list(failed.values()))


def number_labels(examples: Sequence[Example], classes: list[str]) -> Labels:
    """Each example's place among the `classes`, whatever its letter case."""
    numbers = {name.casefold(): n for n, name in enumerate(classes)} | {
        name: n for n, name in enumerate(classes)
    }
    for clip in (example.clip for example in examples):
        if numbers.setdefault(clip.label, numbers.get(clip.label.casefold(), -1)) < 0:
            known = ", ".join(classes[:20]) + ", ..." * (len(classes) > 20)
            raise InputError(f"{clip.path}: the recogniser has no class {clip.label!r}; it knows {known}")
    return np.array([numbers[example.clip.label] for example in examples], dtype=int)


def predict(
    run: Path | str,
    video: Path | str,
    detection: DetectOptions | None = None,
    *,
    window: float | None = None,
    start: float = 0.0,
    end: float | None = None,
    seed: int = 0,
) -> list[Prediction]:
    """One prediction for the video, or one for each `window` seconds of it."""
    if window is not None and not window >= 0.1:
        raise InputError(f"window must be at least 0.1 s, not {window:g}")
    recogniser = load_recogniser(run, detection)
    example = Example(Clip(Path(video), "", start, end), seed if detection and detection.sparse else None)
    shots = [member.spec.stream.shot(example) for member in recogniser.members]
    times = shots[0].times
    finish = times[-1] + (np.diff(times).min() if len(times) > 1 else 1 / DEFAULT_FPS)
    # What is left over joins the last window, unless it is half of one.
    count = max(1, round((finish - times[0]) / window)) if window else 1
    edges = [*(times[0] + (window or 0) * np.arange(count)), finish]

    scores, cause = np.full((len(shots), count, len(recogniser.classes)), np.nan), None
    for own, member, shot in zip(scores, recogniser.members, shots, strict=True):
        for number in range(count):
            try:
                opened = member.spec.stream.prepare(shot.between(*edges[number : number + 2]), False)
                own[number] = member.score([(opened, opened.times)])[0]
            except NothingToSee as error:
                cause = error
    if cause and np.isnan(scores).all():
        raise cause
    return [
        _prediction(edges[number], edges[number + 1], row, recogniser.classes)
        for number, row in enumerate(fuse(scores, recogniser.weights))
    ]


def _prediction(start: float, end: float, row: np.ndarray, classes: list[str]) -> Prediction:
    ranked = {classes[number]: float(row[number]) for number in np.argsort(-row) if not np.isnan(row[number])}
    return Prediction(float(start), float(end), next(iter(ranked), None), ranked)
