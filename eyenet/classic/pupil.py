"""Chen's pupil masks that need no training. Each takes the RGB square around the limbus and returns a mask of it."""

from collections.abc import Callable

import cv2
import numpy as np

from eyenet import ellipse
from eyenet.media.photos import grey

RADII = 8
KMEANS_STOP = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, 30, 0.2)


def _disc(crop: np.ndarray) -> np.ndarray:
    middle = (len(crop) - 1) / 2
    return ellipse.edge_distance(ellipse.circle(middle, middle, 0.94 * len(crop)), crop.shape[:2]) > 0


def _radii(crop: np.ndarray) -> np.ndarray:
    """The pixels of eight radii, in which the pupil has a far larger share than in the whole iris."""
    middle, lines = (len(crop) - 1) / 2, np.zeros(crop.shape[:2], np.uint8)
    for end in ellipse.outline(ellipse.circle(middle, middle, 0.94 * len(crop)), RADII):
        cv2.line(lines, (round(middle), round(middle)), np.round(end).astype(int).tolist(), 1)
    return lines > 0


def _darkest_cluster(crop: np.ndarray, among: np.ndarray, clusters: int) -> np.ndarray:
    samples = crop[among & _radii(crop)].astype(np.float32)
    if len(np.unique(samples, axis=0)) < clusters:
        return among
    # Starting from bands of brightness makes the result the same on every run.
    start = (samples.sum(1).argsort().argsort() * clusters // len(samples)).astype(np.int32)[:, None]
    centres = cv2.kmeans(samples, clusters, start, KMEANS_STOP, 1, cv2.KMEANS_USE_INITIAL_LABELS)[2]
    nearest = (crop @ centres.T - (centres**2).sum(1) / 2).argmax(2)
    return among & (nearest == centres.sum(1).argmin())


def kmeans(crop: np.ndarray) -> np.ndarray:
    return _darkest_cluster(crop, _disc(crop), 3)


def double_kmeans(crop: np.ndarray) -> np.ndarray:
    return _darkest_cluster(crop, kmeans(crop), 2)


def blue_diff(crop: np.ndarray) -> np.ndarray:
    """(B - R) + (B - G) > 0 within the darkest cluster: a pupil is bluer than a brown iris. Grey is left as it is."""
    red, green, blue = np.moveaxis(crop.astype(int), 2, 0)
    return kmeans(crop) & ((2 * blue > red + green) | (not np.ptp(crop, axis=2).any()))


def threshold(crop: np.ndarray) -> np.ndarray:
    """Darker than a third of the way from the darkest of the iris disc to its median."""
    disc, levels = _disc(crop), cv2.GaussianBlur(grey(crop), (3, 3), 0)
    darkest, usual = np.percentile(levels[disc], [1, 60])
    return disc & (levels < darkest + (usual - darkest) / 3)


METHODS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    method.__name__: method for method in (kmeans, double_kmeans, blue_diff, threshold)
}
