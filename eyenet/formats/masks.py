"""Masks of the visible parts, and the whole outlines that they imply."""

import io

import cv2
import numpy as np
from PIL import Image

from eyenet import ellipse
from eyenet.ellipse import MISSING, Ellipse
from eyenet.media.photos import MAX_PIXELS

BACKGROUND, SCLERA, IRIS, PUPIL = range(4)
PALETTE = ((0, 0, 0), (230, 230, 230), (60, 140, 230), (240, 80, 60))
MIN_EDGE_POINTS = 8


def encode_mask(mask: np.ndarray) -> bytes:
    picture, buffer = Image.fromarray(mask), io.BytesIO()
    picture.putpalette([value for colour in PALETTE for value in colour])
    picture.save(buffer, "png", compress_level=1)
    return buffer.getvalue()


def from_runs(runs: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Run lengths, row by row and background first, to a mask of (height, width)."""
    if runs.min() < 0 or runs.sum() != np.prod(size) or runs.sum() > MAX_PIXELS:
        raise ValueError("its run lengths do not fill the mask")
    return np.repeat(np.arange(len(runs), dtype=np.uint8) % 2, runs).reshape(size)


def largest_part(region: np.ndarray) -> np.ndarray | None:
    """The contour (N, 2) of the largest connected part."""
    contours = cv2.findContours(region.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    return max(contours, key=cv2.contourArea)[:, 0] if contours else None


def whole_outline(region: np.ndarray, beside: np.ndarray | None = None) -> Ellipse:
    """The ellipse of which a region is the visible part. Its true edge is where it meets `beside`, if that is known."""
    contour = largest_part(region)
    if contour is None:
        return MISSING
    left, top, width, height = cv2.boundingRect(contour)
    filled = np.zeros((height, width), np.uint8)
    cv2.fillConvexPoly(filled, cv2.convexHull(contour) - (left, top), 1)
    solid = cv2.drawContours(np.zeros_like(filled), [contour - (left, top)], 0, 1, cv2.FILLED)
    # A notch that a glint left belongs to the region, but a hull around clean pixels is slightly too large.
    visible = ellipse.from_coverage(filled if solid.sum() < 0.93 * filled.sum() else solid) + np.array(
        [left, top, 0, 0, 0]
    )
    points, true_edge = contour.astype(float), np.ones(len(contour), bool)
    if beside is not None:
        true_edge = cv2.dilate(beside.astype(np.uint8), np.ones((3, 3)))[contour[:, 1], contour[:, 0]] > 0
    outward = points - visible[:2]
    points += 0.43 * outward / (np.hypot(*outward.T)[:, None] + 1e-9)  # a contour runs through its pixels' middles
    whole, kept = visible, true_edge
    for _ in range(12):  # what a lid cuts lies inside the outline, so inner points are dropped
        if kept.sum() < MIN_EDGE_POINTS or not np.isfinite(whole := ellipse.fit(points[kept])).all():
            return Ellipse(*visible.tolist())
        depth = (1 - np.hypot(*ellipse.unit_coordinates(whole, *points.T))) * whole[3] / 2
        kept = true_edge & (depth < 0.8 + 0.005 * whole[3])
    cut_by_lid = kept.mean() < 0.9 and 1 < ellipse.diameter(whole) / ellipse.diameter(visible) < 1.6
    return Ellipse(*(whole if cut_by_lid else visible).tolist())


def shapes_of(mask: np.ndarray) -> tuple[Ellipse, Ellipse, np.ndarray | None]:
    """The pupil, the limbus and the lid margins, as far as the mask's classes tell them."""
    has_sclera, has_iris = (mask == SCLERA).any(), (mask == IRIS).any()
    pupil = whole_outline(mask == PUPIL, mask == IRIS if has_iris else None)
    iris = whole_outline(mask >= IRIS, mask == SCLERA if has_sclera else None) if has_iris else MISSING
    return pupil, iris, largest_part(mask > BACKGROUND) if has_sclera and has_iris else None
