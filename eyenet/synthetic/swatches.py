"""Truth for iris colour: an iris of one known colour, and one picture in several colour spaces."""

from dataclasses import replace
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image

from eyenet import ellipse
from eyenet.synthetic import eyeball, face
from eyenet.synthetic.canvas import Canvas, blend
from eyenet.synthetic.geometry import Scene
from eyenet.synthetic.render import render

D65 = (0.3127, 0.329, 1.0)
# The x, y and Y of each primary, and the gamma.
SPACES = {
    "srgb": None,
    "adobe_rgb": ((0.64, 0.33, 1, 0.21, 0.71, 1, 0.15, 0.06, 1), 563 / 256),
    "p3": ((0.68, 0.32, 1, 0.265, 0.69, 1, 0.15, 0.06, 1), 2.2),
}


def plain_iris(scene: Scene, colour: ArrayLike) -> np.ndarray:
    """RGB bytes, in which only lashes and reflections depart from the iris's colour."""
    canvas, (pupil, iris) = Canvas(replace(scene, clean=False)), scene.ellipses()
    picture = np.moveaxis(render(replace(scene, clean=True)).image, 2, 0) / np.float32(255)
    ring = ellipse.coverage(iris, canvas.size) - ellipse.coverage(pupil, canvas.size)
    blend(picture, np.asarray(colour, np.float32)[:, None, None] / 255, ring * canvas.opening)
    picture += (eyeball.paint_glints(canvas) + eyeball.paint_glints(canvas)) * canvas.opening
    u = np.linspace(-1.5, 1.5, 18)
    roots = np.column_stack([u, scene.anatomy.lids(u, scene.pose.closure)[0]])
    blend(picture, 0.03, canvas.strokes(canvas.hairs(roots, canvas.rng.normal(np.pi / 2, 0.2, 18), 0.55, 0.3), 0.025))
    face.paint_lashes(canvas, picture)
    return (np.moveaxis(picture, 0, 2).clip(0, 1) * 255 + 0.5).astype(np.uint8, order="C")


def save_forms(image: np.ndarray, folder: Path) -> None:
    """An sRGB picture in three colour spaces, turned by EXIF, at half size, and with 16 bits."""
    folder.mkdir(parents=True)
    source, exif = imagecodecs.cms_profile("srgb"), Image.Exif()
    for name, space in SPACES.items():
        profile = (
            imagecodecs.cms_profile("rgb", whitepoint=D65, primaries=space[0], gamma=space[1]) if space else source
        )
        pixels = imagecodecs.cms_transform(image, source, profile, colorspace="rgb", outcolorspace="rgb")
        Image.fromarray(pixels).save(folder / f"{name}.jpg", icc_profile=profile, quality=97)
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(image)).save(folder / "turned.jpg", exif=exif, quality=97)
    Image.fromarray(image).reduce(2).save(folder / "half.jpg", quality=97)
    cv2.imwrite(str(folder / "deep.tif"), image[..., ::-1].astype(np.uint16) * 257)
