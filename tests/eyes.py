"""Rendered eyes for the tests."""

import numpy as np
from PIL import Image

from eyenet import ellipse
from eyenet.formats import columns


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
