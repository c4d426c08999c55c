"""mmpose's half of hrnet.py, which runs this with the Python of an environment that has mmpose.

It answers each line of input, the JSON of [flip test, DARK], by saving keypoints and printing its seconds.
"""

import json
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

import mmpose
import numpy as np
import torch
from mmpose.apis import inference_topdown, init_model


def main(folder: Path, config: str, threads: int) -> None:
    torch.set_num_threads(threads)
    with redirect_stdout(sys.stderr):
        path = next(Path(mmpose.__file__).parent.glob(f".mim/configs/wholebody_2d_keypoint/**/{config}"))
        model = init_model(str(path), str(next(folder.glob("*.pth"))), device="cpu")
    pictures, boxes = np.load(folder / "pictures.npy")[..., ::-1].copy(), np.load(folder / "boxes.npy")
    inference_topdown(model, pictures[0], boxes[:1])
    print(f"mmpose {mmpose.__version__} on PyTorch {torch.__version__}", flush=True)
    for line in sys.stdin:
        model.test_cfg["flip_test"], model.head.decoder.unbiased = json.loads(line)
        wall, processor = time.perf_counter(), time.process_time()
        results = [
            inference_topdown(model, picture, box[None])[0]
            for picture, box in zip(pictures, boxes, strict=True)
        ]
        seconds = [time.perf_counter() - wall, time.process_time() - processor]
        np.savez(
            folder / "mmpose.npz",
            points=np.concatenate([result.pred_instances.keypoints for result in results]),
            scores=np.concatenate([result.pred_instances.keypoint_scores for result in results]),
        )
        print(json.dumps(seconds), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
