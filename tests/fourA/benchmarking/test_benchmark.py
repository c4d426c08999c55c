"""Whole runs, on keypoint files in place of footage, with a few steps."""

import json
import re
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import dsi
import fourA
from fourA.benchmarking import running
from fourA.benchmarking.recipe import load_recipe
from fourA.benchmarking.units import unit_starts
from fourA.demo_motions import demo_motions
from skeletal import landmarks
from skeletal import rotations as rot
from skeletal.camera import Camera
from skeletal.keypoints import Keypoints
from skeletal.motion import concatenate

CHECKOUT = Path(__file__).parents[3]
MOTIONS = demo_motions(1.1)
QUICK = fourA.Overrides(steps=2, batch=4, views=1, video_size="32x32")
RECIPE = """
title = "Mine <b>|$x$"
models = "stgcn"
seeds = 1
clips.pattern = '(?P<label>[^/]+)/(?P<group>\\d)'
augment.variants = 3
splits = [{ folds = 2 }]
rows.real = { real = true, training.steps = 7 }
rows.mixed = { real = true, synthetic = true, baseline = "real" }
rows.both.baseline = "real"
rows.both.fuse = [{ row = "real", model = "stgcn" }, { row = "mixed", model = "stgcn" }]
rows.alone = { synthetic = true, group = "more", augment.variants = 1 }
"""


def write_keypoints(path, action, performer, degrees=0):
    motion = dsi.vary(MOTIONS[action], np.random.default_rng(performer)).at(MOTIONS[action].times)
    place = rot.rotate(rot.about(rot.Y, np.radians(degrees)), np.array([0, 1.2, 4]))
    camera = Camera.looking_at(place, np.array([0, 1.0, 0]), 400, (320, 240))
    seen = camera.project(landmarks.locate(*motion.forward())[:, : landmarks.BODY_COUNT])
    points = np.pad(seen, ((0, 0), (0, landmarks.POINT_COUNT - landmarks.BODY_COUNT), (0, 0)))
    Keypoints(motion.times, points, 1.0 * points.any(axis=-1), (320, 240)).save(path)


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    """Four performers of two actions; one file is damaged."""
    folder = tmp_path_factory.mktemp("mine")
    for performer in range(4):
        for action in ("wave", "squat"):
            write_keypoints(folder / f"data/{action}/{performer}.npz", action, performer)
    (folder / "data/wave/3.npz").unlink()
    (folder / "data/wave/3.mp4").write_text("damaged")
    (folder / "mine.toml").write_text(RECIPE)
    return folder


def run(mine, out="out", overrides=QUICK, **picked):
    return fourA.benchmark(mine / "mine.toml", mine / "data", mine / out, overrides, workers=1, **picked)


@pytest.fixture(scope="module")
def first(mine):
    """The result, and the training and test clips of each job."""
    tasks, perform = [], running._perform
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running, "_perform", lambda *given: (tasks.append(given[-1]), perform(*given)))
        return run(mine, rows=["all"]), tasks


def test_nothing_of_a_test_clip_reaches_training(first):
    result, tasks = first
    assert len(tasks) == 6
    for task in tasks:
        drawn_on = {Path(name).stem for example in task.train for name in example.recordings}
        assert drawn_on and drawn_on.isdisjoint(example.clip.group for example in task.tests)
    assert any(len(example.sources) > 1 for task in tasks for example in task.train)
    # Blends need a set for each fold, and plain views only one.
    assert len(list(result.folder.glob("synthetic/*/dataset.json"))) == 3


def test_a_failed_clip_counts_against_the_method_and_the_table_says_so(first):
    result, _ = first
    assert result.tests == {"held-out groups": 8} and {figure.unscored for figure in result.figures} == {1}
    assert max(figure.accuracy.mean for figure in result.figures) <= 7 / 8
    assert (result.rows["mixed"].real, result.rows["mixed"].failed, result.rows["real"].failed) == (4, 1, 0)
    page = (result.folder / "table.md").read_text(encoding="utf-8")
    assert page.startswith(r"# Mine \<b\>\|") and "--steps 2" in page and "wrong: 1 for stgcn" in page
    stored = json.loads((result.folder / "table.json").read_text())
    top1 = {figure["row"]: figure for figure in stored["figures"] if figure["metric"] == "top1"}
    gain = top1["both"]["accuracy"]["mean"] - top1["real"]["accuracy"]["mean"]
    assert (top1["both"]["baseline"], top1["both"]["gain"]["mean"]) == ("real", pytest.approx(gain))
    assert (result.folder / "table.png").stat().st_size and not any(result.folder.rglob("*.safetensors"))


def test_a_rerun_trains_only_what_changed(mine, first, monkeypatch):
    asked = []

    def stop(jobs, *_):
        asked.append([bool(job.material.synthetic) for job in jobs])
        raise KeyboardInterrupt

    monkeypatch.setattr(running, "run", stop)
    assert list(run(mine).rows) == ["real", "mixed", "both"] and not asked
    for overrides in (replace(QUICK, views=2), replace(QUICK, steps=3)):
        with pytest.raises(KeyboardInterrupt):
            run(mine, overrides=overrides)
    shutil.copytree(mine / "data", mine / "moved")
    write_keypoints(mine / "moved/wave/0.npz", "wave", 9)
    with pytest.raises(KeyboardInterrupt):
        fourA.benchmark(mine / "mine.toml", mine / "moved", mine / "out", QUICK, rows=["real"])
    assert asked == [[True] * 2, [False, False, True, True], [False] * 2]


def test_shards_give_the_same_scores(mine, first):
    for shard in ("1/2", "2/2"):
        assert run(mine, "shards", rows=["alone"], shard=shard) is None
        assert len(list(mine.glob("shards/scores/*"))) == int(shard[0])
    assert not (mine / "shards/table.md").exists()
    for path in mine.glob("shards/scores/*"):
        np.testing.assert_array_equal(
            np.load(path)["scores"], np.load(mine / "out/scores" / path.name)["scores"]
        )
    assert run(mine, "shards", rows=["alone"]).figures == [f for f in first[0].figures if f.row == "alone"]


def test_a_library_may_cover_some_classes(mine):
    fourA.save_motion(MOTIONS["wave"], mine / "library/Wave/a.bvh")
    result = run(mine, "library-out", replace(QUICK, motions=mine / "library"), rows=["mixed"])
    assert (result.rows["mixed"].synthetic, result.classes) == (3, ["squat", "wave"])
    fourA.save_motion(MOTIONS["wave"], mine / "library/waving/a.bvh")
    with pytest.raises(fourA.InputError, match="has the class 'waving', which the data set lacks"):
        run(mine, "library-out", replace(QUICK, motions=mine / "library"))


@pytest.mark.parametrize(
    ("name", "rows", "tests"), [("ntu", "4a,vibe,hmmr", [6]), ("h36m", "single-extracted,4a", [10, 10])]
)
def test_the_papers_recipes_run_on_their_stand_ins(tmp_path, foura, name, rows, tests):
    stand_ins = runpy.run_path(str(CHECKOUT / "benchmarks/stand_ins.py"))
    for file, take in stand_ins["LAYOUTS"][name]().items():
        (path := tmp_path / "data" / file).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(take, str):
            path.write_text(take)
        elif path.suffix == ".pkl":
            stand_ins["write_smpl"](MOTIONS[take.action.replace("pick", "squat")], path)
        else:
            write_keypoints(path.with_suffix(".npz"), take.action.replace("pick", "squat"), *take[1:])
    (tmp_path / "data/STAND-IN.txt").write_text("Keypoints of formulas.")
    words = f"--rows {rows} --models stgcn --seeds 0 --steps 2 --views 1 --video-size 32x32 --workers 1"
    result = foura(
        "benchmark", f"{name}-4a", "--data", tmp_path / "data", "--out", tmp_path / "out", *words.split()
    )
    assert list(result["tests"].values()) == tests and result["rows"]["4a"]["synthetic"] == 6
    page = (tmp_path / "out/table.md").read_text(encoding="utf-8")
    assert page.startswith("# STAND-IN") and "Keypoints of formulas." in page and "Published" in page


def test_dsi_cuts_a_clip_where_one_action_gives_way_to_another():
    wave = demo_motions(2)["wave"]
    crouched = MOTIONS["squat"].take(np.array([-1])).at(2 + np.arange(45) / 30)
    joined = concatenate([wave, crouched])
    assert unit_starts(replace(joined, cuts=joined.cuts[:0])) == [2] and unit_starts(wave) == []


def test_the_recipe_in_the_manual_loads(tmp_path):
    examples = re.findall(
        r"```toml\n(.*?)```", (CHECKOUT / "docs/recipes.md").read_text(encoding="utf-8"), re.S
    )
    for example in examples:
        (tmp_path / "example.toml").write_text(example, encoding="utf-8")
        assert "mixed" in load_recipe(tmp_path / "example.toml").rows
    assert examples
