"""The models that need no training: each names a clip after the training clips that it is most like."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from fourA.options import RecoverOptions
from fourA.recognition.evaluation import number_labels
from fourA.recognition.examples import Example
from fourA.recognition.metrics import Scores
from fourA.recognition.models import spec_of
from fourA.recognition.options import TrainOptions
from fourA.recognition.preparation import prepare
from fourA.recognition.streams import Series
from skeletal.errors import InputError


def nearest_scores(
    train: Sequence[Example], tests: Sequence[Example], classes: list[str], options: TrainOptions
) -> Scores:
    """By the cosine between the clips' mean features, from the frozen model that `head` learns on."""
    stream = spec_of(options).stream
    known, asked = (prepare(examples, [stream], 1)[0] for examples in (train, tests))
    for side in (known, asked):
        if not side.usable:
            raise InputError(f"nearest has no clip to use: {next(iter(side.causes.values()))}")

    def described(examples: Sequence[Example]) -> Float[np.ndarray, "clips channels"]:
        series = (opened for opened in map(stream.open, examples) if isinstance(opened, Series))
        means = np.array([each.values[0].mean(axis=0, dtype=np.float32) for each in series])
        return means / np.linalg.norm(means, axis=1, keepdims=True)

    best = np.full((len(classes), len(asked.usable)), -np.inf)
    np.maximum.at(
        best, number_labels(known.usable, classes), described(known.usable) @ described(asked.usable).T
    )
    scores = np.full((len(tests), len(classes)), np.nan)
    scores[[example not in asked.causes for example in tests]] = softmax(best.T, axis=1)
    return scores


def haa4d_scores(
    train: Sequence[Example],
    tests: Sequence[Example],
    classes: list[str],
    options: RecoverOptions,
    seed: int,
    workers: int | None,
) -> Scores:
    """By the temporal alignment of aligned skeletons."""
    from fourA.matching.recognition import score_clips

    known, found = score_clips([e.clip for e in train], [e.clip for e in tests], options, seed, workers)
    scores = np.full((len(tests), len(classes)), -np.inf)
    scores[:, [classes.index(label) for label in known]] = found
    return softmax(scores, axis=1)
