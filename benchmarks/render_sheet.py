"""A contact sheet of random default scenes: python benchmarks/render_sheet.py --engine raster."""

from pathlib import Path
from typing import Literal

import numpy as np
import tyro
from PIL import Image

from engine_bridge import RenderOptions, blender, raster, sample_scene
from fourA.demo_motions import demo_motions
from skeletal.seeds import derive_rng

COLUMNS, ROWS = 8, 6


def main(
    engine: Literal["raster", "blender"] = "raster",
    size: str = "240x180",
    seed: int = 0,
    out: Path = Path("docs/images"),
) -> None:
    """Write `<engine>.jpg`: one random frame of each of the first 48 scenes, the same for either engine."""
    motions, options, tiles = list(demo_motions(3).values()), RenderOptions(size=size), []
    for number in range(COLUMNS * ROWS):
        rng = derive_rng(seed, "sheet", number)
        scene = sample_scene(motions[number % 4], options, seed, (number,), int(rng.integers(options.views)))
        moment = scene.at(rng.integers(len(scene), size=1).astype(float))
        tiles += (raster if engine == "raster" else blender).frames(moment)
    sheet = np.vstack([np.hstack(tiles[start : start + COLUMNS]) for start in range(0, len(tiles), COLUMNS)])
    out.mkdir(parents=True, exist_ok=True)
    Image.fromarray(sheet).save(out / f"{engine}.jpg", quality=88, optimize=True)
    print(out / f"{engine}.jpg")


if __name__ == "__main__":
    tyro.cli(main)
