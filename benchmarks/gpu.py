"""On a GPU: prediction, the cover and the paper's sweep. Sets that the data folder lacks are left out."""

import shutil
import subprocess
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

COPIES = 64
NOT_VERIFIED = "Faiss on CUDA: not verified"


def predict(data: Path, scratch: Path) -> Rows:
    write_video(scratch / "eye.mp4", (cv2.resize(render(scene).image, (384, 288)) for scene in look_around(300)))
    videos = {
        "rendered": looped(scratch / "eye.mp4", 20, scratch / "long.mp4"),
        "headset": data / "headset/headset.mp4",
    }
    for name, video in videos.items():
        if not video.is_file():
            continue
        (folder := scratch / name).mkdir()
        for number in range(COPIES):
            shutil.copy(video, folder / f"{number}.mp4")
        command = [sys.executable, "-m", "eyenet", "predict", f"input={folder}", f"output={folder}-out", "device=cuda"]
        took_s = seconds(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)
        frames = COPIES * len(eyenet.Outcome(Path(f"{folder}-out")).frames("0.mp4"))
        yield {"videos": name, "frames": frames, "whole command, s": took_s, "frames/s": frames / took_s}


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
