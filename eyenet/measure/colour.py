"""Iris colour and texture. CIELAB is for D65 and the 2-degree observer."""

from typing import Any

import cv2
import numpy as np

from eyenet.measure.iris import Iris
from eyenet.measure.srgb import CLIPPED, lab_pixels

ZONES = ("iris", "wedge", "inner", "outer")
TEXTURE = ("contrast_lab_l", "fibres_lab_l", "furrows_lab_l", "dark_spots_share")
NUMBERS = [
    *(f"{zone}_lab_{axis}" for zone in ZONES for axis in "lab"),
    "heterochromia_de2000",
    "blue_brown_score",
    "iris_usable_share",
    *(f"texture_{name}" for name in TEXTURE),
    "iris_blur_ratio",
    "white_balance_red_ratio",
    "white_balance_blue_ratio",
]
TEXTS = ["white_balance", "colour_flags"]
ZONE_BOUNDARY = 0.4  # of the way from pupil to limbus
WEDGE_DEG = 60  # about 9 o'clock in the image
STRIP = (32, 256)
MIN_PIXELS = 8
DARK_SPOT = 10  # L* below the ring's mean
MAX_BLUR, MAX_CLIPPED_SHARE, MIN_USABLE_SHARE = 0.015, 0.1, 0.4


def describe(srgb: np.ndarray, raw: np.ndarray, iris: Iris) -> dict[str, Any]:
    """`raw` is the same crop from 0 to 1 before any conversion, in which clipping shows."""
    usable_share, blur = iris.usable.sum() / max(iris.ring.sum(), 1), _blur(srgb, iris)
    seen = raw[iris.uncovered]
    faults = {
        "blurred": blur > MAX_BLUR,
        "clipped": ((seen > CLIPPED).any(1) | (seen < 0.01).all(1)).sum() > MAX_CLIPPED_SHARE * len(seen),
        "covered": usable_share < MIN_USABLE_SHARE,
    }
    found = {"iris_usable_share": usable_share, "iris_blur_ratio": blur}
    found["colour_flags"] = " ".join(name for name, holds in faults.items() if holds) or None
    if iris.usable.sum() < MIN_PIXELS:
        return found
    from skimage.color import deltaE_ciede2000, rgb2lab  # slow to import, and infrared never needs it

    rows, columns = np.nonzero(iris.usable)
    pixels, inner = srgb[rows, columns], iris.outward[rows, columns] < ZONE_BOUNDARY
    wedge = np.abs(rows - iris.pupil[1]) < (iris.pupil[0] - columns) * np.tan(np.radians(WEDGE_DEG / 2))
    zones = np.stack([np.ones_like(inner), wedge, inner, ~inner])
    counts = zones.sum(1, keepdims=True)
    lab = rgb2lab(zones @ pixels.astype(float) / np.where(counts < MIN_PIXELS, np.nan, counts))
    each = lab_pixels(srgb)
    values = [*lab.ravel(), deltaE_ciede2000(lab[2], lab[3]), 2 * np.mean(each[rows, columns, 2] < 0) - 1]
    return {**found, **dict(zip(NUMBERS, values, strict=False)), **_texture(each[..., 0], iris)}


def _texture(lightness: np.ndarray, iris: Iris) -> dict[str, float]:
    # One resolution for every photo, so that a sharper camera does not mean a rougher iris.
    strip = iris.unwrap(cv2.GaussianBlur(lightness, (0, 0), 0.005 * iris.limbus[2]), STRIP)
    valid = iris.unwrap(iris.usable.astype(np.float32), STRIP) > 0.99
    if valid.sum() < 20 * MIN_PIXELS:
        return {}
    ring_means = (strip * valid).sum(1, keepdims=True) / np.maximum(valid.sum(1, keepdims=True), 1)
    relief = np.where(valid, strip - ring_means, np.nan)
    around, across = relief - np.roll(relief, 2, 1), relief[2:] - relief[:-2]
    values = [np.sqrt(np.nansum(part**2) / max(np.isfinite(part).sum(), 1)) for part in (relief, around, across)]
    values.append(np.mean(relief[valid] < -DARK_SPOT))
    return {f"texture_{name}": value for name, value in zip(TEXTURE, values, strict=True)}


def _blur(srgb: np.ndarray, iris: Iris) -> float:
    """The sigma of the sharpest edges over the iris diameter, from how much a known further blur flattens them."""
    added = 0.015 * iris.limbus[2]
    sharp = cv2.GaussianBlur(np.ascontiguousarray(srgb[..., 1]), (0, 0), added / 4)
    steepest = []
    for picture in (sharp, cv2.GaussianBlur(sharp, (0, 0), added)):
        slopes = cv2.magnitude(cv2.Sobel(picture, -1, 1, 0), cv2.Sobel(picture, -1, 0, 1))
        steepest.append(np.percentile(slopes[::2, ::2], 99.5) + 1e-6)
    return float(0.015 / np.sqrt(max((steepest[0] / steepest[1]) ** 2 - 1, 1e-2)))
