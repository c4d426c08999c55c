import hashlib
import http.server
import io
import subprocess
import sys
import threading
import types
import zipfile
from functools import partial

import cv2
import numpy as np
import onnx
import pytest
import safetensors.torch
import timm
import torch
import torch.nn.functional as F
from scipy.ndimage import map_coordinates

from fourA.pose import topdown
from fourA.pose.topdown import check_model, heatmaps, mmpose_adapter, open_model, published, winograd
from fourA.pose.topdown.checkpoints import read_checkpoint
from fourA.pose.topdown.confidence import confidence
from fourA.pose.topdown.crop import Crops
from fourA.pose.topdown.hrnet import HRNet
from skeletal.errors import InputError
from skeletal.keypoints import Keypoints

MEAN, DEVIATION = np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])


def blobs(centres, size=(48, 64), sigma=2.0):
    y, x = np.mgrid[: size[1], : size[0]]
    squared = (x - centres[:, 0, None, None]) ** 2 + (y - centres[:, 1, None, None]) ** 2
    return np.exp(-squared / (2 * sigma**2)).astype(np.float32)


def test_a_crop_samples_the_padded_box_and_maps_back():
    picture = cv2.resize(np.random.default_rng(0).integers(0, 256, (9, 12, 3), np.uint8), (320, 240))
    # A tall box and a wide one. Padded and widened, they are 120x160 and 150x200.
    crops = Crops(np.array([[140, 50, 180, 178], [100, 110, 220, 130]]), (48, 64))
    corners = crops.to_picture(np.array([[[0, 0], [48, 64]]] * 2))
    assert np.allclose(corners, [[[100, 34], [220, 194]], [[85, 20], [235, 220]]])
    y, x = np.mgrid[:64, :48]
    for crop, (low, high) in zip(crops.cut([picture] * 2), corners, strict=True):
        places = [low[1] + y * (high[1] - low[1]) / 64, low[0] + x * (high[0] - low[0]) / 48]
        expected = np.stack([map_coordinates(picture[..., c] * 1.0, places, order=1) for c in range(3)], -1)
        assert np.abs(crop.transpose(1, 2, 0) * DEVIATION + MEAN - expected).max() < 1


def test_a_crop_samples_at_thirty_seconds_of_a_pixel_like_the_opencv_of_mmpose():
    picture = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    # Padded, the box is 64x128 from (100.01, 50.02): every second pixel, moved by 0 and by 1/32.
    (crop,) = Crops(np.array([[106.41, 62.82, 157.61, 165.22]]), (32, 64)).cut([picture])
    expected = np.floor(picture[50:178:2, 100:164:2] * (31 / 32) + picture[51:179:2, 100:164:2] / 32 + 0.5)
    assert np.abs(crop.transpose(1, 2, 0) * DEVIATION + MEAN - expected).max() < 0.01


def test_dark_finds_the_centre_between_pixels_and_plain_decoding_steps_a_quarter():
    centres = np.random.default_rng(0).uniform(10, 38, (133, 2))
    assert np.abs(heatmaps.decode(blobs(centres), dark=True)[0] - centres).max() < 0.01
    plain, scores = heatmaps.decode(blobs(centres), dark=False)
    assert np.array_equal(plain, centres.round() + 0.25 * np.sign(centres - centres.round()))
    assert np.array_equal(scores, blobs(centres).max((1, 2)))


@pytest.mark.parametrize("background", [0, -0.45])
def test_dark_near_the_peak_equals_dark_on_the_whole_heatmap(background):
    rng = np.random.default_rng(1)
    maps = blobs(rng.uniform(0, (47, 63), (200, 2))) + rng.uniform(0, 0.1, (200, 64, 48)) + background
    for heatmap, point in zip(maps, heatmaps.decode(maps, dark=True)[0], strict=True):
        y, x = np.unravel_index(heatmap.argmax(), heatmap.shape)
        step = np.zeros(2)
        if 2 <= x < 46 and 2 <= y < 62:
            blurred = cv2.GaussianBlur(heatmap, (11, 11), 0, borderType=cv2.BORDER_CONSTANT)
            log = np.log(np.maximum(blurred * heatmap.max() / blurred.max(), 1e-10))
            slopes = np.gradient(log[y - 2 : y + 3, x - 2 : x + 3])
            hessian = np.array([np.gradient(slope) for slope in slopes])[..., 2, 2]
            step = np.linalg.solve(hessian, np.array(slopes)[:, 2, 2])[::-1]
        assert np.allclose(point, (x, y) - step, atol=1e-4)


@pytest.mark.parametrize("dark", [False, True])
def test_heatmaps_without_a_peak_decode_to_numbers(dark):
    maps = np.stack([np.zeros((64, 48)), -np.ones((64, 48)), -np.ones((64, 48))])
    maps[2, 30, 20] = 0.1
    assert heatmaps.decode(maps, dark)[0].tolist() == [[-1, -1], [-1, -1], [20, 30]]


def test_the_flip_test_swaps_sides_and_shifts_a_column():
    twins = {0: 0, 5: 6, 17: 20, 23: 39, 31: 31, 40: 49, 51: 51, 54: 58, 59: 68, 62: 65, 63: 70, 64: 69}
    twins |= {71: 77, 78: 82, 83: 87, 88: 90, 91: 112, 111: 132}
    assert {point: heatmaps.MIRRORED[point] for point in twins} == twins
    assert np.array_equal(heatmaps.MIRRORED[heatmaps.MIRRORED], np.arange(133))
    centres = np.random.default_rng(0).uniform(12, 36, (133, 2))
    in_mirror = (centres * (-1, 1) + (48, 0))[heatmaps.MIRRORED]
    assert np.allclose(heatmaps.with_mirror(blobs(centres), blobs(in_mirror)), blobs(centres), atol=1e-5)


@pytest.mark.parametrize("shape", [(16, 3, 2), (48, 24, 18), (128, 30, 25)])
def test_winograd_blocks_equal_direct_convolutions(shape):
    torch.manual_seed(0)
    channels = shape[0]
    filters, biases = (
        torch.randn(4, channels, channels, 3, 3) / (9 * channels) ** 0.5,
        torch.randn(4, channels),
    )
    start = expected = torch.randn(1, *shape)
    for i in (0, 2):
        inner = F.conv2d(expected, filters[i], biases[i], padding=1).relu()
        expected = (expected + F.conv2d(inner, filters[i + 1], biases[i + 1], padding=1)).relu()
    transformed = [winograd.transform_filters(weights) for weights in filters.numpy()]
    result = winograd.residual_blocks(start[0].permute(1, 2, 0).numpy(), transformed, list(biases.numpy()))
    assert np.abs(result - expected[0].permute(1, 2, 0).numpy()).max() < 1e-4


def test_hrnet_equals_timm_s_plain_network_on_an_old_checkpoint(tmp_path):
    torch.manual_seed(0)
    size, boxes = (96, 128), np.array([[20, 10, 90, 110], [-10, 30, 100, 90]])
    pictures = [
        cv2.resize(p, (160, 120)) for p in np.random.default_rng(0).integers(0, 256, (2, 9, 9, 3), np.uint8)
    ]
    crops = Crops(boxes, size)
    inputs = torch.from_numpy(crops.cut(pictures))
    backbone = timm.create_model("hrnet_w32", features_only=True, feature_location="", out_indices=(1,))
    head = torch.nn.Conv2d(32, 133, 1)
    with torch.no_grad():
        for layer in backbone.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1
                layer.weight.uniform_(0.2, 0.6)
                layer.bias.normal_(0, 0.1)
        backbone.train()(inputs)
        head.weight.abs_().div_(12)
        direct, mirrored = (head(backbone.eval()(x)[0]).numpy() for x in (inputs, inputs.flip(-1)))
    state = {f"backbone.{name}": t for name, t in backbone.state_dict().items()}
    state |= {f"keypoint_head.final_layer.{name}": t for name, t in head.state_dict().items()}
    state = {name: t for name, t in state.items() if not name.startswith("backbone.stage4.2.fuse_layers.1")}
    path = tmp_path / "old.pth"
    meta = {"config": "data_cfg = dict(image_size=[96, 128])\ntest_cfg = dict(unbiased_decoding=True)"}
    torch.save({"meta": meta, "state_dict": state}, path, _use_new_zipfile_serialization=False)

    threads = torch.get_num_threads()
    model = open_model("hrnet", str(path), "cpu")
    assert model is open_model("hrnet", str(path), "cpu")
    assert (model.size, model.dark, model.flip_test) == (size, True, True)
    for model.flip_test, model.dark in [(True, True), (False, False)]:
        maps = map(heatmaps.with_mirror, direct, mirrored) if model.flip_test else direct
        peaks, heights = map(np.array, zip(*(heatmaps.decode(m, model.dark) for m in maps), strict=True))
        points, scores = model(pictures, boxes)
        assert (np.abs(points - crops.to_picture(4 * peaks)).max(-1) < 0.1).mean() > 0.99
        assert np.allclose(scores, heights.clip(0, 1), atol=1e-4) and 0 < np.median(scores) < 1
    assert [result.shape for result in model([], np.empty((0, 4)))] == [(0, 133, 2), (0, 133)]
    assert torch.get_num_threads() == threads
    open_model.cache_clear()


@pytest.mark.parametrize(
    ("name", "head", "message"),
    [
        ("body.pth", (17, 32, 1, 1), "not an HRNet-W32 or W48 with a head for 133 points"),
        ("w48_udp.pth", (133, 48, 1, 1), "trained with UDP"),
        ("w48_380x288.pth", (133, 48, 1, 1), r"multiples of 32, not \(288, 380\)"),
        ("headless.pth", (133, 32, 1, 1), "not an HRNet-W32: it has no backbone.conv1.weight"),
    ],
)
def test_other_networks_are_refused(tmp_path, name, head, message):
    torch.save({"head.final_layer.weight": torch.zeros(head)}, tmp_path / name)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        HRNet(tmp_path / name)


@pytest.mark.parametrize("zipped", [False, True])
def test_mmengine_s_bookkeeping_is_skipped(tmp_path, monkeypatch, zipped):
    name = "mmengine.logging.history_buffer"
    kind = type("HistoryBuffer", (), {"__module__": name})
    history = kind()
    history.values = np.arange(3.0)
    meta = {"cfg": "unbiased=True", "seed": np.int64(3), "dataset_meta": {"sigmas": np.ones(133)}}
    stored = {"meta": meta, "message_hub": {"loss": history}, "state_dict": {"module.head.w": torch.ones(2)}}
    with monkeypatch.context() as patch:
        for module in ("mmengine", "mmengine.logging", name):
            patch.setitem(sys.modules, module, types.SimpleNamespace(HistoryBuffer=kind))
        torch.save(stored, tmp_path / "new.pth", _use_new_zipfile_serialization=zipped)
    tensors, config = read_checkpoint(tmp_path / "new.pth")
    assert list(tensors) == ["head.w"] and tensors["head.w"].tolist() == [1, 1] and config == "unbiased=True"


@pytest.mark.parametrize("zipped", [False, True])
def test_safetensors_load_and_code_or_damage_does_not(tmp_path, zipped):
    safetensors.torch.save_file({"keypoint_head.w": torch.ones(2)}, tmp_path / "a.safetensors")
    assert list(read_checkpoint(tmp_path / "a.safetensors")[0]) == ["head.w"]

    class Runs:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"meta": Runs()}, tmp_path / "code.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError, match=r"code.pth: not loaded, because it would run \S*open"):
        read_checkpoint(tmp_path / "code.pth")
    assert not (tmp_path / "ran").exists()
    view = torch.arange(12.0).view(3, 4).T[1:]
    torch.save({"w": view}, tmp_path / "whole.pth", _use_new_zipfile_serialization=zipped)
    assert torch.equal(read_checkpoint(tmp_path / "whole.pth")[0]["w"], view)
    (tmp_path / "cut.pth").write_bytes((tmp_path / "whole.pth").read_bytes()[:-4])
    with pytest.raises(InputError, match=r"cut.pth: not a PyTorch checkpoint"):
        read_checkpoint(tmp_path / "cut.pth")


def red_finder(batch="N", points=133, height=1.0):
    """An ONNX model that puts every point on the reddest pixel, scoring `height` for pure red."""
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 13]>
        finder (float[{batch}, 3, 64, 48] input) => (float[?, ?, ?] simcc_y, float[?, ?, ?] simcc_x) {{
            first = Constant <value = int64[1] {{0}}> ()
            scale = Constant <value = float {{{height * DEVIATION[0] / (255 - MEAN[0])}}}> ()
            repeats = Constant <value = float[3] {{1, {points}, 2}}> ()
            red = Gather <axis = 1> (input, first)
            scaled = Mul(red, scale)
            columns = ReduceMax <axes = [2], keepdims = 0> (scaled)
            rows = ReduceMax <axes = [3], keepdims = 0> (scaled)
            simcc_x = Resize(columns, , repeats)
            simcc_y = Resize(rows, , repeats)
        }}""")
    return model.SerializeToString()


def zipped(model):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("20230928/rtmpose_onnx/end2end.onnx", model)
        archive.writestr("__MACOSX/._end2end.onnx", "resource fork")
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("any.onnx", red_finder(height=0.8).replace(b"simcc_y", b"a_first")),
        ("pairs.zip", zipped(red_finder(batch=2, height=8.0))),
    ],
    ids=["any batch, other names", "zip, fixed batch, tenfold scores"],
)
def test_rtmw_finds_a_red_dot_in_each_picture(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    dots = np.array([[60, 40], [100, 80], [75, 66]])
    pictures = [
        cv2.circle(np.zeros((120, 160, 3), np.uint8), dot.tolist(), 2, (255, 0, 0), -1) for dot in dots
    ]
    pictures = [cv2.circle(picture, (85, 50), 3, (0, 0, 255), -1) for picture in pictures]
    model = open_model("rtmw", str(tmp_path / name))
    points, scores = model(pictures, np.array([[50, 30, 90, 70], [70, 45, 110, 95], [60, 40, 100, 90]]))
    assert points.shape == (3, 133, 2) and np.abs(points - dots[:, None]).max() < 2
    assert np.allclose(scores, 0.8, atol=1e-3)
    assert model([], np.empty((0, 4)))[0].shape == (0, 133, 2)


def test_detect_gives_a_model_the_person_s_box_and_keeps_its_answer(waving, encode, foura, tmp_path):
    (tmp_path / "red.onnx").write_bytes(red_finder())
    hips = waving[1].camera.project(waving[0].root[:, None])[0, 0].round().astype(int).tolist()
    pictures = [cv2.circle(picture // 4 * 3, hips, 6, (255, 0, 0), -1) for picture in waving[2][:10]]
    pictures = [cv2.circle(picture, (8, 8), 6, (255, 0, 0), -1) for picture in pictures]
    words = ("--pose", "rtmw", "--pose-weights", tmp_path / "red.onnx", "--out", tmp_path / "k.npz")
    assert foura("detect", encode(tmp_path / "a.mp4", pictures), *words)["found"] == 10
    found = Keypoints.load(tmp_path / "k.npz")
    assert found.convention == "coco" and found.depth is None and np.abs(found.points - hips).max() < 9


def test_scores_of_a_model_known_to_be_tenfold_stay_low_for_an_empty_crop():
    peaks = np.array([[1.05, 0.5, -0.1], [12, 5, 1]])
    assert np.allclose(confidence(peaks), [[1, 0.5, 0], [1, 0.5, 0.1]])
    assert np.allclose(confidence(peaks, tenfold=True)[0], [0.105, 0.05, 0])


@pytest.mark.parametrize(
    ("content", "message"),
    [(red_finder(points=17), "scores for 133 points"), (b"text", "not an ONNX model"), (b"", "is empty")],
    ids=["body only", "text", "empty"],
)
def test_other_onnx_files_are_refused(tmp_path, content, message):
    (tmp_path / "other.onnx").write_bytes(content)
    with pytest.raises(InputError, match=f"other.onnx: .*{message}"):
        open_model("rtmw", str(tmp_path / "other.onnx"))


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder that stands in for the publisher's site."""
    (tmp_path / "site").mkdir()
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(published, "HOST", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("FOURA_CACHE", str(tmp_path / "cache"))
        yield tmp_path / "site"
        server.shutdown()


def test_a_published_model_is_downloaded_once(served, monkeypatch):
    (served / "m.zip").write_bytes(zipped(red_finder()))
    digest = hashlib.sha256(red_finder()).hexdigest()
    monkeypatch.setitem(published.SIMCC, "mine", published.Published("m.zip", digest))
    check_model("rtmw", "mine")
    (served / "m.zip").unlink()
    assert open_model("rtmw", "mine").size == (48, 64)


def test_a_failed_download_says_what_to_do_and_keeps_nothing(served, monkeypatch):
    with pytest.raises(InputError, match=r"dark-f5726563_20200918.pth: the download failed .*--pose-weights"):
        check_model("hrnet", None)
    default = served / published.HRNET["w48-384x288-dark"].address
    default.parent.mkdir(parents=True)
    default.write_bytes(b"something else")
    with pytest.raises(InputError, match="does not have the SHA-256 f5726563"):
        check_model("hrnet", None)
    assert not any((served.parent / "cache/models").iterdir())


def test_checks_name_the_choices_and_the_missing_extra(monkeypatch):
    with pytest.raises(InputError, match="one of hrnet, rtmw, mmpose, not 'vitpose'"):
        check_model("vitpose", None)
    with pytest.raises(InputError, match=r"w64: no such file.*w48-384x288-dark, "):
        check_model("hrnet", "w64")
    monkeypatch.setattr(topdown, "find_spec", lambda name: None if name == "timm" else name)
    with pytest.raises(InputError, match=r'needs timm: pip install "\.\[hrnet\]"'):
        check_model("hrnet", None)


def test_mmpose_s_config_lies_beside_the_checkpoint_or_in_its_package(tmp_path, monkeypatch):
    configs = tmp_path / "mmpose/.mim/configs/wholebody_2d_keypoint/topdown_heatmap/coco-wholebody"
    configs.mkdir(parents=True)
    plain, dark = (
        configs / f"td-hm_hrnet-w48_{kind}8xb32-210e_coco-wholebody-384x288.py" for kind in ("", "dark-")
    )
    for path in (tmp_path / "mmpose/__init__.py", tmp_path / "mine.py", plain, dark):
        path.touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert mmpose_adapter.find_config(tmp_path / published.HRNET["w48-384x288"].file) == plain
    assert mmpose_adapter.find_config(tmp_path / published.HRNET["w48-384x288-dark"].file) == dark
    assert mmpose_adapter.find_config(tmp_path / "mine.pth") == tmp_path / "mine.py"
    (tmp_path / "other.pth").write_text("weights")
    with pytest.raises(InputError, match=r"beside it as other\.py"):
        check_model("mmpose", str(tmp_path / "other.pth"))


def test_importing_the_package_loads_no_framework():
    code = (
        "import sys, fourA.pose.topdown; print({'torch', 'timm', 'onnxruntime', 'mmpose'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
