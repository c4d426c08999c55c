"""The work on one clip. Each stage names its files to `begin`, then writes them, and returns its result."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import dsi
import engine_bridge
from fourA.dataset import Entry
from fourA.footage import Footage
from fourA.observation import observe
from fourA.planning import Job, Settings
from fourA.poses import Poses
from fourA.preview import source_frames
from fourA.quality import assess
from fourA.records import Result
from fourA.recovery import read_motions, recover
from fourA.report import write_skeletons
from skeletal import timeline
from skeletal.bvh import write_bvh
from skeletal.errors import InputError
from skeletal.files import atomic_write
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion
from skeletal.motion_files import is_motion_file
from skeletal.seeds import derive_rng

Begin = Callable[[Iterable[str]], None]

_SOURCE_SIZE = (320, 240)
_PLATE_SIDE, _PLATE_FRAMES = 960, 9


def make_motion(job: Job, settings: Settings, out: Path, begin: Begin) -> Result:
    """Everyone's motion, recovered or read, and what the report shows of it."""
    clip, found, result = job.clip, None, {}
    if is_motion_file(clip.path):
        motions = read_motions(clip, settings.recovery)
    else:
        options, seed = settings.recovery, settings.seed
        found = recover(
            clip.path, options, start=clip.start, end=clip.end, bridge=True, seed=seed, cache=True
        )
        motions = max(found.visits, key=lambda visit: len(visit) * len(visit[0]))
    if len(motions[0]) < 2:
        raise InputError(f"{clip.path}: the person is in only one frame")
    entry = replace(job.entry, people=len(motions))
    files = [*entry.motions(), entry.skeletons, *[entry.source_video] * (found is not None)]
    begin(files)
    for motion, name in zip(motions, entry.motions(), strict=True):
        motion.save(out / name)
    write_skeletons(motions, out / entry.skeletons)
    if found:
        keypoints, fps = found.keypoints, motions[0].fps
        first, last = keypoints.times[keypoints.found][[0, -1]]
        with engine_bridge.VideoWriter(out / entry.source_video, _SOURCE_SIZE, fps) as writer:
            for picture in source_frames(found, timeline.regular_times(first, last, fps), _SOURCE_SIZE):
                writer.write(picture)
        counts = {"frames_looked_at": len(keypoints), "frames_found": int(keypoints.found.sum())}
        result = counts | {"quality": assess(found)}
    return result | {"people": len(motions), "files": files}


def make_plate(job: Job, settings: Settings, out: Path, begin: Begin) -> Result:
    """The clip's background, if it has footage."""
    clip = job.clip
    if is_motion_file(clip.path):
        return {}
    footage, people = observe(clip.path, settings.recovery, clip.start, clip.end, settings.seed)
    if footage is None:
        return {}
    begin([job.entry.plate])
    with atomic_write(out / job.entry.plate) as partial:
        Image.fromarray(_background(footage, people)).save(partial, "png")
    return {"files": [job.entry.plate]}


def _background(footage: Footage, people: list[Keypoints]) -> np.ndarray:
    """The footage without the person, from only those frames in which the detector found them."""
    keypoints, shown = people[0], np.flatnonzero(people[0].found)
    shown = shown[:: len(shown) // _PLATE_FRAMES + 1]
    frames, first = np.unique(footage.frames_at(keypoints.times[shown]), return_index=True)
    pictures = [picture for _, picture in footage.read(frames.tolist(), _PLATE_SIDE)]
    people = [person.take(shown[first]) for person in people]
    points = np.stack(
        [np.where(person.confidence[..., None] > 0, person.points, np.nan) for person in people], axis=1
    )
    return engine_bridge.background_plate(pictures, points * pictures[0].shape[1] / keypoints.image_size[0])


def make_views(job: Job, settings: Settings, out: Path, begin: Begin) -> Result:
    """Each variant as BVH, and its videos with their true points."""
    entry, rendering, seed = job.entry, settings.rendering, settings.seed
    bvh = [entry.motions(f"_m{variant}.bvh") for variant in range(settings.variants)]
    stems = [[f"{entry.name}_m{m}_v{v}" for v in range(rendering.views)] for m in range(settings.variants)]
    forms = ("videos/{}.mp4", "videos/{}.npz", "videos/{}.blend", "poses/{}.npz")
    files = [name for names in bvh for name in names]
    begin([*files, *(form.format(stem) for row in stems for stem in row for form in forms)])

    originals = [Motion.load(out / name) for name in entry.motions()]
    plates, views = [np.asarray(Image.open(out / name)) for name in job.plates], []
    for variant, names in enumerate(bvh):
        motions = _variant(job, settings, out, originals, variant) if variant else originals
        for motion, name in zip(motions, names, strict=True):
            write_bvh(motion, out / name)
        for view, stem in enumerate(stems[variant]):
            scene = engine_bridge.sample_scene(
                motions, rendering, seed, (entry.name, variant), view, plates=plates
            )
            record = engine_bridge.film(scene, out / f"videos/{stem}.mp4", rendering).as_json(out)
            poses = f"poses/{stem}.npz"
            Poses.filmed(scene).save(out / poses)
            others = (_partner(job, variant), job.lender if scene.stage.plate is not None else None)
            borrows = sorted({other.source for other in others if other} - {entry.source})
            record |= {"poses": poses, "files": [*record["files"], poses], "borrows": borrows}
            views.append(record | {"motion": names[0], "motions": names, "variant": variant, "view": view})
    return {"views": views, "files": files}


def _partner(job: Job, variant: int) -> Entry | None:
    """The clip that this variant is blended with."""
    return job.partner if variant > 0 and variant % 2 == 0 and job.entry.people == 1 else None


def _variant(job: Job, settings: Settings, out: Path, originals: list[Motion], variant: int) -> list[Motion]:
    partner = Motion.load(out / other.motions()[0]) if (other := _partner(job, variant)) else None
    # The same draw for everyone keeps them in step.
    return [
        dsi.vary(
            motion,
            derive_rng(settings.seed, job.entry.name, variant),
            mirror=settings.mirror,
            partner=partner,
        )
        for motion in originals
    ]


STAGES = {"motion": make_motion, "plate": make_plate, "views": make_views}
