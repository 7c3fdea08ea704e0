"""Chen's Edge Explorer: walks round a coarse outline in the full-resolution image and finds the true edge.

At each step it reads the brightness across the outline. Steps at glints, lashes and lids do not look like the rest
and are left out; the ellipse through the others bridges them. Each lap searches closer to the last lap's ellipse.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from eyenet import ellipse
from eyenet.models.unet import SIZE_PX
from eyenet.readings import openness

ACROSS = np.linspace(-1, 1, 15, dtype=np.float32)  # where brightness is read, in units of the reach
BETWEEN = (ACROSS[1:] + ACROSS[:-1]) / 2
LUMA = np.array([0.45, 0.45, 0.1], np.float32)  # red shows a pupil in a brown iris best
MIN_REACH_PX = 3.0
PUPIL_REACH, LIMBUS_REACH = 2.2, 3.5  # to either side of the outline, in pixels of the network's view
DOUBT = 0.3  # the network's typical error, in the same pixels
LAPS = 2
REMAP_LIMIT_PX = 32000


class Walk(NamedTuple):
    outline: np.ndarray  # (N, 5)
    points: np.ndarray  # (N, steps, 2) on the edge
    weights: np.ndarray  # (N, steps); 0 in a gap


def explore(images: Sequence[np.ndarray], readings: np.ndarray, is_limbus: np.ndarray, steps: int) -> Walk:
    """Refines each reading's pupil or limbus. Where the edge is faint or ragged, the outline stays as it was."""
    is_limbus, view_px = is_limbus[:, None], readings["window"][:, 2:] / SIZE_PX
    coarse = np.where(is_limbus, readings["iris"], readings["pupil"])
    reach = np.maximum(np.where(is_limbus, LIMBUS_REACH, PUPIL_REACH) * view_px, MIN_REACH_PX)
    reach = np.minimum(reach, 0.4 * coarse[:, 3:4])
    turn = np.linspace(0, 2 * np.pi, steps, endpoint=False)
    waves = np.stack([np.ones(steps), np.cos(turn), np.sin(turn), np.cos(2 * turn), np.sin(2 * turn)], 1)
    path = ellipse.outline(coarse, steps)
    normals = waves[:, 1:3] @ ellipse.semi_axes(coarse[:, [0, 1, 3, 2, 4]]).swapaxes(1, 2)
    normals /= np.hypot(normals[..., :1], normals[..., 1:])
    outward = normals * reach[..., None]
    profiles, in_frame = _read_across(images, path, outward)
    slopes = np.diff(profiles, axis=2)
    usable = in_frame & (openness(readings, np.hstack([path, path + outward])) > 0.6).reshape(-1, 2, steps).all(1)
    polarity = np.where(is_limbus, 1, np.sign(_median(slopes.sum(2), usable) + 1e-6))
    rising = np.maximum(slopes * polarity[..., None].astype(np.float32), 0) ** 2
    likeness = _likeness(profiles, usable)
    # A change of size, position or shape moves the edge by these five waves; the network's error bounds each.
    prior = np.eye(5) * np.array([1, 1, 1, 2, 2]) * (reach / (DOUBT * view_px))[..., None] ** 2
    expected = np.zeros(path.shape[:2])
    for lap in range(LAPS):
        nearness = np.maximum(1 - ((BETWEEN - expected[..., None].astype(np.float32)) / (1.1 - 0.15 * lap)) ** 2, 0)
        evidence = rising * nearness
        offsets = evidence @ BETWEEN / (evidence.sum(2) + 1e-6)
        weights = likeness
        for _ in range(2):
            free = _fit_waves(waves, offsets, weights, np.eye(5) * 0.02)
            misses = np.abs(offsets - free)
            spread = 1.5 * _median(misses, usable) + 0.015
            weights = likeness * np.maximum(1 - (misses / (3.5 * spread)) ** 2, 0) ** 2
        # Neighbouring steps err together, so a whole lap counts as a few independent sightings.
        expected = _fit_waves(waves, offsets, weights * (8 / steps) / spread**2, prior)
    refined = ellipse.fit(path + expected[..., None] * outward)
    return Walk(np.where(np.isnan(refined), coarse, refined), path + offsets[..., None] * outward, weights)


def _read_across(images: Sequence[np.ndarray], path: np.ndarray, outward: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Brightness (N, steps, across), and whether each step lies within its image."""
    x, y = (
        path[..., axis, None].astype(np.float32) + outward[..., axis, None].astype(np.float32) * ACROSS
        for axis in (0, 1)
    )
    profiles = np.empty(x.shape, np.float32)
    spacings = np.hypot(*outward[:, 0].T) * (ACROSS[1] - ACROSS[0])
    for index, image in enumerate(images):
        columns, rows = x[index], y[index]
        if (shrink := int(spacings[index])) > 1 or max(image.shape) > REMAP_LIMIT_PX:
            image, columns, rows = _shrink(image, columns, rows, max(shrink, 1))
        read = cv2.remap(image, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        profiles[index] = read if read.ndim == 2 else read @ LUMA
    sizes = np.array([image.shape[1::-1] for image in images])[:, None]
    return profiles, ((path + outward >= 0) & (path + outward <= sizes - 1)).all(2)


def _shrink(image: np.ndarray, x: np.ndarray, y: np.ndarray, factor: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Averages the pixels that lie between two readings, which would otherwise be skipped."""
    left, top = (
        int(np.clip(values.min(), 0, max(size - factor, 0)))
        for values, size in zip((x, y), image.shape[1::-1], strict=True)
    )
    part = image[top : max(int(y.max()), top) + 2 * factor, left : max(int(x.max()), left) + 2 * factor]
    small = cv2.resize(part, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return small, (x - left + 0.5) / factor - 0.5, (y - top + 0.5) / factor - 0.5


def _likeness(profiles: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """1 where the levels inside and outside the edge are those of most steps, falling to 0 at a glint or a lash."""
    levels = np.stack([profiles[..., :4].mean(2), profiles[..., -4:].mean(2), profiles.max(2)])
    usual = _median(levels, usable)
    contrast = np.abs(usual[1] - usual[0]) + 1
    return usable * np.maximum(1 - (np.abs(levels - usual).max(0) / (0.9 * contrast)) ** 2, 0)


def _median(values: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Over the usable steps of values (..., N, steps); 0 where there are none."""
    counts = usable.sum(1)
    middle = np.sort(np.where(usable, values, np.inf))[..., np.arange(len(usable)), counts // 2]
    return np.where(counts > 0, middle, 0)[..., None]


def _fit_waves(waves: np.ndarray, offsets: np.ndarray, weights: np.ndarray, prior: np.ndarray) -> np.ndarray:
    weighted = waves.T * weights[:, None]
    return np.linalg.solve(weighted @ waves + prior, weighted @ offsets[..., None])[..., 0] @ waves.T
