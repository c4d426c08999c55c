import pickle
import shutil

import datasets
import numpy as np
import pytest

import fourA
from fourA.footage import open_footage

HOSTILE = "<b>weight training & co"
SMALL = fourA.RenderOptions(views=2, size="96x72", labels=("joints",))


@pytest.fixture(scope="module")
def source(waving, encode, tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    encode(folder / "wave" / "a test é.mp4", waving[2][:12])
    encode(folder / "wave" / "b.mp4", [*waving[2][12:24], 0 * waving[2][0]])  # the last lowers its quality
    encode(folder / HOSTILE / "c.mp4", waving[2][18:])
    encode(folder / "wave" / "nobody.mp4", [np.zeros((64, 64, 3), np.uint8)] * 5)
    (folder / "wave" / "broken.mp4").write_text("not a video")
    return folder


@pytest.fixture(scope="module")
def made(source, tmp_path_factory):
    return fourA.augment(source, tmp_path_factory.mktemp("out"), rendering=SMALL, variants=3, workers=2)


def test_good_clips_are_filmed_and_bad_ones_accounted_for(made):
    assert len(made.videos) == 3 * 3 * 2 == len(list(made.folder.rglob("*.mp4")))
    assert {entry.source: entry.error[:10] for entry in made.failures} == {
        "wave/broken.mp4": "not a vide",
        "wave/nobody.mp4": "nobody was",
    }
    footage = open_footage(made.videos[0])
    assert (footage.size, len(footage.times)) == ((96, 72), 12)
    assert fourA.load_dataset(made.folder) == made


def test_mmaction2_lists_have_one_space_a_line_and_the_right_labels(made):
    classes = (made.folder / "classes.txt").read_text().splitlines()
    rows = [line.split(" ") for line in (made.folder / "annotations.txt").read_text().splitlines()]
    assert all((made.folder / "videos" / path).exists() for path, _ in rows)
    assert [classes[int(label)] for _, label in rows] == [HOSTILE] * 6 + ["wave"] * 12


@pytest.mark.parametrize("below", ["videos", ""])
def test_hugging_face_reads_every_video_with_its_label(made, tmp_path, monkeypatch, below):
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    loaded = datasets.load_dataset("videofolder", data_dir=str(made.folder / below), cache_dir=str(tmp_path))
    assert list(loaded) == ["train"]
    assert sorted(loaded["train"]["label"]) == [HOSTILE] * 6 + ["wave"] * 12


def test_one_worker_gives_the_same_files_as_two(source, made, tmp_path):
    again = fourA.augment(source, tmp_path, rendering=SMALL, variants=3, workers=1)
    for ours, theirs in zip(again.videos, made.videos, strict=True):
        assert ours.read_bytes() == theirs.read_bytes()


def test_a_rerun_removes_only_what_it_wrote_before(source, made, foura, tmp_path):
    out = shutil.copytree(made.folder, tmp_path / "out")
    (out / "videos/wave/notes.txt").write_text("mine")
    words = ("--views", 1, "--size", "96x72", "--source-backgrounds")
    assert foura("augment", source / "wave/b.mp4", "--out", out, *words)["videos"] == 1
    assert [path.name for path in out.rglob("*.mp4")] == ["b_m0_v0.mp4"]
    assert (out / "videos/wave/notes.txt").exists() and (out / "sources/wave/b.png").exists()


def test_new_looks_in_shards_borrow_the_same_backgrounds_and_recover_nothing(
    source, made, tmp_path, monkeypatch
):
    monkeypatch.setattr("fourA.stages.recover", None)
    looks = fourA.RenderOptions(views=3, size="48x32", preset="surreact")
    whole, parts = (shutil.copytree(made.folder, tmp_path / name) for name in ("whole", "parts"))
    expected = fourA.augment(source, whole, rendering=looks, workers=1).videos
    for number in range(5):
        fourA.augment(source, parts, rendering=looks, workers=1, shard=f"{number}/5")
    assert len(expected) == 9 and len(list(parts.glob("sources/*/*.png"))) == 3
    assert all(video.read_bytes() == (parts / video.relative_to(whole)).read_bytes() for video in expected)


def test_doubtful_recoveries_stay_out_of_every_list(source, made, foura, tmp_path):
    out = shutil.copytree(made.folder, tmp_path / "out")
    line = max(entry.quality for entry in made.listed)
    worse = [entry for entry in made.listed if entry.quality < line]
    kept = 3 - len(worse)
    words = ("--views", 1, "--size", "48x32", "--workers", 1, "--min-quality")
    said = foura("augment", source, "--out", out, *words, line)
    assert said["doubtful"] == [{"source": entry.source, "quality": entry.quality} for entry in worse]
    assert (out / worse[0].source_video).exists() and len(list(out.rglob("*.mp4"))) == said["videos"] == kept
    for name in ("annotations.txt", "videos/metadata.jsonl"):
        assert len((out / name).read_text().splitlines()) == kept
    assert len(pickle.loads((out / "poses.pkl").read_bytes())["annotations"]) == kept
    with pytest.raises(SystemExit, match="under the minimum quality of 1"):
        foura("augment", source, "--out", out, *words, 1)


def test_prepare_needs_no_network_without_a_backbone(foura):
    assert foura("prepare", "--backbone", None)["ready"] == ["the mediapipe pose model", "the renderer"]
    with pytest.raises(SystemExit, match=r"missing\.pth"):
        foura("prepare", "--pose", "hrnet", "--pose-weights", "missing.pth")


def test_other_folders_and_hopeless_sources_are_errors(source, tmp_path):
    with pytest.raises(fourA.InputError, match="new or empty folder"):
        fourA.augment(source, source / "wave")
    with pytest.raises(fourA.InputError, match=r"broken\.mp4: not a video"):
        fourA.augment(source / "wave/broken.mp4", tmp_path)
