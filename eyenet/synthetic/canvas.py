"""A picture being painted in face units, with the dice and brushes that its parts share."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from eyenet import window
from eyenet.synthetic.geometry import Scene

NOISE_PX = 256
NOISE_GRAIN_PX = 6
SUBPIXEL_BITS = 4


@cache
def _noise_tile() -> np.ndarray:
    """Smooth noise of unit variance that repeats at its edges."""
    frequency = np.hypot(np.fft.fftfreq(NOISE_PX)[:, None], np.fft.rfftfreq(NOISE_PX))
    white = np.random.default_rng(0).normal(size=(NOISE_PX, NOISE_PX))
    tile = np.fft.irfft2(np.fft.rfft2(white) * np.exp(-((frequency * NOISE_GRAIN_PX * 1.5) ** 2)))
    return (tile / tile.std()).astype(np.float32)


def ramp(distance: np.ndarray, width: float) -> np.ndarray:
    """Rises from 0 to 1 over `width`, and is a half where the distance is 0."""
    return np.clip(distance * (1 / width) + 0.5, 0, 1)


def bump(distance: np.ndarray, width: float) -> np.ndarray:
    return np.exp(np.maximum(distance * distance * (-1 / width**2), -30))


class Canvas:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.size = scene, scene.camera.size
        self.rng = np.random.default_rng(scene.look)
        self.pixel = 2 / scene.camera.iris_px  # in face units
        self._to_pixels = scene.camera.affine
        self._to_face = window.inverse(self._to_pixels)
        x, y = np.arange(self.size[1], dtype=np.float32), np.arange(self.size[0], dtype=np.float32)[:, None]
        self.u, self.v = (a * x + b * y + c for a, b, c in self._to_face.tolist())
        upper, lower = scene.anatomy.lids(self.u, scene.pose.closure)
        self.above, self.below = upper - self.v, self.v - lower  # positive on each lid
        self.across = scene.anatomy.across(self.u)
        self.outside = np.maximum(np.maximum(self.above, self.below), np.abs(self.across) - 1)
        self.opening = ramp(-self.outside, self.pixel) * np.clip((lower - upper) / self.pixel, 0, 1)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def scale(self, low: float, high: float) -> float:
        """Uniform in the logarithm."""
        return float(low * (high / low) ** self.rng.random())

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def tone(self, rgb: ArrayLike, grey: float | None = None, tint: float = 0.0) -> np.ndarray:
        """A colour (C, 1, 1). Infrared sees `grey`, or else the red, which is nearest to it."""
        colour = np.asarray(rgb, float) * np.ones(3) * np.exp(self.rng.normal(0, tint, 3))
        channels = colour if self.scene.colour else [colour[0] if grey is None else grey]
        return np.array(channels, np.float32)[:, None, None]

    def noise(self, grain: float, stretch: float = 1.0, angle: float = 0.0) -> np.ndarray:
        """Noise fixed to the face, with features about `grain` units wide and `stretch` times as long."""
        cos, sin = np.cos(angle), np.sin(angle)
        step = NOISE_GRAIN_PX / max(grain, self.pixel)
        affine = np.array([[cos / stretch, sin / stretch], [-sin, cos]]) * step @ self._to_face
        affine[:, 2] += self.rng.uniform(0, NOISE_PX, 2)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(_noise_tile(), affine, self.size[::-1], flags=flags, borderMode=cv2.BORDER_WRAP)

    def noise_at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Noise that repeats every NOISE_PX of x and y."""
        x, y = x + self.between(0, NOISE_PX), y + self.between(0, NOISE_PX)
        return cv2.remap(_noise_tile(), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    def radius(self, u: float, v: float, width: float, height: float) -> np.ndarray:
        """1 on an upright ellipse with these semi-axes."""
        return cv2.magnitude((self.u - float(u)) / float(width), (self.v - float(v)) / float(height))

    def strokes(self, paths: np.ndarray, width: float, blur: float = 0.0, filled: bool = False) -> np.ndarray:
        """The coverage of polylines (N, points, 2), or of the polygons that they enclose."""
        points = (paths @ self._to_pixels[:, :2].T + self._to_pixels[:, 2]) * 2**SUBPIXEL_BITS
        lines, layer, width_px = list(points.astype(np.int32)), np.zeros(self.size, np.uint8), width / self.pixel
        if filled:
            cv2.fillPoly(layer, lines, 255, cv2.LINE_AA, SUBPIXEL_BITS)
        else:
            cv2.polylines(layer, lines, False, 255, max(1, int(width_px)), cv2.LINE_AA, SUBPIXEL_BITS)
        cover = layer.astype(np.float32) * ((1 if filled else min(1, width_px)) / 255)
        return cv2.GaussianBlur(cover, (0, 0), blur / self.pixel) if blur > 0.4 * self.pixel else cover

    def hairs(self, roots: np.ndarray, angle: ArrayLike, length: ArrayLike, curl: ArrayLike) -> np.ndarray:
        """Paths (N, 5, 2) that leave the roots (N, 2) at an angle and turn by `curl` radians."""
        count = len(roots)
        angle, length, curl = (np.broadcast_to(value, count)[:, None] for value in (angle, length, curl))
        steps = np.exp(1j * (angle + curl * np.linspace(0, 1, 4))) * length / 4
        path = np.concatenate([np.zeros((count, 1)), steps.cumsum(1)], 1)
        return roots[:, None] + np.stack([path.real, path.imag], -1)


def blend(picture: np.ndarray, paint: np.ndarray | float, cover: np.ndarray) -> None:
    picture += (paint - picture) * cover
