"""The one pipeline: locate the eye, segment it, trace the edge, and say how sure the result is."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from eyenet import checks, ellipse, window
from eyenet.classic import hough
from eyenet.classic.pupil import METHODS
from eyenet.errors import InputError
from eyenet.media.photos import grey
from eyenet.models.file import load_model, model_hash
from eyenet.models.mlp import MLP
from eyenet.models.unet import WINDOW_PER_IRIS, UNet
from eyenet.pipeline import edge, search, segment
from eyenet.pipeline.engine import Engine, Run
from eyenet.pipeline.network import Network, taken
from eyenet.pipeline.tracking import Follower, find_homes
from eyenet.readings import CLOSED, NO_EYE, OK, UNSURE, blank

MIN_CONFIDENCE = 0.45
MIN_PAPER_CONFIDENCE = 0.1  # the paper's methods have no calibrated confidence, so only hopeless masks are withheld
PHOTO_STEPS, VIDEO_STEPS = 64, 32  # of the Edge Explorer
BEYOND_DOUBT = 0.93  # needs no second opinion
ZOOM = 0.8  # of the second opinion on a photo

Model = str | Path | UNet | MLP | segment.Segmenter


def resolve(model: Model, locator: str = "auto") -> tuple[UNet | None, MLP | segment.Segmenter | None]:
    """The network that locates (None for Hough), and what finds the pupil where that network does not."""
    checks.one_of("locator", locator, ("auto", "net", "hough"))
    if isinstance(model, str) and model in METHODS:
        model, locator = segment.classic_segmenter(model), "hough" if locator == "auto" else locator
    elif isinstance(model, str | Path):
        model = load_model(model)
    if not isinstance(model, UNet):
        return None if locator == "hough" else load_unet("shipped"), model
    if locator == "hough":
        raise InputError("locator=hough serves the MLP and the classical methods; a U-Net locates by itself")
    return model, None


def model_identity(model: str) -> str:
    """A model is known by its content, wherever its file lies."""
    return model if model in METHODS else model_hash(model)


def load_unet(name: str | Path) -> UNet:
    if not isinstance(model := load_model(name), UNet):
        raise InputError(f"{name}: this needs a U-Net, and that model is an MLP")
    return model


class Detector:
    def __init__(
        self,
        model: Model = "shipped",
        locator: str = "auto",
        device: torch.device | None = None,
        run: Run | None = None,
    ) -> None:
        """`run` stands in for the U-Net where another process holds it."""
        device = device or torch.device("cpu")
        unet, segmenter = resolve(model, locator)
        self.network = Network(run or Engine(unet, device)) if unet else None
        self.segmenter = segment.mlp_segmenter(segmenter, device) if isinstance(segmenter, MLP) else segmenter

    def photos(self, images: Sequence[np.ndarray], eyes: int | None = None) -> list[np.ndarray]:
        """The readings of each image, from left to right."""
        network = self.network
        found = search.find_eyes(network, images, eyes) if network else [_hough(image, eyes) for image in images]
        if network:
            images = _try_grey(network, images, found, eyes)
        counts = [len(readings) for readings in found]
        each = [image for image, count in zip(images, counts, strict=True) for _ in range(count)]
        readings = np.concatenate(found)
        if network:
            _second_opinion(network, each, readings)
        self.finish(each, readings, PHOTO_STEPS)
        return np.split(readings, np.cumsum(counts)[:-1])

    def homes(self, images: Sequence[np.ndarray], eyes: int | None) -> np.ndarray:
        """Where to start following the eyes of a recording, from a few of its frames."""
        return find_homes(self.network, images, eyes) if self.network else np.full((eyes or 1, 3), np.nan)

    def lids(self, images: Sequence[np.ndarray], windows: np.ndarray) -> np.ndarray:
        """Readings of which only the opening counts. Without a network or a window, nothing is covered."""
        readings, known = blank(len(windows)), np.flatnonzero(np.isfinite(windows[:, 0]))
        readings["window"] = windows
        if self.network:
            readings[known] = self.network.look(taken(images, known), windows[known])
        return readings

    def whole_lids(self, images: Sequence[np.ndarray], windows: np.ndarray) -> np.ndarray:
        """As `lids`, through views wide enough for both corners of the eye."""
        return self.lids(images, windows * (1, 1, search.WIDE))

    def finish(self, images: Sequence[np.ndarray], readings: np.ndarray, steps: int) -> None:
        """From located eyes to final outlines and statuses, in place."""
        if self.segmenter:
            segment.segment_pupils(self.segmenter, images, readings)
        else:
            minors = np.column_stack([readings["pupil"][:, 3], readings["iris"][:, 3]])
            traced, parts = np.nonzero((readings["status"] == OK)[:, None] & (minors > 2))
            if len(traced):
                outlines = edge.explore(taken(images, traced), readings[traced], is_limbus := parts == 1, steps).outline
                readings["pupil"][traced[~is_limbus]] = outlines[~is_limbus]
                readings["iris"][traced[is_limbus]] = outlines[is_limbus]
        sure = readings["confidence"] >= (MIN_PAPER_CONFIDENCE if self.segmenter else MIN_CONFIDENCE)
        readings["status"][(readings["status"] == OK) & ~sure] = UNSURE
        readings["iris"][(readings["status"] == NO_EYE) | (readings["status"] == CLOSED)] = np.nan


class Tracker:
    """Measures the frames of one recording, in order."""

    def __init__(self, detector: Detector, homes: np.ndarray) -> None:
        self.detector, self.eyes = detector, len(homes)
        self.follower = Follower(detector.network, homes) if detector.network else None

    def frames(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """Readings (frames, eyes)."""
        follower = self.follower
        readings = follower.follow(images) if follower else np.stack([_hough(image, self.eyes) for image in images])
        self.detector.finish([image for image in images for _ in range(self.eyes)], readings.reshape(-1), VIDEO_STEPS)
        return readings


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


def _try_grey(
    network: Network, images: Sequence[np.ndarray], found: list[np.ndarray], eyes: int | None
) -> list[np.ndarray]:
    """A strong cast or a patch of false colour can hide an eye. Updates `found`, and returns the images that won."""
    images = list(images)
    doubtful = [at for at, image in enumerate(images) if image.ndim == 3 and not search.is_convincing(found[at]).any()]
    greys = [grey(images[at]) for at in doubtful]
    for at, image, readings in zip(doubtful, greys, search.find_eyes(network, greys, eyes), strict=True):
        if search.merit(readings).max() > search.merit(found[at]).max() + search.MIN_GAIN:
            images[at], found[at] = image, readings
    return images


def _second_opinion(network: Network, images: Sequence[np.ndarray], readings: np.ndarray) -> None:
    """Averages in a closer, mirrored view, in place. A photo has no neighbouring frames to show up a fluke."""
    seen = np.flatnonzero((readings["status"] == OK) & (readings["confidence"] < BEYOND_DOUBT))
    first = readings[seen]
    second = network.look(taken(images, seen), search.ideal_windows(first) * (1, 1, ZOOM), mirrored=True)
    agree = second["status"] == OK
    for part in ("pupil", "iris"):
        mean = ellipse.mean(np.stack([first[part], second[part]]))
        readings[part][seen] = np.where(agree[:, None] & np.isfinite(mean), mean, first[part])
    both = (first["confidence"] + second["confidence"]) / 2
    readings["confidence"][seen] = np.where(agree, both, first["confidence"] * 0.8)
