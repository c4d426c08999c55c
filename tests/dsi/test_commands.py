import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import dsi
from dsi.__main__ import main
from dsi.evaluation import measures
from dsi.learned import network, training
from dsi.learned.examples import Examples
from dsi.learned.loss import losses
from dsi.options import Recipe
from fourA.demo_motions import demo_motions
from skeletal import rotations as rot
from skeletal.bvh import write_bvh
from skeletal.errors import InputError

TINY = Recipe(epochs=2, steps=30, batch=64, width=32, depth=1, learning_rate=0.01, precision="float32")


@pytest.fixture(scope="module")
def mocap(tmp_path_factory, stroll):
    folder, rows = tmp_path_factory.mktemp("mocap"), ["file\tsplit"]
    for split in ("train", "val"):
        for name, motion in (demo_motions(3) | {"walk": stroll()}).items():
            write_bvh(motion, folder / f"{split} {name}.bvh")
            rows.append(f"{split} {name}.bvh\t{split}")
    (folder / "clips.tsv").write_text("\n".join(rows))
    return folder


def test_training_learns_and_resumes_to_the_same_weights(mocap, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_SAMPLE_SIZE", 256)
    whole = training.train(mocap, tmp_path / "whole", TINY)
    errors = np.genfromtxt(tmp_path / "whole/logs/version_0/metrics.csv", delimiter=",", names=True)["val_mm"]
    first, second = errors[np.isfinite(errors)]
    assert second < first

    def stop_after_one_epoch(learner):
        if learner.current_epoch == 1:
            raise InterruptedError

    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(training._Learner, "on_train_epoch_start", stop_after_one_epoch)
        training.train(mocap, tmp_path / "broken", TINY)
    with pytest.raises(InputError, match="other options"):
        training.train(mocap, tmp_path / "broken", replace(TINY, width=16))
    resumed = network.load_weights(training.train(mocap, tmp_path / "broken", TINY))
    np.testing.assert_equal(resumed, network.load_weights(whole))

    keys = demo_motions(2)["kick"].take(slice(None, None, 10))
    ours, shipped = (
        dsi.interpolate(keys, 30, "learned", settings=dsi.Settings(weights=path)) for path in (whole, None)
    )
    assert not np.allclose(ours.rotations, shipped.rotations)


def test_a_perfect_prediction_has_a_finite_gradient(stroll):
    batch = next(Examples([stroll()], augment=True).batches(1, 16, np.random.default_rng(0)))
    batch = {name: torch.from_numpy(array) for name, array in (batch | {"truth": batch["line"]}).items()}
    terms, contacts = torch.zeros(16, 14, 76, requires_grad=True), torch.zeros(16, 14, 4)
    parts = losses(network.Prediction(terms[:, :2], terms[:, 2:], contacts), batch)
    sum(parts.values()).backward()
    assert parts["joints"] < 0.002
    assert terms.grad.isfinite().all()


def test_evaluate_reports_every_part(mocap, capsys, monkeypatch):
    monkeypatch.setattr("dsi.evaluation.scores._SPLICES", 3)
    main(["evaluate", "--mocap", str(mocap), "--methods", "slerp", "learned", "--json"])
    tables = json.loads(capsys.readouterr().out)
    assert tables["res"]["learned"]["error, mm"] < tables["res"]["slerp"]["error, mm"]
    assert tables["uniform"]["slerp"]["range / truth"] < 1
    assert 0 < tables["gaps"]["slerp"]["L2Q 5"] < tables["gaps"]["slerp"]["L2Q 30"]
    assert tables["cuts"]["all, as recorded"]["found"] > 0.7
    assert tables["trusted"]["learned"]["largest change, mm"] < 0.01


def test_measures_on_known_answers(posed):
    keys = posed([0, 1, 2], [10, 70, 40])
    assert np.degrees(measures.range_of_motion(keys).max()) == pytest.approx(60, abs=0.1)
    assert measures.joint_error(keys.transformed(rot.IDENTITY, 5.0), keys).max() < 1e-9
    turned = rot.about(rot.X, np.full((1, 4), np.pi / 2))
    assert measures.l2q(-turned, rot.identity(1, 4)) == pytest.approx(4 * np.sin(np.pi / 8))
    assert measures.l2p(np.ones((5, 3, 3)), np.zeros((5, 3, 3)), np.full((3, 3), 2)) == pytest.approx(1.5)
    # All the power moves by one bin.
    slow, fast = np.cos(2 * np.pi * np.arange(16)[:, None] / 16 * np.array([1, 2])[:, None, None, None])
    assert measures.npss(slow, fast) == pytest.approx(1)


def test_the_plot_is_written_and_spares_other_files(stroll, tmp_path):
    walk, path = stroll(2), tmp_path / "ángulos 1.PNG"
    keys = walk.take(slice(None, None, 8))
    for _ in range(2):
        dsi.plot_angles(keys, path, original=walk, methods=["pi", "learned"])
    pixels = np.asarray(Image.open(path).convert("RGB"), int)
    assert (pixels[..., 0] - pixels[..., 2] > 100).sum() > 1000
    Image.new("RGB", (4, 4)).save(path)
    for options, cause in (({}, "not written by fourA"), ({"joint": "Elbow"}, "unknown joint")):
        with pytest.raises(InputError, match=cause):
            dsi.plot_angles(keys, path, methods=["slerp"], **options)
    assert Image.open(path).size == (4, 4)
    with pytest.raises(InputError, match="must end in"):
        dsi.plot_angles(keys, tmp_path / "plot.txt")
