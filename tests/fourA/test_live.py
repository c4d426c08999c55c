import pytest
import torch
from torch.utils.data import DataLoader

import fourA
from fourA.demo_motions import demo_motions

SMALL = fourA.RenderOptions(size="32x32")


@pytest.fixture(scope="module")
def motions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("motions")
    for name in ("kick", "wave"):
        fourA.save_motion(demo_motions(1.0)[name], folder / name / "one.bvh")
    return folder


def test_a_seed_repeats_a_sample_and_each_draw_and_rank_differs(motions, monkeypatch):
    live = fourA.LiveClips(motions)
    assert (live.classes, len(live)) == (["kick", "wave"], 2)

    def first():
        torch.manual_seed(0)
        return live[1]

    clip, label = first()
    assert (clip.shape, clip.dtype, label) == ((3, 16, 112, 112), torch.uint8, 1)
    assert not torch.equal(clip[:, 0], clip[:, 8])
    assert not torch.equal(clip, live[1][0])
    assert torch.equal(clip, first()[0])
    monkeypatch.setenv("RANK", "1")
    assert not torch.equal(clip, first()[0])


@pytest.mark.parametrize(
    "start", sorted({"fork", "spawn"} & set(torch.multiprocessing.get_all_start_methods()))
)
def test_workers_give_new_clips_each_epoch_after_use_in_the_parent(motions, start):
    live = fourA.LiveClips(motions, 4, rendering=SMALL)
    live[0]
    loader = DataLoader(
        live, 2, num_workers=1, multiprocessing_context=start, persistent_workers=True, timeout=120
    )
    (first, labels), (second, _) = (next(iter(loader)) for _ in range(2))
    assert labels.tolist() == [0, 1]
    assert not torch.equal(first, second)


def test_footage_is_refused_with_the_way_forward(tmp_path):
    (tmp_path / "wave").mkdir()
    (tmp_path / "wave" / "a.mp4").write_bytes(b"x")
    with pytest.raises(fourA.InputError, match="run foura augment"):
        fourA.LiveClips(tmp_path)
