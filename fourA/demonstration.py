"""The whole pipeline on footage that fourA films itself."""

from dataclasses import dataclass, field
from pathlib import Path

import dsi
import engine_bridge
from fourA.augmentation import augment
from fourA.dataset import Dataset
from fourA.demo_motions import FPS, demo_motions
from fourA.options import RecoverOptions, RenderOptions
from fourA.recognition.evaluation import evaluate
from fourA.recognition.metrics import Evaluation
from fourA.recognition.options import TrainOptions
from fourA.recognition.training import discard_run, train
from skeletal import timeline
from skeletal.files import claim_folder
from skeletal.parallel import Progress
from skeletal.seeds import derive_rng

_SIZE, _AZIMUTH = (480, 360), 0.45
_TEST_VIEWS = (2, 3, 4, 6)
"""Of eight round the person: both sides and the back."""
_TEST_SECONDS, _TEST_FPS = 4.0, 4.0
_TRAINING = TrainOptions(model="stgcn", sparse="res")
"""The one model that needs no download."""


@dataclass(frozen=True)
class Demo(Dataset):
    """The demo's training set, and what it was worth."""

    accuracy: dict[str, Evaluation] = field(default_factory=dict)
    """On new people seen from new sides, of the recognisers `real` and `real+synthetic`."""


def demo(
    out: Path | str = "demo", seed: int = 0, workers: int | None = None, progress: Progress | None = None
) -> Demo:
    """Film four actions, make a training set from a tenth of their frames, and train with and without it."""
    out = Path(out)
    claim_folder(out, "demo")
    _film_actions(out, seed)
    sparse = RecoverOptions(sparse="res")
    dataset = augment(out / "footage", out / "dataset", sparse, seed=seed, workers=workers, progress=progress)
    accuracy = {}
    for name, synthetic in {"real": None, "real+synthetic": dataset.folder}.items():
        run = out / "recognisers" / name
        discard_run(run)
        train(run, out / "footage", synthetic, _TRAINING, seed=seed, workers=1)
        accuracy[name] = evaluate(run, out / "test", workers=workers, progress=progress)
    return Demo(**vars(dataset), accuracy=accuracy)


def _film_actions(out: Path, seed: int) -> None:
    """One person from the front into `footage`; others, who each do it their own way, into `test`."""
    for action, motion in demo_motions().items():
        with engine_bridge.VideoWriter(out / "footage" / action / f"{action}.mp4", _SIZE, FPS) as writer:
            for picture in engine_bridge.frames(engine_bridge.studio_scene(motion, _AZIMUTH, _SIZE)):
                writer.write(picture)
        for view in _TEST_VIEWS:
            rng = derive_rng(seed, "demo", action, view)
            start = rng.uniform(0, 1)
            own = dsi.vary(motion, rng).at(timeline.regular_times(start, start + _TEST_SECONDS, _TEST_FPS))
            scene = engine_bridge.sample_scene(own, RenderOptions(), seed, ("test", action), view)
            engine_bridge.film(scene, out / "test" / action / f"{action}_{view}.mp4", RenderOptions())
