"""The maths of recognition: sampling, balance, splits, keypoint features and measures."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torchmetrics.functional import classification

import engine_bridge
from fourA.clips import Clip
from fourA.demo_motions import demo_motions
from fourA.poses import Poses
from fourA.recognition import sampling
from fourA.recognition.batches import Batches
from fourA.recognition.examples import Example, hold_out
from fourA.recognition.metrics import fuse, measure
from fourA.recognition.models import spec_of
from fourA.recognition.options import TrainOptions
from fourA.recognition.shots import Shot
from fourA.recognition.streams import Series
from fourA.recognition.streams.joints import Joints
from skeletal.errors import InputError

TIMES = np.arange(40) / 30


@pytest.mark.parametrize("kind", ["uniform", "segment", "random"])
def test_draws_are_ordered_and_inside_the_clip(kind):
    rng = np.random.default_rng(0)
    draws = [sampling.training_times(kind, 16, TIMES[:count], rng, True) for count in (1, 2, 40)]
    for draw in [*draws, *sampling.testing_times(kind, 16, TIMES, 0.3)]:
        assert len(draw) == 16 and (np.diff(draw) >= 0).all() and 0 <= draw[0] <= draw[-1] <= TIMES[-1] + 1e-9


def test_segments_each_give_a_frame_and_random_draws_are_as_many_as_in_surreact():
    draw = sampling.training_times("segment", 8, TIMES, np.random.default_rng(0), True)
    assert (draw / TIMES[-1] * 8).astype(int).tolist() == list(range(8))
    counts = [len(sampling.testing_times("random", 16, TIMES[:count], 9.0)) for count in (10, 16, 17, 40)]
    assert counts == [1, 1, 2, 3]


def test_a_long_test_clip_is_seen_in_windows_as_long_as_the_training_clips():
    draws = sampling.testing_times("uniform", 16, TIMES, 0.5)
    assert np.ptp(draws, axis=1) == pytest.approx(0.5 * 15 / 16)
    assert draws[0][0] < 0.02 and draws[-1][-1] > TIMES[-1] - 0.02


def example(name, label, group="", sources=()):
    return Example(Clip(Path(name), label, group=group), synthetic=bool(sources), sources=sources)


def test_each_epoch_balances_classes_and_real_against_synthetic():
    examples = [
        example(f"{label}{n}", label) for label, count in {"a": 2, "b": 10}.items() for n in range(count)
    ]
    examples += [example(f"s{n}", "a", sources=("a0",)) for n in range(50)]
    shelf = {e: Series(TIMES[:1], np.full((1, 1, 1), e.synthetic)) for e in examples}
    batches = Batches(examples, ["a", "b"], shelf, spec_of(TrainOptions(model="head", batch=24)), 0, False)
    for epoch in range(3):
        samples, labels = batches[epoch]
        counts = Counter(zip(labels.tolist(), samples[:, 0, 0].tolist(), strict=True))
        assert abs(counts[0, False] - 6) <= 2 and abs(counts[1, False] - 12) <= 4 and counts[0, True] >= 2
    drawn = torch.cat([batches[n][0][:, 0, 0] for n in range(100)]).float()
    assert drawn.mean() == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_nothing_made_from_a_held_out_recording_is_trained_on(seed):
    real = [example(f"{label}{n}.mp4", label, f"person {n % 4}") for label in "abc" for n in range(8)]
    made = [example(f"s/{e.clip.path}", e.clip.label, sources=(e.clip.path.name,)) for e in real]
    made += [example(f"b/{e.clip.path}", "a", e.clip.group, (e.clip.path.name, "a0.mp4")) for e in real]
    kept, held = hold_out(real + made, 0.25, seed)
    assert len(held) == 6 and len({e.group for e in held}) == 1
    assert not {name for e in kept for name in e.recordings} & {e.clip.path.name for e in held}
    assert sum(not e.synthetic for e in kept) == 18


def test_a_holdout_never_takes_a_whole_class():
    with pytest.raises(InputError, match="only one"):
        hold_out([example("a", "a"), example("b", "b")], 0.5, 0)


def test_measures_agree_with_torchmetrics():
    rng, classes = np.random.default_rng(0), list("abcdefg")
    scores, labels = rng.dirichlet(np.ones(7), 200), rng.integers(7, size=200)
    ours, given = measure(scores, labels, classes), (torch.tensor(scores), torch.tensor(labels), 7)
    assert ours.top1 == pytest.approx(classification.multiclass_accuracy(*given, "micro"))
    assert ours.top5 == pytest.approx(classification.multiclass_accuracy(*given, "micro", top_k=5))
    assert ours.mean_class == pytest.approx(classification.multiclass_accuracy(*given, "macro"))
    assert [*ours.precision.values()] == pytest.approx(
        classification.multiclass_precision(*given, None).tolist()
    )
    assert ours.confusion == classification.multiclass_confusion_matrix(*given).tolist()


def test_a_clip_counts_as_wrong_only_if_no_network_scored_it():
    nan = [np.nan, np.nan]
    fused = fuse(np.array([[[0.9, 0.1], nan, nan], [[0.4, 0.6], [0.7, 0.3], nan]]), [1, 1])
    assert fused[1] == pytest.approx([0.7, 0.3])
    result = measure(fused, np.zeros(3, int), ["a", "b"], ["front", "back", "back"])
    assert (result.top1, result.top5, result.mean_class) == pytest.approx((2 / 3,) * 3)
    assert result.by_view == {"back": 0.5, "front": 1.0}


@pytest.fixture(scope="module")
def poses():
    return Poses.filmed(engine_bridge.studio_scene(demo_motions(1.0)["jumping_jack"], 0.5))


def features(poses):
    stream = Joints()
    series = stream.prepare(Shot("clip", poses.times, None, poses), False)
    return stream.finish(torch.from_numpy(stream.take(series, np.linspace(0, 0.9, 8), None))[None])


def test_keypoint_features_ignore_size_place_and_a_panning_camera(poses):
    pan = 80 * poses.times[:, None] * (1, -0.5)
    moved = replace(poses, points=3 * poses.points + 500 + pan[:, None], camera_shift=pan)
    assert torch.allclose(features(moved), features(poses), atol=1e-4)
    assert not torch.allclose(features(replace(moved, camera_shift=0 * pan)), features(poses), atol=1e-2)


def test_invented_legs_are_hidden_like_unseen_ones(poses):
    legs = np.broadcast_to(np.arange(17) >= 13, poses.confidence.shape)
    unseen = replace(poses, confidence=poses.confidence * ~legs, points=poses.points * ~legs[..., None])
    assert torch.equal(features(replace(poses, invented=legs)), features(unseen))
    assert not features(unseen)[..., 9:, :].any()
