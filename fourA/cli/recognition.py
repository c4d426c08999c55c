"""The commands that train and use recognisers."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from tyro.conf import Positional

import fourA
from fourA.cli.filming import dataset_outcome
from fourA.options import DetectOptions
from fourA.recognition.options import TrainOptions
from skeletal.command import Outcome, progress_bar

if TYPE_CHECKING:
    from fourA.recognition.metrics import Evaluation

_DETECT, _TRAIN = DetectOptions(), TrainOptions()
_MAX_MATRIX = 20
"""A confusion matrix of more classes fits no terminal."""


def demo(*, out: Path = Path("demo"), seed: int = 0, workers: int | None = None) -> Outcome:
    """Film four actions, make a training set from a tenth of the frames, and measure what it adds."""
    with progress_bar("Working") as progress:
        made = fourA.demo(out, seed, workers, progress)
    outcome, (without, with_views) = dataset_outcome(made), made.accuracy.values()
    lines = [
        outcome.text,
        f"Trained two recognisers into {out / 'recognisers'}. On {without.clips} rendered clips of"
        " other people, seen from the side and from behind, they name the action in:",
        f"{without.top1:6.0%} without the synthetic views",
        f"{with_views.top1:6.0%} with them",
    ]
    accuracy = {name: result.top1 for name, result in made.accuracy.items()}
    return Outcome("\n".join(lines), {**outcome.data, "accuracy": accuracy})


def train(
    *,
    out: Path,
    real: Path | None = None,
    synthetic: Path | None = None,
    holdout: float = 0.0,
    seed: int = 0,
    workers: int | None = None,
    options: TrainOptions = _TRAIN,
) -> Outcome:
    """Train a recogniser on real clips, synthetic ones or both. Run it again to resume.

    Args:
        out: The run's folder.
        real: A folder of class folders, or a list of path,label[,start,end,group].
        synthetic: A folder that augment wrote.
        holdout: The share of each class to test on instead, in whole groups or recordings.
        workers: Processes that prepare the clips; by default one for each CPU.
    """
    with progress_bar("Preparing clips") as progress:
        run = fourA.train(
            out, real, synthetic, options, holdout=holdout, seed=seed, workers=workers, progress=progress
        )
    classes = run.recogniser.classes
    lines = [f"Left out {cause}" for cause in run.skipped]
    lines += [
        f"Trained {options.model} on {run.real} real and {run.synthetic} synthetic clips"
        f" of {len(classes)} classes, in {out}."
    ]
    lines += [f"Held out: {_headline(run.held_out)}"] if run.held_out else []
    data = {"out": out, "model": options.model, "classes": classes, "real": run.real}
    data |= {"synthetic": run.synthetic, "skipped": run.skipped}
    return Outcome("\n".join(lines), data | {"held_out": run.held_out and asdict(run.held_out)})


def evaluate(
    run: Positional[Path],
    data: Positional[Path],
    *,
    seed: int = 0,
    workers: int | None = None,
    detection: DetectOptions = _DETECT,
) -> Outcome:
    """Measure a recogniser's accuracy on labelled clips.

    Args:
        run: A folder that train wrote.
        data: A folder of class folders, a list, or a folder that augment wrote.
        workers: Processes that prepare the clips; by default one for each CPU.
    """
    with progress_bar("Preparing clips") as progress:
        result = fourA.evaluate(run, data, detection, seed=seed, workers=workers, progress=progress)
    width, shown = max(map(len, ["class", *result.classes])), len(result.classes) <= _MAX_MATRIX
    lines = [f"Counted as wrong: {cause}" for cause in result.failed]
    lines += [f"{'class':{width}}  precision  recall" + "  taken for each class, in this order" * shown]
    for name, row in zip(result.classes, result.confusion, strict=True):
        shares = f"{_percent(result.precision[name]):>9}  {_percent(result.recall[name]):>6}"
        lines += [f"{name:{width}}  {shares}" + "".join(f"{count or '.':>4}" for count in row) * shown]
    lines += [f"View {view}: top-1 {_percent(share)}" for view, share in result.by_view.items()]
    return Outcome("\n".join([*lines, _headline(result)]), asdict(result))


def predict(
    run: Positional[Path],
    video: Positional[Path],
    *,
    window: float | None = None,
    start: float = 0.0,
    end: float | None = None,
    seed: int = 0,
    detection: DetectOptions = _DETECT,
) -> Outcome:
    """Name the action in a video.

    Args:
        run: A folder that train wrote.
        video: A video, or a folder of numbered images.
        window: Give a label for every so many seconds.
        start: In seconds.
        end: In seconds.
    """
    found = fourA.predict(run, video, detection, window=window, start=start, end=end, seed=seed)
    if window is None:
        best = list(found[0].scores.items())[:5]
        return Outcome("\n".join(f"{_percent(share):>6}  {name}" for name, share in best), asdict(found[0]))
    lines = [
        f"{each.start:8.2f} s to {each.end:8.2f} s  "
        + (f"{_percent(each.scores[each.label]):>6}  {each.label}" if each.label else "     -  nobody")
        for each in found
    ]
    return Outcome("\n".join(lines), {"windows": [asdict(each) for each in found]})


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _headline(result: "Evaluation") -> str:
    accuracies = f"top-1 {result.top1:.1%}, top-5 {result.top5:.1%}, mean class {result.mean_class:.1%}"
    return f"{result.clips} clips: {accuracies}"


COMMANDS = (train, evaluate, predict, demo)
