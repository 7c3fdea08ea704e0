"""Photos as displayed: EXIF rotation applied, RGB or grey, alpha dropped."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageSequence

from eyenet.errors import InputError

SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm"}
TO_CONVERT = {".heic", ".heif", ".avif", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2"}
MAX_PIXELS = 160_000_000  # above the largest medium-format sensor


class Photo(NamedTuple):
    pixels: np.ndarray  # (H, W) or (H, W, 3), at the file's own depth
    profile: bytes | None = None  # ICC

    @property
    def white(self) -> float:
        """Cameras store 8, 10 or 12 bits in 16-bit files without scaling them."""
        if self.pixels.dtype == np.uint8:
            return 255
        brightest = float(np.nanmax(self.pixels))
        levels = (1, 255, 1023, 4095, 65535)
        return next((level for level in levels if brightest <= level), brightest)

    def as_bytes(self) -> np.ndarray:
        if self.pixels.dtype == np.uint8:
            return self.pixels
        return cv2.convertScaleAbs(self.pixels, alpha=255 / self.white)


def open_header(path: Path) -> Image.Image:
    """The file with nothing decoded yet, if it is a picture of a size that eyenet accepts."""
    if path.suffix.lower() in TO_CONVERT:  # of a raw file, Pillow would open the thumbnail
        raise InputError(f"{path}: eyenet does not read this format; convert it to TIFF or JPEG")
    too_large = f"{path}: larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        header = Image.open(path)
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{path}: {'not a photo' if path.stat().st_size else 'the file is empty'}") from error
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    if header.width * header.height > MAX_PIXELS:
        header.close()
        raise InputError(too_large)
    return header


def read_photo(path: Path) -> Photo:
    with open_header(path) as header:
        profile = header.info.get("icc_profile") if header.mode in ("RGB", "RGBA", "P") else None
        channels = cv2.IMREAD_GRAYSCALE if Image.getmodebase(header.mode) == "L" else cv2.IMREAD_COLOR_RGB
    # Pillow would cut 16-bit colour to 8, and cv2.imread would pad a truncated JPEG with grey.
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | channels)
    if pixels is None:
        raise InputError(f"{path}: the photo is truncated or damaged")
    return Photo(pixels, profile)


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def natural_order(path: Path | str) -> list[str | int]:
    """frame2 comes before frame10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path)))]


def read_folder(folder: Path) -> Iterator[np.ndarray]:
    for path in sorted(filter(is_photo, folder.iterdir()), key=natural_order):
        yield read_photo(path).as_bytes()


def read_pages(path: Path) -> Iterator[np.ndarray]:
    with open_header(path) as stack:
        try:
            for page in ImageSequence.Iterator(stack):
                yield Photo(
                    np.array(page if page.mode[0] in "IF" or page.mode == "L" else page.convert("RGB"))
                ).as_bytes()
        except (OSError, ValueError, TypeError, SyntaxError) as error:
            raise InputError(f"{path}: a page is truncated or damaged") from error


def displayed_size(path: Path) -> tuple[int, int]:
    """Height and width."""
    with open_header(path) as header:
        turned = header.getexif().get(ExifTags.Base.Orientation, 1) > 4
        return header.size if turned else (header.height, header.width)


def grey(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def rgb(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def encode(image: np.ndarray, kind: str = "png", profile: bytes | None = None) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, kind, compress_level=1, quality=88, icc_profile=profile)
    return buffer.getvalue()
