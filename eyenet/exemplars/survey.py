"""What is kept of each input for the tree: a thumbnail of every frame, and the model's view of some."""

from collections.abc import Sequence

import cv2
import numpy as np

from eyenet import ellipse, window
from eyenet.media.photos import grey
from eyenet.readings import NO_EYE, OK

APPEARANCE_PX = 12
CANDIDATE = np.dtype(
    [
        ("frame", "i8"),
        ("status", "i8"),
        ("confidence", "f4"),
        ("pupil", "f4", 5),
        ("iris_px", "f4"),
        ("appearance", "f4", APPEARANCE_PX**2),  # of the eye alone, free of exposure
    ]
)


def describe(frames: Sequence[int], images: Sequence[np.ndarray], readings: np.ndarray) -> np.ndarray:
    """Frames that the model has looked at are the candidates for labelling."""
    found = np.zeros(len(frames), CANDIDATE)
    found["frame"], found["status"], found["confidence"] = frames, readings["status"], readings["confidence"]
    found["pupil"] = np.where((readings["status"] == OK)[:, None], readings["pupil"], np.nan)
    found["iris_px"] = ellipse.diameter(readings["iris"])
    for candidate, image, reading in zip(found, images, readings, strict=True):
        view = image if reading["status"] == NO_EYE else window.crop(image, reading["window"], 4 * APPEARANCE_PX)
        light = np.log(grey(cv2.resize(view, (APPEARANCE_PX,) * 2, interpolation=cv2.INTER_AREA)).ravel() + 12.0)
        candidate["appearance"] = (light - light.mean()) / (light.std() + 0.03)
    return found
