from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import cv2
import numpy as np
import pytest

from engine_bridge import RenderOptions, blender, film, raster
from engine_bridge.blender import process
from engine_bridge.blender.regions import changed_frames, changed_regions
from engine_bridge.scene import Sensor
from skeletal.errors import InputError

needs_bpy = pytest.mark.skipif(find_spec("uv") is None, reason="the blender extra is not installed")
QUICK = RenderOptions(engine="blender", blender_samples=1)


@needs_bpy
@pytest.mark.parametrize(
    ("script", "message"),
    [("", "ended early, with status 0"), ("sys.exit('no libXi')", "status 1: no libXi")],
)
def test_a_blender_that_writes_nothing_is_an_error(staged, tmp_path, monkeypatch, script, message):
    silent = process.Worker(f"import sys; sys.stdin.buffer.read(1); {script}")
    monkeypatch.setattr(process, "_idle", [silent])
    with pytest.raises(InputError, match=f"a.mp4: Blender .*{message}"):
        blender.shoot(staged(), tmp_path / "out" / "a.mp4", QUICK)
    assert not list((tmp_path / "out").iterdir()) and process._idle == []


@needs_bpy
def test_blender_is_kept_between_clips_and_a_crash_costs_one(staged, stroll, monkeypatch):
    scene = staged("", stroll(0), size="32x24")
    first = list(blender.frames(scene, 4))
    worker = process._idle[-1]
    doomed = blender.frames(staged("", stroll(20), size="32x24"), 1)
    next(doomed)
    worker.process.kill()
    with pytest.raises(blender.BlenderError, match="ended early"):
        list(doomed)
    # Neither the threads nor an earlier clip may change a picture.
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    list(blender.frames(staged("", stroll(0), seed=1, size="32x24"), 1))
    assert np.array_equal(list(blender.frames(scene, 4)), first)


@needs_bpy
def test_both_engines_and_the_labels_show_one_outline(staged, labels_of, stroll):
    # From under floor level there is no shadow.
    scene = staged("[camera]\nheight = -0.05\ndistortion = -0.2\nfill = 1", stroll(0), preset="plain")
    mask = labels_of(scene)["masks"][0] > 0
    for frames in (raster.frames, partial(blender.frames, samples=4)):
        plates = (np.full((1, 120, 160, 3), grey, np.uint8) for grey in (0, 255))
        (black,), (white,) = (frames(replace(scene, stage=replace(scene.stage, plate=p))) for p in plates)
        drawn = (np.int16(white) - black)[..., 0] < 128
        assert np.sum(drawn & mask) / np.sum(drawn | mask) > 0.95


@needs_bpy
@pytest.mark.parametrize("kind", ["indoor", "outdoor", "panorama"])
def test_both_engines_show_one_place(staged, stroll, kind):
    scene = staged(f'[place]\nkinds = "{kind}"', stroll(0), size="64x48")
    (fast,), (traced,) = raster.frames(scene), blender.frames(scene, 4)
    assert np.corrcoef(fast.ravel(), traced.ravel())[0, 1] > 0.85
    assert 0.75 < traced.mean() / fast.mean() < 1.33


@needs_bpy
def test_rendering_only_what_changes_looks_like_the_whole_frame(staged):
    scene = staged('[place]\nkinds = "outdoor"\n[camera]\nfill = 0.6', size="96x72")
    assert sum((r - x) * (b - y) for x, y, r, b in changed_regions(scene)[-1]) < 0.6 * 96 * 72
    *_, patched = blender.frames(scene, 4)
    (whole,) = blender.frames(scene.at(np.array([len(scene) - 1.0])), 4)
    assert cv2.PSNR(patched, whole) > 35


def test_a_held_pose_is_rendered_once(staged, stroll):
    walk = stroll(0.2)
    held = replace(walk, rotations=walk.rotations[[0] * 7], root=walk.root[[0, 1, 1, 1, 1, 1, 2]])
    scene = staged("", held)
    assert changed_frames(scene).tolist() == [True, True, False, False, False, False, True]
    assert changed_frames(replace(scene, sensor=Sensor(shutter=0.5))).tolist().count(False) == 2


@needs_bpy
def test_a_saved_blend_is_replaced_until_the_user_changes_it(staged, stroll, tmp_path):
    scene, options = staged("", stroll(0), size="32x24"), replace(QUICK, save_blend=True, labels=("boxes",))
    for _ in range(2):
        view = film(scene, tmp_path / "a.mp4", options)
    assert [path.name for path in view.files] == ["a.mp4", "a.blend", "a.npz"]
    content = view.files[1].read_bytes()
    assert content.startswith(b"BLENDER") and b"LeftHandIndex3" in content
    view.files[1].write_bytes(content[: content.rindex(b"ENDB") + 24])
    with pytest.raises(InputError, match="not written by fourA"):
        film(scene, tmp_path / "a.mp4", options)
