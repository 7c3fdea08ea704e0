"""Chen's iris finder: a Hough transform, tried again and again under a rising gain."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from eyenet import ellipse, window
from eyenet.ellipse import MISSING, Ellipse
from eyenet.media.photos import grey

WORK_PX = 200  # the longer side, so that one set of settings serves every size of photo
GAINS = (1.0, 1.3, 1.7, 2.3, 3.2)
RADII = (0.035, 0.07, 0.12, 0.2, 0.32, 0.5)  # bands, as shares of the longer side
CIRCLES_PER_BAND = 4
MIN_SCORE = 0.01
SIDES = np.radians(np.concatenate([np.linspace(-30, 55, 14), np.linspace(125, 210, 14)]))  # where lids seldom reach


class Attempt(NamedTuple):
    gain: float
    picture: np.ndarray
    circle: Ellipse  # in the photo's pixels
    score: float


def boost(small: np.ndarray, gain: float) -> np.ndarray:
    """Gain on the negative, which drives the iris to one flat tone and drops the texture inside it."""
    return 255 - cv2.convertScaleAbs(255 - small, alpha=gain)


def attempts(image: np.ndarray) -> Iterator[Attempt]:
    factor = WORK_PX / max(image.shape[:2])
    size = [max(1, round(side * factor)) for side in image.shape[1::-1]]
    small = grey(cv2.resize(image, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR))
    small = cv2.medianBlur(cv2.convertScaleAbs(small, alpha=255 / max(np.percentile(small, 99), 1)), 3)
    smooth = cv2.GaussianBlur(small.astype(np.float32), (0, 0), 1)
    for gain in GAINS:
        picture = cv2.GaussianBlur(boost(small, gain), (0, 0), 1.2)
        circles = np.concatenate([_circles(picture, *band) for band in pairwise(RADII)])
        if not len(circles):
            yield Attempt(gain, picture, MISSING, 0)
            continue
        scores = _iris_likeness(smooth, circles)
        best = _polish(smooth, circles[scores.argmax()])
        circle = ellipse.transform(ellipse.circle(best[0], best[1], 2 * best[2]), window.resampled(1 / factor)[:2])
        yield Attempt(gain, picture, Ellipse(*circle.tolist()), float(_iris_likeness(smooth, best[None])[0]))


def find_iris(image: np.ndarray) -> tuple[Ellipse, float]:
    """The limbus, and from 0 to 1 how clearly it stands out."""
    best = max(attempts(image), key=lambda attempt: attempt.score)
    return (best.circle, min(1, best.score * 5)) if best.score > MIN_SCORE else (MISSING, 0)


def _circles(picture: np.ndarray, low: float, high: float) -> np.ndarray:
    least, most = int(low * WORK_PX), int(high * WORK_PX) + 1
    found = cv2.HoughCircles(picture, cv2.HOUGH_GRADIENT, 1.5, low * WORK_PX / 2, None, 50, 12, least, most)
    return np.empty((0, 3), np.float32) if found is None else found[0, :CIRCLES_PER_BAND]


def _polish(smooth: np.ndarray, circle: np.ndarray) -> np.ndarray:
    """Votes place a circle only to a cell of the accumulator."""
    moves = np.stack(np.meshgrid(*[[0, -1, 1]] * 3), -1).reshape(-1, 3)
    for step in (0.08, 0.04, 0.04, 0.02):
        trials = circle + moves * step * circle[2]
        circle = trials[_iris_likeness(smooth, trials).argmax()]
    return circle


def _iris_likeness(smooth: np.ndarray, circles: np.ndarray) -> np.ndarray:
    """A limbus is darker within than without, on both sides, and holds something darker still."""

    def ring(scale: float, margin: float = 0) -> np.ndarray:
        radius = circles[:, 2:] * scale + margin
        x, y = circles[:, :1] + radius * np.cos(SIDES), circles[:, 1:2] + radius * np.sin(SIDES)
        return cv2.remap(
            smooth, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )

    steps = (ring(1.04, 1.5) - ring(0.96, -1.5)).reshape(len(circles), 2, -1) / 255
    sides = np.sort(steps, 2)[..., : len(SIDES) // 3].mean(2)
    edge = 0.7 * sides.min(1) + 0.3 * sides.max(1)
    core, body, around = (np.median(ring(scale), 1) for scale in (0.2, 0.75, 1.25))
    has_pupil = np.clip((body - core) / (body + 10), -0.3, 0.4)
    return edge * (1 + 1.5 * has_pupil) * np.sqrt(around / 255) * (circles[:, 2] / (0.15 * WORK_PX)) ** 0.25
