"""Whether the engines and the labels show the same thing: python benchmarks/render_agreement.py."""

import tempfile
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
import tyro
from render_in_blender import SCRIPT

from engine_bridge import RenderOptions, Scene, blender, raster, read_labels, sample_scene
from engine_bridge.blender.calls import call
from engine_bridge.labels import write_labels
from fourA.demo_motions import demo_motions

ENGINES = {"raster": raster.frames, "blender": blender.frames}


def staged(settings: str, action: str, frames: int, folder: Path) -> tuple[Scene, dict[str, np.ndarray]]:
    """A scene from the fast part of an action, and its labels."""
    (folder / "scene.toml").write_text(settings)
    motion = demo_motions(1)[action].take(slice(10, 10 + frames))
    scene = sample_scene(motion, RenderOptions(scene=folder / "scene.toml"), view=1)
    write_labels(scene, folder / "labels.npz", ["all"])
    return scene, read_labels(folder / "labels.npz")


def masks(folder: Path) -> None:
    """An engine's mask is where its picture does not follow a background that goes from black to white."""
    # From just under floor level there is no shadow, which would count as the person.
    settings = '[camera]\nheight = -0.05\ndistortion = -0.2\n[place]\nkinds = "plain"'
    scene, labels = staged(settings, "kick", 2, folder)
    found = {"labels": labels["masks"] > 0}
    for name, frames in ENGINES.items():
        plates = (np.full((1, *scene.camera.size[::-1], 3), grey, np.uint8) for grey in (0, 255))
        black, white = (list(frames(replace(scene, stage=replace(scene.stage, plate=p)))) for p in plates)
        found[name] = np.mean(np.int16(white) - black, axis=-1) < 127.5
    for a, b in combinations(found, 2):
        print(f"| Mask IoU, {a} and {b} | {np.sum(found[a] & found[b]) / np.sum(found[a] | found[b]):.3f} |")


def joints(folder: Path) -> None:
    """The labelled pixels against two projections that share no code with ours."""
    scene, labels = staged('[camera]\nmovement = "handheld"', "kick", 20, folder)
    miss = call(SCRIPT, "blender_joints", scene) - labels["joints_2d"][:, 0]
    print(f"| Worst joint against Blender's armature and camera, px | {np.hypot(*miss.T).max():.4f} |")
    _, labels = staged('[camera]\nmovement = "handheld"\ndistortion = -0.2', "kick", 20, folder)
    lens = labels["intrinsics"], labels["distortion"]
    places = [
        cv2.projectPoints(points.astype(float), cv2.Rodrigues(view[:, :3])[0], view[:, 3], *lens)[0]
        for points, view in zip(labels["joints_3d"][:, 0], labels["camera_from_world"], strict=True)
    ]
    miss = np.squeeze(places) - labels["joints_2d"][:, 0]
    print(f"| Worst joint against OpenCV, with a distorting lens, px | {np.hypot(*miss.T).max():.4f} |")


def flow(folder: Path) -> None:
    """Mean grey levels between a frame and the next. Pixels that become hidden are counted too."""
    scene, labels = staged('[camera]\nmovement = "handheld"\n[place]\nkinds = "indoor"', "squat", 2, folder)
    grid = np.dstack(np.meshgrid(*map(np.arange, scene.camera.size))).astype(np.float32)
    for name, frames in ENGINES.items():
        now, following = np.float32(list(frames(scene)))
        back = cv2.remap(
            following, grid + labels["flow"][0], None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE
        )
        for part, where in (("person", labels["masks"][0] > 0), ("stage", labels["masks"][0] == 0)):
            warped, still = (np.abs(image - now)[where].mean() for image in (back, following))
            print(f"| Grey levels after warping (and before), {name}, {part} | {warped:.1f} ({still:.1f}) |")


def main() -> None:
    """Print each measure, at 320x240."""
    print("| Measure | Value |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for measure in (masks, joints, flow):
            measure(Path(folder))


if __name__ == "__main__":
    tyro.cli(main)
