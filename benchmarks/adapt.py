"""Learning a new camera: what 30 labels bring, and picked frames against random ones."""

import shutil
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

import numpy as np
import polars as pl
from harness import Rows, main, seconds

import eyenet
from eyenet.formats.label import Label
from eyenet.formats.label_table import write_labels
from eyenet.formats.labels import read_labels
from eyenet.media.video import Recording
from eyenet.pipeline import scoring
from eyenet.pipeline.detector import Detector
from eyenet.synthetic.recording import write_video

POOLS = ("pink_ir", "dark_ir", "portraits")
SEEDS, COUNTS = range(5), (15, 30)
SHORT = {"steps": 60, "rendered_pool": 60}  # the curves take eighty runs


def label_picks(source: Path, truth: list[Label], output: Path, **options: object) -> Path:
    """The set's own labels stand in for the user."""
    eyenet.pick_exemplars(source, output, overwrite=True, **options)
    known = {(label.path.name, label.frame): label for label in truth}
    picks = pl.read_csv(output / "exemplars.csv").select("source", "frame", "image").rows()
    found = [(known.get((Path(name).name, frame)), image) for name, frame, image in picks]
    write_labels(output / "images", [replace(label, path=output / image, frame=0) for label, image in found if label])
    return output / "images"


def overlaps(model: Path | str, labels: list[Label]) -> np.ndarray:
    return np.array(
        [case.pupil_iou for case in scoring.compare(Detector(model), labels, False) if case.label.pupil.known]
    )


def thirty(data: Path, scratch: Path) -> Rows:
    for name in POOLS:
        folder, twin = (
            label_picks(data / f"{name}_pool", read_labels(data / f"{name}_pool"), scratch / name),
            read_labels(data / name),
        )
        took_s = seconds(eyenet.train, folder, scratch / f"{name}-model", experiment="adapt")
        before, after = (overlaps(model, twin).mean() for model in ("shipped", scratch / f"{name}-model"))
        yield {"set": name, "shipped": before, "adapted": after, "s": took_s}


def _curves(name: str, source: Path, truth: list[Label], test: list[Label], scratch: Path) -> Rows:
    for count, pick in product(COUNTS, ("teaching", "random")):
        runs = []
        for seed in SEEDS:
            folder = label_picks(source, truth, scratch / "picks", count=count, pick=pick, seed=seed)
            model = eyenet.train(
                folder, scratch / "model", experiment="adapt", seed=seed, overwrite=True, **SHORT
            ).model
            found = np.sort(overlaps(model, test))
            runs.append((found.mean(), found[: len(found) // 20].mean()))
            shutil.rmtree(folder)
        (mean, worst), spread = np.mean(runs, 0), np.std(runs, 0, ddof=1)[0]
        yield {"set": name, "labels": count, "pick": pick, "mean IoU": mean, "SD": spread, "worst 5%": worst}


def pools(data: Path, scratch: Path) -> Rows:
    for name in POOLS:
        pool = data / f"{name}_pool"
        yield from _curves(name, pool, read_labels(pool), read_labels(data / name), scratch / name)


def headset(data: Path, scratch: Path) -> Rows:
    """Picks from the first half; scores every tenth frame of the second."""
    labels, half = read_labels(data / "headset"), scratch / "headset.mp4"
    middle = labels[-1].frame // 2
    write_video(half, (frame.image for frame in islice(Recording(labels[0].path), middle)))
    yield from _curves("headset", half, labels, [label for label in labels if label.frame >= middle][::10], scratch)


if __name__ == "__main__":
    main(thirty, pools, headset)
