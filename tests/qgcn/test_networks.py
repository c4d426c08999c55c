from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest
import torch

from qgcn.batch import Prediction
from qgcn.config import Preset, TrainConfig
from qgcn.data import detector, posing
from qgcn.data.batches import make_batch
from qgcn.data.dice import Dice
from qgcn.data.pool import MotionPool
from qgcn.learner import Learner
from qgcn.losses import angular_distance, loss_terms, total_loss
from qgcn.networks import build_network, graph
from qgcn.networks.features import normalise
from qgcn.networks.streams import GraphConvolution
from qgcn.weights import load_network, save_network
from skeletal import kinematics, landmarks, skeleton
from skeletal import rotations as rot
from skeletal.detector_errors import DetectorErrors


@pytest.fixture(scope="module")
def pool(stroll):
    return MotionPool.of([stroll(4)])


@pytest.fixture(scope="module")
def batch(pool):
    return make_batch(Dice(np.random.default_rng(0)), pool, 4, None)


@pytest.mark.parametrize("parents", [skeleton.PARENTS, graph.BONE_PARENTS])
def test_the_dense_convolution_is_message_passing(parents):
    torch.manual_seed(0)
    layer, x = GraphConvolution(parents, 5, 4), torch.randn(len(parents), 5)
    down = torch.tensor([(parent, child) for child, parent in enumerate(parents) if parent >= 0]).T
    expected = torch.zeros(len(x), 4)
    for edges, messages in zip(
        (torch.arange(len(x)).repeat(2, 1), down, down.flip(0)), layer.weights(x).chunk(3, -1), strict=True
    ):
        sent, received = (nodes.bincount()[nodes] + 0.001 for nodes in edges)
        expected.index_add_(0, edges[1], messages[edges[0]] * (sent * received)[:, None] ** -0.5)
    assert torch.allclose(layer(x[None, None])[0, 0], expected, atol=1e-5)


def test_an_edge_holds_its_angle_to_the_parent_bone(batch):
    seen = batch[0]._replace(confidence=torch.ones_like(batch[0].confidence), points=batch[0].points.clone())
    seen.points[:, :, [5, 7, 9]] = torch.tensor([[0, 0], [0.1, 0], [0.1, 0.1]])
    edges = graph.GraphInputs()(normalise(seen))[1]
    assert torch.allclose(edges[0, 0, skeleton.INDEX["LeftHand"] - 1, :2], torch.tensor([0.0, 1]), atol=1e-4)


def test_the_angular_loss_is_the_angle_whatever_the_sign():
    a, b = rot.normalize(np.random.default_rng(0).normal(size=(2, 50, 4)))
    assert np.allclose(
        angular_distance(torch.tensor(a), -torch.tensor(b)), rot.angle_between(a, b), atol=1e-3
    )


def test_a_perfect_prediction_has_no_loss_and_a_finite_gradient(batch):
    truth = batch[1]
    perfect = {name: getattr(truth, name).clone() for name in Prediction._fields} | {
        "contacts": 40 * truth.contacts - 20
    }
    predicted = Prediction(**{name: value.requires_grad_() for name, value in perfect.items()})
    loss = total_loss(loss_terms(predicted, truth))
    loss.backward()
    assert loss < 0.01
    assert all(value.grad.isfinite().all() for value in predicted)


@pytest.mark.parametrize("preset", get_args(Preset))
def test_each_network_learns_and_ignores_unseen_points(batch, preset):
    torch.manual_seed(0)
    network, (seen, truth), losses = build_network(preset), batch, []
    optimiser = torch.optim.Adam(network.parameters(), 5e-4)
    for _ in range(12):
        optimiser.zero_grad()
        losses.append(total_loss(loss_terms(network(seen), truth)))
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < 0.9 * losses[0]
    junk = seen._replace(points=torch.where(seen.confidence[..., None] > 0, seen.points, 7.0))
    answer = network.eval()(seen)
    assert torch.allclose(network(junk).rotations, answer.rotations, atol=1e-5)
    assert torch.allclose(answer.rotations.norm(dim=-1), torch.ones(()), atol=1e-4)
    assert network(seen._replace(confidence=0 * seen.confidence)).rotations.isfinite().all()


def test_training_points_are_the_truth_seen_through_the_camera(pool):
    seen, truth = make_batch(Dice(np.random.default_rng(1)), pool, 64, None)
    joints = (
        truth.root[:, :, None] + truth.joints[:, :, [skeleton.BODY.index(j) for j in skeleton.LIMB_JOINTS]]
    )
    projected = joints[..., :2] / -joints[..., 2:] * truth.focal[..., None, None]
    metres = (
        (projected - seen.points[:, :, landmarks.LIMBS]).norm(dim=-1)
        * -joints[..., 2]
        / truth.focal[..., None]
    ).mean((1, 2))
    assert metres.min() < 1e-5 and 0.01 < metres[metres > 1e-5].median() < 0.06
    assert (truth.root[..., 2] < -0.3).all() and (seen.times.diff() >= 0).all()


def test_the_second_half_of_a_run_has_its_own_share_of_captured_windows(pool):
    config = TrainConfig(steps=4, validate_every=1, batch=32, late_as_captured=1)
    learner, shares = Learner(torch.nn.Identity(), config, (pool, None), (pool, None)), []
    for epoch in range(4):
        learner.trainer = SimpleNamespace(current_epoch=epoch, global_rank=0)
        (_, truth), *_ = learner.train_dataloader()
        lengths, captured = truth.offsets.norm(dim=(2, 3)), pool.offsets.norm(dim=(1, 2))
        shares.append(((lengths - captured).abs().amin(1) < 1e-6).float().mean())
    assert max(shares[:2]) < 0.6 and min(shares[2:]) == 1


def test_the_tensor_kinematics_are_the_skeletons(batch):
    truth = batch[1]
    offsets = torch.tensor(landmarks.OFFSETS, dtype=torch.float32)[None, None]
    points = posing.locate(*posing.forward(truth.rotations, truth.offsets), offsets)
    expected = kinematics.forward(truth.rotations.numpy(), truth.offsets.numpy(), np.zeros(3))
    assert np.allclose(points, landmarks.locate(*expected), atol=1e-5)


def test_wandering_noise_has_unit_spread_and_forgets_at_its_pace():
    noise = Dice(np.random.default_rng(0)).wander(torch.tensor([[0, 0.1, 0.6, 9]]), (20000,), 0.5)[0]
    assert np.allclose(np.cov(noise)[1], np.exp(-np.array([0.1, 0, 0.5, 8.9]) / 0.5), atol=0.03)


def test_borrowed_errors_keep_their_bias_but_are_not_copies():
    rng = np.random.default_rng(0)
    made = rng.normal((0.1, 0, 0), 0.03, (300, 23, 3))
    errors = DetectorErrors(rng.normal(size=(300, 23, 3)), made, np.full((300, 23), 0.7))
    points = torch.tensor(rng.normal(size=(200, 1, 65, 3)), dtype=torch.float32)
    nothing = detector.Sighting(0 * points, 0 * points[..., 0])
    error, confidence = (
        a[:, 0, :23].numpy() for a in detector.borrowed_sighting(Dice(rng), points, errors, nothing)
    )
    assert np.allclose(error.mean((0, 1)), (0.0825, 0, 0), atol=0.005) and np.allclose(confidence, 0.7)
    assert 0.02 < error[..., 1].std() < 0.035
    ours, theirs = (rot.normalize(a[..., 1:].reshape(len(a), -1)) for a in (error, made))
    assert np.median((ours @ theirs.T).max(axis=1)) < 0.9


def test_weights_of_any_depth_load(tmp_path):
    save_network(build_network("wide", 2), "wide", tmp_path / "shallow.safetensors")
    assert len(load_network(tmp_path / "shallow.safetensors").frame_layers) == 2
