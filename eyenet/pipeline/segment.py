"""The paper's stage that finds the pupil within a known iris, by the MLP or a classical method."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch

from eyenet import ellipse, window
from eyenet.classic.pupil import METHODS
from eyenet.formats.masks import largest_part
from eyenet.media.photos import rgb
from eyenet.models.mlp import MLP, SIZE_PX
from eyenet.readings import OK, UNSURE

Segmenter = Callable[[np.ndarray], np.ndarray]  # RGB crops (N, 80, 80, 3) to pupil coverage (N, 80, 80)
MAX_PUPIL_SHARE = 0.9  # of the iris diameter


def iris_crop(image: np.ndarray, iris: np.ndarray) -> np.ndarray:
    return rgb(window.crop(image, window.around(iris, 1), SIZE_PX))


def classic_segmenter(name: str) -> Segmenter:
    return lambda crops: np.stack([METHODS[name](crop) for crop in crops])


def mlp_segmenter(model: MLP, device: torch.device) -> Segmenter:
    model = model.to(device).eval()

    @torch.inference_mode()
    def segment(crops: np.ndarray) -> np.ndarray:
        logits = model(model.features(torch.from_numpy(crops).to(device).permute(0, 3, 1, 2)))
        return logits.sigmoid().view(-1, SIZE_PX, SIZE_PX).cpu().numpy()

    return segment


def segment_pupils(segmenter: Segmenter, images: Sequence[np.ndarray], readings: np.ndarray) -> None:
    """Replaces, in place, the pupil of each open eye."""
    readings["status"][(readings["status"] == OK) & np.isnan(readings["iris"][:, 0])] = UNSURE
    found = np.flatnonzero(readings["status"] == OK)
    if not len(found):
        return
    coverages = segmenter(np.stack([iris_crop(images[index], readings["iris"][index]) for index in found.tolist()]))
    for index, coverage in zip(found, coverages, strict=True):
        reading, filled = readings[index], np.zeros(coverage.shape, np.uint8)
        if (contour := largest_part(coverage > 0.5)) is not None:
            cv2.drawContours(filled, [contour], 0, 1, cv2.FILLED)
        pupil = ellipse.from_coverage(filled)
        # A clean, elliptical mask is the only sign of success that these methods give.
        drawn, marked = ellipse.coverage(pupil, coverage.shape), np.maximum(coverage, filled)
        agreement = np.minimum(drawn, marked).sum() / max(np.maximum(drawn, marked).sum(), 1)
        reading["confidence"] *= agreement * (ellipse.diameter(pupil) < MAX_PUPIL_SHARE * SIZE_PX)
        reading["pupil"] = ellipse.transform(pupil, window.to_image(window.around(reading["iris"], 1), SIZE_PX))
