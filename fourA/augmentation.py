"""The main job: labelled footage in, a multi-view training set out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

import dsi
import engine_bridge
from engine_bridge import RenderOptions
from fourA import dataset
from fourA.clips import Clip, find_clips
from fourA.dataset import Dataset, Entry
from fourA.options import RecoverOptions
from fourA.poses import Poses
from fourA.preview import source_frames
from fourA.recovery import Recovery, check_recovery, recover
from fourA.report import write_report
from fourA.saving import check_variants
from skeletal import timeline
from skeletal.bvh import write_bvh
from skeletal.errors import InputError
from skeletal.files import atomic_write, claim_folder
from skeletal.motion import Motion
from skeletal.parallel import Progress, run_jobs
from skeletal.seeds import derive_rng

_SOURCE_SIZE = (320, 240)
_PLATE_SIDE, _PLATE_FRAMES = 960, 9


def augment(
    source: Path | str,
    out: Path | str,
    recovery: RecoverOptions | None = None,
    rendering: RenderOptions | None = None,
    *,
    variants: int = 1,
    mirror: bool = False,
    source_backgrounds: bool = False,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Dataset:
    """Recover each clip of `source`, and film `variants` versions of it from several views into `out`.

    A clip that fails is listed with its cause, and the others go on. If all fail, that is an error.
    """
    source, out = Path(source), Path(out)
    run = _Run(
        out,
        recovery or RecoverOptions(),
        rendering or RenderOptions(),
        variants,
        mirror,
        source_backgrounds,
        seed,
    )
    clips = find_clips(source)
    run.check()
    claim_folder(out, "dataset")
    earlier = dataset.load_dataset(out) if (out / dataset.MANIFEST).exists() else Dataset(out, [], [])
    entries = dataset.plan_entries(clips, source if source.is_dir() else source.parent)

    def stage(done_before: int) -> Progress | None:
        return progress and (
            lambda done, total: progress(done_before + done * len(clips) // total, 2 * len(clips))
        )

    results = {entry.name: entry for entry in entries}
    for _, entry in run_jobs(run.recover_clip, list(zip(clips, entries, strict=True)), workers, stage(0)):
        results[entry.name] = entry
    recovered = [entry for entry in results.values() if not entry.error]
    if not recovered:
        first = next(iter(results.values()))
        others = f" (and the other {len(clips) - 1} clips failed too)" * (len(clips) > 1)
        raise InputError(f"{clips[0].path}: {first.error}{others}")
    for _, entry in run_jobs(run.film_clip, run.with_partners(recovered), workers, stage(len(clips))):
        results[entry.name] = entry

    made = Dataset(out, sorted({clip.label for clip in clips}), list(results.values()))
    dataset.write_lists(made, {name: value for name, value in asdict(run).items() if name != "out"})
    write_report(made)
    dataset.remove_stale(earlier, made)
    if not made.videos:
        raise InputError(f"{source}: nothing could be filmed: {results[recovered[0].name].error}")
    return made


@contextmanager
def _noting_failure(entry: Entry, source: Path | None = None) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # whatever it is, one clip must not end a night's run
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        entry.error = " ".join(cause.removeprefix(f"{source}: ").split())
        entry.files, entry.views = sorted(entry.written()), []


@dataclass(frozen=True)
class _Run:
    """The settings of one run, and the work on one clip that a worker does with them."""

    out: Path
    recovery: RecoverOptions
    rendering: RenderOptions
    variants: int
    mirror: bool
    source_backgrounds: bool
    seed: int

    def check(self) -> None:
        check_variants(self.variants)
        check_recovery(self.recovery)
        engine_bridge.check_options(self.rendering)

    def recover_clip(self, job: tuple[Clip, Entry]) -> Entry:
        clip, entry = job[0], replace(job[1], files=[])
        with _noting_failure(entry, clip.path):
            found = recover(
                clip.path,
                self.recovery,
                start=clip.start,
                end=clip.end,
                bridge=True,
                seed=self.seed,
                cache=True,
            )
            entry.frames_looked_at, entry.frames_found = (
                len(found.keypoints),
                int(found.keypoints.found.sum()),
            )
            motions = max(found.visits, key=lambda visit: len(visit) * len(visit[0]))
            if len(motions[0]) < 2:
                raise InputError("the person is in only one frame")
            entry.people, fps = len(motions), motions[0].fps
            for motion, name in zip(motions, entry.motions(), strict=True):
                motion.save(self.out / name)
                entry.files.append(name)
            first, last = found.keypoints.times[found.keypoints.found][[0, -1]]
            times = timeline.regular_times(first, last, fps)
            with engine_bridge.VideoWriter(self.out / entry.source_video, _SOURCE_SIZE, fps) as writer:
                for picture in source_frames(found, times, _SOURCE_SIZE):
                    writer.write(picture)
            entry.files.append(entry.source_video)
            if self.source_backgrounds and found.footage:
                with atomic_write(self.out / _plate_name(entry)) as partial:
                    Image.fromarray(_background(found)).save(partial, "png")
                entry.files.append(_plate_name(entry))
        return entry

    def with_partners(self, entries: list[Entry]) -> list[tuple[Entry, Entry, Entry]]:
        """Each entry, with another of its class to blend with and one of any class to lend a background."""
        classes: dict[str, list[Entry]] = {}
        for entry in entries:
            classes.setdefault(entry.label, []).append(entry)
        jobs = []
        for kin in classes.values():
            for place, entry in enumerate(kin):
                lender = entries[derive_rng(self.seed, entry.name, "background").integers(len(entries))]
                jobs.append((entry, kin[place - 1], lender))
        return jobs

    def film_clip(self, job: tuple[Entry, Entry, Entry]) -> Entry:
        own, kin, lender = job
        entry = replace(own, views=[], files=list(own.files))
        with _noting_failure(entry):
            originals = [Motion.load(self.out / name) for name in entry.motions()]
            plates = [
                np.asarray(Image.open(self.out / _plate_name(e)))
                for e in (own, lender)
                if _plate_name(e) in e.files
            ]
            for variant in range(self.variants):
                blends = variant % 2 == 0 < variant and kin.name != entry.name and entry.people == 1
                partner = Motion.load(self.out / kin.motions()[0]) if blends else None
                # The same draw for everyone keeps them in step.
                rngs = [derive_rng(self.seed, entry.name, variant) for _ in originals]
                motions = [
                    dsi.vary(motion, rng, mirror=self.mirror, partner=partner) if variant else motion
                    for motion, rng in zip(originals, rngs, strict=True)
                ]
                self._film_variant(entry, variant, motions, plates)
        return entry

    def _film_variant(
        self, entry: Entry, variant: int, motions: list[Motion], plates: list[np.ndarray]
    ) -> None:
        names = entry.motions(f"_m{variant}.bvh")
        for motion, name in zip(motions, names, strict=True):
            write_bvh(motion, self.out / name)
            entry.files.append(name)
        for view in range(self.rendering.views):
            scene = engine_bridge.sample_scene(
                motions, self.rendering, self.seed, (entry.name, variant), view, plates=plates
            )
            video = self.out / f"videos/{entry.name}_m{variant}_v{view}.mp4"
            record = engine_bridge.film(scene, video, self.rendering).as_json(self.out)
            poses = f"poses/{entry.name}_m{variant}_v{view}.npz"
            Poses.filmed(scene).save(self.out / poses)
            record |= {"poses": poses, "files": [*record["files"], poses]}
            entry.views.append(
                record | {"motion": names[0], "motions": names, "variant": variant, "view": view}
            )


def _plate_name(entry: Entry) -> str:
    return f"sources/{entry.name}.png"


def _background(found: Recovery) -> np.ndarray:
    """The footage without the person, from only those frames in which the detector found them."""
    assert found.footage is not None
    keypoints, shown = found.keypoints, np.flatnonzero(found.keypoints.found)
    shown = shown[:: len(shown) // _PLATE_FRAMES + 1]
    frames, first = np.unique(found.footage.frames_at(keypoints.times[shown]), return_index=True)
    pictures = [picture for _, picture in found.footage.read(frames.tolist(), _PLATE_SIDE)]
    people = [person.take(shown[first]) for person in found.people]
    points = np.stack(
        [np.where(person.confidence[..., None] > 0, person.points, np.nan) for person in people], axis=1
    )
    return engine_bridge.background_plate(pictures, points * pictures[0].shape[1] / keypoints.image_size[0])
