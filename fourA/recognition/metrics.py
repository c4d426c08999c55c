"""From class probabilities to accuracies."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Bool, Float, Int

Scores = Float[np.ndarray, "clips classes"]
"""Probabilities. A row of NaN is a clip that could not be scored, and counts as wrong."""
Labels = Int[np.ndarray, " clips"]


@dataclass(frozen=True)
class Evaluation:
    """Accuracies as fractions."""

    top1: float
    top5: float
    mean_class: float
    """The mean recall of the classes that have test clips."""
    clips: int
    classes: list[str]
    precision: dict[str, float | None]
    """None for a class that was never named."""
    recall: dict[str, float | None]
    """None for a class that has no test clip."""
    confusion: list[list[int]]
    """How often the row's class was taken for the column's."""
    by_view: dict[str, float]
    """Top-1, for clips whose view is known."""
    failed: list[str] = field(default_factory=list)
    """Why each clip that could not be scored was not."""


def fuse(
    scores: Sequence[Scores] | Float[np.ndarray, "models clips classes"], weights: Sequence[float]
) -> Scores:
    """The weighted geometric mean, for each clip over the models that scored it."""
    logs = np.log(np.maximum(scores, 1e-9))
    shares = np.reshape(weights, (-1, 1, 1)) * ~np.isnan(logs)
    with np.errstate(invalid="ignore"):
        fused = np.exp((np.nan_to_num(logs) * shares).sum(axis=0) / shares.sum(axis=0))
    return fused / fused.sum(axis=1, keepdims=True)


def hits(scores: Scores, labels: Labels, top: int = 1) -> Bool[np.ndarray, " clips"]:
    """Whether each clip's label is among its `top` classes."""
    ranked = np.argsort(-scores, axis=1, kind="stable")[:, :top]
    return (ranked == labels[:, None]).any(axis=1) & ~np.isnan(scores[:, 0])


def measure(scores: Scores, labels: Labels, classes: list[str], views: Sequence[str] = ()) -> Evaluation:
    """Every measure of these scores against the true `labels`."""
    right, scored = hits(scores, labels), ~np.isnan(scores[:, 0])
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (labels[scored], scores[scored].argmax(axis=1)), 1)

    def share_of(totals: np.ndarray) -> dict[str, float | None]:
        pairs = zip(classes, confusion.diagonal().tolist(), totals.tolist(), strict=True)
        return {name: count / total if total else None for name, count, total in pairs}

    recall = share_of(np.bincount(labels, minlength=len(classes)))
    return Evaluation(
        top1=float(right.mean()),
        top5=float(hits(scores, labels, 5).mean()),
        mean_class=float(np.mean([value for value in recall.values() if value is not None])),
        clips=len(labels),
        classes=classes,
        precision=share_of(confusion.sum(axis=0)),
        recall=recall,
        confusion=confusion.tolist(),
        by_view={view: float(right[np.equal(views, view)].mean()) for view in sorted(set(views) - {""})},
    )
