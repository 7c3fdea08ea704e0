"""Chen's iris finder: a Hough transform, tried again and again under a rising gain."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from eyenet import ellipse, window
from eyenet.ellipse import MISSING, Ellipse
from eyenet.media.photos import grey

WORK_PX = 200  # the longer side, so that one set of settings serves every size of photo
GAINS = (1.0, 1.3, 1.7, 2.3, 3.2)
RADII = np.geomspace(0.035, 0.5, 22)  # as shares of the longer side
CIRCLES_PER_RADIUS = 3
MIN_SLOPE = 1.5  # levels per pixel
HALF_SLOPE = 5.0  # an edge this steep counts half, so that a few glints cannot outvote a long faint edge
MOVES = np.stack(np.meshgrid(*[[0, -1, 1]] * 3), -1).reshape(-1, 3)
MIN_SCORE = 0.03
SIDES = np.radians([*np.linspace(-20, 50, 12), *np.linspace(130, 200, 12)])  # where lids seldom reach
OUTWARD = np.column_stack([np.cos(SIDES), np.sin(SIDES)]).astype(np.float32)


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
    small = cv2.medianBlur((255 * (small / max(np.percentile(small, 99), 1)).clip(0, 1) ** 0.7).astype(np.uint8), 3)
    smooth = cv2.GaussianBlur(small.astype(np.float32), (0, 0), 1)
    field = np.dstack([smooth, *(cv2.Sobel(smooth, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))])
    for gain in GAINS:
        picture = cv2.GaussianBlur(boost(small, gain), (0, 0), 1.2)
        circles = _circles(picture)
        if not len(circles):
            yield Attempt(gain, picture, MISSING, 0)
            continue
        circles = _polish(field, circles)
        scores = _iris_likeness(field, circles)
        best = circles[scores.argmax()]
        circle = ellipse.transform(ellipse.circle(best[0], best[1], 2 * best[2]), window.resampled(1 / factor)[:2])
        yield Attempt(gain, picture, Ellipse(*circle.tolist()), float(scores.max()))


def find_iris(image: np.ndarray) -> tuple[Ellipse, float]:
    """The limbus, and from 0 to 1 how clearly it stands out."""
    best = max(attempts(image), key=lambda attempt: attempt.score)
    return (best.circle, min(1, best.score * 2)) if best.score > MIN_SCORE else (MISSING, 0)


def _circles(picture: np.ndarray) -> np.ndarray:
    """The best-voted centre for each radius, as rows of x, y and radius.

    OpenCV's transform lets every edge vote both ways, so lids and brows outvote the limbus. Here an edge votes only
    toward its darker side, and a circle needs votes from both its left and its right.
    """
    dx, dy = (cv2.Sobel(picture, cv2.CV_32F, order, 1 - order, scale=1 / 8) for order in (1, 0))
    slope = cv2.magnitude(dx, dy)
    y, x = np.nonzero((slope > MIN_SLOPE) & (np.abs(dx) > 0.55 * slope))
    cos, sin, weights = dx[y, x] / slope[y, x], dy[y, x] / slope[y, x], slope[y, x] / (slope[y, x] + HALF_SLOPE)
    found = []
    for radius in RADII * WORK_PX:
        cell = max(radius / 10, 1)
        height, width = (int(side / cell) + 1 for side in picture.shape)
        rows, columns = np.round((y - radius * sin) / cell), np.round((x - radius * cos) / cell)
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        cells = (((cos > 0) * height + rows) * width + columns)[inside].astype(int)
        sides = np.bincount(cells, weights[inside], 2 * height * width).reshape(2, height, width).astype(np.float32)
        votes = np.prod([cv2.GaussianBlur(side, (5, 5), 1) for side in sides], 0)
        for _ in range(CIRCLES_PER_RADIUS):
            _, most, _, centre = cv2.minMaxLoc(votes)
            found += [(centre[0] * cell, centre[1] * cell, radius)] * (most > 0)
            cv2.circle(votes, centre, 3, 0, cv2.FILLED)
    return np.array(found).reshape(-1, 3)


def _polish(field: np.ndarray, circles: np.ndarray) -> np.ndarray:
    """Votes place a circle only to a cell of the accumulator. The likeliest few are moved onto their edges."""
    for step, kept in ((0.08, 20), (0.04, 10), (0.02, 10)):
        circles = circles[np.argsort(-_edge(field, circles, step))[:kept]]
        trials = circles[:, None] + MOVES * step * circles[:, None, 2:]
        circles = trials[np.arange(len(circles)), _edge(field, trials, step / 2).argmax(1)]
    return circles


def _ring(field: np.ndarray, circles: np.ndarray, scale: float) -> np.ndarray:
    """`field`, which is grey with its slopes in x and y, along both sides of circles (..., 3)."""
    flat = circles.reshape(-1, 1, 3).astype(np.float32)
    read = cv2.remap(field, flat[..., :2] + flat[..., 2:] * scale * OUTWARD, None, cv2.INTER_LINEAR)
    return read.reshape(*circles.shape[:-1], len(OUTWARD), 3)


def _edge(field: np.ndarray, circles: np.ndarray, slack: float = 0.02) -> np.ndarray:
    """From 0 to 1, how steeply and how straight outward both sides brighten, within `slack` radii."""
    near = np.stack([_ring(field, circles, 1 + shift) for shift in (-slack, slack)])
    outward = np.maximum(near[..., 1] * OUTWARD[:, 0] + near[..., 2] * OUTWARD[:, 1], 0)
    straight = (outward**2 / (near[..., 1] ** 2 + near[..., 2] ** 2 + 0.5)) ** 2
    evidence = (straight * straight * outward / (outward + HALF_SLOPE)).max(0)
    return np.sqrt(evidence.reshape(*circles.shape[:-1], 2, -1).mean(-1).prod(-1))


def _iris_likeness(field: np.ndarray, circles: np.ndarray) -> np.ndarray:
    """A limbus is a thin edge, unlike an eye socket, with light beyond it and a pupil within."""
    edge = _edge(field, circles)
    beside = np.mean([_edge(field, circles * (1, 1, scale)) for scale in (0.8, 1.25)], 0)
    within = circles[:, None, None] + MOVES[MOVES[:, 2] == 0, None] * 0.06 * circles[:, None, None, 2:]
    pupil = _edge(field, within * [(1, 1, scale) for scale in np.geomspace(0.2, 0.6, 7)], 0.05).max((1, 2))
    around = np.median(_ring(field, circles, 1.2)[..., 0], 1) / 255
    return (edge - 0.6 * beside) * (1 + 3 * pupil) * np.sqrt(around) * (circles[:, 2] / (0.15 * WORK_PX)) ** 0.15
