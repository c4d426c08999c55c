"""Any top-down whole-body model, run by the user's own mmpose."""

import re
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from jaxtyping import Float

from fourA.footage import Picture
from fourA.pose.topdown.confidence import confidence
from qgcn.config import Device
from skeletal.errors import InputError, naming
from skeletal.landmarks import POINT_COUNT


def find_config(checkpoint: Path) -> Path:
    """The `.py` file of the same name beside `checkpoint`, or mmpose's own for a published HRNet."""
    beside = checkpoint.with_suffix(".py")
    if beside.is_file():
        return beside
    package, named = (
        find_spec("mmpose"),
        re.match(r"hrnet_(w\d+)_coco_wholebody_(\w+?)(_dark)?-", checkpoint.name),
    )
    if package and package.origin and named:
        configs = Path(package.origin).parent / ".mim/configs/wholebody_2d_keypoint/topdown_heatmap"
        pattern = f"td-hm_hrnet-{named[1]}_{'dark-' if named[3] else ''}8xb*_coco-wholebody-{named[2]}.py"
        for config in (configs / "coco-wholebody").glob(pattern):
            return config
    raise InputError(f"{checkpoint}: mmpose needs its config; put that beside it as {beside.name}")


class MMPose:
    """A `TopDown` model."""

    def __init__(self, path: Path, device: Device = "auto") -> None:
        from fourA.pose.topdown.checkpoints import load_tensors, read_checkpoint
        from qgcn.weights import resolve_device

        config = find_config(path)
        try:
            from mmpose.apis import inference_topdown, init_model
        # mmpose and mmdet assert the versions of their dependencies.
        except (ImportError, AssertionError, ValueError) as error:
            raise InputError(
                f"mmpose is installed but does not import: {' '.join(str(error).split())}"
            ) from error
        self.infer = inference_topdown
        # Given the checkpoint, mmpose would unpickle it without restriction.
        self.model = init_model(str(config), None, device=resolve_device(device))
        if (count := self.model.dataset_meta["num_keypoints"]) != POINT_COUNT:
            raise InputError(f"{config}: the model has {count} points, not COCO-WholeBody's {POINT_COUNT}")
        with naming(path):
            load_tensors(self.model, read_checkpoint(path)[0], f"the model of {config.name}")

    def __call__(
        self, pictures: Sequence[Picture], boxes: Float[np.ndarray, "people 4"]
    ) -> tuple[Float[np.ndarray, "people 133 2"], Float[np.ndarray, "people 133"]]:
        points, scores = np.empty((len(boxes), POINT_COUNT, 2)), np.empty((len(boxes), POINT_COUNT))
        for i, (picture, box) in enumerate(zip(pictures, np.asarray(boxes, np.float32), strict=True)):
            (result,) = self.infer(self.model, np.ascontiguousarray(picture[..., ::-1]), box[None])
            points[i], scores[i] = (
                result.pred_instances.keypoints[0],
                result.pred_instances.keypoint_scores[0],
            )
        return points, confidence(scores)
