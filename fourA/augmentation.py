"""The main job: labelled footage in, a multi-view training set out."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from engine_bridge.engines import require_engine
from engine_bridge.options import RenderOptions
from fourA import dataset, jobs, lists
from fourA.clips import Clip, find_clips
from fourA.dataset import Dataset, Entry
from fourA.options import MIN_QUALITY, RecoverOptions
from fourA.planning import Job, Plan, Settings
from fourA.records import Records, Step
from fourA.recovery import check_recovery
from fourA.report import write_report
from fourA.saving import check_variants
from skeletal.cluster import Cluster
from skeletal.errors import InputError
from skeletal.files import claim_folder, digest
from skeletal.locks import hold_folder
from skeletal.parallel import Processes, Progress, WorkerDied, Workers
from skeletal.shards import parse_shard


def augment(
    source: Path | str | Sequence[Clip],
    out: Path | str,
    recovery: RecoverOptions | None = None,
    rendering: RenderOptions | None = None,
    *,
    variants: int = 1,
    mirror: bool = False,
    source_backgrounds: bool = False,
    min_quality: float = MIN_QUALITY,
    seed: int = 0,
    workers: int | None = None,
    shard: str | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
) -> Dataset:
    """Recover each clip of `source`, and film `variants` versions of it from several views into `out`.

    What an earlier run left in `out` is kept if it came from the same input and settings, and else replaced.
    A clip that fails is listed with its cause, and the others go on. If all fail, that is an error.
    A `shard`, such as "2/8", does and returns only its part; a last run without one writes the lists.
    `ray` is the address of a Ray cluster to work on, or "local".
    """
    out, part = Path(out), parse_shard(shard)
    recovery, rendering = recovery or RecoverOptions(), rendering or RenderOptions()
    source_backgrounds = source_backgrounds or rendering.preset == "surreact"
    settings = Settings(recovery, rendering, variants, mirror, source_backgrounds, min_quality, seed)
    clips, base = _clips(source)
    _check(settings)
    plan = Plan(clips, dataset.plan_entries(clips, base), settings)
    key, places = plan.key, part.of(range(len(clips))) if part else range(len(clips))
    with closing(Cluster(ray, workers) if ray else Processes(workers, len(clips))) as pool:
        claim_folder(out, "dataset")
        with hold_folder(out, part, key):
            run = _Run(plan, Records(out), pool, places, progress)
            made = Dataset(out, sorted({clip.label for clip in clips}), run.entries(), min_quality, seed)
            if not part:
                run.publish(made)
    return made


def _clips(source: Path | str | Sequence[Clip]) -> tuple[Sequence[Clip], Path]:
    """The clips, and the folder that their recorded names start from."""
    if isinstance(source, Path | str):
        source = Path(source)
        return find_clips(source), source if source.is_dir() else source.parent
    if not source:
        raise InputError("there are no clips to augment")
    clips = [replace(clip, path=Path(clip.path).absolute()) for clip in source]
    drive = [clip.path.parent for clip in clips if clip.path.anchor == clips[0].path.anchor]
    common = Path(os.path.commonpath(drive))
    return clips, common if common.name else clips[0].path.parent


def _check(settings: Settings) -> None:
    check_variants(settings.variants)
    check_recovery(settings.recovery)
    require_engine(settings.rendering.engine)
    if not 0 <= settings.min_quality <= 1:
        raise InputError(f"min-quality must be from 0 to 1, not {settings.min_quality:g}")


class _Run:
    """Takes the clips at `places` of a plan through both stages."""

    def __init__(
        self, plan: Plan, records: Records, pool: Workers, places: Sequence[int], progress: Progress | None
    ) -> None:
        self.plan, self.records, self.pool, self.places, self.progress = plan, records, pool, places, progress
        self.recovered: dict[int, Entry] = {}
        self.steps: list[Step] = []
        self.done = 0

    def entries(self) -> list[Entry]:
        """What becomes of each clip."""
        self.recovered = self._do({place: self.plan.recoveries[place] for place in self.places})
        usable = [place for place in self.places if self._usable(place)]
        self._advance(len(self.places) - len(usable))
        partners = self._first(usable, self.plan.partners, self._usable)
        lenders = self._first(usable, self.plan.lenders, self._lends)
        filmed = self._do({n: self.plan.filming(self.recovered, n, partners[n], lenders[n]) for n in usable})
        return [filmed.get(place, self.recovered[place]) for place in self.places]

    def publish(self, made: Dataset) -> None:
        """Make the folder match `made`, and write its lists and its report."""
        first = self.plan.recoveries[0].clip.path
        if all(entry.error for entry in self.recovered.values()):
            others = f" (and the other {len(made.entries) - 1} clips failed too)" * (len(made.entries) > 1)
            raise InputError(f"{first}: {made.entries[0].error}{others}")
        settings = asdict(self.plan.settings)
        step = Step("all", "lists", digest(settings, self.plan.key, [digest(e) for e in made.entries]))
        if stale := self.records.result(step) is None:
            self.records.withdraw_lists()
        self.records.tidy(made, [*self.steps, step])
        if stale:
            self.records.finish(step, {}, lists.write_lists(made, settings))
        write_report(made)
        if not made.listed:
            errors = (made.entries[n].error for n in self.places if self._usable(n))
            cause = next(errors, f"every recovery scores under the minimum quality of {made.min_quality:g}")
            raise InputError(f"{made.folder}: nothing could be filmed: {cause}")

    def _usable(self, place: int) -> bool:
        entry = self.recovered[place]
        return not entry.error and not entry.scores_under(self.plan.settings.min_quality)

    def _lends(self, place: int) -> bool:
        return self._usable(place) and self.recovered[place].plate in self.recovered[place].files

    def _first(
        self, places: Iterable[int], candidates: Callable[[int], Iterator[int]], suits: Callable[[int], bool]
    ) -> dict[int, int | None]:
        """The first candidate that suits each place. A shard recovers other shards' clips to find out."""
        queues = {place: candidates(place) for place in places}
        chosen: dict[int, int | None] = {}
        while queues:
            for place, queue in queues.items():
                chosen[place] = next((n for n in queue if n not in self.recovered or suits(n)), None)
            unknown = {n for n in chosen.values() if n is not None and n not in self.recovered}
            self.recovered |= self._do({n: self.plan.recoveries[n] for n in sorted(unknown)}, counted=False)
            queues = {
                p: queue for p, queue in queues.items() if (n := chosen[p]) is not None and not suits(n)
            }
        return chosen

    def _do(self, wanted: dict[int, Job], counted: bool = True) -> dict[int, Entry]:
        self.steps += [step for job in wanted.values() for step in job.steps]
        results = {n: entry for n, job in wanted.items() if (entry := jobs.recall(self.records, job))}
        self._advance(len(results) * counted)
        missing = {job.entry.name: place for place, job in wanted.items() if place not in results}
        work = partial(jobs.perform, self.records, self.plan.settings)
        for job, outcome in self.pool.run(work, [wanted[place] for place in missing.values()]):
            if isinstance(outcome, WorkerDied):
                outcome = replace(job.entry, error=str(outcome))
            results[missing[job.entry.name]] = outcome
            self._advance(counted)
        return results

    def _advance(self, count: int) -> None:
        self.done += count
        if self.progress and count:
            self.progress(self.done, 2 * len(self.places))
