from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial import Delaunay

from engine_bridge import RenderOptions, VideoWriter, background_plate, frames, sample_scene, studio_scene
from engine_bridge.raster.backdrop import Backdrop
from engine_bridge.raster.triangles import rasterise
from engine_bridge.scene import Sensor
from skeletal.errors import InputError


def pictures(scene):
    return np.array(list(frames(scene)), float)


def test_triangles_leave_no_gaps_and_the_nearest_wins():
    rng = np.random.default_rng(0)
    corners = [(-5, -5), (50, -5), (-5, 40), (50, 40)]
    sheet = Delaunay(np.r_[corners, rng.uniform(0, 35, (200, 2))])
    slope = np.column_stack([sheet.points, 1 + sheet.points[:, 0] / 100])
    points = np.float32(np.r_[slope, [(-1, -1, 1.205), (200, -1, 1.205), (-1, 200, 1.205)]])
    faces = np.int32(np.r_[sheet.simplices, [len(slope) + np.arange(3)]])
    seen, nearness = rasterise(points, faces, np.zeros(len(points), bool), 43, 31)
    grid = np.dstack(np.meshgrid(np.arange(43.0), np.arange(31.0)))
    assert np.array_equal(seen, np.where(grid[..., 0] < 20.5, len(faces) - 1, sheet.find_simplex(grid)))
    assert np.allclose(nearness, np.maximum(1.205, 1 + grid[..., 0] / 100), atol=1e-4)


@pytest.mark.parametrize("kind", ["indoor", "outdoor"])
def test_skipping_boxes_loses_none_that_a_ray_meets(staged, kind):
    for view in range(4):
        lens = "field_of_view = 100\ndistortion = [-0.3, 0.3]"
        scene = staged(f'[place]\nkinds = "{kind}"\n[camera]\n{lens}', view=view, size="64x48")
        camera, stage = scene.camera.take(0), scene.stage
        rays = np.dstack([camera.rays(), np.ones((48, 64))]) @ camera.camera_from_world()[:, :3]
        boxes = np.array([(prop.low, prop.high) for prop in stage.props])[:, :, None, None]
        planes = (boxes - camera.position @ stage.world_from_stage) / (rays @ stage.world_from_stage)
        enters, leaves = planes.min(axis=1).max(axis=-1), planes.max(axis=1).min(axis=-1)
        nearest = np.where((enters > 0) & (enters < leaves), enters, np.inf).min(axis=0)
        met, depths = Backdrop(scene).trace(0)
        assert (depths < nearest + 1e-3).all()
        assert np.allclose(depths[met >= 6], nearest[met >= 6], rtol=1e-3)


def test_outlines_are_smooth_and_the_shadow_falls_away_from_the_sun(staged, labels_of):
    scene = staged("[camera]\nheight = 4\nfill = 0.5", preset="plain")
    plates = [np.full((1, 120, 160, 3), grey, np.uint8) for grey in (0, 200)]
    dark, light = (pictures(replace(scene, stage=replace(scene.stage, plate=plate)))[0] for plate in plates)
    through, person = (light - dark)[..., 1] / 200, labels_of(scene, ["masks"])["masks"][0] > 0
    assert np.sum(person & (through > 0.1)) > 20 and np.median(through[person]) == 0
    sun, hips = np.array(scene.light.direction), scene.motion.root[0]
    places = hips * (1, 0, 1) + np.outer((-1, 1), sun * (1, 0, 1) * hips[1] / sun[1])
    (x, y), (lit_x, lit_y) = scene.camera.take(0).project(places).astype(int)
    assert through[y, x] < 0.9 and (person[lit_y, lit_x] or through[lit_y, lit_x] == 1)


def test_night_fog_and_rain(staged):
    def outdoors(light):
        return pictures(staged(f'[place]\nkinds = "outdoor"\n[light]\nhour = {light}'))

    clear = outdoors('12\nweather = "clear"')
    assert outdoors('0\nweather = "clear"').mean() < 0.75 * clear.mean()
    fog = staged('[place]\nkinds = "outdoor"\n[light]\nweather = "fog"')
    lifted = pictures(fog) - pictures(replace(fog, stage=replace(fog.stage, haze=0)))
    assert lifted.mean() > 10
    for weather, falls in (("overcast", False), ("rain", True), ("snow", True)):
        assert np.ptp(outdoors(f'12\nweather = "{weather}"')[:, :, :20], axis=0).any() == falls


def test_the_sensor(staged, flailing):
    scene = staged("", flailing(frames=4, spread=0.8), preset="plain")
    sharp = pictures(scene)
    grey = pictures(staged("[sensor]\ngreyscale = 1"))
    assert np.ptp(grey, axis=-1).max() == 0 and grey.std() > 10
    noise = pictures(replace(scene, sensor=Sensor(noise=0.03))) - sharp
    assert 0.025 < noise.std() / 255 < 0.045 and not np.array_equal(noise[0], noise[1])
    blurred = pictures(replace(scene, sensor=Sensor(shutter=1)))
    assert blurred.shape == sharp.shape and np.median(np.abs(blurred - sharp)) == 0
    assert np.square(np.diff(blurred, axis=2)).sum() < 0.9 * np.square(np.diff(sharp, axis=2)).sum()


def test_the_users_pictures_videos_and_panoramas(staged, tmp_path):
    (tmp_path / "mes décors").mkdir()
    Image.new("RGB", (90, 200), (0, 200, 0)).save(tmp_path / "mes décors" / "Lawn.PNG")
    assert (pictures(staged('[place]\npictures = "mes décors"'))[:, 0, 0] == (0, 200, 0)).all()

    with VideoWriter(tmp_path / "film.mp4", (64, 48), 30) as writer:
        for grey in (40, 120, 200):
            writer.write(np.full((48, 64, 3), grey, np.uint8))
    assert np.allclose(
        pictures(staged('[place]\npictures = "film.mp4"'))[:, 0, 0, 0], (40, 120, 200, 120), atol=3
    )

    Image.new("RGB", (128, 64), (200, 40, 40)).save(tmp_path / "red.png")
    red, green, _ = pictures(staged('[place]\npanoramas = "red.png"'))[0, 0, 0]
    assert red > 1.5 * green
    with pytest.raises(InputError, match=r"Lawn\.PNG: a panorama must be twice as wide"):
        staged('[place]\npanoramas = "mes décors"')
    for name in ("broken.jpg", "broken.mp4"):
        (tmp_path / name).write_text("not a picture")
        with pytest.raises(InputError, match=f"{name}: is not a readable picture"):
            staged(f'[place]\npictures = "{name}"')


def test_a_real_hdri_lights_the_scene(staged, data):
    for path in sorted(path for path in (data / "hdri").iterdir() if path.suffix in (".hdr", ".exr"))[:2]:
        scene = staged(f"[place]\npanoramas = '{path}'")
        assert scene.light.sky.photo == path and 30 < pictures(scene).mean() < 230


def test_footage_loses_its_person_and_becomes_a_background(stroll):
    walk = stroll(3, fps=4)
    fixed = studio_scene(walk, np.pi / 2, (160, 120)).camera.take(6)
    scene = studio_scene(walk, camera=fixed)
    footage, empty = list(frames(scene)), Backdrop(scene).draw(0)[0].astype(float)
    plate = background_plate(footage, scene.camera.project(scene.motion.positions()))
    assert np.abs(plate - empty).max() < 40 < np.abs(footage[6] - empty).max()

    blue = np.full((50, 60, 3), (0, 0, 255), np.uint8)
    scenes = [sample_scene(stroll(0), RenderOptions(), view=view, plates=[blue]) for view in range(24)]
    assert 5 < sum((next(frames(each))[0, 0] == blue[0, 0]).all() for each in scenes) < 19
