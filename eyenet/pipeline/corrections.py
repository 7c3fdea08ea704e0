"""Labels in place of the model's outlines."""

from collections.abc import Sequence

import cv2
import numpy as np

from eyenet import window
from eyenet.formats.columns import STATUSES
from eyenet.formats.label import Label
from eyenet.models.unet import MAP_PX
from eyenet.pipeline import search
from eyenet.pipeline.detector import Detector
from eyenet.readings import NO_EYE, OK

SUPERSAMPLING = 8


def correct(detector: Detector, image: np.ndarray, readings: np.ndarray, labels: Sequence[Label]) -> None:
    """Changes the readings of one frame in place. What a label leaves out stays as the model had it."""
    for label in labels:
        one = readings[label.eye : label.eye + 1]
        if not len(one):
            continue
        if label.iris.known:
            one["iris"] = label.iris
        if label.pupil.known:
            one["pupil"] = label.pupil
        elif np.isfinite(label.pupil.x):
            one["pupil"][:, :2] = label.pupil[:2]
        if label.status != "ok" or label.pupil.known:
            one["status"], one["confidence"] = STATUSES.index(label.status), 1
        elif one["status"][0] != OK:
            one["status"] = STATUSES.index("unsure")
        if one["status"][0] == NO_EYE:
            one["iris"], one["has_lids"] = np.nan, False
            continue
        seen = detector.lids([image], search.ideal_windows(one))
        for name in ("window", "has_lids", "opening"):
            one[name] = seen[name]
        draw_lids(one, label)


def draw_lids(one: np.ndarray, label: Label) -> None:
    """Puts the label's lid margins, if it has any, on a reading's map."""
    if label.opening is not None and np.isfinite(one["window"]).all():
        size = MAP_PX * SUPERSAMPLING
        polygon = window.from_image(one["window"], size, label.opening[None]).round().astype(np.int32)
        fine = cv2.fillPoly(np.zeros((size, size), np.uint8), list(polygon), 255)
        one["opening"], one["has_lids"] = cv2.resize(fine, (MAP_PX, MAP_PX), interpolation=cv2.INTER_AREA), True
