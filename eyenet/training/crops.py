"""The MLP's data: the square around each labelled eye's iris, with its pupil mask."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from eyenet import ellipse, window
from eyenet.formats.label import Label
from eyenet.formats.labels import with_images
from eyenet.media.photos import rgb
from eyenet.models.mlp import SIZE_PX
from eyenet.pipeline import scoring
from eyenet.pipeline.detector import Detector
from eyenet.training.examples import IRIS_PER_PUPIL

BORDER_PX = 12  # around the 80 pixels, so that a shifted view still shows the photo
ALIKE = 8  # images that share one random change; torchvision draws one for each call


class Crops(NamedTuple):
    """Bytes (N, 4, 104, 104): red, green, blue, and the pupil's coverage."""

    bordered: Tensor

    @property
    def images(self) -> Tensor:
        return _inner(self.bordered)[:, :3]

    @property
    def masks(self) -> Tensor:
        """0 or 1, (N, 6400)."""
        return (_inner(self.bordered)[:, 3] > 127).flatten(1).float()


def _inner(bordered: Tensor) -> Tensor:
    return bordered[..., BORDER_PX:-BORDER_PX, BORDER_PX:-BORDER_PX]


def cut_crops(labels: Sequence[Label], locator: Detector) -> Crops:
    """In the order of the labels, each of which has a whole pupil."""
    crops = {
        label: _crop(label, image, label.iris)
        for label, image in with_images([one for one in labels if one.iris.known])
    }
    for label, image, eyes in scoring.measure(locator, [label for label in labels if label not in crops]):
        iris = scoring.own_eye(label, eyes)["iris"]
        holds_pupil = np.hypot(*(iris[:2] - label.pupil[:2])) + label.pupil.major / 2 < iris[2] / 2
        guess = ellipse.circle(*label.pupil[:2], IRIS_PER_PUPIL * label.pupil.major)
        crops[label] = _crop(label, image, iris if holds_pupil else guess)
    return Crops(torch.from_numpy(np.stack([crops[label] for label in labels])).permute(0, 3, 1, 2).contiguous())


def _crop(label: Label, image: np.ndarray, iris: Sequence[float]) -> np.ndarray:
    size_px = SIZE_PX + 2 * BORDER_PX
    affine = window.to_image(window.around(iris, size_px / SIZE_PX), size_px)
    mask = ellipse.coverage(ellipse.transform(label.pupil, window.inverse(affine)), (size_px, size_px))
    return np.dstack([rgb(window.cut(image, affine, size_px)), (mask * 255).round().astype(np.uint8)])


class Augmented(Dataset):
    """Item `step` is that step's images and soft masks, the same on every run."""

    def __init__(self, crops: Crops, batch_size: int, seed: int) -> None:
        from torchvision.transforms import v2  # slow to import, and the full batch does without

        self.crops, self.batch_size, self.seed = crops, batch_size, seed
        moved = v2.RandomAffine(15, (0.04, 0.04), (0.9, 1.12), interpolation=v2.InterpolationMode.BILINEAR)
        self.move, self.recolour = v2.Compose([v2.RandomHorizontalFlip(), moved]), v2.ColorJitter(0.25, 0.25, 0.25)

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(np.random.default_rng([self.seed, step]).integers(2**62)))
            chosen = self.crops.bordered[torch.randint(len(self.crops.bordered), (self.batch_size,))] / 255
            moved = [_inner(self.move(part)) for part in chosen.split(ALIKE)]
            return torch.cat([self.recolour(part[:, :3]) for part in moved]) * 255, torch.cat(moved)[:, 3].flatten(1)
