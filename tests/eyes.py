"""Rendered eyes for the tests."""

import numpy as np
from PIL import Image

from eyenet import ellipse
from eyenet.formats import columns
from eyenet.synthetic.geometry import Anatomy, Camera, Pose, Scene


def portrait(seed, size=(120, 160), iris_px=64, colour=True, clean=True):
    rng = np.random.default_rng(seed)
    pose = Pose(*rng.uniform(-8, 8, 2), pupil_ratio=rng.uniform(0.32, 0.62))
    camera = Camera(size, tuple((np.array(size[::-1]) - 1) / 2 + rng.uniform(-3, 3, 2)), iris_px)
    return Scene(pose, Anatomy(upper=1.1, lower=1.15), camera, look=seed, colour=colour, clean=clean)


def save(path, image, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path, **options)
    return path


def pupil_overlaps(table, eyes):
    found = table.select(columns.PUPIL).to_numpy()
    return np.array(
        [ellipse.iou(eye.pupil, pupil) for eye, pupil in zip(eyes, found, strict=True) if eye.pupil_visible > 0.9]
    )


def contents(folder, pattern="**/*.csv"):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.glob(pattern)}
