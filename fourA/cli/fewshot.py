"""The command that names actions from a few examples."""

from pathlib import Path

from tyro.conf import Positional

import fourA
from fourA.matching.options import Episodes, MatchOptions
from fourA.options import RecoverOptions
from skeletal.command import Outcome, progress_bar
from skeletal.errors import InputError

_RECOVER, _MATCH = RecoverOptions(), MatchOptions()


def fewshot(
    support: Positional[Path],
    query: Positional[Path],
    *,
    ways: int | None = None,
    shots: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    matching: MatchOptions = _MATCH,
    recovery: RecoverOptions = _RECOVER,
) -> Outcome:
    """Name each query's action from one or a few examples of each class, with no training.

    Args:
        support: The examples, as videos, keypoints or motion files: class folders, a list of
            path,label[,start,end,group], or HAA4D's folder.
        query: One file or a flat folder; or labelled as the examples are, to get the accuracy too.
        ways: Also report the accuracy in random episodes of this many classes; by default 5.
        shots: Examples of each class in an episode; by default 1.
        episodes: How many episodes; by default 1000.
        workers: Processes that recover the clips; by default one for each CPU.
    """
    given = {"ways": ways, "shots": shots, "count": episodes}
    given_only = {name: value for name, value in given.items() if value is not None}
    trials = Episodes(**given_only) if given_only else None
    with progress_bar("Recovering") as progress:
        found = fourA.fewshot(
            support, query, recovery, matching, episodes=trials, seed=seed, workers=workers, progress=progress
        )
    lines = [
        f"{path}: {name or 'failed: ' + found.failures[path]}" for path, name in found.predictions.items()
    ]
    if all(name is None for name in found.predictions.values()):
        raise InputError(f"no query can be used; {lines[0]}")
    lines += [
        f"Left out {path}: {cause}" for path, cause in found.failures.items() if path not in found.predictions
    ]
    if found.accuracy is not None:
        queries, classes = found.scores.shape
        lines += [f"Accuracy among {classes} classes: {found.accuracy:.1%} of {queries} queries."]
    if trials:
        lines += [
            f"{trials.ways}-way {trials.shots}-shot: {found.episode_accuracy:.1%} in {trials.count} episodes."
        ]
    return Outcome("\n".join(lines), {name: value for name, value in vars(found).items() if name != "scores"})


COMMANDS = (fewshot,)
