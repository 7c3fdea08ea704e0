"""From an eye in a photo to its colour columns, cut-out and strip."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from eyenet import ellipse, window
from eyenet.errors import InputError
from eyenet.measure import colour, srgb
from eyenet.measure.iris import Iris
from eyenet.media.photos import Photo, rgb
from eyenet.pipeline.visible import Eye

MIN_WORK_PX, MAX_WORK_PX = 96, 320
SCENE_PX = 48
MARGIN = 1.08  # of the crop, in iris diameters
STRIP = (128, 768)


class IrisView:
    def __init__(self, photo: Photo, image: np.ndarray, eye: Eye) -> None:
        """`image` is the photo as bytes."""
        self.photo, self.image, self.eye, self.white = photo, image, eye, photo.white
        self.square = window.around(eye.reading["iris"], MARGIN)
        self.size_px = int(np.clip(self.square[2], MIN_WORK_PX, MAX_WORK_PX))
        self.raw = rgb(window.crop(photo.pixels, self.square, self.size_px)) / np.float32(self.white)
        self.crop = srgb.convert(self.raw, photo.profile)
        to_crop = window.inverse(window.to_image(self.square, self.size_px))
        pupil, limbus = ellipse.transform([eye.reading["pupil"], eye.reading["iris"]], to_crop)
        opening = eye.opening(image, self.square, self.size_px) * _in_frame(image, self.square, self.size_px)
        self.iris = Iris.find(self.crop, opening, pupil, limbus)

    def columns(self, white_balance: str | Sequence[int] | None) -> dict[str, Any]:
        gains = srgb.gains_for(self._neutral(white_balance)) if white_balance else None
        found = colour.describe(self.crop if gains is None else srgb.balanced(self.crop, gains), self.raw, self.iris)
        if gains is not None:
            found["white_balance"] = "sclera" if white_balance == "sclera" else "patch"
            found["white_balance_red_ratio"], found["white_balance_blue_ratio"] = gains[[0, 2]] / gains[1]
        elif white_balance:
            found["colour_flags"] = f"{found['colour_flags'] or ''} unbalanced".strip()
        return found

    def _neutral(self, reference: str | Sequence[int]) -> np.ndarray:
        if not isinstance(reference, str):
            x, y, width, height = reference
            patch = self.photo.pixels[y : y + height : height // 64 + 1, x : x + width : width // 64 + 1]
            if not patch.size:
                raise InputError(f"white_balance={list(reference)} lies outside the photo")
            return srgb.convert(patch / np.float32(self.white), self.photo.profile).reshape(-1, 3)
        square, size_px = self.eye.wide["window"], 2 * MIN_WORK_PX
        limbus = ellipse.transform(self.eye.reading["iris"], window.inverse(window.to_image(square, size_px)))
        outside = ellipse.edge_distance(limbus, (size_px, size_px)) < -0.06 * limbus[2]
        between_lids = self.eye.opening(self.image, square, size_px) * _in_frame(self.image, square, size_px) > 0.9
        pixels = srgb.crop(self.photo, self.white, square, size_px)[
            outside & between_lids & self.eye.reading["has_lids"]
        ]
        # Vessels and the lids' shadows are darker than the white.
        return pixels[np.argsort(pixels[:, 1])[len(pixels) // 2 :]]

    def cut_out(self) -> np.ndarray:
        """RGBA in the photo's own pixels and colour space."""
        box = window.box(self.square, self.image.shape)
        alpha = window.paste(self.iris.usable * np.uint8(255), self.square, box) > 127
        return np.dstack([rgb(self.image[box]) * alpha[..., None], alpha * np.uint8(255)])

    def strip(self) -> tuple[np.ndarray, np.ndarray]:
        """The unwrapped iris, and 255 where it is usable."""
        size_px = min(round(self.square[2]), STRIP[1])
        picture = self.iris.unwrap(window.crop(self.image, self.square, size_px), STRIP, size_px / self.size_px)
        return picture, cv2.compare(self.iris.unwrap(self.iris.usable * np.uint8(255), STRIP), 250, cv2.CMP_GT)


def has_colour(photo: Photo, eye: Eye) -> bool:
    return photo.pixels.ndim == 3 and srgb.has_colour(srgb.crop(photo, photo.white, eye.wide["window"], SCENE_PX))


def _in_frame(image: np.ndarray, square: np.ndarray, size_px: int) -> np.ndarray:
    x, y = window.to_image(square, size_px) @ np.stack([np.arange(size_px), np.arange(size_px), np.ones(size_px)])
    return np.outer((y > -0.5) & (y < image.shape[0] - 0.5), (x > -0.5) & (x < image.shape[1] - 0.5))
