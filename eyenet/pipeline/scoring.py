"""A detector's readings of labelled frames, and how far they lie from the labels."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from eyenet import drawing, ellipse
from eyenet.ellipse import MISSING
from eyenet.formats.columns import STATUSES
from eyenet.formats.label import NO_PUPIL, Label
from eyenet.formats.labels import with_images
from eyenet.media.photos import encode
from eyenet.pipeline.detector import Detector, Tracker
from eyenet.readings import OK

BATCH = 32
MAX_BATCH_PIXELS = 20_000_000
MAX_TRACKED_STEP = 2  # frames between labels; sparser frames are measured as photos
WRONG_IOU = 0.5
NEAR_PX = 5.0
PREVIEWS = 14  # at each end


class Case(NamedTuple):
    """NaN where the label gives nothing to compare with. A pupil that was withheld has IoU 0."""

    label: Label
    status: str
    pupil_iou: float
    iris_iou: float
    centre_px: float
    diameter_error: float
    preview: bytes | None = None

    @property
    def is_wrong(self) -> bool:
        if self.label.status in NO_PUPIL:
            return self.status == "ok"
        return self.pupil_iou < WRONG_IOU if self.label.pupil.known else self.centre_px > NEAR_PX

    @property
    def merit(self) -> float:
        """From 0 to 1, for any kind of label."""
        by_centre = 1 / (1 + self.centre_px / NEAR_PX)
        known = [value for value in (self.pupil_iou, by_centre) if not np.isnan(value)]
        if self.label.status in NO_PUPIL:
            return float(not self.is_wrong)
        return known[0] if known else self.iris_iou


def compare(detector: Detector, labels: Sequence[Label], previews: bool = True) -> list[Case]:
    """A case for each label, by file and frame. The best and the worst few have a preview."""
    cases: list[Case] = []
    kept: list[float] = []  # the merits of the cases that have one
    for label, image, eyes in measure(detector, labels):
        reading = own_eye(label, eyes)
        case = _case(label, reading)
        if previews and (len(kept) < 2 * PREVIEWS or not kept[PREVIEWS - 1] <= case.merit <= kept[-PREVIEWS]):
            shapes = [(label.iris, drawing.TRUTH), (label.pupil, drawing.TRUTH), (reading["iris"], drawing.IRIS)]
            shapes.append((reading["pupil"] if case.status == "ok" else MISSING, drawing.PUPIL))
            case = case._replace(preview=encode(drawing.close_up(image, shapes), "jpeg"))
            kept = sorted([*kept, case.merit])
        cases.append(case)
    return cases


def measure(detector: Detector, labels: Sequence[Label]) -> Iterator[tuple[Label, np.ndarray, np.ndarray]]:
    """Each label with its image and the readings of that image's eyes."""
    frames: dict = {}
    for label in labels:
        frames.setdefault(label.path, set()).add(label.frame)
    dense = {path for path, own in frames.items() if BATCH <= len(own) > np.ptp(list(own)) / MAX_TRACKED_STEP}
    for path, items in groupby(with_images(labels), lambda item: item[0].path if item[0].path in dense else None):
        tracker = None
        for batch in _batches(items):
            images = [image for _, image in batch]
            if path and not tracker:
                tracker = Tracker(detector, detector.homes(images[::7], None))
            found = tracker.frames(images) if tracker else detector.photos(images)
            yield from ((*item, eyes) for item, eyes in zip(batch, found, strict=True))


def _batches(items: Iterator[tuple[Label, np.ndarray]]) -> Iterator[list[tuple[Label, np.ndarray]]]:
    batch = []
    for item in items:
        batch.append(item)
        if len(batch) == BATCH or sum(np.prod(image.shape[:2]) for _, image in batch) > MAX_BATCH_PIXELS:
            yield batch
            batch = []
    if batch:
        yield batch


def own_eye(label: Label, eyes: np.ndarray) -> np.void:
    """Of two eyes, the one nearer to the label."""
    centre = label.pupil[:2] if np.isfinite(label.pupil.x) else label.iris[:2]
    distances = np.hypot(*(eyes["window"][:, :2] - centre).T)
    return eyes[np.nanargmin(distances) if np.isfinite(distances).any() else min(label.eye, len(eyes) - 1)]


def _case(label: Label, reading: np.void) -> Case:
    is_ok, truth = reading["status"] == OK, np.array(label.pupil)
    pupil = reading["pupil"] if is_ok else np.array(MISSING)
    return Case(
        label,
        STATUSES[reading["status"]],
        pupil_iou=ellipse.iou(truth, pupil) if label.pupil.known else np.nan,
        iris_iou=ellipse.iou(label.iris, reading["iris"]) if label.iris.known else np.nan,
        centre_px=float(np.hypot(*(truth - pupil)[:2])) if is_ok or np.isnan(truth[0]) else np.inf,
        diameter_error=float(abs(ellipse.diameter(pupil) / ellipse.diameter(truth) - 1)),
    )


def summarise(cases: Sequence[Case]) -> dict[str, float | None]:
    """A figure that the labels cannot give is left out."""

    def known(name: str) -> list[float]:
        return [value for case in cases if not np.isnan(value := getattr(case, name))]

    judged = [case for case in cases if case.label.status in NO_PUPIL or np.isfinite(case.label.pupil.x)]
    figures: dict[str, tuple] = {
        "pupil_iou": (np.mean, known("pupil_iou")),
        "within_5px": (np.mean, [error <= NEAR_PX for error in known("centre_px")]),
        "median_centre_px": (np.median, known("centre_px")),
        "median_diameter_error": (np.median, known("diameter_error")),
        "iris_iou": (np.mean, known("iris_iou")),
        "false_pupils": (np.mean, [case.is_wrong for case in cases if case.label.status in NO_PUPIL]),
        "wrong_but_ok": (np.mean, [case.is_wrong for case in judged if case.status == "ok"]),
    }
    scores = {name: round(float(how(values)), 4) for name, (how, values) in figures.items() if values}
    return {"labels": len(cases), **{name: value if np.isfinite(value) else None for name, value in scores.items()}}
