import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import safetensors.torch
import torch

import qgcn
from fourA.demo_motions import demo_motions
from qgcn import cli
from qgcn.data.views import camera_for, see
from qgcn.learner import Learner
from qgcn.networks import build_network
from qgcn.weights import load_network
from skeletal.bvh import write_bvh
from skeletal.detector_errors import DetectorErrors
from skeletal.errors import InputError
from skeletal.motion import Motion


@pytest.fixture(scope="module")
def mocap(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mocap")
    for name, motion in demo_motions(2).items():
        write_bvh(motion, folder / f"{name}.bvh")
    return folder


def dying_at(epoch, number, step=Learner.training_step):
    def dying(self, batch, index):
        if (self.current_epoch, index) == (epoch, number):
            raise MemoryError
        step(self, batch, index)

    return dying


def test_an_interrupted_run_resumes_to_the_same_weights(mocap, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    DetectorErrors(rng.normal(size=(9, 23, 3)), rng.normal(0, 0.01, (9, 23, 3)), np.ones((9, 23))).save(
        tmp_path / "e.npz"
    )
    config = qgcn.TrainConfig(
        mocap=mocap,
        detector_errors=tmp_path / "e.npz",
        out=tmp_path / "whole",
        steps=5,
        validate_every=2,
        batch=2,
    )
    qgcn.train(config)
    broken = replace(config, out=tmp_path / "broken")
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(Learner, "training_step", dying_at(1, 1))
        qgcn.train(broken)
    with pytest.raises(InputError, match="was started with batch 2"):
        qgcn.train(replace(broken, batch=3))
    qgcn.train(broken)
    whole, resumed = (safetensors.torch.load_file(run.out / "qgcn.safetensors") for run in (config, broken))
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    assert [row["step"] for row in json.loads((broken.out / "curves.json").read_text())] == [2, 4, 5]


def test_a_run_and_weights_of_format_1_have_no_corrector_and_still_serve(mocap, tmp_path, monkeypatch):
    config = qgcn.TrainConfig(mocap=mocap, out=tmp_path / "old", depth=1, steps=2, validate_every=1, batch=2)
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr("qgcn.training.build_network", partial(build_network, corrected=False))
        patch.setattr("qgcn.weights.FORMAT_VERSION", 1)
        patch.setattr(Learner, "training_step", dying_at(1, 0))
        qgcn.train(config)
    assert load_network(config.out).corrector is None

    qgcn.train(replace(config, out=tmp_path / "new", init=config.out, learning_rate=0))
    before, after = (load_network(tmp_path / name) for name in ("old", "new"))
    assert torch.equal(before.head.weight, after.head.weight) and not after.corrector.head.weight.any()
    assert qgcn.train(config)["step"] == 2


def test_the_commands_train_in_two_processes_then_score_and_lift(mocap, stroll, tmp_path, capsys):
    def run(*words):
        cli.main([*map(str, words), "--json"])
        return json.loads(capsys.readouterr().out)

    out = tmp_path / "run"
    sizes = ["--preset=videopose3d", "--steps=20", "--validate-every=10", "--batch=4", "--processes=2"]
    assert (
        run("train", "--mocap", mocap, "--out", out, *sizes)["val_loss"]
        < json.loads((out / "curves.json").read_text())[0]["val_loss"]
    )
    assert (out / "curves.png").exists() and json.loads((out / "config.json").read_text())["processes"] == 2

    table = run("evaluate", "--mocap", mocap, "--split", "train", "--conditions", "clean", "res")
    assert table["clean"]["lifter"]["mpjpe_mm"] < table["clean"]["mean pose"]["mpjpe_mm"] / 2
    assert "foot_slide_mm" in table["clean"]["lifter"] and "foot_slide_mm" not in table["res"]["lifter"]

    walk = stroll(1)
    see(walk, camera_for(walk, 0.1, np.random.default_rng(0))).save(tmp_path / "points.npz")
    run("lift", tmp_path / "points.npz", "--out", tmp_path / "keys.npz", "--lifter", out)
    assert np.array_equal(Motion.load(tmp_path / "keys.npz").times, walk.times)


def test_other_weights_are_refused(tmp_path):
    safetensors.torch.save_file({"a": torch.zeros(1)}, tmp_path / "other.safetensors")
    (tmp_path / "text.safetensors").write_text("no weights here")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="not the weights of a fourA lifter"):
            load_network(path)
