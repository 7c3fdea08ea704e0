"""The main job on rendered eyes: pick frames, label them, adapt the model, predict, and score the result."""

import logging
import sys
from pathlib import Path

import numpy as np
import polars as pl

import eyenet
from eyenet import ellipse
from eyenet.formats import columns
from eyenet.formats.label import Label
from eyenet.formats.label_table import write_labels
from eyenet.synthetic.recording import look_around, write_video
from eyenet.synthetic.render import render


def main(folder: Path) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("eyenet").setLevel(logging.INFO)
    eyes, video = [render(scene) for scene in look_around(300)], folder / "eye.mp4"
    if not video.exists():
        write_video(video, (eye.image for eye in eyes))

    picked = eyenet.pick_exemplars(video, folder / "picks", count=30).output
    # The renderer's truth stands in for `eyenet label`.
    labels = [
        Label(picked / image, status=eyes[frame].status, pupil=eyes[frame].pupil, iris=eyes[frame].iris)
        for frame, image in pl.read_csv(picked / "exemplars.csv").select("frame", "image").iter_rows()
    ]
    write_labels(picked / "images", labels)
    model = eyenet.train(picked / "images", folder / "model", experiment="adapt", steps=100, overwrite=True).model
    results = eyenet.predict(video, folder / "results", model=model, overlay=True, overwrite=True)

    pupils = results.frames(video.name).select(columns.PUPIL).to_numpy()
    overlaps = [ellipse.iou(eye.pupil, pupil) for eye, pupil in zip(eyes, pupils, strict=True) if eye.status == "ok"]
    print(f"Pupil IoU against the truth: {np.mean(overlaps):.3f}. Blinks: {len(results.blinks(video.name))}.")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "demo"))
