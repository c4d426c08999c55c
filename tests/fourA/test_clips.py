from pathlib import Path

import pytest

from fourA.clips import Clip, find_clips
from fourA.dataset import plan_entries
from skeletal.errors import InputError
from skeletal.motion_files import save_motion


def test_class_folders_with_strays(tmp_path):
    names = "run/a.MP4 run/deep/b.avi run/._a.mp4 run/notes.txt sit/frames/1.jpg sit/frames/2.jpg .git/c.mp4"
    for name in [*names.split(), "out/.foura-dataset", "out/videos/run/a.mp4"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = [(clip.path.relative_to(tmp_path).as_posix(), clip.label) for clip in find_clips(tmp_path)]
    assert found == [("run/a.MP4", "run"), ("run/deep/b.avi", "run"), ("sit/frames", "sit")]


def test_a_motion_counts_once_and_not_beside_its_own_video(tmp_path, flailing):
    for name in ("a.bvh", "a.npz", "b.bvh", "c.BVH"):
        save_motion(flailing(frames=2), tmp_path / name)
    (tmp_path / "b.mp4").touch()
    assert [clip.path.name for clip in find_clips(tmp_path)] == ["a.npz", "b.mp4", "c.BVH"]


@pytest.mark.parametrize(
    "text",
    [
        "x/a b.mp4,café,1.5,0:01:02,anna\n",
        "\ufeffPath;Label;Start;End;Group\r\n\r\nx\\a b.mp4;café;1,5;1:02;anna\r\n;;;;\r\n",
        'My clips\nlabel\tgroup\tfile\tnotes\tstart\tend\n"cafe\u0301"\tanna\t x/a b.mp4\tok, so\t1.5\t62\n',
    ],
)
def test_lists_as_people_save_them(tmp_path, text):
    (tmp_path / "clips.csv").write_bytes(text.encode())
    assert find_clips(tmp_path / "clips.csv") == [Clip(tmp_path / "x/a b.mp4", "café", 1.5, 62, "anna")]


@pytest.mark.parametrize(
    ("row", "cause"), [("b.mp4,run,soon", "'soon' is not a time"), ("b.mp4", "each row needs")]
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    (tmp_path / "clips.csv").write_text(f"a.mp4,run\n{row}\n")
    with pytest.raises(InputError, match=rf"clips\.csv: line 2: {cause}"):
        find_clips(tmp_path / "clips.csv")


def test_names_are_plain_and_never_collide():
    clips = [
        Clip(Path(path), label)
        for path, label in [("a b.mp4", "x y"), ("A_b.avi", "x y"), ("a b.mp4", "../x/y")]
    ]
    assert [entry.name for entry in plan_entries(clips, Path())] == ["x_y-2/a_b", "x_y-2/A_b-2", "x_y/a_b"]
