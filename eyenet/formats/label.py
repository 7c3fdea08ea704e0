"""What is known of one eye in one frame, whichever format said it."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from eyenet import files
from eyenet.ellipse import MISSING, Ellipse

NO_PUPIL = ("closed", "no_eye")


@dataclass(frozen=True, eq=False)
class Label:
    """What is missing is not labelled. A pupil may have a centre and nothing else."""

    path: Path
    frame: int = 0
    eye: int = 0
    subject: str = ""
    status: str = "ok"
    pupil: Ellipse = MISSING
    iris: Ellipse = MISSING
    opening: np.ndarray | None = None  # the polygon (N, 2) of both lid margins

    @property
    def says_something(self) -> bool:
        return self.status in NO_PUPIL or bool(np.isfinite([self.pupil.x, self.iris.x]).any())


def fingerprint(labels: Sequence[Label]) -> str:
    """Changes when a label or its image does."""
    stamps = {path: path.exists() and files.stamp(path) for path in {label.path for label in labels}}
    return files.digest(
        [[stamps[one.path], *(np.asarray(value).tolist() for value in astuple(one)[1:])] for one in labels]
    )
