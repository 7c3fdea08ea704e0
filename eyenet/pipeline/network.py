"""Looking through windows with the U-Net, and reading its maps as ellipses."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from eyenet import ellipse, window
from eyenet.media.photos import rgb
from eyenet.models.unet import IRIS, MAP_PX, OPENING, PUPIL, SIZE_PX
from eyenet.pipeline.engine import Run
from eyenet.readings import NO_EYE, OK, READING

FAINT = 0.06  # coverage below this is noise
MIN_CELLS = 0.25
MIRROR = np.array([[-1, 0, SIZE_PX - 1], [0, 1, 0], [0, 0, 1]])


class Network:
    def __init__(self, run: Run) -> None:
        self.run = run

    def look(self, images: Sequence[np.ndarray], windows: np.ndarray, mirrored: bool = False) -> np.ndarray:
        """One reading for each image, through its window."""
        readings = np.empty(len(windows), READING)
        if not len(windows):
            return readings
        affines = window.to_image(windows, SIZE_PX)
        if mirrored:
            affines = affines @ MIRROR
        views = [window.cut(image, affine, SIZE_PX) for image, affine in zip(images, affines, strict=True)]
        all_grey = all(view.ndim == 2 for view in views)
        maps, verdict = self.run(np.stack(views)[..., None] if all_grey else np.stack([rgb(view) for view in views]))
        shapes = ellipse.from_coverage(_main_parts(maps))
        shapes[~(shapes[..., 2] * shapes[..., 3] > MIN_CELLS)] = np.nan
        shapes = ellipse.transform(shapes, (affines @ window.resampled(SIZE_PX / MAP_PX))[:, None])
        states, quality = verdict[:, :-1], verdict[:, -1]
        states[np.isnan(shapes[:, PUPIL, 0]), OK] = 0
        status = states.argmax(1)
        readings["status"], readings["window"], readings["has_lids"] = status, windows, status != NO_EYE
        readings["confidence"] = states.max(1) * np.where(status == OK, quality, 1)
        readings["pupil"], readings["iris"] = shapes[:, PUPIL], shapes[:, IRIS]
        readings["opening"] = maps[:, OPENING, :, :: -1 if mirrored else 1] * 255
        return readings


def taken(images: Sequence[np.ndarray], positions: Iterable) -> list[np.ndarray]:
    return [images[position] for position in positions]


def _main_parts(maps: np.ndarray) -> np.ndarray:
    """The pupil and iris maps (N, 2, H, W), each cleared of all but the part at the likeliest pupil."""
    count, discs = len(maps), maps[:, :OPENING]
    marked = np.zeros((count, 2, MAP_PX + 1, MAP_PX), np.uint8)  # a blank row parts the maps, so one call labels all
    np.greater(discs, FAINT, out=marked[:, :, :-1])
    parts = cv2.connectedComponents(marked.reshape(-1, MAP_PX), connectivity=4)[1].reshape(marked.shape)[:, :, :-1]
    row, column = np.divmod((discs[:, PUPIL] + 0.1 * discs[:, IRIS]).reshape(count, -1).argmax(1), MAP_PX)
    main = parts[np.arange(count), :, row, column]
    return discs * (parts == np.where(main > 0, main, -1)[..., None, None])
