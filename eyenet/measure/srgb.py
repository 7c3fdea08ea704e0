"""A photo's pixels as sRGB from 0 to 1: its colour profile, white balance, and whether it has colour at all."""

import cv2
import numpy as np

from eyenet import window
from eyenet.errors import InputError
from eyenet.media.photos import Photo

LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
MIN_CHROMA = 2.0  # CIELAB units, of the most colourful tenth of a photo
MIN_HUE_VARIETY = 1.0  # CIELAB units that lightness does not explain
CLIPPED = 0.98


def crop(photo: Photo, white: float, square: np.ndarray, size_px: int) -> np.ndarray:
    return convert(window.crop(photo.pixels, square, size_px) / np.float32(white), photo.profile)


def convert(pixels: np.ndarray, profile: bytes | None) -> np.ndarray:
    """A photo without a profile is taken to be sRGB."""
    pixels = np.ascontiguousarray(pixels, np.float32)
    if not profile:
        return pixels
    import imagecodecs  # Pillow's binding of the same library stops at 8 bits

    try:
        intent = imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC
        target = imagecodecs.cms_profile("srgb")
        return imagecodecs.cms_transform(pixels, profile, target, colorspace="rgb", outcolorspace="rgb", intent=intent)
    except imagecodecs.CmsError as error:
        raise InputError("its colour profile is damaged") from error


def lab_pixels(srgb: np.ndarray) -> np.ndarray:
    """Quick, and good to half a unit: enough to sort pixels, not to report their mean."""
    return cv2.cvtColor(srgb.clip(0, 1), cv2.COLOR_RGB2Lab)


def has_colour(scene: np.ndarray) -> bool:
    """False for grey, for one tint throughout, and for the pink or violet of infrared light on a colour sensor."""
    lightness, a, b = lab_pixels(scene).reshape(-1, 3).T.astype(float)
    if np.percentile(np.hypot(a, b), 90) < MIN_CHROMA:
        return False
    terms, chroma = np.vander(lightness / 100, 4), np.column_stack([a, b])
    unexplained = np.linalg.norm(chroma - terms @ np.linalg.lstsq(terms, chroma)[0], axis=1)
    skin_is_warm = np.percentile(b - 0.15 * a, 85) > 0
    return bool(np.sqrt(np.mean(unexplained**2)) > MIN_HUE_VARIETY * (1 if skin_is_warm else 3))


def to_linear(srgb: np.ndarray) -> np.ndarray:
    return np.where(srgb > 0.04045, ((np.abs(srgb) + 0.055) / 1.055) ** 2.4, srgb / 12.92)


def gains_for(neutral: np.ndarray) -> np.ndarray | None:
    """The linear gains that turn these pixels (N, 3) grey and keep their luminance; None if too few can tell."""
    neutral = neutral[(neutral.max(1) < CLIPPED) & (neutral.min(1) > 0.05)]
    if len(neutral) < 12:
        return None
    light = to_linear(np.median(neutral, 0))
    return light @ LUMINANCE / light


def balanced(srgb: np.ndarray, gains: np.ndarray) -> np.ndarray:
    light = to_linear(srgb) * gains.astype(np.float32)
    return np.where(light > 0.0031308, 1.055 * np.abs(light) ** (1 / 2.4) - 0.055, light * 12.92)
