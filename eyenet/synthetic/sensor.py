"""What a real camera does to a picture: exposure, haze, blur, noise, sharpening and compression."""

from functools import cache

import cv2
import numpy as np

GRAIN_PX = 256
LEVELS = np.linspace(0, 1, 256, dtype=np.float32)[:, None]


@cache
def _grain() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((GRAIN_PX, GRAIN_PX, 3), np.float32)


def degrade(image: np.ndarray, rng: np.random.Generator, strength: float = 1.0) -> np.ndarray:
    """Bytes (H, W) or (H, W, 3) to bytes (H, W, 3). `strength` scales the chance of each fault."""
    happens = iter(rng.random(8) / strength)
    grey = image.ndim == 2
    if not grey and next(happens) < 0.12:
        image, grey = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if rng.random() < 0.5 else image[..., 0].copy()), True
    if next(happens) < 0.55:
        sigma = 0.35 * 5 ** (rng.random() ** 1.5)
        smear = rng.uniform(0.6, 1.6, 2)
        image = cv2.GaussianBlur(image, (0, 0), sigma * smear[0], sigmaY=sigma * smear[1])
    if grey and next(happens) < 0.1:  # infrared light on a colour sensor
        image, grey = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB), False
        curve = _tone_curve(rng, 3, cast=0.25, hazy=rng.random() < 0.7)
    else:
        curve = _tone_curve(rng, 1 if grey else 3, cast=0.06, hazy=bool(next(happens) < 0.25))
    image = cv2.LUT(image, curve[None])
    if next(happens) < 0.7:
        image = _add_noise(image, rng)
    if next(happens) < 0.15:
        amount = rng.uniform(0.3, 1.2)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), rng.uniform(0.8, 2)), -amount, 0)
    if next(happens) < 0.25:
        encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])[1]
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if grey else image


def _tone_curve(rng: np.random.Generator, channels: int, cast: float, hazy: bool) -> np.ndarray:
    gamma = np.exp(rng.normal(0, 0.22) + rng.normal(0, cast, channels))
    light = np.minimum(LEVELS**gamma * np.exp(rng.normal(0.05, 0.2) + rng.normal(0, cast / 2, channels)), 1)
    floor = rng.uniform(0.1, 0.6) if hazy else rng.uniform(-0.04, 0.08)
    light = floor ** (1 if floor < 0 else gamma) + light * (1 - floor)
    if rng.random() < 0.2:
        # Underexposure leaves the glints bright.
        light = np.maximum(light * rng.uniform(0.15, 0.6), (LEVELS - 0.93) * 14 * (rng.random() < 0.5))
    return (light.clip(0, 1) * 255 + 0.5).astype(np.uint8)


def _add_noise(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height, width = image.shape[:2]
    top, left = rng.integers(GRAIN_PX, size=2).tolist()
    grain = _grain().take(range(top, top + height), 0, mode="wrap").take(range(left, left + width), 1, mode="wrap")
    grain = np.ascontiguousarray(grain[..., 0]) if image.ndim == 2 else grain * 0.5 + grain[..., :1] * 0.6
    if rng.random() < 0.4:
        grain = cv2.GaussianBlur(grain, (3, 3), 0.8) * 2
    sigma = (0.6 + float(image[::4, ::4].std()) / 25) * 0.3 * 10 ** rng.random()
    return cv2.addWeighted(image, 1, grain, sigma, 0, dtype=cv2.CV_8U)
