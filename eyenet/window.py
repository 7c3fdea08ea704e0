"""Square windows on an image, as arrays (..., 3) of centre x, centre y and side, and the crops cut from them."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

MAX_SUPERSAMPLING = 6
MAX_SAMPLES_ACROSS = 800


def around(ellipses: ArrayLike, margin: float) -> np.ndarray:
    """Windows whose side is `margin` times each major axis."""
    return np.asarray(ellipses, float)[..., :3] * (1, 1, margin)


def to_image(windows: ArrayLike, size_px: int) -> np.ndarray:
    """Affine maps (..., 2, 3) from the pixels of a crop to those of the image."""
    windows = np.asarray(windows, float)
    step = windows[..., 2] / size_px
    affine = np.zeros((*step.shape, 2, 3))
    affine[..., 0, 0] = affine[..., 1, 1] = step
    affine[..., 2] = windows[..., :2] - step[..., None] * (size_px - 1) / 2
    return affine


def from_image(windows: np.ndarray, size_px: int, points: np.ndarray) -> np.ndarray:
    """Image points (N, P, 2) in the pixels of each window's crop."""
    return (points - windows[:, None, :2]) * (size_px / windows[:, None, 2:]) + (size_px - 1) / 2


def inverse(affine: np.ndarray) -> np.ndarray:
    linear = np.linalg.inv(affine[..., :2])
    return np.concatenate([linear, -linear @ affine[..., 2:]], -1)


def resampled(factor: float) -> np.ndarray:
    """The 3x3 map from the pixels of an image to those of the same image `factor` times as large."""
    shift = (factor - 1) / 2
    return np.array([[factor, 0, shift], [0, factor, shift], [0, 0, 1]])


def cut(image: np.ndarray, affine: np.ndarray, size_px: int) -> np.ndarray:
    """The crop whose pixels `affine` maps into the image. Beyond the image, its border repeats."""
    step = math.hypot(affine[0, 0], affine[1, 0])
    samples = min(math.ceil(step / 1.5), MAX_SUPERSAMPLING, max(MAX_SAMPLES_ACROSS // size_px, 1))
    fine = cv2.warpAffine(
        image,
        affine @ resampled(1 / samples),
        (size_px * samples, size_px * samples),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return fine if samples == 1 else cv2.resize(fine, (size_px, size_px), interpolation=cv2.INTER_AREA)


def crop(image: np.ndarray, square: ArrayLike, size_px: int) -> np.ndarray:
    return cut(image, to_image(square, size_px), size_px)


def between(picture: np.ndarray, source: ArrayLike, target: ArrayLike, target_px: int) -> np.ndarray:
    """A picture of the window `source`, as the window `target` would show it."""
    to_target = np.vstack([to_image(target, target_px), (0, 0, 1)])
    return cut(picture, inverse(to_image(source, len(picture))) @ to_target, target_px)


def paste(picture: np.ndarray, square: ArrayLike, box: tuple[slice, slice]) -> np.ndarray:
    """A window's picture, brought back to the image's own pixels within `box`."""
    rows, columns = box
    affine = to_image(square, len(picture)) - [[0, 0, columns.start], [0, 0, rows.start]]
    return cv2.warpAffine(picture, affine, (columns.stop - columns.start, rows.stop - rows.start))


def box(square: np.ndarray, size: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns that a window covers in an image of (height, width); never empty."""
    limit = np.array(size[1::-1])
    left, top = np.ceil(square[:2] - square[2] / 2).clip(0, limit - 1).astype(int).tolist()
    right, bottom = np.ceil(square[:2] + square[2] / 2).clip((left + 1, top + 1), limit).astype(int).tolist()
    return np.s_[top:bottom, left:right]


def tiles(size: tuple[int, ...], side: float) -> np.ndarray:
    """Windows that cover an image of (height, width) and overlap by about half."""
    centres = []
    for length in size[1::-1]:
        spare = max(length - side, 0)
        count = math.ceil(spare / (0.55 * side) - 0.1) + 1
        centres.append((length - 1) / 2 + (np.linspace(-0.5, 0.5, count) * spare if count > 1 else np.zeros(1)))
    x, y = np.meshgrid(*centres)
    return np.column_stack([x.ravel(), y.ravel(), np.full(x.size, side)])
