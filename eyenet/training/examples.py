"""Labelled pictures, cut down to what training looks at, and their split by subject."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from eyenet import ellipse, window
from eyenet.ellipse import Ellipse
from eyenet.errors import InputError
from eyenet.formats.label import Label
from eyenet.formats.labels import with_images
from eyenet.synthetic.render import Rendered

MAX_EYE_PX = 200
SURROUND_EYES = 10  # side of the part of the picture that is kept
IRIS_PER_PUPIL = 3.2  # typical


@dataclass(frozen=True, eq=False)
class Example:
    image: np.ndarray
    status: str
    pupil: Ellipse
    iris: Ellipse
    opening: np.ndarray | None  # bytes (H, W)
    eye: tuple[float, float, float]  # x, y and the iris diameter; a guess unless the iris is labelled
    pupil_visible: float = 1.0
    iris_visible: float = 1.0
    exact: bool = False  # rendered

    @classmethod
    def rendered(cls, eye: Rendered) -> Self:
        opening = cv2.convertScaleAbs(eye.opening, alpha=255)
        return cls(eye.image, eye.status, eye.pupil, eye.iris, opening, eye.iris[:3], *eye[-2:], exact=True)


def split(labels: list[Label], held_out: float, seed: int) -> tuple[list[Label], list[Label]]:
    """Training and held-out labels, each shuffled. Without subjects, a video's frames are split by time."""
    subjects = {label.subject for label in labels}
    paths = {label.path for label in labels}
    last_frame = max(label.frame for label in labels)
    groups = defaultdict(list)
    for label in labels:
        period = label.frame * 10 // (last_frame + 1) if len(paths) < 3 else 0
        groups[label.subject if label.subject and len(subjects) > 1 else (label.path, period)].append(label)
    if len(groups) < 2:
        raise InputError("training needs labels on two or more images, so that one can be held out")
    rng, members = np.random.default_rng(seed), list(groups.values())
    train: list[Label] = []
    held: list[Label] = []
    for position, index in enumerate(rng.permutation(len(members))):
        gap = held_out * len(labels) - len(held)
        last_chance = position == len(members) - 1 and not (held and train)
        hold = not held if last_chance else len(members[index]) < 2 * gap
        (held if hold else train).extend(members[index])
    return [train[i] for i in rng.permutation(len(train))], held


def load_examples(labels: list[Label]) -> list[Example]:
    """In the order of the labels."""
    pupils = defaultdict(list)
    for label in labels:
        if label.pupil.known:
            pupils[label.path.parent, label.subject].append(label.pupil[:3])
    typical = {key: np.median(values, 0) for key, values in pupils.items()}
    examples = {}
    for label, image in with_images(labels):
        usual = typical.get((label.path.parent, label.subject)) if label.subject else None
        examples[label] = _reduce(label, image, _eye(label, image, usual))
    return [examples[label] for label in labels]


def _eye(label: Label, image: np.ndarray, usual_pupil: np.ndarray | None) -> np.ndarray:
    if label.iris.known:
        return np.array(label.iris[:3])
    height, width = image.shape[:2]
    pupil = np.array(label.pupil[:3])
    middle = np.array([width / 2, height / 2, min(height, width) / 6])
    own = np.where(np.isfinite(pupil), pupil, middle)
    usual = own if usual_pupil is None else usual_pupil
    x, y = pupil[:2] if np.isfinite(pupil[0]) else usual[:2]
    return np.array([x, y, np.fmax(min(usual[2] * IRIS_PER_PUPIL, max(height, width)), pupil[2] * 1.3)])


def _reduce(label: Label, image: np.ndarray, eye: np.ndarray) -> Example:
    opening = None
    if label.opening is not None:
        polygon = np.round(label.opening * 16).astype(np.int32)
        opening = cv2.fillPoly(np.zeros(image.shape[:2], np.uint8), [polygon], 255, shift=4)
    size, reach = np.array(image.shape[1::-1]), eye[2] * SURROUND_EYES / 2
    left, top = np.clip(eye[:2] - reach, 0, size - 2).astype(int)
    right, bottom = np.clip(eye[:2] + reach, (left + 2, top + 2), size).astype(int)
    factor = min(1.0, MAX_EYE_PX / eye[2])

    def shrink(picture: np.ndarray) -> np.ndarray:
        return cv2.resize(picture[top:bottom, left:right], None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)

    affine = window.resampled(factor)[:2] @ [[1, 0, -left], [0, 1, -top], [0, 0, 1]]
    pupil, iris, (x, y, eye_px, *_) = ellipse.transform(
        [label.pupil, label.iris, ellipse.circle(*eye)], affine
    ).tolist()
    image = shrink(image)
    if image.ndim == 3 and (image[::8, ::8] == image[::8, ::8, :1]).all():
        image = image[..., 0].copy()
    opening = None if opening is None else shrink(opening)
    return Example(image, label.status, Ellipse(*pupil), Ellipse(*iris), opening, (x, y, eye_px))
