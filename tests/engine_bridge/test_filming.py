import json
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from engine_bridge import RenderOptions, VideoWriter, film, frames, is_our_video, render
from skeletal.errors import InputError

SMALL = RenderOptions(views=3, size="64x48", labels=("all",))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def listed(folder):
    views = json.loads((folder / "views.json").read_text())["views"]
    return {name for view in views for name in view["files"]}


def test_opencv_reads_the_pictures_and_the_rate(staged, tmp_path):
    scene = staged("[sensor]\nfps = 29.97")
    view = film(scene, tmp_path / "été 1.mp4", RenderOptions())
    reader = cv2.VideoCapture(str(view.video))
    assert reader.get(cv2.CAP_PROP_FPS) == pytest.approx(29.97)
    assert reader.get(cv2.CAP_PROP_FRAME_COUNT) == view.frames == len(scene)
    for picture in frames(scene):
        assert cv2.PSNR(reader.read()[1][..., ::-1].copy(), picture) > 29


def test_colours_survive_and_odd_sides_are_padded(tmp_path):
    colours = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (0, 0, 0), (255, 255, 255)]
    stripes = np.repeat(np.uint8([colours]), 16, axis=1).repeat(31, axis=0)[:, :-1]
    with VideoWriter(tmp_path / "a.mp4", (79, 31), 25) as writer:
        writer.write(stripes)
    with av.open(str(tmp_path / "a.mp4")) as container:
        picture = next(container.decode(video=0)).to_ndarray(format="rgb24")
    assert picture.shape == (32, 80, 3) and np.allclose(picture[16, 8::16], colours, atol=4)


def test_a_failed_video_leaves_nothing(tmp_path):
    with (
        pytest.raises(InputError, match="must be uint8"),
        VideoWriter(tmp_path / "a.mp4", (32, 32), 25) as writer,
    ):
        writer.write(np.zeros((32, 32, 3), np.uint8))
        writer.write(np.zeros((32, 32)))
    assert not list(tmp_path.iterdir())


def test_one_seed_gives_one_result_whatever_the_workers(stroll, tmp_path):
    for name, seed, workers in (("one", 0, 1), ("two", 0, 2), ("other", 1, 1)):
        render(stroll(0.1), tmp_path / name, SMALL, seed, workers)
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    assert not contents(tmp_path / "one").items() & contents(tmp_path / "other").items()


def test_filming_again_leaves_only_the_listed_views_and_the_users_files(stroll, tmp_path):
    render(stroll(0.1), tmp_path, SMALL, workers=1)
    own = {"notes.txt": b"mine", "view_07.mp4": b"mine", "best.mp4": (tmp_path / "view_02.mp4").read_bytes()}
    for name, content in own.items():
        (tmp_path / name).write_bytes(content)
    render(stroll(0.1), tmp_path, replace(SMALL, views=1, labels=()), workers=1)
    assert listed(tmp_path) == {"view_00.mp4"}
    assert contents(tmp_path).keys() == {"view_00.mp4", "views.json", *own}


def test_shots_for_the_game_do_not_outlast_their_list(stroll, tmp_path):
    for views in (2, 1):
        render(stroll(0.1), tmp_path, RenderOptions(views, "fivem"), workers=1)
        shots = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("shots/*.json")}
        assert len(shots) == views and shots <= listed(tmp_path)


def test_a_view_that_fails_costs_no_other(stroll, options_from, tmp_path):
    Image.new("RGB", (64, 48)).save(tmp_path / "good.png")
    (tmp_path / "bad.png").write_text("no picture")
    out = tmp_path / "out"
    render(stroll(0), out, replace(SMALL, views=8), workers=1)
    before = contents(out)
    with pytest.raises(InputError, match=r"bad\.png: .*8 of 8 views failed"):
        render(stroll(0), out, options_from('[place]\npictures = "bad.png"'), workers=1)
    assert contents(out) == before
    with pytest.raises(InputError, match=r"bad\.png: .*[1-7] of 8 views failed"):
        render(stroll(0), out, options_from('[place]\npictures = ["bad.png", "good.png"]'), workers=1)
    assert listed(out) == contents(out).keys() - {"views.json"} != set()


@pytest.mark.parametrize("name", ["clip.mp4", "clip.npz"])
def test_the_users_files_are_not_overwritten(staged, stroll, tmp_path, name):
    out = tmp_path / "out"
    out.mkdir()
    (out / name).write_bytes(b"mine")
    with pytest.raises(InputError, match="not written by fourA"):
        film(staged(), out / "clip.mp4", SMALL)
    with pytest.raises(InputError, match="choose a new or empty folder"):
        render(stroll(0), out, SMALL, workers=1)
    assert contents(out) == {name: b"mine"} and not is_our_video(out / name)


def test_a_motion_in_millimetres_is_refused(stroll, tmp_path):
    with pytest.raises(InputError, match="is it in metres"):
        render(replace(stroll(), root=stroll().root * 1000), tmp_path, SMALL)
