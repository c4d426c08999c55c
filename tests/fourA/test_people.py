import json
from dataclasses import replace

import numpy as np
import pytest

import engine_bridge
import fourA
from fourA.clips import find_clips
from fourA.pose import search
from skeletal import contacts, landmarks, metrics, skeleton
from skeletal import rotations as rot


def test_two_people_are_recovered_into_one_space_and_filmed_together(waving, encode, tmp_path):
    pair = [
        waving[0].transformed(rot.IDENTITY, np.array(place)) for place in ((0.6, 0, 0.3), (-0.6, 0, -0.5))
    ]
    pair = [motion.take(slice(12)) for motion in pair]
    encode(
        tmp_path / "clips/greet/a.mp4",
        list(engine_bridge.frames(engine_bridge.studio_scene(pair, 0, (400, 320)))),
    )
    options = fourA.RecoverOptions(people=2), fourA.RenderOptions(views=1, size="96x64")
    (entry,) = fourA.augment(tmp_path / "clips", tmp_path / "out", *options, variants=2).entries
    for view in entry.views:
        near, far = sorted(
            (fourA.load_motion(tmp_path / "out" / name) for name in view["motions"]),
            key=lambda m: -m.root[0, 0],
        )
        assert len(near) == len(far) and np.abs(contacts.clearance(far)).max() < 0.03
        assert np.allclose((near.root - far.root).mean(axis=0), (1.2, 0, 0.8), atol=(0.25, 0.15, 0.45))


def test_someone_found_late_is_followed_backwards(waving, monkeypatch):
    looked = iter([False] * 6)
    accept = search.candidates.is_person
    monkeypatch.setattr(search.candidates, "is_person", lambda *seen: next(looked, True) and accept(*seen))
    found = list(search.find_people(zip(waving[0].times[:12], waving[2], strict=False), 12, 1))
    assert next(looked, True) and [len(bodies) for _, _, bodies in found] == [1] * 12


@pytest.mark.parametrize("turns", [0, 1, 2])
def test_a_small_person_is_found_at_any_angle(waving, encode, tmp_path, turns):
    pictures = [np.pad(np.rot90(p, turns), ((300, 20), (40, 600), (0, 0)), "edge") for p in waving[2][:24:3]]
    (person,) = fourA.detect(encode(tmp_path / "a.mp4", pictures, 10))
    x, y = np.moveaxis(waving[1].camera.project(landmarks.locate(*waving[0].forward()))[:24:3, :17], -1, 0)
    truth = np.dstack([(x, y), (y, 320 - x), (320 - x, 320 - y)][turns]) + np.array([40, 300])
    assert person.found.all() and np.linalg.norm(person.points[:, :17] - truth, axis=-1).mean() < 8


def test_sparse_detection_looks_only_at_the_frames_it_keeps(waving, encode, tmp_path, monkeypatch):
    path, shown = encode(tmp_path / "a.mp4", waving[2] * 2), []
    find = search.find_people
    monkeypatch.setattr(
        "fourA.pose.tracks.find_people",
        lambda pictures, *rest: find((shown.append(p[0]) or p for p in pictures), *rest),
    )
    (person,) = fourA.detect(path, fourA.DetectOptions(sparse="res"))
    assert shown == person.times.tolist() and person.found.tolist() == [True] * 6


def test_the_rotation_tag_and_the_frame_rate_do_not_change_the_motion(waving, encode, tmp_path):
    pictures = waving[2][:13]
    plain = fourA.recover(encode(tmp_path / "0.mp4", pictures)).motion
    for turns in (1, 2, 3):
        path = encode(tmp_path / f"{turns}.mp4", [np.rot90(p, -turns) for p in pictures], degrees=90 * turns)
        moved = (fourA.recover(path).motion.positions() - plain.positions())[:, skeleton.BODY]
        assert np.linalg.norm(moved, axis=-1).mean() < 0.02
    for name, stamps in {
        "25": range(0, 401, 40),
        "60": np.linspace(0, 400, 25),
        "any": (0, 30, 150, 190, 400),
    }.items():
        stamps = np.round(stamps).astype(int).tolist()
        path = encode(
            tmp_path / f"{name}.mp4", [pictures[t * 12 // 400] for t in stamps], milliseconds=stamps
        )
        assert fourA.recover(path).motion.duration == pytest.approx(0.4, abs=0.02)


def test_body_only_keypoints_are_recovered_lifted_and_augmented(waving, foura, tmp_path):
    motion, scene, _ = waving
    points = scene.camera.project(landmarks.locate(*scene.motion.forward()))[:, :17]
    records = [
        {"image_id": f"{n}.jpg", "keypoints": np.c_[p, np.ones(17)].ravel().tolist()}
        for n, p in enumerate(points)
    ]
    path = tmp_path / "clips/wave/-é a.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(records))
    path.with_name("notes.json").write_text('{"title": "not a clip"}')
    foura("recover", path, "--out", tmp_path / "m.npz", "--source-fps", 60, "--image-size", "320x320")
    found = fourA.load_motion(tmp_path / "m.npz")
    joints = [m.positions()[:, skeleton.LIMB_JOINTS] for m in (found, motion)]
    assert found.fps == pytest.approx(60) and metrics.aligned_error(*joints).mean() < 0.05
    assert not found.known[skeleton.FINGERS].any()
    words = ("--views", 1, "--size", "96x64", "--source-backgrounds")
    assert foura("augment", tmp_path / "clips", "--out", tmp_path / "out", *words)["videos"] == 1


def test_keypoints_stand_for_the_video_beside_them(data):
    assert [clip.path.name for clip in find_clips(data / "keypoints")] == ["SOUP.json", "openpose"]
    found = fourA.recover(data / "keypoints/openpose")
    assert (found.keypoints.image_size, found.keypoints.fps) == ((1280, 720), pytest.approx(24))


def test_mmpose_and_the_video_agree_on_the_arms(data):
    bones = []
    for name in ("SOUP.json", "SOUP.mp4"):
        joints = fourA.recover(data / "keypoints/mmpose" / name).motion.positions()
        bones.append(
            rot.normalize(
                joints[:, skeleton.both("ForeArm", "Hand")] - joints[:, skeleton.both("Arm", "ForeArm")]
            )
        )
    assert np.degrees(np.arccos((bones[0] * bones[1]).sum(axis=-1))).mean() < 15


def test_a_real_crossing_has_no_swap(data):
    near, far = fourA.detect(data / "clips/two_people.mp4", fourA.DetectOptions(people=2))
    assert min(near.found.mean(), far.found.mean()) > 0.9
    both = near.found & far.found
    assert (near.points[both, 11:17, 0].mean(axis=1) > far.points[both, 11:17, 0].mean(axis=1)).all()


def test_a_real_fall_is_one_motion_from_standing_to_lying(data):
    found = fourA.recover(data / "clips/fall.mp4")
    motion = found.motion
    heads = motion.positions()[:, skeleton.INDEX["Head"], 1]
    assert len(found.visits) == 1 and len(motion.cuts) == 0 and motion.duration > 5.4
    assert heads[0] > 1.3 and heads[-1] < 0.45 and motion.root[-1, 1] < 0.4


def test_real_visitors_each_get_a_motion_and_the_empty_room_none(data):
    path = data / "clips/people_come_and_go.mp4"
    assert len(fourA.recover(path, start=17, end=27).visits) == 2
    with pytest.raises(fourA.InputError, match="nobody"):
        fourA.detect(path, end=3)


def test_weights_for_the_wrong_model_are_refused_at_once(tmp_path):
    options = fourA.RecoverOptions(pose_weights="w32.pth")
    with pytest.raises(fourA.InputError, match="--pose hrnet"):
        fourA.recover(tmp_path / "a.mp4", options)
    with pytest.raises(fourA.InputError, match=r"w32\.pth"):
        fourA.recover(tmp_path / "a.mp4", replace(options, pose="hrnet"))
