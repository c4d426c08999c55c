import av
import numpy as np
import pytest
from PIL import Image

from fourA.footage import open_footage
from skeletal.errors import InputError


def counter(count):
    """Pictures whose brightness is their number, with some noise so that they take up room."""
    noise = np.random.default_rng(0).integers(0, 20, (count, 48, 64, 3))
    return list((noise + 2 * np.arange(count)[:, None, None, None]).astype(np.uint8))


def numbers(footage, frames=None):
    frames = range(len(footage.times)) if frames is None else frames
    return [round((picture.mean() - 9.5) / 2) for _, picture in footage.read(frames, 64)]


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("-é b.mkv", "libx264"), ("c.avi", "mpeg4")]
)
def test_a_range_gives_its_own_frames_at_their_times(encode, tmp_path, name, codec):
    footage = open_footage(encode(tmp_path / name, counter(110), 25, codec=codec), start=3, end=3.4)
    assert np.allclose(footage.times, np.arange(75, 85) / 25) and footage.fps == pytest.approx(25)
    assert np.allclose(numbers(footage, [0, 4, 9]), [75, 79, 84], atol=1)


def test_a_variable_rate_keeps_its_timestamps(encode, tmp_path):
    stamps = [0, 30, 70, 100, 400, 433, 900, 930]
    assert np.allclose(
        open_footage(encode(tmp_path / "a.mp4", counter(8), milliseconds=stamps)).times * 1000, stamps
    )


@pytest.mark.parametrize("turns", range(4))
def test_a_rotation_tag_is_honoured(encode, tmp_path, turns):
    upright = np.zeros((48, 64, 3), np.uint8)
    upright[:16, :16] = 255
    footage = open_footage(encode(tmp_path / "a.mp4", [np.rot90(upright, -turns)] * 3, degrees=90 * turns))
    assert footage.size == (64, 48)
    assert np.abs(next(footage.read([0], 64))[1].astype(int) - upright).mean() < 3


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {}),
        ("a.mp4", "libx264", {"movflags": "+faststart"}),
        ("a.mkv", "libx264", {}),
        ("a.avi", "mpeg4", {}),
    ],
)
def test_a_truncated_file_is_reported(encode, tmp_path, name, codec, options):
    path = encode(tmp_path / name, counter(100), codec=codec, options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=rf"{name}: .*truncated"):
        numbers(open_footage(path))


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no such file"), (b"", "empty"), (b"text\n" * 999, "not a video")]
)
def test_what_is_no_video_is_named_with_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.mp4: .*{cause}"):
        open_footage(tmp_path / "a.mp4")


def test_numbered_images_are_in_numeric_order_with_gaps(tmp_path):
    for number, name in {2: "cam1_2.PNG", 3: "cam1_3.png", 10: "cam1_10.png"}.items():
        Image.fromarray(counter(11)[number]).save(tmp_path / name)
    (tmp_path / ".DS_Store").write_text("x")
    footage = open_footage(tmp_path, fps=10)
    assert footage.timed and np.allclose(footage.times, [0, 0.1, 0.8]) and numbers(footage) == [2, 3, 10]


def test_unnumbered_images_are_untimed(tmp_path):
    for name, picture in zip("bac", counter(3), strict=True):
        Image.fromarray(picture).save(tmp_path / f"{name}.png")
    assert not open_footage(tmp_path).timed and numbers(open_footage(tmp_path)) == [1, 0, 2]


@pytest.mark.parametrize(
    ("name", "size", "frames"),
    [
        ("av1_video.mkv", (640, 360), 125),
        ("cursed-vfr.mp4", (3026, 1386), 63),
        ("edts.mp4", (853, 480), 225),
        ("h265_10bits.mp4", (200, 200), 30),
        ("no_duration.webm", (1280, 720), 74),
        ("pigs_in_a_polka.gif", (314, 273), 30),
        ("rotate-buck-bunny.mp4", (1080, 1920), 45),
        ("sar_2x1.mp4", (1280, 360), 150),
    ],
)
def test_unusual_containers(data, name, size, frames):
    footage = open_footage(data / "containers" / name)
    assert (footage.size, len(numbers(footage))) == (size, frames)
    with av.open(str(footage.path)) as container:
        shown = np.array([frame.time for frame in container.decode(video=0)])
    assert np.allclose(footage.times, shown - shown[0], atol=1e-3)


def test_a_header_that_overstates_a_little_is_no_truncation(data):
    for path in (data / "jhmdb/train/golf").iterdir():
        footage = open_footage(path)
        assert len(numbers(footage)) == len(footage.times) >= 15
