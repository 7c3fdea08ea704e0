"""A reading is what is known of one eye in one frame. Readings are NumPy records, so they slice and join as arrays."""

import numpy as np

from eyenet import window
from eyenet.models.unet import MAP_PX

OK, CLOSED, NO_EYE, UNSURE, UNREADABLE = range(5)  # positions in formats.columns.STATUSES

READING = np.dtype(
    [
        ("status", "u1"),
        ("confidence", "f4"),
        ("pupil", "f8", 5),
        ("iris", "f8", 5),
        ("window", "f8", 3),  # the view that was measured
        ("has_lids", "?"),
        ("opening", "u1", (MAP_PX, MAP_PX)),  # over the window: 255 between the lids
    ],
    align=True,
)


def blank(count: int) -> np.ndarray:
    readings = np.zeros(count, READING)
    readings["status"], readings["opening"] = NO_EYE, 255
    readings["pupil"] = readings["iris"] = readings["window"] = np.nan
    return readings


def shift(readings: np.ndarray, x: float, y: float) -> None:
    for name in ("pupil", "iris", "window"):
        readings[name][..., :2] += x, y


def openness(readings: np.ndarray, points: np.ndarray) -> np.ndarray:
    """From 0 under a lid to 1 between the lids, at image points (N, P, 2)."""
    cells = window.from_image(readings["window"], MAP_PX, points)
    cells = np.nan_to_num(cells + 0.5, copy=False).clip(0, MAP_PX - 1).astype(np.intp)
    return readings["opening"][np.arange(len(readings))[:, None], cells[..., 1], cells[..., 0]] * np.float32(1 / 255)
