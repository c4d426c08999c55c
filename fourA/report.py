"""`report.html`: each source clip beside its motion and its views, and why any clip has none."""

import json
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from fourA.dataset import Dataset, Entry, write_lines
from skeletal import landmarks, skeleton, timeline
from skeletal import rotations as rot
from skeletal.motion import Motion

REPORT = "report.html"
SKELETONS_VERSION = 1
_SKELETON_FPS, _SKELETON_FRAMES = 15, 1800
_JOINTS = [*skeleton.BODY, *skeleton.both("HandMiddle1", "HandMiddle2", "HandMiddle3", "HandThumb1")]
_TIPS = {joint: tip for joint, tip in skeleton.TIP_OFFSETS.items() if joint in _JOINTS}


def write_report(dataset: Dataset) -> None:
    """Write the report into the data set's folder. It needs no network, and no clip's files are read."""
    listed = {entry.name for entry in dataset.listed}
    clips = [_clip(entry, entry.name in listed) for entry in dataset.entries]
    templates = jinja2.Environment(loader=jinja2.PackageLoader("fourA"), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template(REPORT).render(clips=clips, title=dataset.folder.resolve().name)
    write_lines(dataset.folder / REPORT, [page])


def _clip(entry: Entry, listed: bool) -> dict[str, Any]:
    return {
        "source": entry.source,
        "label": entry.label,
        "start": entry.start,
        "found": [entry.frames_found, entry.frames_looked_at],
        "quality": entry.quality,
        "state": "failed" if entry.error else "listed" if listed else "unlisted",
        "error": entry.error,
        "video": entry.source_video if entry.source_video in entry.files else None,
        "skeletons": entry.skeletons if entry.skeletons in entry.files else None,
        "motion": entry.views[0]["motion"] if entry.views else None,
        "views": [(view["video"], view["variant"], view["view"]) for view in entry.views],
    }


def write_skeletons(motions: list[Motion], path: Path) -> None:
    """People's joints for the report's 3D view. A script, since a page on disk may load no other data."""
    start, duration = motions[0].times[0], motions[0].duration
    fps = min(_SKELETON_FPS, _SKELETON_FRAMES / max(duration, 1))
    times = timeline.regular_times(start, start + duration, fps)
    head = skeleton.INDEX["Head"]
    carriers = [*_TIPS, head]
    offsets = np.array([*_TIPS.values(), landmarks.OFFSETS[landmarks.NOSE]])
    people = []
    for motion in motions:
        world, positions = motion.at(times).forward()
        tips = positions[:, carriers] + rot.rotate(world[:, carriers], offsets)
        millimetres = 1000 * np.concatenate([positions[:, _JOINTS], tips], axis=1)
        people.append(millimetres.round().astype(int).reshape(len(times), -1).tolist())
    parents = [*skeleton.PARENTS[_JOINTS[1:]], *carriers]
    sides = [name[0] * name.startswith(skeleton.SIDES) for name in skeleton.NAMES]
    bones = [
        (_JOINTS.index(parent), place, sides[joint])
        for place, (parent, joint) in enumerate(zip(parents, _JOINTS[1:] + carriers, strict=True), start=1)
    ]
    data = {"version": SKELETONS_VERSION, "fps": fps, "bones": bones, "people": people}
    data["head"] = [_JOINTS.index(head), len(_JOINTS) + carriers.index(head)]
    write_lines(path, [f"document.currentScript.skeletons={json.dumps(data, separators=(',', ':'))}"])
