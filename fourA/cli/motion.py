"""The commands that find, recover and rebuild one motion."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tyro.conf import Positional

import fourA
from dsi.options import DEFAULT_METHOD, Method
from fourA.options import DetectOptions, MotionOutput, RecoverOptions
from fourA.pose import PoseName
from skeletal.command import Outcome, progress_bar
from skeletal.errors import InputError

if TYPE_CHECKING:
    from skeletal.motion import Motion
    from skeletal.stream import MotionStream

_DETECT, _RECOVER, _OUTPUT = DetectOptions(), RecoverOptions(), MotionOutput()


def detect(
    video: Positional[Path],
    *,
    out: Path,
    start: float = 0.0,
    end: float | None = None,
    seed: int = 0,
    detection: DetectOptions = _DETECT,
) -> Outcome:
    """Find the main person's 133 keypoints in each frame.

    Args:
        video: A video, or a folder of numbered images.
        out: A .npz file. With --people, each person's number is added to its name.
        start: In seconds.
        end: In seconds.
    """
    from fourA.saving import person_files
    from skeletal.files import is_our_npz, require_writable
    from skeletal.tracking import check_people

    if out.suffix.lower() != ".npz":
        raise InputError(f"{out}: keypoints are saved as .npz")
    check_people(detection.people)
    files = person_files(out, detection.people)
    for file in files:
        require_writable(file, is_our_npz)
    with progress_bar("Detecting") as progress:
        people = fourA.detect(video, detection, start=start, end=end, seed=seed, progress=progress)
    files, frames = files[: len(people)], len(people[0])
    found = [int(person.found.sum()) for person in people]
    for person, file in zip(people, files, strict=True):
        person.save(file)
    lines = [
        f"Found a person in {n} of {frames} frames; wrote {file}."
        for n, file in zip(found, files, strict=True)
    ]
    return Outcome("\n".join(lines), {"out": files[0], "files": files, "frames": frames, "found": found[0]})


def recover(
    source: Positional[Path],
    *,
    out: Path,
    preview: Path | None = None,
    start: float = 0.0,
    end: float | None = None,
    untimed: bool = False,
    seed: int = 0,
    recovery: RecoverOptions = _RECOVER,
    output: MotionOutput = _OUTPUT,
) -> Outcome:
    """Recover the main person's motion.

    Args:
        source: A video, a folder of images (missing numbers are gaps), or keypoints from detect, mmpose,
            OpenPose (a folder) or AlphaPose, or as a NumPy array.
        out: A .bvh, .glb, .fbx or .ycd.xml file, or a .npz file, which also keeps confidence and cuts.
            With --people, each person's number is added to its name. Later visits add _visit2 and so on.
        preview: An .mp4 file for the source and its keypoints beside the character from two angles.
        start: In seconds.
        end: In seconds.
        untimed: The frames are in order, but at unknown times.
    """
    _check_outputs(out, output, preview)
    with progress_bar("Detecting") as progress:
        found = fourA.recover(
            source, recovery, start=start, end=end, untimed=untimed, seed=seed, progress=progress
        )
    motions = found.visits if preview else found.streams  # a preview needs them whole anyway
    files = fourA.save_recovery(motions, out, output, recovery.people > 1, seed)
    outcome = _saved(found.streams[0][0], files, output, int(found.keypoints.found.sum()))
    visits = [
        {"start": float(m[0].times[0]), "duration": m[0].duration, "people": len(m)} for m in found.streams
    ]
    outcome = Outcome(outcome.text, {**outcome.data, "visits": visits})
    if preview:
        fourA.write_preview(found, preview)
    return outcome


def convert(
    source: Positional[Path], *, out: Path, units: Literal["m", "cm"] = "m", seed: int = 0
) -> Outcome:
    """Put any humanoid BVH on the 54 joints, upright and life-size.

    Args:
        source: A BVH file, a fourA .npz motion, or SMPL poses.
        out: A .bvh, .glb, .fbx or .ycd.xml file, or a .npz file, which also marks unknown joints.
        units: The unit of a BVH file.
        seed: Chooses the character of a .glb or .fbx file.
    """
    from skeletal.skeleton import NAMES

    motion = fourA.convert(source, out, units, seed)
    unknown = [name for name, known in zip(NAMES, motion.known, strict=True) if not known]
    text = f"Wrote {len(motion)} frames to {out}."
    text += f" {len(unknown)} joints are not in the source." if unknown else ""
    return Outcome(text, {"out": out, "frames": len(motion), "fps": motion.fps, "unknown_joints": unknown})


def interpolate(
    source: Positional[Path],
    *,
    out: Path,
    frames: str | None = None,
    method: Method = DEFAULT_METHOD,
    fps: float | None = None,
    untimed: bool = False,
    bridge: bool = False,
    preview: Path | None = None,
    plot: Path | None = None,
    joint: str | None = None,
    seed: int = 0,
    output: MotionOutput = _OUTPUT,
) -> Outcome:
    """Rebuild a motion from some of its frames, or at another rate.

    Args:
        source: A BVH file, a fourA .npz motion, or SMPL poses.
        out: A .bvh, .glb, .fbx, .ycd.xml or .npz file.
        frames: The frames to trust, counted from 0, such as 0,5,20; by default all.
        fps: By default the source's rate, and at least 30.
        untimed: The poses are in order, but at unknown times.
        bridge: Join the unit motions on either side of a cut with a transition.
        preview: An .mp4 file for the result beside the source and plain SLERP.
        plot: A .png, .svg or .pdf file for one joint's angle over time, as each method rebuilds it.
        joint: The joint to plot; by default the one that moves most.
    """
    if frames is not None and not re.fullmatch(r"[\s,;]*(\d+[\s,;]+)*\d+[\s,;]*", frames):
        raise InputError(f"frames must be whole numbers such as 0,5,20, not {frames!r}")
    _check_outputs(out, output, preview)
    keys = None if frames is None else [int(frame) for frame in re.findall(r"\d+", frames)]
    if plot:
        fourA.plot_angles(source, plot, keys, joint)
    motion = fourA.interpolate(source, keys, method, fps, untimed, bridge)
    files = fourA.save_versions(motion, out, seed=seed, **vars(output))
    outcome = _saved(motion, files, output, len(set(keys)) if keys else None)
    if preview:
        original = fourA.load_motion(source)
        plain = fourA.interpolate(original, keys, "slerp", fps, untimed, bridge)
        fourA.write_comparison({method: motion, "source": original, "slerp": plain}, preview)
    return outcome


def detector_errors(
    *,
    mocap: Path,
    out: Path,
    shots: int = 1500,
    pose: PoseName = "mediapipe",
    pose_weights: str | None = None,
    seed: int = 0,
    workers: int | None = None,
) -> Outcome:
    """Film motion capture and record the detector's errors, for `qgcn train --detector-errors`.

    Args:
        mocap: A folder of BVH files; only its train split is filmed.
        out: A .npz file.
        shots: Stretches of five frames to film.
    """
    with progress_bar("Filming and detecting") as progress:
        options = DetectOptions(pose=pose, pose_weights=pose_weights)
        frames = len(fourA.measure_detector(mocap, out, shots, options, seed, workers, progress).truth)
    return Outcome(f"Wrote the errors of {frames} frames to {out}.", {"out": out, "frames": frames})


def _check_outputs(out: Path, output: MotionOutput, preview: Path | None) -> None:
    """Refuse a destination before the long work, not after it."""
    from fourA.saving import check_destination, check_variants

    check_destination(out)
    check_variants(output.variants)
    if preview:
        from engine_bridge import is_our_video
        from skeletal.files import require_writable

        require_writable(preview, is_our_video)


def _saved(
    motion: "Motion | MotionStream", files: list[Path], output: MotionOutput, keys: int | None
) -> Outcome:
    cuts = motion.times[motion.cuts].tolist()
    text = f"Wrote {motion.duration:.2f} s at {motion.fps:.4g} fps to {files[0]}"
    text += f", and {', '.join(file.name for file in files[1:])}." if 1 < len(files) < 10 else "."
    text += f" With it are {len(files) - 1} more files." * (len(files) >= 10)
    if cuts and not output.split:
        text += f" It has {len(cuts)} cuts, before which the pose is held; --split saves the parts."
    data = {"out": files[0], "files": files, "frames": len(motion), "fps": motion.fps, "keys": keys}
    return Outcome(text, data | {"start": float(motion.times[0]), "duration": motion.duration, "cuts": cuts})


COMMANDS = (detect, recover, convert, interpolate, detector_errors)
