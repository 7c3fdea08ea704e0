"""What the lids leave in view, at the image's own resolution."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from eyenet import ellipse, window
from eyenet.formats import masks
from eyenet.media.photos import grey
from eyenet.models.unet import MAP_PX
from eyenet.readings import OK, UNSURE

WORK_PX = 400
SNAP_CELLS = 1.2  # of the closer map: how far a margin may move to the image's edge
FLAT = 0.06**2  # variance of log brightness that counts as no edge
_INSET = np.minimum(np.arange(MAP_PX), np.arange(MAP_PX)[::-1]).clip(0, 3) / np.float32(3)
TRUST = np.outer(_INSET, _INSET).astype(np.float32)  # the closer map gives way to the wider at its border


class Eye(NamedTuple):
    reading: np.void
    wide: np.void  # a second reading, of the whole opening

    @property
    def is_open(self) -> bool:
        return self.reading["status"] in (OK, UNSURE) and bool(np.isfinite(self.reading["iris"]).all())

    def opening(self, image: np.ndarray, square: np.ndarray, size_px: int) -> np.ndarray:
        """From 0 on the lids to 1 between them, over a window."""
        if not self.reading["has_lids"]:
            return np.ones((size_px, size_px), np.float32)
        close, wide = (
            window.between(view["opening"] / np.float32(255), view["window"], square, size_px)
            for view in (self.reading, self.wide)
        )
        coarse = wide + (close - wide) * window.between(TRUST, self.reading["window"], square, size_px)
        guide = cv2.log(grey(window.crop(image, square, size_px)) + np.float32(12))
        radius = round(SNAP_CELLS * self.reading["window"][2] / MAP_PX * size_px / square[2])
        return _guided(coarse, guide, radius) if radius else coarse


def _guided(values: np.ndarray, guide: np.ndarray, radius: int) -> np.ndarray:
    """He, Sun and Tang's guided filter, which OpenCV's main wheel lacks: edges move to those of the guide."""

    def mean(picture: np.ndarray) -> np.ndarray:
        return cv2.blur(picture, (2 * radius + 1, 2 * radius + 1))

    guide_mean, values_mean = mean(guide), mean(values)
    slope = (mean(guide * values) - guide_mean * values_mean) / (mean(guide * guide) - guide_mean**2 + FLAT)
    return mean(slope) * guide + mean(values_mean - slope * guide_mean)


def draw_mask(image: np.ndarray, eyes: Sequence[Eye]) -> np.ndarray:
    mask = np.zeros(image.shape[:2], np.uint8)
    for eye in eyes:
        if not eye.is_open and eye.reading["status"] != OK:
            continue
        square = eye.wide["window"]
        rows, columns = box = window.box(square, image.shape)
        has_lids = bool(eye.reading["has_lids"])
        parts = np.full(mask[box].shape, masks.SCLERA * has_lids, np.uint8)
        shapes = {masks.IRIS: eye.reading["iris"], masks.PUPIL: eye.reading["pupil"]}
        for part in (masks.IRIS, masks.PUPIL) if eye.reading["status"] == OK else (masks.IRIS,):
            place, inside = ellipse.inside(shapes[part] - (columns.start, rows.start, 0, 0, 0), parts.shape)
            np.maximum(parts[place], inside * np.uint8(part), out=parts[place])
        if has_lids:
            opening = eye.opening(image, square, int(np.clip(square[2], 16, WORK_PX)))
            between_lids = window.paste(cv2.convertScaleAbs(_main_part(opening), alpha=255), square, box)
            cv2.bitwise_and(parts, cv2.threshold(between_lids, 127, 255, cv2.THRESH_BINARY, between_lids)[1], parts)
        np.maximum(mask[box], parts, out=mask[box])
    return mask


def _main_part(opening: np.ndarray) -> np.ndarray:
    """Without stray patches, and without holes at lashes and glints."""
    solid = np.zeros(opening.shape, np.uint8)
    if (contour := masks.largest_part(opening > 0.5)) is not None:
        cv2.drawContours(solid, [contour], 0, 1, cv2.FILLED)
    kernel = np.ones((3, 3), np.uint8)
    return opening.clip(cv2.erode(solid, kernel), cv2.dilate(solid, kernel))
