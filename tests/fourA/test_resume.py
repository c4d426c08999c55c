"""Reruns, shards and faults, on motion files, which need no recovery."""

import errno
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import engine_bridge
import fourA
from fourA import stages
from fourA.clips import Clip, find_clips
from fourA.poses import Poses
from skeletal.damage import refusing_damage
from skeletal.errors import naming
from skeletal.locks import hold_folder
from skeletal.shards import Shard, parse_shard

TINY = fourA.RenderOptions(views=1, size="48x32", preset="plain")
GOOD = ["jump/a", "jump/c", "jump/d", "walk/e"]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".locks" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def augment(source, out, rendering=TINY, **options):
    return fourA.augment(source, out / "set", rendering=rendering, **{"variants": 3, "workers": 1} | options)


@pytest.fixture(scope="module")
def library(flailing, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    for seed, name in enumerate(GOOD):
        fourA.save_motion(flailing(seed, 6), folder / f"{name}.{'npz' if seed % 2 else 'bvh'}")
    (folder / "jump/b.bvh").write_text("HIERARCHY of nothing")
    return folder


@pytest.fixture(scope="module")
def whole(library, tmp_path_factory):
    return augment(library, tmp_path_factory.mktemp("whole"))


@pytest.fixture
def copied(whole, tmp_path):
    return shutil.copytree(whole.folder, tmp_path / "set")


@pytest.fixture
def worked(monkeypatch):
    """The stages that ran, with their clips."""
    ran = []
    for name, work in stages.STAGES.items():

        def noting(job, *others, name=name, work=work):
            ran.append((name, job.entry.name))
            return work(job, *others)

        monkeypatch.setitem(stages.STAGES, name, noting)
    return ran


def test_motion_files_are_filmed_without_recovery(whole):
    assert [entry.name for entry in whole.listed] == GOOD and len(whole.videos) == 12
    assert [entry.source for entry in whole.failures] == ["jump/b.bvh"]
    assert {entry.quality for entry in whole.entries} == {None}
    assert fourA.load_dataset(whole.folder) == whole


def test_clips_from_the_caller_keep_their_order_labels_and_ranges(library, tmp_path):
    clips = [Clip(library / "walk/e.npz", "z", 0.05, 0.15, "anna"), Clip(library / "jump/a.bvh", "y")]
    made = augment(clips, tmp_path, variants=1)
    assert [(e.source, e.label, e.group, e.views[0]["frames"]) for e in made.entries] == [
        ("walk/e.npz", "z", "anna", 3),
        ("jump/a.bvh", "y", "", 6),
    ]


def test_mmaction2_poses_are_plain_data_and_match_the_videos(whole):
    stored = pickle.loads((whole.folder / "poses.pkl").read_bytes())
    lines = (whole.folder / "annotations.txt").read_text().splitlines()
    assert [f"{a['frame_dir']}.mp4 {a['label']}" for a in stored["annotations"]] == lines
    assert stored["split"] == {"train": [a["frame_dir"] for a in stored["annotations"]]}
    first = stored["annotations"][0]
    assert first["img_shape"] == first["original_shape"] == (32, 48)
    assert first["keypoint_score"].shape == (1, first["total_frames"], 17) == (1, 6, 17)
    assert np.array_equal(first["keypoint"], Poses.load(whole.folder / "poses/jump/a_m0_v0.npz").points)
    assert b"fourA" not in (whole.folder / "poses.pkl").read_bytes()


def test_a_rerun_with_nothing_to_do_loads_neither_torch_nor_numba(library, whole, copied):
    code = f"""import sys, fourA
fourA.augment(*sys.argv[1:], rendering=fourA.{TINY!r}, variants=3, workers=1)
assert not {{"torch", "numba"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code, library, copied], check=True)
    assert contents(copied) == contents(whole.folder)


def test_the_commands_single_worker_keeps_to_one_thread(library, tmp_path):
    code = """import sys, fourA.cli
fourA.cli.main(["augment", *sys.argv[1:], "--views", "1", "--size", "32x32", "--workers", "1"])
import torch
assert torch.get_num_threads() == 1"""
    free = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    clip = next(library.glob("*/*"))
    subprocess.run([sys.executable, "-c", code, clip, "--out", tmp_path / "set"], check=True, env=free)


def test_only_what_is_missing_or_changed_is_done_again(library, whole, copied, worked, flailing):
    (copied / "videos/walk/e_m1_v0.mp4").write_bytes(b"")
    augment(library, copied.parent)
    assert worked == [("views", "walk/e")] and contents(copied) == contents(whole.folder)

    worked.clear()
    changed = shutil.copytree(library, copied.parent / "library")
    fourA.save_motion(flailing(9, 6), changed / "jump/a.bvh")
    augment(changed, copied.parent)
    assert worked == [("motion", "jump/a"), ("views", "jump/a"), ("views", "jump/c")]


def test_new_looks_keep_the_motions_and_a_new_lifter_does_not(library, copied, worked, tmp_path):
    augment(library, tmp_path, replace(TINY, in_place=True), variants=1, seed=5, source_backgrounds=True)
    assert {stage for stage, _ in worked} == {"plate", "views"} and len(list(copied.rglob("*.mp4"))) == 4
    lifter, clips = tmp_path / "lifter.safetensors", find_clips(library)[:1]
    for weights in ("one", "two", "two"):
        lifter.write_text(weights)
        augment(clips, tmp_path, variants=1, recovery=fourA.RecoverOptions(lifter=lifter))
    assert worked.count(("motion", "jump/a")) == 2


def test_shards_and_a_last_run_give_the_same_files(library, whole, tmp_path, worked):
    for number in (2, 0, 1):
        assert len(augment(library, tmp_path, shard=f"{number}/3").entries) == (2 if number else 1)
    with pytest.raises(fourA.InputError, match="unfinished"):
        fourA.load_dataset(tmp_path / "set")
    augment(library, tmp_path)
    assert len(worked) == len(set(worked)) == 5 + 4
    assert contents(tmp_path / "set") == contents(whole.folder)


@pytest.mark.parametrize("text", ["3/2", "1/0", "1", "-1/4", "a/b"])
def test_impossible_shards_are_refused(text):
    with pytest.raises(fourA.InputError, match="I/N"):
        parse_shard(text)


def test_only_shards_of_one_run_share_a_folder(library, copied):
    with hold_folder(copied, Shard(1, 2), "a"):
        with hold_folder(copied, Shard(2, 2), "a"):
            pass
        for shard, cause in [(None, "another run"), ("2/2", "other clips or settings")]:
            with pytest.raises(fourA.InputError, match=cause):
                augment(library, copied.parent, shard=shard)
    with hold_folder(copied), pytest.raises(fourA.InputError, match="another run"):
        augment(library, copied.parent, shard="1/2")


def test_a_full_disk_ends_the_run_and_blames_no_clip(library, whole, copied, monkeypatch):
    film = engine_bridge.film

    def filling(scene, path, options):
        if path.name == "c_m1_v1.mp4":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return film(scene, path, options)

    monkeypatch.setattr(engine_bridge, "film", filling)
    with pytest.raises(fourA.InputError, match="No space left"):
        augment(library, copied.parent, replace(TINY, views=2, labels=("joints",)))
    assert not (copied / "annotations.txt").exists()
    monkeypatch.undo()
    augment(library, copied.parent)
    assert contents(copied) == contents(whole.folder)


def test_a_clip_that_the_machine_failed_is_tried_again(library, tmp_path, monkeypatch):
    def unreadable(clip, options):
        with naming(clip.path), refusing_damage("cannot be read"):
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    with monkeypatch.context() as patch, pytest.raises(fourA.InputError, match="cannot be read"):
        patch.setattr(stages, "read_motions", unreadable)
        augment(library / "walk", tmp_path, variants=1)
    assert len(augment(library / "walk", tmp_path, variants=1).videos) == 1


def test_a_blend_names_its_partner_as_this_run_knows_it(library, whole, copied):
    assert [view["borrows"] for view in whole.entries[2].views] == [[], [], ["jump/a.bvh"]]
    assert augment(library / "jump", copied.parent).entries[2].views[2]["borrows"] == ["a.bvh"]


def test_a_run_in_which_all_fails_leaves_the_earlier_one(library, whole, copied):
    with pytest.raises(fourA.InputError, match="no frames in the range"):
        augment([replace(clip, end=None, start=9.0) for clip in find_clips(library)], copied.parent)
    assert contents(whole.folder).items() <= contents(copied).items()


def test_a_set_from_before_there_were_records_is_replaced(library, copied):
    shutil.rmtree(copied / ".records")
    made = augment(library / "walk", copied.parent, variants=1)
    assert list(copied.rglob("*.mp4")) == made.videos
