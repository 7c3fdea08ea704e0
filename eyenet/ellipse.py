"""Ellipses: the one convention, and geometry on arrays (..., 5) that follow it. Missing is NaN."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

IOU_POINTS = 8192


class Ellipse(NamedTuple):
    """Pixels; (0, 0) is the middle of the top-left pixel; y points down."""

    x: float
    y: float
    major: float  # full length
    minor: float
    angle_deg: float  # of the major axis, from +x toward +y, 0 to 180

    @property
    def known(self) -> bool:
        return bool(np.isfinite(self).all())


MISSING = Ellipse(*[np.nan] * 5)


def circle(x: float, y: float, diameter: float) -> Ellipse:
    return Ellipse(x, y, diameter, diameter, 0.0)


def diameter(ellipses: np.ndarray) -> np.ndarray:
    """Of the circle with the same area."""
    return np.sqrt(ellipses[..., 2] * ellipses[..., 3])


def semi_axes(ellipses: ArrayLike) -> np.ndarray:
    """Matrices (..., 2, 2) that take the unit circle to each outline, less its centre."""
    ellipses = np.asarray(ellipses, float)
    angle = np.radians(ellipses[..., 4])
    cos, sin, a, b = np.cos(angle), np.sin(angle), ellipses[..., 2] / 2, ellipses[..., 3] / 2
    return np.stack([a * cos, -b * sin, a * sin, b * cos], -1).reshape(*angle.shape, 2, 2)


def from_shape(centre: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """From centres (..., 2) and matrices A·Aᵀ (..., 2, 2), where A takes the unit circle to the outline."""
    xx, xy, yy = shape[..., 0, 0], shape[..., 0, 1], shape[..., 1, 1]
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    major, minor = 2 * np.sqrt(np.maximum([mean + spread, mean - spread], 0))
    angle = np.degrees(np.arctan2(2 * xy, xx - yy) / 2) % 180
    return np.stack([centre[..., 0], centre[..., 1], major, minor, angle], -1)


def to_shape(ellipses: ArrayLike) -> np.ndarray:
    axes = semi_axes(ellipses)
    return axes @ axes.swapaxes(-1, -2)


def from_axes(centre: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return from_shape(centre, axes @ axes.swapaxes(-1, -2))


def transform(ellipses: ArrayLike, affine: np.ndarray) -> np.ndarray:
    """Through affine maps (..., 2, 3)."""
    ellipses = np.asarray(ellipses, float)
    linear = affine[..., :2]
    centre = (linear @ ellipses[..., :2, None])[..., 0] + affine[..., 2]
    return from_axes(centre, linear @ semi_axes(ellipses))


def from_coverage(coverage: np.ndarray) -> np.ndarray:
    """The ellipses with the area, centre and elongation of masks (..., H, W), hard or soft.

    Moments have none of the 0.85 px shrinkage that a fit to a pixel contour has.
    """
    height, width = coverage.shape[-2:]
    powers = np.arange(3)
    rows, columns = (np.arange(length, dtype=float)[:, None] ** powers for length in (height, width))
    moments = rows.T @ (coverage @ columns)  # [power of y, power of x]
    area = np.where(moments[..., 0, 0] > 0, moments[..., 0, 0], np.nan)
    moments = moments / area[..., None, None]
    x, y = moments[..., 0, 1], moments[..., 1, 0]
    pixel_variance = 1 / 12
    xx, yy = moments[..., 0, 2] - x * x + pixel_variance, moments[..., 2, 0] - y * y + pixel_variance
    xy = moments[..., 1, 1] - x * y
    scale = area / np.pi / np.sqrt(xx * yy - xy * xy)
    shape = (np.stack([xx, xy, xy, yy], -1) * scale[..., None]).reshape(*area.shape, 2, 2)
    return from_shape(np.stack([x, y], -1), shape)


def unit_coordinates(ellipse: ArrayLike, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points in the frame where one ellipse is the unit circle."""
    centre_x, centre_y, major, minor, angle_deg = np.asarray(ellipse, float).tolist()
    cos, sin = float(np.cos(np.radians(angle_deg))), float(np.sin(np.radians(angle_deg)))
    x, y = x - centre_x, y - centre_y
    return x * (2 * cos / major) + y * (2 * sin / major), y * (2 * cos / minor) - x * (2 * sin / minor)


def edge_distance(ellipse: ArrayLike, size: tuple[int, int]) -> np.ndarray:
    """Signed pixels to the outline for an image of (height, width); exact at the edge, positive inside."""
    major, minor = np.asarray(ellipse, float)[2:4].tolist()
    x, y = np.arange(size[1], dtype=np.float32), np.arange(size[0], dtype=np.float32)[:, None]
    u, v = unit_coordinates(ellipse, x, y)
    u, v = u * u + 1e-12, v * v
    radius = np.sqrt(u + v)
    return (1 - radius) * radius / np.sqrt(u * (4 / major**2) + v * (4 / minor**2))


def coverage(ellipse: ArrayLike, size: tuple[int, int]) -> np.ndarray:
    """The share of each pixel that the ellipse covers; all zero for a missing one."""
    if not np.isfinite(np.asarray(ellipse, float)).all():
        return np.zeros(size, np.float32)
    return np.clip(edge_distance(ellipse, size) + 0.5, 0, 1)


def inside(ellipse: ArrayLike, size: tuple[int, ...]) -> tuple[tuple[slice, slice], np.ndarray]:
    """The ellipse's box in an image of (height, width), and which pixels of the box have their middle within it."""
    ellipse = np.asarray(ellipse, float)
    if not np.isfinite(ellipse).all():
        return np.s_[:0, :0], np.zeros((0, 0), bool)
    (xx, xy), (_, yy) = to_shape(ellipse)
    reach = np.sqrt([xx, yy])
    (left, top), (right, bottom) = np.ceil([ellipse[:2] - reach, ellipse[:2] + reach]).clip(0, size[1::-1]).astype(int)
    down = np.arange(top, bottom)[:, None] - ellipse[1]
    middle, half = ellipse[0] + down * xy / yy, np.sqrt(np.maximum((xx - xy * xy / yy) * (1 - down**2 / yy), 0))
    x = np.arange(left, right, dtype=np.float32)
    return np.s_[top:bottom, left:right], (x > np.float32(middle - half)) & (x < np.float32(middle + half))


def outline(ellipses: ArrayLike, points: int) -> np.ndarray:
    """Points (..., points, 2) around each ellipse."""
    ellipses = np.asarray(ellipses, float)
    turn = np.linspace(0, 2 * np.pi, points, endpoint=False)
    ring = np.stack([np.cos(turn), np.sin(turn)], -1)
    return ring @ semi_axes(ellipses).swapaxes(-1, -2) + ellipses[..., None, :2]


_STEPS = np.arange(IOU_POINTS) + 0.5
_DISC = np.sqrt(_STEPS / IOU_POINTS) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * _STEPS)


def iou(first: ArrayLike, second: ArrayLike) -> float:
    """Intersection over union of two ellipses; 0 where one is missing."""
    pair = np.array([first, second], float)
    if not np.isfinite(pair).all() or pair[:, 2:4].min() <= 0:
        return 0.0
    areas = diameter(pair) ** 2
    small, large = pair[np.argsort(areas)]
    x, y = semi_axes(small) @ np.stack([_DISC.real, _DISC.imag]) + small[:2, None]
    shared = areas.min() * np.mean(np.hypot(*unit_coordinates(large, x, y)) <= 1)
    return float(shared / (areas.sum() - shared))


def fit(points: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Least-squares ellipses through points (..., P, 2); NaN where they lie on none."""
    weights = np.ones(points.shape[:-1]) if weights is None else weights
    share = weights / (weights.sum(-1, keepdims=True) + 1e-12)
    middle = (share[..., None, :] @ points)[..., 0, :]
    x, y = points[..., 0] - middle[..., :1], points[..., 1] - middle[..., 1:]
    scale = np.sqrt((share * (x * x + y * y)).sum(-1, keepdims=True)) + 1e-12
    x, y = x / scale, y / scale
    # The conic (1 - p)x² + (1 + p)y² - 2qxy - 2rx - 2sy = t, whose fit does not depend on rotation.
    terms = np.stack([x * x - y * y, 2 * x * y, 2 * x, 2 * y, np.ones_like(x)], -2)
    weighted = terms * share[..., None, :]
    normal = weighted @ terms.swapaxes(-1, -2) + np.diag([1e-6, 1e-6, 1e-12, 1e-12, 1e-12])
    p, q, r, s, t = np.moveaxis(np.linalg.solve(normal, weighted @ (x * x + y * y)[..., None])[..., 0], -1, 0)
    determinant = 1 - p * p - q * q
    determinant = np.where((determinant > 1e-3) & ((weights > 0).sum(-1) >= 3), determinant, np.nan)
    centre = np.stack([(1 + p) * r + q * s, q * r + (1 - p) * s], -1) / determinant[..., None]
    level = (t + centre[..., 0] * r + centre[..., 1] * s) / determinant
    shape = np.stack([1 + p, q, q, 1 - p], -1) * level[..., None] * scale**2
    return from_shape(middle + centre * scale, shape.reshape(*p.shape, 2, 2))


def mean(ellipses: np.ndarray) -> np.ndarray:
    """Over the first axis."""
    return from_shape(ellipses[..., :2].mean(0), to_shape(ellipses).mean(0))
