import re
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from pydantic import BaseModel

from engine_bridge import RenderOptions, check_options, frames, sample_scene
from engine_bridge.people.body import load_body
from engine_bridge.raster import crowd
from engine_bridge.staging import framing
from engine_bridge.staging.rigs import icosahedron_views
from engine_bridge.staging.settings import OwnCamera, Settings, load_settings
from engine_bridge.staging.wardrobe import sample_look
from skeletal import rotations as rot
from skeletal.errors import InputError

MANUAL = Path(__file__).parents[2] / "docs" / "scenes.md"


def offset(scene):
    return scene.camera.position[0] - framing.middle(framing.outline(scene.actors))


@pytest.mark.parametrize(
    "camera",
    [
        "",
        'rig = "icosahedron"',
        'rig = "ceiling"',
        'movement = "fixed"\ndistance = 1\nfill = 1\njitter = 1',
        'movement = "handheld"\ndistortion = [-0.5, 0.5]\nfill = 1',
        'movement = "locked"\nfill = 1',
        'movement = "following"\nfield_of_view = [5, 140]',
    ],
)
def test_people_stay_in_the_picture_and_nothing_stands_before_them(staged, stroll, flailing, camera):
    walk = stroll(4, fps=4)
    pair = [walk, replace(walk, root=walk.root + rot.X)]
    for view, motion in enumerate([walk, pair, flailing(0, 5, 0.6), flailing(1, 5, 0.6)]):
        scene = staged(f"[camera]\n{camera}", motion, view, view, size=("160x120", "90x160")[view % 2])
        for frame, pose in enumerate(crowd.poses(scene, crowd.merge(scene))):
            assert (pose.pixels > 0).all() and (pose.pixels[:, :2] < scene.camera.size).all()
            sight = np.linspace(pose.positions[::300], scene.camera.position[frame], 12).reshape(-1, 1, 3)
            boxes = np.reshape([(prop.low, prop.high) for prop in scene.stage.props], (-1, 2, 3))
            sight = sight @ scene.stage.world_from_stage
            assert not ((sight > boxes[:, 0]) & (sight < boxes[:, 1])).all(axis=-1).any()


def test_surreact_cameras_keep_its_ranges_and_never_look_up_through_a_floor(staged):
    for kind, lowest in (("outdoor", (0.14, 1)), ("plain", (-1, 0))):
        scenes = [staged(f'[place]\nkinds = "{kind}"', view=view, preset="surreact") for view in range(24)]
        x, _, z = np.transpose([scene.camera.position[0] - scene.motion.root[0] for scene in scenes])
        heights = [scene.camera.position[0, 1] for scene in scenes]
        assert np.hypot(x, z).min() >= 4 and np.hypot(x, z).max() <= 6
        assert lowest[0] <= min(heights) < lowest[1] and 2.5 < max(heights) <= 3
        assert np.allclose(np.exp(1j * np.arctan2(x, z)), np.exp(2j * np.pi * np.arange(24) / 8), atol=0.01)


def test_surreact_holds_one_person_in_the_middle_and_several_in_one_plane(staged, stroll):
    walk = stroll(2, fps=10)
    leap = replace(walk, root=walk.root + np.sin(walk.times)[:, None] ** 2 * rot.Y)
    plate = np.full((8, 8, 3), 7, np.uint8)
    for view in range(4):
        scene = sample_scene(leap, RenderOptions(preset="surreact"), view=view, plates=[plate])
        assert np.allclose(scene.camera.project(scene.motion.root[:, None]), (160, 120), atol=0.01)
        assert (scene.stage.plate == 7).all()
    pair = staged(motion=[walk, replace(walk, root=walk.root * (1, 1, -1) + rot.X)], preset="surreact")
    apart = pair.actors[1].motion.root - pair.motion.root
    assert not pair.camera_moves and np.allclose(apart[:, 2], 0) and (apart[:, 0] > 0.7).all()


def test_smoothing_calms_jitter_and_in_place_stops_travel(staged, stroll):
    walk = stroll(1)
    noise = rot.from_rotvec(np.random.default_rng(0).normal(0, 0.1, (*walk.rotations.shape[:2], 3)))
    shaky = replace(walk, rotations=rot.multiply(walk.rotations, noise))
    raw, calm = (staged(text, shaky).motion.positions() for text in ("", "[people]\nsmoothing = 0.03"))
    assert np.abs(np.diff(calm, 2, axis=0)).mean() < 0.4 * np.abs(np.diff(raw, 2, axis=0)).mean()
    assert not staged("[people]\ncentred = false", walk, in_place=True).motion.root[:, ::2].any()


def test_training_and_test_scenes_share_no_body_or_picture(options_from, tmp_path):
    for number in range(7):
        (tmp_path / f"{number}.png").touch()
    drawn = {}
    for assets in ("train", "test"):
        settings = load_settings(options_from(f'assets = "{assets}"\n[place]\npictures = "."'))
        looks = (sample_look(np.random.default_rng(n), settings.people, settings.assets) for n in range(200))
        drawn[assets] = {*settings.place.pictures, *(load_body().nearest(look.traits) for look in looks)}
    assert not drawn["train"] & drawn["test"] and min(map(len, drawn.values())) > 50
    with pytest.raises(InputError, match="two files or more"):
        load_settings(options_from('assets = "test"\n[place]\npictures = "0.png"'))


def test_simplified_scenes_are_bare_and_their_camera_and_light_move(staged, stroll):
    scene = staged(motion=stroll(2, fps=8), preset="simplified")
    tops = np.array([picture[:4] for picture in frames(scene)], float)
    assert np.ptp(scene.camera.position[:, 2]) > 1 and np.ptp(scene.camera.world_from_camera, axis=0).any()
    assert np.ptp(tops, axis=(1, 2, 3)).max() <= 2 and np.ptp(tops.mean(axis=(1, 2, 3))) > 20


def test_the_icosahedron_has_92_even_views_and_no_floor_over_a_camera(staged):
    views = icosahedron_views()
    nearest = np.degrees(np.arccos(np.sort(views @ views.T, axis=1)[:, -2]))
    assert views.shape == (92, 3) and nearest.min() > 19 and nearest.max() < 25
    below = int(views[:, 1].argmin())
    scene = staged('[camera]\nrig = "icosahedron"\n[place]\nkinds = "indoor"', view=below, views=92)
    assert np.allclose(rot.normalize(offset(scene)), views[below])
    assert scene.stage.floor is None and scene.stage.room is None


def test_ceiling_cameras(staged):
    for view in range(12):
        scene = staged('[camera]\nrig = "ceiling"\n[place]\nkinds = "indoor"', view=view)
        assert (
            2.4 <= scene.camera.position[0, 1] <= 4 and scene.camera.position[0, 1] < scene.stage.room.high[1]
        )
        assert 45 <= np.degrees(np.arcsin(rot.normalize(offset(scene))[1])) <= 90


def test_a_calibrated_camera_projects_as_opencv_does(staged):
    rvec, tvec, distortion = [3.0, 0.1, -0.2], [0.1, 0.9, 4.0], [-0.2, 0.05, 0.001, -0.002, 0.01]
    text = f"[[camera.own]]\nrvec = {rvec}\ntvec = {tvec}\ndistortion = {distortion}\n"
    scene = staged(text + "size = [640, 480]\nfocal = 600\ncentre = [330, 230]")
    joints, matrix = scene.motion.positions()[0], np.array([[600, 0, 330], [0, 600, 230], [0, 0, 1.0]])
    expected = cv2.projectPoints(joints, *map(np.array, (rvec, tvec, matrix, distortion)))[0][:, 0]
    assert np.allclose(scene.camera.take(0).project(joints), (expected + 0.5) / 4, atol=1e-3)


def test_lens_frame_rate_centring_and_movement(staged, stroll):
    walk = stroll(5, fps=10)
    scene = staged("[camera]\nfield_of_view = 60\n[sensor]\nfps = 4\n[people]\ncentred = true", walk)
    assert scene.camera.focal == pytest.approx(80 / np.tan(np.pi / 6))
    assert (scene.fps, len(scene)) == (4, 21)
    assert np.allclose(scene.motion.root[:, ::2], 0) and not scene.camera_moves
    assert not staged('[camera]\nmovement = "fixed"', walk).camera_moves
    following = staged("", walk)
    assert np.ptp(following.motion.root[:, 2]) > 4
    assert np.ptp(following.camera.position[:, 2] - following.motion.root[:, 2]) < 0.5
    assert (
        np.ptp(staged('[camera]\nmovement = "handheld"', walk).camera.world_from_camera, axis=0).max() > 1e-3
    )


def test_views_differ_unless_synchronised(stroll):
    for synchronised in (False, True):
        options = RenderOptions(views=3, synchronised=synchronised)
        a, b = (sample_scene(stroll(0.1), options, 1, ("clip",), view) for view in (0, 2))
        assert (a.actors[0].look == b.actors[0].look) == (a.light == b.light) == synchronised
        assert (vars(a.stage) == vars(b.stage)) == synchronised
        assert not np.allclose(a.camera.position, b.camera.position)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[camera]\nrigs = 1", "camera: unknown key 'rigs'; the valid ones are rig, azimuth,"),
        ("[lights]", "the valid ones are version, assets, people, camera, place, light, sensor"),
        ('[light]\nweather = "hail"', "light.weather: .*'clear', 'cloudy'"),
        ("[people]\nheight = 1.1", "people.height: .* from 1.4 to 2.1"),
        ("[camera]\ndistance = [6, 3]", r"camera.distance: must be a number or \[low, high\]"),
        ("[sensor]\nfps = nan", "sensor.fps"),
        ("[[camera.own]]\nfocal = 300", "give either position, or rvec and tvec"),
        ('[place]\npictures = "nowhere"', "nowhere: no such file or folder"),
        ('[place]\nkinds = "picture"', "needs some pictures"),
        ("version = 2", "has format version 2"),
        ("[camera", "not valid TOML"),
    ],
)
def test_a_wrong_scene_file_gets_one_line(options_from, text, message):
    with pytest.raises(InputError, match=f"scene.toml: .*{message}") as error:
        check_options(options_from(text))
    assert "\n" not in str(error.value)


def test_a_scene_file_from_windows_is_laid_over_the_preset(options_from):
    camera = load_settings(options_from("\ufeff[camera]\r\nheight = 2\r\n", preset="surreact")).camera
    assert (camera.height, camera.distance) == ((2, 2), (4, 6))


@pytest.mark.parametrize(
    "wrong", [{"size": "321x240"}, {"views": 0}, {"labels": ("normals",)}, {"save_blend": True}]
)
def test_wrong_options_are_refused(wrong):
    with pytest.raises(InputError, match=next(iter(wrong)).replace("_", "-")):
        RenderOptions(**wrong)


def test_the_manual_has_every_key_and_its_examples_load(options_from):
    text = MANUAL.read_text(encoding="utf-8")
    tables = [type(table) for _, table in Settings() if isinstance(table, BaseModel)]
    assert [
        key for table in (*tables, OwnCamera) for key in table.model_fields if f"`{key}`" not in text
    ] == []
    for example in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        assert load_settings(options_from(example)) != Settings()
