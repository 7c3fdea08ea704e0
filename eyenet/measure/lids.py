"""Lid margins from the network's map of the opening, and closures from the frames' states."""

import cv2
import numpy as np

from eyenet import window
from eyenet.models.unet import MAP_PX, WINDOW_PER_IRIS
from eyenet.readings import CLOSED, OK, UNSURE

LINES = np.array([-0.42, 0, 0.42]) * MAP_PX / WINDOW_PER_IRIS  # cells beside the iris's middle
ALONG = np.arange(MAP_PX, dtype=np.float32) - (MAP_PX - 1) / 2
MAX_BLINK_S = 0.5


def downward(openings: np.ndarray) -> np.ndarray:
    """From maps (eyes, views, 40, 40), each eye's unit vector across its lids, toward the bottom of the image."""
    slopes = np.stack(list(np.gradient(openings.astype(np.float32), axis=(3, 2))), 1).reshape(len(openings), 2, -1)
    direction = np.linalg.eigh(slopes @ slopes.swapaxes(1, 2) + np.diag([0, 1e4]))[1][..., 1]
    return np.where(direction[:, 1:] < 0, -direction, direction)


def margins(readings: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Image points (N, upper and lower, 3, 2) on three lines across the lids; NaN where a lid is out of view."""
    count, down = len(readings), down.reshape(-1, 1, 1, 2)
    sideways = down[:, 0, :, ::-1] * (1, -1)
    is_open = readings["status"] != CLOSED
    middles = np.where(
        np.isfinite(readings["iris"][:, :2]) & is_open[:, None], readings["iris"][:, :2], readings["window"][:, :2]
    )
    feet = np.nan_to_num(window.from_image(readings["window"], MAP_PX, middles[:, None])) + LINES[:, None] * sideways
    cells = (feet[:, :, None] + ALONG[:, None] * down).clip(0, MAP_PX - 1).astype(np.float32)
    cells[..., 1] += np.arange(count)[:, None, None] * MAP_PX
    maps = readings["opening"].reshape(-1, MAP_PX)
    read = cv2.remap(maps, cells.reshape(-1, MAP_PX, 2), None, cv2.INTER_LINEAR).reshape(count, 3, MAP_PX) / 255
    gap = read.sum(2)
    middle = read @ ALONG / (gap + 1e-3)
    ends = np.stack([middle - gap / 2, middle + gap / 2], 1)
    ends[(read[..., [0, -1]].swapaxes(1, 2) > 0.5) | ~readings["has_lids"][:, None, None]] = np.nan
    to_image = window.to_image(readings["window"], MAP_PX)[:, None, None]
    return (feet[:, None] + ends[..., None] * down) * to_image[..., 0, :1] + to_image[..., 2]


def opening_px(points: np.ndarray) -> np.ndarray:
    """Between the margins, across the middle of the iris."""
    return np.hypot(*(points[:, 1, 1] - points[:, 0, 1]).T)


def pose(points: np.ndarray, down: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The height (N, 6) of both margins at three fixed places, from a parabola through each margin's points.

    The points follow the iris; these heights say nothing of it but what the lids do.
    """
    along, heights = points @ np.array([down[1], -down[0]]), points @ down
    left, middle, right = np.moveaxis(heights, 2, 0)[..., None]
    steps = (places - along[..., 1:2]) / (along[..., 2:] - along[..., 1:2])
    return (middle + steps * (right - left) / 2 + steps**2 * (right + left - 2 * middle) / 2).reshape(len(points), 6)


def fixed_places(points: np.ndarray, down: np.ndarray) -> np.ndarray:
    return np.nanmedian(points[:, 0] @ np.array([down[1], -down[0]]), 0)


def closures(status: np.ndarray, times_s: np.ndarray) -> dict[str, np.ndarray]:
    """Runs of closed frames, as columns. Doubtful frames within a run do not end it."""
    decided = np.flatnonzero(status != UNSURE)
    edges = np.flatnonzero(np.diff(status[decided] == CLOSED, prepend=False, append=False))
    first, last = decided[edges[::2]], decided[edges[1::2] - 1]
    step_s = np.median(np.diff(times_s)) if len(times_s) > 1 else np.nan
    duration_s = np.append(times_s, times_s[-1] + step_s)[last + 1] - times_s[first]
    # Where the eye was not seen open on both sides, the closure may have lasted longer.
    neighbours = np.concatenate([[False], status[decided] == OK, [False]])
    whole = neighbours[edges[::2]] & neighbours[edges[1::2] + 1]
    kind = np.where(
        duration_s > MAX_BLINK_S, "long_closure", np.where(whole & (duration_s >= 0), "blink", "incomplete")
    )
    return {"first_frame": first, "last_frame": last, "onset_s": times_s[first], "duration_s": duration_s, "kind": kind}
