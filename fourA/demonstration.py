"""The whole pipeline on footage that fourA films itself."""

from pathlib import Path

import engine_bridge
from fourA.augmentation import augment
from fourA.dataset import Dataset
from fourA.demo_motions import FPS, demo_motions
from fourA.options import RecoverOptions
from skeletal.files import claim_folder
from skeletal.parallel import Progress

_SIZE, _AZIMUTH = (480, 360), 0.45


def demo(
    out: Path | str = "demo", seed: int = 0, workers: int | None = None, progress: Progress | None = None
) -> Dataset:
    """Film four actions into `out/footage`, and make `out/dataset` from a tenth of their frames."""
    out = Path(out)
    claim_folder(out, "demo")
    for action, motion in demo_motions().items():
        with engine_bridge.VideoWriter(out / "footage" / action / f"{action}.mp4", _SIZE, FPS) as writer:
            for picture in engine_bridge.frames(engine_bridge.studio_scene(motion, _AZIMUTH, _SIZE)):
                writer.write(picture)
    sparse = RecoverOptions(sparse="res")
    return augment(out / "footage", out / "dataset", sparse, seed=seed, workers=workers, progress=progress)
