"""From scenes to a resource, through its Lua, to videos."""

import json
import shutil
from dataclasses import replace

import av
import numpy as np
import pytest

from engine_bridge import RenderOptions, collect, film, render, sample_scene
from engine_bridge.scene import Sensor
from skeletal import rotations as rot
from skeletal.camera import Camera
from skeletal.errors import InputError
from skeletal.files import claim_folder
from skeletal.skeleton import INDEX

OPTIONS = RenderOptions(views=3, engine="fivem")
FRAMES = 7


@pytest.fixture(scope="module")
def walk(stroll):
    return stroll(1.2, fps=5)


@pytest.fixture(scope="module")
def scene(walk):
    return sample_scene(walk, OPTIONS)


@pytest.fixture(scope="module")
def rendered(walk, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fivem")
    render(walk, folder, OPTIONS, workers=2)
    return folder


@pytest.fixture
def out(rendered, tmp_path):
    return shutil.copytree(rendered, tmp_path / "out")


@pytest.fixture
def game(out, fivem, tmp_path):
    return fivem.Game(shutil.copytree(out / "foura_fivem", tmp_path / "server"))


def pictures(video):
    with av.open(video) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def filmed(scene, folder, fivem, **game_options):
    film(scene, folder / "a.mp4", OPTIONS)
    game = fivem.Game(folder / "foura_fivem", **game_options).film()
    assert collect(folder, game.resource).videos == [folder / "a.mp4"], game.log
    return game, pictures(folder / "a.mp4")


def test_the_views_become_the_videos_that_the_folder_lists(out, game):
    listed = [out / view["video"] for view in json.loads((out / "views.json").read_text())["views"]]
    assert len(list(game.resource.glob("animations/*"))) == 1
    assert [(shot.video, shot.captured) for shot in collect(out, game.resource, workers=1).missing] == [
        (video, 0) for video in listed
    ]
    assert game.film().log[-1] == "[fourA] 3 of 3 shots are complete"
    assert sorted(file.read_bytes() for file in game.resource.glob("captures/*")) == sorted(game.pictures)
    steps = []
    made = collect(out, game.resource / "captures", lambda *step: steps.append(step), workers=1)
    assert (made.videos, made.missing, steps[-1]) == (listed, [], (3, 3))
    assert all(pictures(video).shape == (FRAMES, 240, 320, 3) for video in listed)
    assert len(game.calls["SetPedDefaultComponentVariation"]) == len(game.calls["CreatePed"]) == 3
    assert_restored(game)


def assert_restored(game):
    assert not game.peds
    assert game.last("SetEntityCoordsNoOffset")[:4] == (1, 1, 2, 3)
    assert (game.last("SetEntityVisible"), game.last("FreezeEntityPosition")) == (
        (1, True, False),
        (1, False),
    )
    assert not game.last("RenderScriptCams")[0] and not game.last("PauseClock")[0]
    for native in ("DestroyCam", "ClearFocus", "ClearOverrideWeather", "NetworkClearClockTimeOverride"):
        assert len(game.calls[native]) == len(game.calls["CreateCamWithParams"])


@pytest.mark.parametrize(
    ("position", "roll", "lens", "window"),
    [
        ((3, 1.4, 3), 0.0, {}, (640, 360)),
        ((-4, 2.5, -1), 0.4, {"distortion": (-0.3, 0, 0, 0, 0), "shift": (25, -12)}, (640, 360)),
        ((4, -1, 1), -0.2, {}, (400, 400)),
        ((0, 5, 0.6), 1.0, {}, (640, 360)),
    ],
    ids=["level", "rolled and distorting", "from below in a narrow window", "straight down"],
)
def test_the_video_shows_joints_where_the_scenes_camera_does(
    position, roll, lens, window, walk, fivem, tmp_path
):
    drift = np.outer(np.arange(FRAMES), (0.05, 0, 0.05))
    camera = Camera.looking_at(position + drift, np.array([0, 0.9, 0.6]) + drift, 330.0, (320, 240), roll)
    scene = sample_scene(walk, OPTIONS, seed=1, camera=replace(camera, **lens))
    game, video = filmed(scene, tmp_path, fivem, window=window)
    joints = [INDEX["LeftHand"], INDEX["RightFoot"], INDEX["Head"]]
    expected = scene.camera.project(scene.motion.positions()[:, joints])
    marks = video > 128
    seen = np.array([[np.argwhere(m[..., c]).mean(axis=0)[::-1] + 0.5 for c in range(3)] for m in marks])
    # A ped has its own proportions: 10 pixels are about 12 cm.
    assert np.linalg.norm(seen - expected, axis=-1).max() < 10
    assert game.last("SetCamCoord")[3] > game.last("SetFocusPosAndVel")[2] - 1


def test_light_place_people_and_sensor_follow_the_scene(walk, fivem, tmp_path):
    settings = tmp_path / "scene.toml"
    settings.write_text(
        'people = {gender = 1, age = 1}\nplace.kinds = "outdoor"\nlight = {hour = 23.999, weather = "fog"}'
    )
    group = [walk, walk.transformed(rot.about(rot.Y, np.pi), np.array([1.0, 0, 1.2]))]
    scene = sample_scene(group, replace(OPTIONS, scene=settings))
    game, video = filmed(replace(scene, sensor=Sensor(noise=0.1, greyscale=True)), tmp_path / "out", fivem)
    assert (game.last("SetOverrideWeather"), game.last("NetworkOverrideClockTime")) == (
        (b"FOGGY",),
        (0, 0, 0),
    )
    assert [name[:6] for (name,) in game.calls["GetHashKey"]] == [b"a_f_o_"] * 2
    first, second = (np.array(call[2:5]) for call in game.calls["CreatePed"])
    assert np.linalg.norm(first - second) == pytest.approx(np.hypot(1, 1.2), abs=0.05)
    assert first[2] > 0
    assert np.ptp(video, axis=-1).max() <= 2 and video[:, :10].std() > 2


def test_synchronised_views_share_their_ped_and_place(walk, fivem, tmp_path):
    render(walk, tmp_path, replace(OPTIONS, synchronised=True), workers=1)
    game = fivem.Game(tmp_path / "foura_fivem").film()
    assert (len(game.calls["CreatePed"]), len(set(game.calls["CreatePed"]))) == (3, 1)


def test_names_stay_text(scene, fivem, tmp_path):
    claim_folder(tmp_path, "dataset")
    names = ["');error('x')--", "]] %s%d é 走 ]=]", "end; Config = nil"]
    videos = sorted(tmp_path / "videos" / name / f"{name}.mp4" for name in names)
    for video in videos:
        assert {file.parents[1] for file in film(scene, video, OPTIONS).files} == {tmp_path / "foura_fivem"}
    game = fivem.Game(tmp_path / "foura_fivem").film()
    assert all(any(f"videos/{name}/{name}.mp4: captured" in line for line in game.log) for name in names)
    assert collect(tmp_path, game.resource, workers=1).videos == videos


def test_a_stopped_run_goes_on_where_it_ended(out, game):
    game.command("start", caller=7)
    game.play(until=lambda: len(game.pictures) == FRAMES + 2)
    game.command("start")
    game.command("stop")
    assert "already filming" in game.play().log[1] and "1 of 3 shots are complete" in game.log[-1]
    assert_restored(game)
    made = collect(out, game.resource, workers=1)
    assert (len(made.videos), sorted(shot.captured for shot in made.missing)) == (1, [0, 3])
    assert len(game.film().pictures) == 3 * FRAMES + 3
    assert not collect(out, game.resource, workers=1).missing


@pytest.mark.parametrize(
    ("native", "answer", "cause"),
    [
        ("DoesAnimDictExist", lambda _: False, "with CodeWalker"),
        ("HasModelLoaded", lambda _: False, "did not load"),
        ("IsEntityPlayingAnim", lambda *_: False, "did not play"),
        ("CreatePed", lambda *_: 0, "could not create"),
        ("GetShapeTestResult", lambda _: (2, 1), "level and open"),
        ("GetGroundZFor_3dCoord", lambda x, y, *_: (True, 1e3 * x % 5 + 1e3 * y % 7), "level and open"),
        ("screenshot", lambda _, __, answer: answer(b"no picture"), "no picture"),
        ("screenshot", lambda _, __, answer: answer(False, b"data:,"), "not a data URI"),
        ("screenshot", lambda *_: None, "does not answer"),
        ("SaveResourceFile", lambda *_: False, "cannot write"),
    ],
)
def test_a_failure_is_named_and_leaves_the_game_as_it_was(native, answer, cause, game):
    game.answers[native] = answer
    assert cause in game.film().log[0] and "0 of 3 shots" in game.log[-1]
    assert not any(game.resource.glob("captures/*"))
    assert_restored(game)


def test_peds_that_face_backwards_are_not_filmed_until_the_config_turns_them(game):
    create = game.answers["CreatePed"]
    game.answers["CreatePed"] = lambda *values: create(*values[:5], values[5] + 180)
    assert "see turn in config.lua" in game.film().log[0] and not game.pictures
    game.client.execute(b"Config.turn = 180")
    assert "3 of 3 shots" in game.film().log[-1]


def test_a_shot_too_big_for_the_rooms_goes_outdoors(walk, fivem, tmp_path):
    (tmp_path / "scene.toml").write_text('place.kinds = "indoor"')
    scene = sample_scene(walk, replace(OPTIONS, scene=tmp_path / "scene.toml"))
    film(scene, tmp_path / "a.mp4", OPTIONS)
    game = fivem.Game(tmp_path / "foura_fivem")
    game.answers["GetShapeTestResult"] = lambda _: (2, game.last("SetFocusPosAndVel")[2] < 0)
    assert [call[2] < 0 for call in game.film().calls["SetFocusPosAndVel"]] == [True, True, False]
    assert len(game.pictures) == FRAMES


def test_nobody_is_taken_over_unasked(game):
    game.answers["GetPlayers"] = lambda: game.server.table_from([b"7", b"8"])
    assert "foura start PLAYER" in game.film().log[0] and not game.calls["PlayerPedId"]
    game.command("start", "7")
    game.play(until=lambda: game.peds)
    game.client.globals().Deliver(b"onResourceStop", 0, b"foura_fivem")
    game.client.globals().Tick(game.now)
    assert_restored(game)


def test_a_second_run_keeps_the_users_config_and_takes_no_old_captures(walk, out, game):
    game.film()
    (out / "foura_fivem/config.lua").write_text("Config = 'mine'")
    render(walk, out, OPTIONS, workers=1)
    assert len(collect(out, game.resource, workers=1).videos) == 3
    render(walk, out, replace(OPTIONS, views=2), seed=1, workers=1)
    made = collect(out, game.resource, workers=1)
    assert (made.videos, [shot.captured for shot in made.missing]) == ([], [0, 0])
    assert (out / "foura_fivem/config.lua").read_text() == "Config = 'mine'"


def test_a_damaged_frame_or_a_users_video_costs_one_shot(out, game):
    shots = {(shot := json.loads(file.read_text()))["video"]: shot for file in out.glob("*/shots/*")}
    frame = game.film().resource / "captures" / f"{shots['view_00.mp4']['take']}_00003.jpg"
    frame.write_bytes(frame.read_bytes()[:2000])
    (out / "view_01.mp4").write_text("mine")
    made = collect(out, game.resource, workers=1)
    assert made.videos == [out / "view_02.mp4"]
    assert frame.name in made.missing[0].cause and "not written by fourA" in made.missing[1].cause
    assert not (out / "view_00.mp4").exists() and (out / "view_01.mp4").read_text() == "mine"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version 2; upgrade"),
        ({"video": "../a.mp4"}, "inside the output"),
        ({"fps": 0}, "fps"),
    ],
)
def test_a_bad_shot_is_named(change, cause, out):
    file = min(out.glob("*/shots/*"))
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(InputError, match=f"{file.name}: .*{cause}"):
        collect(out, out, workers=1)


def test_bad_folders_and_cameras_are_refused(scene, out, tmp_path):
    with pytest.raises(InputError, match="holds no shots"):
        collect(tmp_path, out)
    with pytest.raises(InputError, match="no such folder"):
        collect(out, tmp_path / "absent")
    with pytest.raises(InputError, match=r"a\.mp4: .* 1° to 130°"):
        film(replace(scene, camera=replace(scene.camera, focal=30.0)), tmp_path / "a.mp4", OPTIONS)
    (tmp_path / "foura_fivem").mkdir()
    (tmp_path / "foura_fivem/client.lua").write_text("mine")
    with pytest.raises(InputError, match="not a fourA resource"):
        film(scene, tmp_path / "a.mp4", OPTIONS)
