"""Small stand-ins for the gated and the large data sets, and each recipe run on its own.

    python benchmarks/stand_ins.py MOCAP OUT [--sets ntu h36m]

A stand-in has its set's file names, layout and quirks, but shows three actions from motion capture. Its
table shows that the recipe works, and says nothing about the real set.
"""

import csv
import pickle
import re
import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import av
import numpy as np
import tyro
from tyro.conf import Positional

import engine_bridge
from engine_bridge.options import EngineName
from fourA import cli
from fourA.benchmarking.benchmark import STAND_IN
from fourA.demo_motions import demo_motions
from skeletal import rotations as rot
from skeletal import smpl
from skeletal.bvh import write_bvh
from skeletal.corpus import SPLIT_LIST, load_corpus
from skeletal.files import claim_folder
from skeletal.motion import Motion

ACTIONS = {
    "wave": "rocketbox.* wave",
    "kick": ".* soccer - kick ball",
    "pick": r"\S+ (pick up|pick box up.*)",
}
"""By their file names and descriptions in the corpus."""
PERFORMERS, FRAMES, FPS, SIZE = 4, 16, 10, (192, 144)


class Take(NamedTuple):
    """What a file shows."""

    action: str
    performer: int
    degrees: int = 0


Layout = dict[str, Take | str]
"""Each file's take, or its text."""


def ntu() -> Layout:
    """P001 and P002 train. Cameras 2 and 3 change places between the repeats."""
    files: Layout = {"NTU_RGBD_samples_with_missing_skeletons.txt": "a\nheader\n\nS001C002P005R002A008\n"}
    for (action, number), (performer, person) in product(
        {"pick": 6, "wave": 23, "kick": 24}.items(), enumerate((1, 2, 3, 6))
    ):
        repeat = 1 + performer % 2
        for camera, degrees in {1: 45, 4 - repeat: 0, 1 + repeat: 90}.items():
            name = f"S001C{camera:03}P{person:03}R{repeat:03}A{number:03}_rgb"
            files[f"nturgb+d_rgb/{name}.avi"] = take = Take(action, performer, degrees)
            if degrees == 0:
                files |= {
                    f"vibe/{name}/vibe_output.pkl": take,
                    f"hmmr/{name}/hmmr_output/hmmr_output.pkl": take,
                }
    return files


def h36m() -> Layout:
    """The test subjects have two of the four cameras."""
    files: Layout = {"S1/Videos/_ALL 1.54138969.mp4": Take("wave", 0, 25)}
    cameras = list({54138969: 25, 58860488: 205, 55011271: 155, 60457274: 335}.items())
    for performer, subject in enumerate(("S1", "S5", "S9", "S11")):
        dog = "WalkingDog 1" if subject == "S1" else "WalkDog 2"
        for (action, take), (camera, degrees) in product(
            {"wave": "Directions", "pick": "Purchases 1", "kick": dog}.items(),
            cameras[: 4 if performer < 2 else 2],
        ):
            files[f"{subject}/Videos/{take}.{camera}.mp4"] = Take(action, performer, degrees)
    return files | {"S11/Videos/Directions.54138969.mp4": "corrupt"}


def uestc() -> Layout:
    """Camera 1 is always in front, and camera 2 moves in direction 8."""
    files: Layout = {}
    for (number, action), direction in product(enumerate(ACTIONS), range(1, 9)):
        name = f"RGBvideo/a{number}_d{direction}_p{'01' if direction % 2 else '102'}"
        files[f"{name}_c2_color.avi"] = Take(action, 0, 45 * direction % 360)
        if direction == 1:
            files[f"{name}_c1_color.avi"] = Take(action, 0)
    return files


def hmdb51() -> Layout:
    """Each split tests on another performer. `library/` has class folders of BVH for two of the classes."""
    files: Layout = {}
    for action, label in {"wave": "wave", "kick": "kick_ball", "pick": "pick"}.items():
        names = [f"Film_#{n}_(1)_{label}_f_cm_np1_fr_med_0.avi" for n in range(3)]
        files |= {f"hmdb51_org/{label}/{name}": Take(action, n) for n, name in enumerate(names)}
        for split in range(3):
            lines = "".join(f"{name} {2 if n == split else 1} \n" for n, name in enumerate(names))
            files[f"testTrainMulti_7030_splits/{label}_test_split{split + 1}.txt"] = lines
    return files | {"library/wave/a.bvh": Take("wave", 3), "library/kick_ball/a.bvh": Take("kick", 3)}


def ucf101() -> Layout:
    """Its lists end their lines in CRLF."""
    labels = {"pick": "CleanAndJerk", "kick": "SoccerPenalty", "wave": "WritingOnBoard"}
    takes = {
        f"{label}/v_{label}_g{1 + 7 * n:02}_c01.avi": Take(action, n)
        for (action, label), n in product(labels.items(), range(3))
    }
    numbers = {action: number for number, action in enumerate(labels, start=1)}
    files: Layout = {f"UCF-101/{name}": take for name, take in takes.items()}
    files["ucfTrainTestlist/classInd.txt"] = "".join(f"{numbers[a]} {name}\r\n" for a, name in labels.items())
    for split in range(3):
        train = [f"{name} {numbers[t.action]}\r\n" for name, t in takes.items() if t.performer != split]
        test = [f"{name}\r\n" for name, take in takes.items() if take.performer == split]
        files[f"ucfTrainTestlist/trainlist0{split + 1}.txt"] = "".join(train)
        files[f"ucfTrainTestlist/testlist0{split + 1}.txt"] = "".join(test)
    return files


def kinetics() -> Layout:
    """One video is corrupt, and has a replacement."""
    files: Layout = {}
    labels = {"wave": "stretching arm", "kick": "swinging legs", "pick": "sweeping floor"}
    for part, performers in (("train", (0, 1)), ("val", (2,))):
        lines = ["label,youtube_id,time_start,time_end,split,is_cc"]
        for (action, label), n in product(labels.items(), performers):
            files[f"k400/{part}/-{action}_x_{n}Qw_000007_000017.mp4"] = Take(action, n)
            lines.append(f'"{label}",-{action}_x_{n}Qw,7,17,{part},0')
        files[f"k400/annotations/{part}.csv"] = "\n".join(lines)
    name = "-wave_x_2Qw_000007_000017.mp4"
    return files | {f"k400/val/{name}": "corrupt", f"k400/replacement/{name}": Take("wave", 2)}


def jhmdb() -> Layout:
    """The view is in the name."""
    labels = {"wave": "wave", "kick": "kick_ball", "pick": "pick"}
    views = ((0, "fr", 0), (1, "fr", 0), (0, "le", 90))
    return {
        f"{label}/Film_{action}{n}_{label}_f_cm_np1_{view}_med_0.avi": Take(action, n, degrees)
        for (action, label), (n, view, degrees) in product(labels.items(), views)
    }


LAYOUTS = {make.__name__: make for make in (ntu, h36m, uestc, hmdb51, ucf101, kinetics, jhmdb)}
_LIGHT = "--models stgcn --steps 150 --seeds 0 1 --video-size 96x72"
_TINY = "--steps 2 --batch 2 --seeds 0 --views 2 --video-size 96x72"
_SHRUNK = f"{_TINY} --shrink 8 --crop whole"
RUNS = {
    "ntu": {
        "ntu-4a": f"ntu-4a --rows all {_LIGHT}",
        "ntu-4a-six-models": f"ntu-4a {_SHRUNK}",
        "ntu-cvs": f"ntu-cvs {_SHRUNK}",
        "ntu-cs": f"ntu-cs --models r3d {_SHRUNK}",
        "ntu-cv": f"ntu-cv --models r3d {_SHRUNK}",
    },
    "h36m": {"h36m-4a": f"h36m-4a {_LIGHT}"},
    "uestc": {"uestc": f"uestc --models stgcn {_TINY}"},
    "hmdb51": {
        "hmdb51": f"hmdb51 {_SHRUNK}",
        "hmdb51-library": f"hmdb51 --rows synthetic --motions {{data}}/library {_SHRUNK}",
    },
    "ucf101": {"ucf101": f"ucf101 {_SHRUNK}"},
    "kinetics": {"kinetics-15": "kinetics-15 --steps 20 --seeds 0 --video-size 96x72"},
    "jhmdb": {"jhmdb-views": f"jhmdb-views --rows all {_TINY} --shrink 8"},
}
"""For each stand-in, its output folders with the words after `foura benchmark`."""


def performances(mocap: Path) -> dict[tuple[str, int], Motion]:
    """For each action and performer, the climax of a training clip, turned to face +Z."""
    corpus, found = load_corpus(mocap, "train"), {}
    standing = demo_motions(0.1)["squat"].positions()[0, :, 1]
    with (mocap / SPLIT_LIST).open(newline="") as stream:
        described = {
            row["file"]: row["description"].lower() for row in csv.DictReader(stream, delimiter="\t")
        }
    for action, pattern in ACTIONS.items():
        names = sorted(name for name in corpus if re.fullmatch(pattern, f"{name} {described[name]}"))
        for performer, place in enumerate(np.linspace(0, len(names) - 1, PERFORMERS).round().astype(int)):
            motion = corpus[names[place]].resampled(FPS)
            change = np.abs(motion.positions()[..., 1] - standing).max(axis=1) ** 2
            first = int(np.convolve(change, np.hanning(FRAMES), "valid").argmax())
            motion = motion.take(np.arange(first, first + FRAMES))
            x, _, z = rot.rotate(motion.rotations[:, 0], rot.Z).mean(axis=0)
            motion = replace(
                motion, times=motion.times - motion.times[0], root=motion.root - motion.root[0] * (1, 0, 1)
            )
            found[action, performer] = motion.transformed(rot.about(rot.Y, -np.arctan2(x, z)))
    return found


def film(motion: Motion, take: Take, engine: EngineName, path: Path) -> None:
    """Blender's frames are each shown twice, since NTU's recipes leave out clips of under 32 frames."""
    options = engine_bridge.RenderOptions(360, engine, "{}x{}".format(*SIZE), blender_samples=4)
    scene = engine_bridge.sample_scene(motion, options, 1, take[:2], take.degrees)
    repeats = 2 if engine == "blender" else 1
    with TemporaryDirectory() as folder, av.open(str(path), "w") as output:
        stream = output.add_stream("mpeg4", FPS * repeats)
        stream.codec_context.width, stream.codec_context.height = SIZE
        stream.codec_context.qmax = 3
        with av.open(str(engine_bridge.film(scene, Path(folder, "take.mp4"), options).video)) as filmed:
            for picture in [frame.to_ndarray(format="rgb24") for frame in filmed.decode(video=0)]:
                for _ in range(repeats):
                    output.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        output.mux(stream.encode(None))


def write_smpl(motion: Motion, path: Path) -> None:
    """The true poses, as VIBE or HMMR would store its estimate."""
    motion = motion.resampled(30).transformed(rot.about(rot.X, np.pi))
    turns, cameras = motion.rotations[:, [*smpl._BODY, 0, 0]], np.ones((len(motion), 3))
    vibe = {1: {"pose": rot.to_rotvec(turns).reshape(len(motion), 72), "pred_cam": cameras}}
    hmmr = {"poses": rot.to_matrix(turns), "cams": cameras}
    path.write_bytes(pickle.dumps(vibe if path.name.startswith("vibe") else hmmr))


def make(name: str, motions: dict[tuple[str, int], Motion], folder: Path, shot: dict[object, Path]) -> None:
    """Write one stand-in. `shot` holds the videos made so far, to be copied."""
    engine: EngineName = "blender" if name in ("ntu", "h36m") else "raster"
    for file, take in LAYOUTS[name]().items():
        (path := folder / file).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(take, str):
            path.write_text(take, newline="")
        elif path.suffix in (".pkl", ".bvh"):
            (write_smpl if path.suffix == ".pkl" else write_bvh)(motions[take[:2]], path)
        elif (earlier := shot.setdefault((take, engine, path.suffix), path)) != path:
            shutil.copyfile(earlier, path)
        else:
            film(motions[take[:2]], take, engine, path)
    (folder / STAND_IN).write_text(
        f"The clips show waving, kicking and picking up, from motion capture filmed by {engine}."
        " Only their names and layout are the real set's.\n"
    )


def main(
    mocap: Positional[Path],
    out: Positional[Path],
    sets: tuple[str, ...] = tuple(LAYOUTS),
    recipes: tuple[str, ...] | None = None,
    workers: int | None = None,
) -> None:
    """Make the stand-ins that OUT/data lacks, and run their recipes, or those named, into OUT/tables."""
    claim_folder(out, "stand-ins")
    if missing := [name for name in sets if not (out / "data" / name / STAND_IN).exists()]:
        motions, shot = performances(mocap), {}
        for name in missing:
            make(name, motions, out / "data" / name, shot)
    for name in sets:
        data = out / "data" / name
        for table, words in RUNS[name].items():
            if recipes is None or table in recipes:
                places = [
                    "--data",
                    data,
                    "--out",
                    out / "tables" / table,
                    *["--workers", workers] * bool(workers),
                ]
                cli.main(
                    ["benchmark", *(word.format(data=data) for word in words.split()), *map(str, places)]
                )


if __name__ == "__main__":
    tyro.cli(main)
