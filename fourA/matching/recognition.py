"""From folders of examples and queries to class names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from jaxtyping import Float

from fourA.clips import Clip, find_clips
from fourA.matching.bodies import Body
from fourA.matching.episodes import Sample, episode_accuracy
from fourA.matching.haa4d import Haa4dClip, Role, haa4d_clips, haa4d_root
from fourA.matching.matcher import MAX_PEOPLE, Action, class_costs
from fourA.matching.options import Episodes, MatchOptions
from fourA.options import RecoverOptions
from fourA.recovery import check_recovery, read_motions, recover
from skeletal.errors import InputError
from skeletal.motion_files import is_motion_file
from skeletal.parallel import Progress, run_jobs

Scores = Float[np.ndarray, "queries classes"]
"""Higher is nearer. NaN for a query that failed, and minus infinity for a class with no usable example."""


@dataclass(frozen=True, eq=False)
class Matches:
    """What each query was taken for."""

    classes: list[str]
    scores: Scores
    predictions: dict[str, str | None]
    """From each query's path to its class; None where it failed."""
    failures: dict[str, str]
    """From the path of each example or query that could not be used to the cause."""
    accuracy: float | None
    """Among all classes at once; None if the queries have no labels. A failed query is wrong."""
    episode_accuracy: float | None


def fewshot(
    support: Path | str,
    query: Path | str,
    options: RecoverOptions | None = None,
    matching: MatchOptions | None = None,
    *,
    episodes: Episodes | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Matches:
    """Name the action of each clip of `query` after the most alike in `support`, with no training.

    Both are class folders, a list, or HAA4D's folder. `query` may also be one file or a flat folder.
    """
    support, query, matching = Path(support), Path(query), matching or MatchOptions()
    examples, asked = _clips(support, "support"), _clips(query, "query")
    if len(classes := sorted({clip.label for clip in examples})) < 2:
        raise InputError(
            f"{support}: has only the class {classes[0]}; it needs a folder for each of two or more"
        )
    spelt = {label.casefold(): label for label in classes} | {label: label for label in classes}
    truth = [spelt.get(clip.label, spelt.get(clip.label.casefold())) for clip in asked]
    labelled = any(
        label and query not in (c.path, c.path.parent) for c, label in zip(asked, truth, strict=True)
    )
    if episodes and not labelled:
        raise InputError(
            f"{query}: episodes need queries in class folders, or a list, with the examples' classes"
        )

    actions, failures = _actions([*examples, *asked], options, matching, seed, workers, progress)
    scores = _scores(classes, examples, asked, actions, failures, matching)
    named = [None if np.isnan(row[0]) else classes[row.argmax()] for row in scores]
    right = [name is not None and name == label for name, label in zip(named, truth, strict=True)]
    in_episodes = None
    if episodes:
        known = [Sample(clip.label, actions.get(clip), _group(clip)) for clip in examples]
        unknown = [Sample(t, actions.get(c), _group(c)) for c, t in zip(asked, truth, strict=True) if t]
        in_episodes = episode_accuracy(known, unknown, episodes, matching.blend, seed)
    keys = _keys([*examples, *asked])
    return Matches(
        classes,
        scores,
        {keys[clip]: name for clip, name in zip(asked, named, strict=True)},
        {keys[clip]: cause for clip, cause in failures.items()},
        float(np.mean(right)) if labelled else None,
        in_episodes,
    )


def score_clips(
    support: Sequence[Clip],
    query: Sequence[Clip],
    options: RecoverOptions | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
) -> tuple[list[str], Scores]:
    """The sorted classes of `support`, and each query's score for each."""
    classes, matching = sorted({clip.label for clip in support}), MatchOptions()
    actions, failures = _actions([*support, *query], options, matching, seed, workers, progress)
    return classes, _scores(classes, support, query, actions, failures, matching)


def read_bodies(clip: Clip, options: RecoverOptions, seed: int) -> list[Body] | str:
    """The people of a clip, or why there are none."""
    try:
        if isinstance(clip, Haa4dClip):
            people = [clip.body()]
        elif is_motion_file(clip.path):
            people = [Body.of(motion) for motion in read_motions(clip, options)]
        else:
            found = recover(clip.path, options, start=clip.start, end=clip.end, seed=seed, cache=True)
            people = [Body.of(m) for m in max(found.visits, key=lambda visit: len(visit) * len(visit[0]))]
    except (InputError, OSError) as error:
        return str(error).removeprefix(f"{clip.path}: ")
    return people if len(people[0].times) > 1 else "the person is in only one frame"


def _clips(source: Path, role: Role) -> list[Clip]:
    return haa4d_clips(root, role) if (root := haa4d_root(source)) else find_clips(source)


def _actions(
    clips: list[Clip],
    options: RecoverOptions | None,
    matching: MatchOptions,
    seed: int,
    workers: int | None,
    progress: Progress | None,
) -> tuple[dict[Clip, Action], dict[Clip, str]]:
    options, clips = options or RecoverOptions(), list(dict.fromkeys(clips))
    check_recovery(options)
    if options.people > MAX_PEOPLE:
        raise InputError(f"people must be 1 or {MAX_PEOPLE} for matching, not {options.people}")
    actions, failures = {}, {}
    for clip, people in run_jobs(partial(read_bodies, options=options, seed=seed), clips, workers, progress):
        if isinstance(people, str):
            failures[clip] = people
        else:
            actions[clip] = Action.of(people, options.people, matching)
    return actions, {clip: failures[clip] for clip in clips if clip in failures}


def _scores(
    classes: list[str],
    support: Sequence[Clip],
    query: Sequence[Clip],
    actions: dict[Clip, Action],
    failures: dict[Clip, str],
    matching: MatchOptions,
) -> Scores:
    examples = [[actions[c] for c in support if c.label == label and c in actions] for label in classes]
    if not any(examples):
        raise InputError(f"no example can be used; {support[0].path}: {failures[support[0]]}")
    scores = np.full((len(query), len(classes)), np.nan)
    if found := [row for row, clip in enumerate(query) if clip in actions]:
        scores[found] = -class_costs([actions[query[row]] for row in found], examples, matching.blend)
    return scores


def _group(clip: Clip) -> str:
    return clip.group or f"{clip.path.resolve()}#{clip.start}"


def _keys(clips: list[Clip]) -> dict[Clip, str]:
    """Paths, with the range added, as in a media fragment, where one recording gives several clips."""
    ranges = Counter(path for path, _, _ in {(clip.path, clip.start, clip.end) for clip in clips})
    return {
        clip: str(clip.path) + f"#t={clip.start},{clip.end or ''}" * (ranges[clip.path] > 1) for clip in clips
    }
