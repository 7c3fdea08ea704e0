"""One frame at a time, for a camera that is running."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from eyenet import checks
from eyenet import device as devices
from eyenet.ellipse import MISSING, Ellipse
from eyenet.errors import InputError
from eyenet.formats.columns import STATUSES
from eyenet.media.photos import Photo
from eyenet.pipeline.detector import Detector, Tracker
from eyenet.readings import OK


class Measurement(NamedTuple):
    status: str
    confidence: float
    pupil: Ellipse  # NaN unless the status is ok
    iris: Ellipse


class Live:
    def __init__(self, model: str | Path = "shipped", eyes: int = 1, device: str = "cpu") -> None:
        checks.one_of("eyes", eyes, (1, 2))
        self._tracker = Tracker(Detector(model, device=devices.choose(device)), np.full((eyes, 3), np.nan))

    def measure(self, frame: np.ndarray) -> list[Measurement]:
        """From a grey (H, W) or RGB (H, W, 3) frame, a measurement of each eye, left to right."""
        frame = np.asarray(frame)
        if frame.ndim not in (2, 3) or frame.shape[2:] not in ((), (3,)) or not frame.size:
            raise InputError(f"a frame must be grey (H, W) or RGB (H, W, 3), and this one is {frame.shape}")
        return [
            Measurement(
                STATUSES[reading["status"]],
                float(reading["confidence"]),
                Ellipse(*reading["pupil"].tolist()) if reading["status"] == OK else MISSING,
                Ellipse(*reading["iris"].tolist()),
            )
            for reading in self._tracker.frames([Photo(frame).as_bytes()])[0]
        ]
