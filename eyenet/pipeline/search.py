"""Finding eyes of any size anywhere in a frame, by looking at ever smaller tiles and homing in."""

from collections.abc import Sequence

import numpy as np

from eyenet import window
from eyenet.models.unet import WINDOW_PER_IRIS
from eyenet.pipeline.network import Network, taken
from eyenet.readings import CLOSED, OK, blank

CONVINCING = 0.72  # a confidence that ends the search
MIN_ROUNDNESS = 0.4  # a flatter iris may be two eyes taken for one
SURELY_SHUT = 0.8  # one that ends it for a closed eye, once the halves of the frame have shown no open one
WIDE = 2.2  # times the measuring view: both corners of the lids
LEVELS = 4  # the smallest tile is an eighth of the frame
MIN_TILE_PX = 90
MIN_WINDOW_PX = 12
MIN_GAIN = 0.1  # in confidence, for another view to win
CANDIDATES = 3
HOMING_STEPS = 4
MAX_SHIFT, MAX_ZOOM = 0.1, 0.2  # of a window: within these it counts as centred on the eye
PAIR_SIZE_RATIO = 1.5
PAIR_MIN_IRISES = 2.0  # between the centres of two eyes


def ideal_windows(readings: np.ndarray) -> np.ndarray:
    """The view in which each eye is best measured; the present one where no eye was seen."""
    by_iris, by_pupil = window.around(readings["iris"], WINDOW_PER_IRIS), window.around(readings["pupil"], 5.0)
    ideal = np.where(np.isnan(by_iris), by_pupil, by_iris)
    ideal[:, 2] = np.fmax(ideal[:, 2], np.fmax(readings["pupil"][:, 2] * 1.7, MIN_WINDOW_PX))
    return np.where(np.isnan(ideal[:, :1]), readings["window"], ideal)


def differ(first: np.ndarray, second: np.ndarray, slack: float = 1.0) -> np.ndarray:
    shift = np.abs(first[..., :2] - second[..., :2]).max(-1) / second[..., 2]
    return (shift > MAX_SHIFT * slack) | (np.abs(np.log(first[..., 2] / second[..., 2])) > MAX_ZOOM * slack)


def home_in(network: Network, images: Sequence[np.ndarray], readings: np.ndarray, slack: float = 1.0) -> None:
    """Looks again, in place, until each open eye fills its view as it should."""
    for _ in range(HOMING_STEPS):
        ideal = ideal_windows(readings)
        moving = np.flatnonzero((readings["status"] == OK) & differ(readings["window"], ideal, slack))
        if not len(moving):
            return
        readings[moving] = network.look(taken(images, moving), ideal[moving])


def reconsider(network: Network, images: Sequence[np.ndarray], readings: np.ndarray) -> None:
    """Tries, in place, whether a doubtful pupil is really a dark iris."""
    doubtful = np.flatnonzero((readings["status"] == OK) & ~is_convincing(readings))
    if not len(doubtful):
        return
    chosen, windows = taken(images, doubtful), window.around(readings["pupil"][doubtful], WINDOW_PER_IRIS)
    closer = network.look(chosen, np.maximum(windows, (-np.inf, -np.inf, MIN_WINDOW_PX)))
    home_in(network, chosen, closer)
    better = is_convincing(closer) & (merit(closer) > merit(readings[doubtful]) + MIN_GAIN)
    readings[doubtful[better]] = closer[better]


def merit(readings: np.ndarray) -> np.ndarray:
    """An open eye beats a closed one, unless it is doubtful."""
    weight = np.where(readings["status"] == OK, 1, np.where(readings["status"] == CLOSED, 0.3, 0))
    return readings["confidence"] * weight + 1e-3 * readings["confidence"]


def is_convincing(readings: np.ndarray) -> np.ndarray:
    is_flat = readings["iris"][..., 3] < MIN_ROUNDNESS * readings["iris"][..., 2]
    return (readings["status"] == OK) & (readings["confidence"] > CONVINCING) & ~is_flat


def _candidates(network: Network, images: Sequence[np.ndarray], tiles: list[np.ndarray]) -> list[np.ndarray]:
    """For each image, the most promising of its tiles, homed in on."""
    owners = np.repeat(np.arange(len(images)), [len(windows) for windows in tiles])
    seen = network.look(taken(images, owners), np.concatenate(tiles))
    ideal, merits = ideal_windows(seen), merit(seen)
    kept: list[int] = []
    for owner in range(len(images)):
        own = np.flatnonzero(owners == owner)
        own = own[np.argsort(-merits[own], kind="stable")]
        for _ in range(CANDIDATES):
            if len(own):
                kept.append(own[0])
                own = own[(seen["status"][own] == OK) & differ(ideal[own], ideal[own[0]], 3)]
    seen, owners = seen[kept], owners[kept]
    home_in(network, taken(images, owners), seen)
    reconsider(network, taken(images, owners), seen)
    return [seen[owners == owner] for owner in range(len(images))]


def find_one(network: Network, images: Sequence[np.ndarray], min_side: float = MIN_TILE_PX) -> np.ndarray:
    """The best eye of each image."""
    best = blank(len(images))
    for level in range(LEVELS):
        sides = np.array([max(image.shape[:2]) / 2**level for image in images])
        is_shut = (best["status"] == CLOSED) & (best["confidence"] > SURELY_SHUT) & (level > 1)
        pending = np.flatnonzero(~is_convincing(best) & ~is_shut & ((sides >= min_side) | (level == 0)))
        if not len(pending):
            break
        tiles = [window.tiles(images[index].shape, sides[index]) for index in pending.tolist()]
        for index, found in zip(pending, _candidates(network, taken(images, pending), tiles), strict=True):
            # Among many small tiles something always looks a little like an eye.
            merits = merit(found) - 0.04 * level
            if level == 0 or merits.max() > merit(best[index]):
                best[index] = found[merits.argmax()]
    return best


def are_pair(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether windows lie on two different eyes of about one size."""
    apart = np.hypot(*(first[..., :2] - second[..., :2]).T) > PAIR_MIN_IRISES * first[..., 2] / WINDOW_PER_IRIS
    return apart & (np.abs(np.log(first[..., 2] / second[..., 2])) < np.log(PAIR_SIZE_RATIO))


def find_partners(network: Network, images: Sequence[np.ndarray], known: np.ndarray) -> np.ndarray:
    """The best other eye of each image, given the window on one."""
    partners, tiles = blank(len(images)), {}
    for index, (image, first) in enumerate(zip(images, known, strict=True)):
        size = np.array(image.shape[1::-1])
        windows = window.tiles(image.shape, 2.5 * first[2])
        away = np.abs(windows[:, :2] - first[:2]) / first[2]
        room = np.maximum(first[:2], size - first[:2]) / first[2] > (PAIR_MIN_IRISES + 0.4) / WINDOW_PER_IRIS
        # Eyes lie side by side, unless the frame is a tall one with two cameras stacked.
        along = 0 if size[0] * 1.4 > size[1] or away[:, 0].max() > 3 else 1
        windows = windows[(away[:, along] > 0.6) & (away[:, along] < 6) & (away[:, 1 - along] < 1.6)]
        if room[along] and len(windows):
            tiles[index] = windows
    if tiles:
        for index, found in zip(tiles, _candidates(network, taken(images, tiles), list(tiles.values())), strict=True):
            found = found[are_pair(np.broadcast_to(known[index], (len(found), 3)), ideal_windows(found))]
            if len(found):
                partners[index] = found[merit(found).argmax()]
    return partners


def find_eyes(network: Network, images: Sequence[np.ndarray], eyes: int | None) -> list[np.ndarray]:
    """The readings of each image, from left to right: `eyes` of them, or as many as there are."""
    first = find_one(network, images)
    second = blank(len(images))
    if eyes != 1:
        seen = np.flatnonzero(first["status"] == OK)
        second[seen] = find_partners(network, taken(images, seen), ideal_windows(first[seen]))
    found = []
    for image, pair in zip(images, np.stack([first, second], 1), strict=True):
        if eyes != 2 and not is_convincing(pair[1]):
            found.append(pair[:1])
            continue
        x = pair["window"][:, 0]
        found.append(pair[::-1] if x[0] > (x[1] if np.isfinite(x[1]) else image.shape[1] / 2) else pair)
    return found
