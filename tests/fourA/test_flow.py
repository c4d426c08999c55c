import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

import fourA
from engine_bridge import PARTS
from fourA import InputError, TrainOptions
from fourA.flow import training
from fourA.flow.evaluation import score_flow
from fourA.flow.matching import warped
from fourA.flow.network import SHIPPED, load_hourglass
from fourA.flow.renders import film
from fourA.flow.samples import Samples
from fourA.recognition.examples import find_examples
from fourA.recognition.models import spec_of

TINY = ("--batch", 2, "--size", 48, "--width", 8)


@pytest.fixture(scope="module")
def renders(stroll):
    walk = stroll(1.5, fps=12)
    return film([walk.take(slice(2 * n, 2 * n + 2)) for n in range(8)], "test", 0, 1)


@pytest.fixture
def mocap(stroll, tmp_path):
    for number in range(3):
        fourA.save_motion(stroll(0.6), tmp_path / "mocap" / f"{number}.bvh")
    return tmp_path / "mocap"


@pytest.mark.parametrize("side", [256, 128])
def test_a_samples_flow_carries_its_second_picture_onto_its_first(renders, side):
    first = torch.tensor([[[0.7, -0.1, 0.05], [0.1, 0.7, 0], [0, 0, 1]]]).expand(8, 3, 3)
    second = first @ torch.tensor([[1.03, 0.02, 0.04], [-0.02, 1.03, -0.03], [0, 0, 1]])
    frames = (torch.arange(8), torch.zeros(8, dtype=int))
    pairs, flow, parts = Samples(renders, torch.device("cpu")).cut(*frames, first, second, side)
    grid, before, after = np.dstack(np.meshgrid(np.arange(side), np.arange(side))), [], []
    for (one, two), field in zip(pairs.movedim(2, -1).numpy(), flow.movedim(1, -1).numpy(), strict=True):
        places = (grid + 4 * cv2.resize(field, (side, side))).astype(np.float32)
        before.append(np.abs(two - one))
        after.append(np.abs(cv2.remap(two, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) - one))
    people = parts.numpy().repeat(4, 1).repeat(4, 2) > 0
    for region in (people, ~people):
        assert np.array(after)[region].mean() < 0.4 * np.array(before)[region].mean()


def test_warping_by_a_shift_brings_the_first_frame_back():
    wide = torch.rand(1, 3, 40, 48, generator=torch.Generator().manual_seed(0))
    first, second = wide[..., 4:36, 3:43], wide[..., 6:38, :40]
    flow = torch.tensor([3.0, -2.0])[None, :, None, None].expand(1, 2, 8, 10)
    torch.testing.assert_close(warped(second, flow)[..., 2:, :-3], first[..., 2:, :-3], atol=1e-4, rtol=0)


def test_the_shipped_network_follows_people_and_beats_no_motion(renders):
    scores = score_flow(load_hourglass(), renders)
    assert scores.on_people["hourglass"] < scores.on_people["no_motion"] / 2
    assert scores.everywhere["hourglass"] < scores.everywhere["no_motion"] / 2
    assert scores.on_people["dis"] < scores.on_people["no_motion"]
    assert scores.person_overlap > 0.8 and scores.part_overlap > 0.3


def test_on_real_video_it_agrees_with_a_classical_method(data):
    example, fields = find_examples(data / "clips" / "sit_and_stand.mp4")[0], []
    example = replace(example, clip=replace(example.clip, start=1.0, end=2.0))
    for model in ("flow", "r3d-flow"):
        stream = spec_of(TrainOptions(model=model, size=36, crop="whole")).stream
        fields.append(stream.open(example).values.ravel())
    assert np.corrcoef(fields)[0, 1] > 0.6


def test_mirrored_parts_change_sides():
    parts = np.array([[[PARTS.index(name) for name in ("left_hand", "head", "right_foot")]]], np.uint8)
    mirrored = spec_of(TrainOptions(model="r3d-parts")).stream.mirrored(parts)
    assert [PARTS[part] for part in mirrored.ravel()] == ["left_foot", "head", "right_hand"]


def test_a_broken_off_run_resumes_to_the_same_weights(mocap, foura, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_CHECKPOINT_EVERY", 2)
    words = ("train-flow", "--mocap", mocap, "--scenes", 1, "--steps", 4, *TINY, "--out")
    assert foura(*words, tmp_path / "whole")["everywhere"].keys() == {"hourglass", "dis", "no_motion"}

    def interrupt(*_):
        raise InputError("broken off")

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="broken off"):
        patch.setattr(training, "write_curves", interrupt)
        foura(*words, tmp_path / "broken")
    early = (tmp_path / "broken" / SHIPPED.name).read_bytes()
    foura(*words, tmp_path / "broken")
    whole, resumed = ((tmp_path / run / SHIPPED.name).read_bytes() for run in ("whole", "broken"))
    assert whole == resumed != early


def test_the_clock_ends_a_run(mocap, tmp_path):
    options = fourA.FlowOptions(scenes=1, batch=1, width=8, minutes=1e-6)
    fourA.train_flow(mocap, tmp_path / "run", options, workers=1)
    assert [row["step"] for row in json.loads((tmp_path / "run" / "curves.json").read_text())] == [1]


def test_other_files_are_no_hourglass(tmp_path):
    (tmp_path / "notes.txt").write_text("Not weights.")
    with pytest.raises(InputError, match="not the weights of a fourA hourglass"):
        load_hourglass(tmp_path / "notes.txt")
    with pytest.raises(InputError, match="no such file"):
        load_hourglass(tmp_path)
