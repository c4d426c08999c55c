import json

import numpy as np
import pytest

from skeletal import landmarks
from skeletal.camera import Camera
from skeletal.errors import InputError
from skeletal.foreign_keypoints import looks_like_keypoints
from skeletal.keypoint_files import load_people, parse_size

SIZE = (640, 480)
COCO = "nose Leye Reye Lear Rear Lsho Rsho Lelb Relb Lwri Rwri Lhip Rhip Lkne Rkne Lank Rank".split()  # noqa: SIM905
WHOLE = [*COCO, "Lbig", "Lsmall", "Lheel", "Rbig", "Rsmall", "Rheel", *range(110)]
HALPE = [*COCO, "head", "neck", "hip", "Lbig", "Rbig", "Lsmall", "Rsmall", "Lheel", "Rheel", *range(110)]
BODY_25 = (  # noqa: SIM905
    "nose neck Rsho Relb Rwri Lsho Lelb Lwri hip Rhip Rkne Rank Lhip Lkne Lank Reye Leye Rear Lear "
    "Lbig Lsmall Lheel Rbig Rsmall Rheel"
).split()


@pytest.fixture(scope="module")
def walker(stroll):
    """Makes 133 rows of x, y and confidence a frame, for a walk across the picture."""

    def make(side=1.0, distance=5.0):
        camera = Camera.looking_at(np.array([side * distance, 1, 1]), np.array([0.0, 1, 1]), 600, SIZE)
        pixels = camera.project(landmarks.locate(*stroll(2).forward()))
        table = np.ones((len(pixels), 133, 3))
        table[..., :2] = pixels[:, :1] + np.arange(133)[:, None] / 20
        table[:, landmarks.TRACKED, :2] = pixels
        table[..., 2] = np.linspace(0.5, 0.9, 133)
        return table

    return make


def reordered(person, names):
    return np.array([person[WHOLE.index(name)] if name in WHOLE else (5, 5, 1) for name in names])


def instance(person):
    return {
        "keypoints": person[:, :2].tolist(),
        "keypoint_scores": person[:, 2].tolist(),
        "bbox": [[0, 0, 1, 1]],
    }


def write(folder, form, frames):
    """`frames` lists the people of each frame."""
    path = folder / "é clip.JSON"
    if form == "inferencer":
        data = [{"frame_id": n, "instances": list(map(instance, people))} for n, people in enumerate(frames)]
    elif form == "demo":
        data = [
            {"frame_id": n + 1, "instances": list(map(instance, people))} for n, people in enumerate(frames)
        ]
        data = {"meta_info": {"keypoint_id2name": {}}, "instance_info": data}
    elif form.startswith("alphapose"):
        count = int(form.split()[1])
        names = (HALPE if count in (26, 136) else WHOLE)[:count]
        data = [
            {"image_id": f"{n}.jpg", "keypoints": reordered(person, names).ravel().tolist(), "score": 2.9}
            for n, people in enumerate(frames)
            for person in people
        ]
        data.sort(key=lambda record: record["image_id"])
    elif form == "openpose":
        for n, people in enumerate(frames):
            parts = [
                {
                    "pose": reordered(p, BODY_25),
                    "face": p[23:93],
                    "hand_left": p[91:112],
                    "hand_right": p[112:],
                }
                for p in people
            ]
            records = [{f"{k}_keypoints_2d": v.ravel().tolist() for k, v in part.items()} for part in parts]
            (folder / f"cam1_{n:012}_keypoints.json").write_text(
                json.dumps({"version": 1.3, "people": records})
            )
        (folder / "._cam1_000000000000_keypoints.json").write_bytes(b"\0\5")
        return folder
    else:
        array, path = np.array(frames), folder / f"clip.{form}"
        if form == "npy":
            np.save(path, array[:, 0])
        else:
            np.savez_compressed(path, scores=array[..., 2], keypoints=array[..., :2])
        return path
    path.write_text(json.dumps(data, indent=1), "utf-8-sig", newline="\r\n")
    return path


@pytest.mark.parametrize(
    ("form", "count"),
    [
        *((form, 133) for form in ("inferencer", "demo", "openpose", "npy", "npz", "alphapose 133")),
        ("alphapose 136", 133),
        ("alphapose 26", 23),
        ("alphapose 17", 17),
    ],
)
def test_every_form_gives_the_same_points(walker, tmp_path, form, count):
    truth = walker()[:12]
    path = write(tmp_path, form, truth[:, None])
    (person,) = load_people(path, fps=25, image_size=SIZE)
    assert np.allclose(person.times, np.arange(12) / 25) and (path.is_dir() or looks_like_keypoints(path))
    assert np.allclose(person.points[:, :count], truth[:, :count, :2], atol=1e-3)
    assert (
        np.allclose(person.confidence[:, :count], truth[:, :count, 2])
        and not person.confidence[:, count:].any()
    )


@pytest.mark.parametrize("seed", range(3))
def test_two_people_who_cross_in_shuffled_order_never_swap(walker, tmp_path, seed):
    rng, pair = np.random.default_rng(seed), np.stack([walker(), walker(-1, 5.2)], axis=1)
    pair[..., :2] += rng.normal(0, 2, pair[..., :2].shape)
    hidden = np.abs(np.diff(pair[:, :, 11, 0]))[:, 0] < 25
    frames = [rng.permutation(people[: 2 - gone]) for people, gone in zip(pair, hidden, strict=True)]
    people = load_people(write(tmp_path, "inferencer", frames), people=2, image_size=SIZE)
    assert hidden.sum() > 4 and [person.found.sum() for person in people] == [61, 61 - hidden.sum()]
    for person, truth in zip(people, pair.swapaxes(0, 1), strict=True):
        assert np.allclose(person.points[person.found], truth[person.found, :, :2], atol=1e-3)


def test_missed_frames_leave_one_track_and_a_long_absence_two_visits(walker, tmp_path):
    frames = [[person] for person in walker()]
    frames[20:22] = [[], []]
    (person,) = load_people(write(tmp_path, "alphapose 17", frames))
    assert person.found.sum() == 59 and not person.visit.any()
    (person,) = load_people(write(tmp_path, "alphapose 17", frames + [[]] * 120 + frames))
    assert person.visit[person.found].tolist() == [0] * 59 + [1] * 59


def test_the_actor_is_chosen_over_a_bystander_who_stays_longer(walker, tmp_path):
    actor = walker()
    bystander = actor[30] * (0.8, 0.8, 1) + (280, 0, 0)
    frames = [[bystander] + [actor[n - 20]] * (n >= 20) for n in range(81)]
    (person,) = load_people(write(tmp_path, "demo", frames), image_size=SIZE)
    assert np.allclose(person.points[person.found], actor[..., :2], atol=1e-3)


def test_fractions_need_the_image_size(walker, tmp_path):
    np.save(tmp_path / "a.npy", walker()[:, :17, :2] / SIZE)
    assert np.allclose(load_people(tmp_path / "a.npy", 1, 30, SIZE)[0].points[:, :17], walker()[:, :17, :2])
    with pytest.raises(InputError, match="--image-size"):
        load_people(tmp_path / "a.npy")
    with pytest.raises(InputError, match="like 1920x1080"):
        parse_size("0x5")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"frame_id": 0, "instan', "cut short"),
        ('{"title": "holiday"}', "not the keypoints of"),
        ("[1, 2]", "not the keypoints of"),
        ("[]", "no frames"),
        ('[{"frame_id": 0, "instances": []}]', "nobody"),
        ('[{"image_id": "0.jpg", "keypoints": [1, 2, 3, 4, 5, 6]}]', "2 points a person"),
        ('[{"frame_id": 0, "instances": []}, {"frame_id": 9999999999, "instances": []}]', "limit"),
        (np.zeros((4, 17)), "should hold"),
        (np.array([{"code": print}]), "should hold"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, cause):
    path = tmp_path / ("a.json" if isinstance(content, str) else "a.npy")
    path.write_text(content) if isinstance(content, str) else np.save(path, content)
    with pytest.raises(InputError, match=rf"{path.name}: .*{cause}"):
        load_people(path)


def test_real_openpose_output(data):
    (person,) = load_people(data / "keypoints/openpose", image_size=(1280, 720))
    assert person.found.tolist() == [True] * 9 and not person.confidence[:, landmarks.ANKLES].any()
    assert person.points[0, landmarks.SHOULDERS].ravel() == pytest.approx([790, 369, 471, 359], abs=1)
