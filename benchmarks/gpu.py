"""On a GPU: prediction, the cover and the paper's sweep. Sets that the data folder lacks are left out."""

import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from harness import Rows, looped, main, seconds

import eyenet
from eyenet.exemplars import cover
from eyenet.exemplars.search import Search, thumbnail
from eyenet.synthetic.recording import look_around, write_video
from eyenet.synthetic.render import render

NOT_VERIFIED = "Faiss on CUDA: not verified"


def predict(data: Path, scratch: Path) -> Rows:
    write_video(scratch / "eye.mp4", (cv2.resize(render(scene).image, (384, 288)) for scene in look_around(300)))
    (scratch / "in").mkdir()
    for number in range(64):
        shutil.copy(
            scratch / "long.mp4" if number else looped(scratch / "eye.mp4", 10, scratch / "long.mp4"),
            scratch / f"in/{number}.mp4",
        )
    yield {
        "frames/s, start-up included": 192_000 / seconds(eyenet.predict, scratch / "in", scratch / "out", device="cuda")
    }


def agreement(data: Path, scratch: Path) -> Rows:
    for name in ("dark_ir", "portraits", "mouse"):
        if (data / name).is_dir():
            scores = {
                device: eyenet.evaluate(data / name, scratch / name / device, device=device).scores
                for device in ("cpu", "cuda")
            }
            yield {"set": name, **{device: found["pupil_iou"] for device, found in scores.items()}}


def search(data: Path, scratch: Path) -> Rows:
    thumbnails = np.array([thumbnail(render(scene).image) for scene in look_around(1000)])
    searcher = Search(torch.device("cuda"))
    took_s = seconds(cover.exactly, thumbnails[np.random.default_rng(0).integers(1000, size=1_000_000)], 30, searcher)
    verdict = "Faiss on CUDA: ran" if searcher.library == "faiss-cuda" else NOT_VERIFIED
    yield {"cover of a million frames, s": took_s, "search library": searcher.library, "verdict": verdict}


def sweep(data: Path, scratch: Path) -> Rows:
    if (pool := data / "portraits_pool").is_dir():
        grid = {"model.hidden": [50, 200, 2000], "lambda": [0, 0.02, 0.32]}
        yield {
            "the paper's sweep, s": seconds(
                eyenet.sweep, pool, scratch, grid, experiment="paper", train_size=100, device="cuda"
            )
        }


if __name__ == "__main__":
    if not torch.cuda.device_count():
        print(f"No GPU, so nothing ran. The search library here is {Search().library}. {NOT_VERIFIED}.")
        sys.exit()
    main(predict, agreement, search, sweep)
