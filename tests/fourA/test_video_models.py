import numpy as np
import pytest
import safetensors.torch
import timm
import torch
import transformers

import fourA
from fourA import InputError, TrainOptions
from fourA.demo_motions import demo_motions
from fourA.flow.network import Hourglass, hourglass_file, save_hourglass
from fourA.recognition.examples import find_examples
from fourA.recognition.models import spec_of
from fourA.recognition.recogniser import load_recogniser

# On Kinetics-400's classes, from the model zoo of MMAction2 1.2.0 (configs/recognition/*/metafile.yml, and
# the README for VideoMAE). r3d is the ResNet-50 of Hara et al., which has 46.2 M without its classifier.
PUBLISHED = {
    "videomae": 87e6,
    "tanet": 25.6e6,
    "tpn": 91_498_336,
    "x3d": 3_794_322,
    "i3d": 28.0e6,
    "i3d-nonlocal": 35.4e6,
    "tsn": 24.33e6,
    "r3d": 46.2e6 + 2049 * 400,
}


def network_of(model, shape, classes=3):
    spec = spec_of(TrainOptions(model=model))
    return spec.build(classes, shape).eval(), spec.load_published


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("video-models")
    for action, motion in list(demo_motions(0.8).items())[1:3]:
        fourA.save_motion(motion, folder / "motions" / action / f"{action}.bvh")
    filming = fourA.RenderOptions(views=2, size="128x96")
    return fourA.augment(folder / "motions", folder / "clips", None, filming, workers=1).folder


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    """An image model under torchvision's names, and its file."""
    torch.manual_seed(0)
    model, path = (
        timm.create_model("resnet50", zero_init_last=False),
        tmp_path_factory.mktemp("w") / "r50.pth",
    )
    model(torch.randn(4, 3, 32, 32))
    torch.save(model.state_dict(), path)
    return model.eval(), str(path)


@pytest.mark.parametrize("model", PUBLISHED)
def test_each_has_its_published_size(model):
    spec = spec_of(TrainOptions(model=model))
    # VideoMAE's positions are no parameters, and take seconds to fill at full size.
    with torch.device("meta"):
        network = spec.build(400, (3, spec.frames, 32, 32))
    assert sum(weight.numel() for weight in network.parameters()) == pytest.approx(PUBLISHED[model], rel=0.02)


@pytest.mark.parametrize(
    "model", ["videomae", "tanet", "tpn", "x3d", "i3d-nonlocal", "surreact", "r3d-parts", "tsn", "tsn-flow"]
)
def test_shrunk_it_learns_a_tiny_set_by_heart(model, clips, foura, tmp_path):
    size = {"tpn": 32, "r3d-parts": 24}.get(model, 16)
    small = ("--shrink", 4 if model == "i3d-nonlocal" else 8, "--size", size)
    run = ("--frames", 4, "--steps", 40, "--batch", 4, "--no-jitter", "--workers", 1)
    foura("train", "--synthetic", clips, "--out", tmp_path, "--model", model, *small, *run)
    assert foura("evaluate", tmp_path, clips, "--workers", 1)["top1"] == 1


def test_a_run_keeps_the_hourglass_that_it_learned_from(clips, foura, tmp_path):
    own = tmp_path / "own.safetensors"
    save_hourglass(Hourglass(8), own)
    small = ("--model", "r3d-flow", "--shrink", 8, "--size", 16, "--frames", 4, "--steps", 2, "--workers", 1)
    foura("train", "--synthetic", clips, "--out", tmp_path / "run", "--hourglass", own, *small)
    weights = own.read_bytes()
    own.unlink()
    (member,) = load_recogniser((tmp_path / "run").rename(tmp_path / "moved")).members
    assert hourglass_file(member.spec.stream.hourglass).read_bytes() == weights


@pytest.mark.parametrize("model", ["r3d", "tsn-flow"])
def test_small_samples_show_what_large_ones_do(model, clips):
    example, batches = find_examples(clips)[0], []
    for shrink in (1, 4):
        stream = spec_of(TrainOptions(model=model, shrink=shrink, size=48, jitter=False)).stream
        opened = stream.open(example)
        sample = stream.take(opened, opened.times[[len(opened.times) // 2]], np.random.default_rng(0))
        batches.append(stream.finish(torch.from_numpy(sample[None])))
    assert batches[0].shape == batches[1].shape == (1, 3 if model == "r3d" else 10, 1, 48, 48)
    assert np.corrcoef(*(batch.flatten() for batch in batches))[0, 1] > 0.6


@pytest.mark.parametrize("model", ["tsn", "tpn", "i3d-nonlocal"])
def test_an_inflated_image_model_sees_a_still_as_before(model, resnet):
    (images, path), picture = resnet, torch.randn(1, 3, 32, 32)
    frames = {"tsn": 1, "tpn": 9, "i3d-nonlocal": 96}[model]
    network, load = network_of(model, (3, frames, 32, 32))
    load(network, path)
    # In its deeper stages the clip's two ends would be felt in the middle.
    stages = {"tsn": 4, "tpn": 2, "i3d-nonlocal": 2}[model]
    with torch.no_grad():
        maps = picture[:, :, None].expand(-1, -1, frames, -1, -1)
        for layer in list(network.backbone)[: 2 + stages]:
            maps = layer(maps)
        expected = images.forward_intermediates(picture, [stages], intermediates_only=True)[0]
    torch.testing.assert_close(maps[:, :, maps.shape[2] // 2], expected, atol=1e-3 * expected.max(), rtol=0)


def test_flow_starts_from_the_mean_of_the_colours(resnet):
    network, load = network_of("tsn-flow", (10, 3, 32, 32))
    load(network, resnet[1])
    torch.testing.assert_close(network.backbone.conv1.conv.weight[:, 7, 0], resnet[0].conv1.weight.mean(1))


def test_a_checkpoint_fills_all_but_the_classifier_of_its_own_model_only(resnet, tmp_path):
    trained, load = network_of("x3d", (3, 4, 32, 32), classes=400)
    state = {name.replace("classifier", "cls_head.fc2"): t + 1 for name, t in trained.state_dict().items()}
    torch.save({"meta": {}, "state_dict": state}, path := tmp_path / "x3d.pth")
    network = network_of("x3d", (3, 4, 32, 32))[0]
    load(network, str(path))
    assert torch.equal(network.cls_head.fc1.weight, state["cls_head.fc1.weight"])
    assert network.classifier.weight.shape == (3, 2048) and network.classifier.weight.abs().max() < 0.1

    with pytest.raises(InputError, match=r"r50\.pth: not weights for x3d"):
        load(network, resnet[1])
    with pytest.raises(InputError, match="no such file"):
        load(network, str(tmp_path / "missing.pth"))
    with torch.device("meta"):
        other, load = network_of("i3d-nonlocal", (3, 4, 32, 32))
    with pytest.raises(InputError, match=r"x3d\.pth: not weights for i3d-nonlocal"):
        load(other, str(path))
    torch.save({"meta": {"cfg": "dict(mode='embedded_gaussian')"}, "state_dict": {}}, path)
    with pytest.raises(InputError, match="Gaussian"):
        load(other, str(path))


@pytest.mark.parametrize("kind", ["VideoMAEForVideoClassification", "VideoMAEForPreTraining"])
def test_videomae_takes_a_folder_of_hugging_face(kind, tmp_path):
    torch.manual_seed(0)
    spec = spec_of(TrainOptions(model="videomae"))
    network, clip = spec.build(3, (3, 2, 16, 16), shrink=8).eval(), torch.randn(1, 3, 2, 16, 16)
    config = transformers.VideoMAEConfig(
        **network.videomae.config.to_dict() | {"decoder_num_hidden_layers": 1}
    )
    config.use_mean_pooling = kind.endswith("Classification")
    published = getattr(transformers, kind)(config).eval()
    for weight in published.parameters():
        torch.nn.init.normal_(weight, std=0.1)
    published.save_pretrained(tmp_path)
    spec.load_published(network, str(tmp_path))
    published.videomae.layernorm = None
    tokens = (model.videomae(clip.transpose(1, 2)).last_hidden_state for model in (network, published))
    torch.testing.assert_close(*tokens)

    safetensors.torch.save_file({"pooler.weight": torch.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="not weights for videomae"):
        spec.load_published(network, str(tmp_path))
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(InputError, match=r"with model\.safetensors"):
        spec.load_published(network, str(tmp_path))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "stgcn", "shrink": 2}, "takes no shrink"),
        ({"model": "i3d", "shrink": 2, "weights": "i3d.pth"}, "not shrunk"),
        ({"model": "i3d", "shrink": 3}, "one of 1, 2, 4, 8"),
    ],
)
def test_what_cannot_shrink_says_so(settings, cause):
    with pytest.raises(InputError, match=cause):
        spec_of(TrainOptions(**settings))
