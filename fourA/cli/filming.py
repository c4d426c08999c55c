"""The commands that film: training sets and single motions."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from tyro.conf import Positional

import fourA
from engine_bridge.options import EngineName, RenderOptions
from fourA.options import MIN_QUALITY, DetectOptions, RecoverOptions
from fourA.recognition.options import TrainOptions
from skeletal.command import Outcome, progress_bar
from skeletal.errors import InputError

if TYPE_CHECKING:
    from fourA.dataset import Dataset

_DETECT, _RECOVER, _RENDER = DetectOptions(), RecoverOptions(), RenderOptions()


def augment(
    source: Positional[Path],
    *,
    out: Path,
    variants: int = 1,
    mirror: bool = False,
    source_backgrounds: bool = False,
    min_quality: float = MIN_QUALITY,
    seed: int = 0,
    workers: int | None = None,
    shard: str | None = None,
    ray: str | None = None,
    recovery: RecoverOptions = _RECOVER,
    rendering: RenderOptions = _RENDER,
) -> Outcome:
    """Turn labelled footage or motions into a multi-view training set. Run it again to resume.

    Args:
        source: A folder of class folders, one video or BVH, or a list of path,label[,start,end,group].
        out: A new or empty folder, or one that augment wrote before.
        variants: Versions of each motion to film: the motion itself, then random variants of it.
        mirror: Mirror half of the variants. Leave it off where a label names a side.
        source_backgrounds: Put the footage, less the person, behind half of the views.
        min_quality: Leave out recoveries that score less, from 0 to 1.
        workers: Processes; by default one for each CPU.
        shard: I/N: do only part I of N, in a job array. A last run without it writes the lists.
        ray: The address of a Ray cluster that sees the same folders, or local.
    """
    if workers == 1:
        from skeletal.parallel import ONE_THREAD

        # This process is the worker. Its libraries are not loaded yet, so they still heed this.
        os.environ |= ONE_THREAD | os.environ
    with progress_bar("Augmenting") as progress:
        dataset = fourA.augment(
            source,
            out,
            recovery,
            rendering,
            variants=variants,
            mirror=mirror,
            source_backgrounds=source_backgrounds,
            min_quality=min_quality,
            seed=seed,
            workers=workers,
            shard=shard,
            ray=ray,
            progress=progress,
        )
    if shard:
        return dataset_outcome(dataset, "When all shards are done, run this again without --shard.")
    return _or_next_step(dataset_outcome(dataset), out, rendering)


def render(
    motions: Positional[tuple[Path, ...]],
    *,
    out: Path,
    seed: int = 0,
    workers: int | None = None,
    rendering: RenderOptions = _RENDER,
) -> Outcome:
    """Film a motion on clothed people from several cameras.

    Args:
        motions: A BVH file or a fourA .npz motion; several are filmed together.
        out: A new or empty folder, or one that render wrote before.
        workers: Processes; by default one for each CPU.
    """
    with progress_bar("Filming") as progress:
        views = fourA.render(motions, out, rendering, seed, workers, progress)
    data = {"out": out, "views": [view.as_json(out) for view in views]}
    return _or_next_step(Outcome(f"Filmed {len(views)} views into {out}.", data), out, rendering)


def collect(folder: Positional[Path], *, captures: Path, workers: int | None = None) -> Outcome:
    """Turn the frames that the FiveM resource captured into videos.

    Args:
        folder: What render or augment wrote with --engine fivem.
        captures: The resource's captures folder.
        workers: Processes; by default one for each CPU.
    """
    with progress_bar("Collecting") as progress:
        made = fourA.collect(folder, captures, progress, workers)
    if not made.videos:
        raise InputError(f"{captures}: has no whole shot; of the first, {made.missing[0].cause}")
    lines = [f"{shot.video}: {shot.cause}" for shot in made.missing]
    lines += [f"Made {len(made.videos)} of {len(made.videos) + len(made.missing)} videos."]
    return Outcome("\n".join(lines), asdict(made))


def prepare(
    *,
    backbone: str | None = TrainOptions.backbone,
    engine: EngineName = "raster",
    detection: DetectOptions = _DETECT,
) -> Outcome:
    """Download and compile all that later commands need, for machines without a network.

    Args:
        backbone: The recognisers' pretrained image model, or None.
        engine: With blender, also install Blender, which FBX export uses too.
    """
    with progress_bar("Preparing") as progress:
        ready = fourA.prepare(detection, backbone, progress, engine)
    return Outcome(f"Ready: {', '.join(ready)}.", {"ready": ready})


def dataset_outcome(dataset: "Dataset", next_step: str | None = None) -> Outcome:
    report, clips, failures = dataset.folder / "report.html", len(dataset.entries), dataset.failures
    lines = [f"{entry.source}: {entry.error}" for entry in failures]
    if doubtful := dataset.doubtful:
        lines += [f"Left out {len(doubtful)} of the clips, whose quality is under {dataset.min_quality:g}."]
    made = f"Made {len(dataset.videos)} videos from {len(dataset.listed)} of {clips} clips."
    lines += [f"{made} {next_step or f'Open {report}'}"]
    failed = [{"source": entry.source, "error": entry.error} for entry in failures]
    data = {
        "out": dataset.folder,
        "report": report,
        "clips": clips,
        "videos": len(dataset.videos),
        "failed": failed,
        "doubtful": [{"source": entry.source, "quality": entry.quality} for entry in doubtful],
    }
    return Outcome("\n".join(lines), data)


def _or_next_step(outcome: Outcome, out: Path, rendering: RenderOptions) -> Outcome:
    """With FiveM nothing has been filmed yet."""
    text = f"Wrote a FiveM resource into {out}. Run it in the game, then make the videos with foura collect."
    text = "\n".join([*outcome.text.splitlines()[:-1], text])
    return Outcome(text, outcome.data) if rendering.engine == "fivem" else outcome


COMMANDS = (augment, render, collect, prepare)
