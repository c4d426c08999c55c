"""`train`, `evaluate` and `predict`, on small sets that are filmed here."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

import engine_bridge
import fourA
from fourA.clips import Clip
from fourA.demo_motions import demo_motions
from fourA.detection import kept_frames
from fourA.recognition import learner, models
from fourA.recognition.examples import Example, find_examples
from fourA.recognition.models import stgcn
from fourA.recognition.streams.pixels import Pixels

ACTIONS = ("kick", "squat", "wave")
QUICK = ("--model", "stgcn", "--steps", 80, "--workers", 1)


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    """The same three actions, on other people from other sides in `train` than in `test`."""
    folder = tmp_path_factory.mktemp("sets")
    for name in ACTIONS:
        fourA.save_motion(demo_motions(1.2)[name].take(slice(0, None, 3)), folder / "bvh" / name / "a.bvh")
    for seed, (name, views) in enumerate({"train": 8, "test": 3}.items()):
        rendering = fourA.RenderOptions(views=views, size="128x96")
        fourA.augment(folder / "bvh", folder / name, rendering=rendering, seed=seed, workers=1)
    return folder


def weights(run, model="stgcn"):
    return safetensors.torch.load_file(run / model / "weights.safetensors")


def test_a_fusion_learns_and_names_the_actions_of_new_people(sets, foura, tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 28}
    transformers.Dinov2Model(transformers.Dinov2Config(**sizes)).save_pretrained(tmp_path / "backbone")
    options = ("--backbone", tmp_path / "backbone", "--steps", 80, "--workers", 1)
    made = foura("train", "--synthetic", sets / "train", "--out", tmp_path / "run", *options)
    assert (made["model"], made["synthetic"], made["classes"]) == ("fusion", 24, list(ACTIONS))
    result = foura("evaluate", tmp_path / "run", sets / "test", "--workers", 1)
    assert result["top1"] > 0.75 and result["top5"] == 1 and np.sum(result["confusion"]) == 9
    assert len(result["by_view"]) > 2


def test_the_default_backbone_tells_places_apart(sets):
    stream = models.spec_of(fourA.TrainOptions(model="head")).stream
    one, other = (
        stream.open(example).values[0].astype(float) for example in find_examples(sets / "test")[:2]
    )
    assert np.linalg.norm(one[0] - one[1]) < np.linalg.norm(one[0] - other[0])


def test_crops_are_centred_on_the_person(sets):
    shot = Pixels(size=32).shot(find_examples(sets / "test")[0])
    picture = np.zeros((96, 128, 3), np.uint8)
    x, y = shot.poses.points[0, 0].T
    picture[y.astype(int), x.astype(int)] = 255
    rows, columns = np.nonzero(shot.cut(picture, shot.boxes[0], 128)[..., 0] > 120)
    assert np.abs([rows.min() + rows.max() - 127, columns.min() + columns.max() - 127]).max() < 24
    assert np.ptp(rows) > 70
    flipped = shot.cut(picture, shot.boxes[0] * (1, 1, -1), 128)
    assert np.abs(flipped[:, ::-1].astype(int) - shot.cut(picture, shot.boxes[0], 128)).mean() < 0.5


def test_a_killed_run_resumes_to_the_same_weights_and_refuses_other_settings(sets, tmp_path, monkeypatch):
    monkeypatch.setattr(
        stgcn, "SPEC", replace(stgcn.SPEC, schedule=replace(stgcn.SPEC.schedule, checkpoint_every=4))
    )
    options, rate_at = fourA.TrainOptions(model="stgcn", steps=10), learner.rate_at
    fourA.train(tmp_path / "whole", None, sets / "train", options, workers=1)
    with monkeypatch.context() as patch:
        patch.setattr(learner, "rate_at", lambda schedule, done: rate_at(schedule, done) / (done < 0.6))
        with pytest.raises(ZeroDivisionError):
            fourA.train(tmp_path / "broken", None, sets / "train", options)
    with pytest.raises(fourA.InputError, match="unfinished"):
        fourA.evaluate(tmp_path / "broken", sets / "test")
    with pytest.raises(fourA.InputError, match="started with steps 10, not 11"):
        fourA.train(tmp_path / "broken", None, sets / "train", replace(options, steps=11))
    with pytest.raises(fourA.InputError, match="started with clips"):
        fourA.train(tmp_path / "broken", None, sets / "test", options)
    fourA.train(tmp_path / "broken", None, sets / "train", options)
    torch.testing.assert_close(weights(tmp_path / "broken"), weights(tmp_path / "whole"), atol=0, rtol=0)
    assert [row["step"] for row in json.loads((tmp_path / "broken/stgcn/curves.json").read_text())] == [
        4,
        8,
        10,
    ]


def test_two_processes_train_one_network(sets, foura, tmp_path):
    foura("train", "--synthetic", sets / "train", "--out", tmp_path, *QUICK, "--processes", 2)
    assert foura("evaluate", tmp_path, sets / "test")["top1"] > 0.75


def test_live_training_sees_other_clips_than_the_stored_ones(sets, foura, tmp_path):
    words = ("--model", "flow", "--live", "--steps", 2, "--batch", 2)
    assert foura("train", "--synthetic", sets / "train", "--out", tmp_path / "a", *words)["synthetic"] == 24
    foura("train", "--synthetic", sets / "train", "--out", tmp_path / "b", *words[:2], *words[3:])
    assert not torch.equal(*(weights(tmp_path / run, "flow")["frames.0.0.weight"] for run in "ab"))


def test_windows_time_the_actions_of_a_long_video(sets, foura, encode, tmp_path):
    foura("train", "--synthetic", sets / "train", "--out", tmp_path / "run", *QUICK)
    scenes = [
        engine_bridge.studio_scene(demo_motions(1.2)[name].take(slice(0, None, 6)), 0.5) for name in ACTIONS
    ]
    pictures = [picture for scene in scenes[1:] for picture in engine_bridge.frames(scene)]
    video = encode(tmp_path / "long.mp4", pictures + [0 * pictures[0]] * 6, fps=5)
    windows = foura("predict", tmp_path / "run", video, "--window", 1.2)["windows"]
    assert [window["label"] for window in windows] == ["squat", "wave", None]
    assert [window["end"] for window in windows] == pytest.approx([1.2, 2.4, 3.6])
    assert foura("predict", tmp_path / "run", video, "--end", 1.2)["label"] == "squat"


def test_real_clips_are_held_out_by_recording_and_a_broken_one_is_reported(sets, foura, tmp_path):
    real = shutil.copytree(sets / "train/videos", tmp_path / "real")
    for video in list(real.glob("*/*.mp4")):
        video.rename(video.with_stem(video.parent.name + video.stem))
    (real / "kick" / "broken.mp4").write_bytes(b"no video")
    words = ("--model", "flow", "--crop", "whole", "--steps", 4, "--fine-tune", 0.5, "--workers", 1)
    made = foura("train", "--real", real, "--out", tmp_path / "run", "--holdout", 0.25, *words)
    assert made["held_out"]["clips"] == 6
    result = foura("evaluate", tmp_path / "run", real, "--workers", 1)
    assert result["clips"] == 25 and np.sum(result["confusion"]) == 24 and "broken.mp4" in result["failed"][0]
    (real / "wave").rename(real / "dance")
    with pytest.raises(SystemExit, match="no class 'dance'"):
        foura("evaluate", tmp_path / "run", real)


def test_sparse_training_reads_only_the_kept_frames(encode, tmp_path):
    video = encode(tmp_path / "a.mp4", [np.full((32, 32, 3), 4 * n, np.uint8) for n in range(60)])
    stream = Pixels(size=16, crop="whole")
    shot = stream.open(Example(Clip(video, "a"), sparse_seed=3))
    seen = stream.take(shot, np.linspace(0, 2, 60), None)[:, 8, 8, 0]
    assert set(5 * np.rint(seen / 20).astype(int)) == set(kept_frames(60, "res", 3, video))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "nothing to train on"),
        (("--synthetic", "bvh"), "not a folder that foura augment wrote"),
        (("--real", "bvh", "--model", "stgcn"), "foura augment"),
        (("--real", "train/videos/kick"), "two classes"),
        (("--synthetic", "train", "--model", "head", "--backbone", "bvh"), "backbone bvh cannot be loaded"),
    ],
)
def test_bad_input_names_its_cause(sets, foura, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(sets)
    with pytest.raises(SystemExit, match=cause):
        foura("train", "--out", tmp_path / "run", "--workers", 1, *words)
