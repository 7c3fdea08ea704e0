"""The one pipeline: locate the eye, segment it, trace the edge, and say how sure the result is."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from eyenet import ellipse, window
from eyenet.classic import hough
from eyenet.classic.pupil import METHODS
from eyenet.errors import InputError
from eyenet.models.file import load_model
from eyenet.models.mlp import MLP
from eyenet.models.unet import WINDOW_PER_IRIS, UNet
from eyenet.pipeline import edge, search, segment
from eyenet.pipeline.network import Network
from eyenet.pipeline.tracking import Follower, find_homes
from eyenet.readings import NO_EYE, OK, UNSURE, blank

MIN_CONFIDENCE = 0.45
MIN_PAPER_CONFIDENCE = 0.1  # the paper's methods have no calibrated confidence, so only hopeless masks are withheld
PHOTO_STEPS, VIDEO_STEPS = 64, 32  # of the Edge Explorer
ZOOM = 0.8  # of the second opinion on a photo

Model = str | Path | UNet | MLP | segment.Segmenter


class Detector:
    def __init__(self, model: Model = "shipped", locator: str = "auto", device: torch.device | None = None) -> None:
        device = device or torch.device("cpu")
        if locator not in ("auto", "net", "hough"):
            raise InputError(f"locator={locator}: choose auto, net or hough")
        self.segmenter: segment.Segmenter | None = None
        if isinstance(model, str) and model in METHODS:
            method = METHODS[model]
            self.segmenter = lambda crops: np.stack([method(crop) for crop in crops])
            locator = "hough" if locator == "auto" else locator
        elif isinstance(model, str | Path):
            model = load_model(model)
        if isinstance(model, UNet):
            if locator == "hough":
                raise InputError("locator=hough serves the MLP and the classical methods; a U-Net locates by itself")
            self.network: Network | None = Network(model, device)
            return
        if callable(model):
            self.segmenter = segment.mlp_segmenter(model, device) if isinstance(model, MLP) else model
        self.network = None if locator == "hough" else Network(load_unet("shipped"), device)

    def photos(self, images: Sequence[np.ndarray], eyes: int | None = None) -> list[np.ndarray]:
        """The readings of each image, from left to right."""
        found = search.find_eyes(self.network, images, eyes) if self.network else [_hough(image, eyes) for image in images]
        counts = [len(readings) for readings in found]
        each = [image for image, count in zip(images, counts, strict=True) for _ in range(count)]
        readings = np.concatenate(found)
        if self.network:
            _second_opinion(self.network, each, readings)
        self._finish(each, readings, PHOTO_STEPS)
        return np.split(readings, np.cumsum(counts)[:-1])

    def homes(self, images: Sequence[np.ndarray], eyes: int | None) -> np.ndarray:
        """Where to start following the eyes of a recording, from a few of its frames."""
        return find_homes(self.network, images, eyes) if self.network else np.full((eyes or 1, 3), np.nan)

    def _finish(self, images: Sequence[np.ndarray], readings: np.ndarray, steps: int) -> None:
        if self.segmenter:
            segment.segment_pupils(self.segmenter, images, readings)
        else:
            for part in ("pupil", "iris"):
                traced = np.flatnonzero((readings["status"] == OK) & (readings[part][:, 3] > 2))
                if len(traced):
                    readings[part][traced] = edge.explore([images[i] for i in traced], readings[traced], part, steps).outline
        sure = readings["confidence"] >= (MIN_PAPER_CONFIDENCE if self.segmenter else MIN_CONFIDENCE)
        readings["status"][(readings["status"] == OK) & ~sure] = UNSURE
        readings["iris"][readings["status"] == NO_EYE] = np.nan


class Tracker:
    """Measures the frames of one recording, in order."""

    def __init__(self, detector: Detector, homes: np.ndarray) -> None:
        self.detector, self.eyes = detector, len(homes)
        self.follower = Follower(detector.network, homes) if detector.network else None

    def frames(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """Readings (frames, eyes)."""
        readings = self.follower.follow(images) if self.follower else np.stack([_hough(image, self.eyes) for image in images])
        self.detector._finish([image for image in images for _ in range(self.eyes)], readings.reshape(-1), VIDEO_STEPS)
        return readings


def load_unet(name: str | Path) -> UNet:
    if not isinstance(model := load_model(name), UNet):
        raise InputError(f"{name}: this needs a U-Net, and that model is an MLP")
    return model


def _hough(image: np.ndarray, eyes: int | None) -> np.ndarray:
    """Two eyes are sought in the two halves of the frame."""
    readings, left = blank(eyes or 1), 0
    for reading, part in zip(readings, np.array_split(image, len(readings), 1), strict=True):
        iris, clarity = hough.find_iris(part)
        if iris.known:
            reading["iris"], reading["status"], reading["confidence"] = iris._replace(x=iris.x + left), OK, clarity**0.5
            reading["window"] = window.around(reading["iris"], WINDOW_PER_IRIS)
        left += part.shape[1]
    return readings


def _second_opinion(network: Network, images: Sequence[np.ndarray], readings: np.ndarray) -> None:
    """Averages in a closer, mirrored view, in place. A photo has no neighbouring frames to show up a fluke."""
    seen = np.flatnonzero(readings["status"] == OK)
    first = readings[seen]
    second = network.look([images[index] for index in seen], search.ideal_windows(first) * (1, 1, ZOOM), mirrored=True)
    agree = second["status"] == OK
    for part in ("pupil", "iris"):
        mean = ellipse.mean(np.stack([first[part], second[part]]))
        readings[part][seen] = np.where(agree[:, None] & np.isfinite(mean), mean, first[part])
    readings["confidence"][seen] = np.where(agree, (first["confidence"] + second["confidence"]) / 2, first["confidence"] * 0.8)
