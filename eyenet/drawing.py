"""Outlines drawn on pictures, for people to check."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from eyenet import ellipse, window
from eyenet.media.photos import encode, rgb

PUPIL, IRIS, LIDS, TRUTH, MODEL = (255, 70, 50), (60, 170, 255), (255, 220, 60), (70, 230, 110), (230, 120, 255)
PREVIEW_PX = 160
SUBPIXEL_BITS = 4

Colour = tuple[int, int, int]


def line(picture: np.ndarray, points: np.ndarray, colour: Colour, closed: bool = False) -> None:
    if np.isfinite(points).all():
        fixed_point = (points.clip(-1e6, 1e6) * 2**SUBPIXEL_BITS).round().astype(np.int32)
        cv2.polylines(picture, [fixed_point], closed, colour, max(1, len(picture) // 450), cv2.LINE_AA, SUBPIXEL_BITS)


def outline(picture: np.ndarray, shape: ArrayLike, colour: Colour) -> None:
    line(picture, ellipse.outline(shape, 48), colour, closed=True)


def close_up(image: np.ndarray, shapes: Iterable[tuple[ArrayLike, Colour]], size_px: int = PREVIEW_PX) -> np.ndarray:
    """The part of the image around the ellipses, or all of it if there are none, with them drawn on it."""
    known = [(np.asarray(shape, float), colour) for shape, colour in shapes if np.isfinite(shape).all()]
    height, width = image.shape[:2]
    square = np.array([(width - 1) / 2, (height - 1) / 2, max(height, width)])
    if known:
        points = ellipse.outline([shape for shape, _ in known], 8).reshape(-1, 2)
        side = max(np.ptp(points, axis=0).max() * 1.6, min(shape[2] for shape, _ in known) * 4)
        square = np.array([*(points.min(0) + points.max(0)) / 2, min(side, square[2] * 1.2)])
    picture = rgb(window.crop(image, square, size_px))
    to_picture = window.inverse(window.to_image(square, size_px))
    for shape, colour in known:
        outline(picture, ellipse.transform(shape, to_picture), colour)
    return picture


def preview(image: np.ndarray, reading: np.void) -> bytes:
    return encode(close_up(image, [(reading["iris"], IRIS), (reading["pupil"], PUPIL)]), "jpeg")


def fitted(image: np.ndarray, side_px: int) -> np.ndarray:
    """Shrunk, if need be, until the longer side is `side_px`."""
    factor = min(1, side_px / max(image.shape[:2]))
    size = [max(1, round(side * factor)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
