"""Covers: every frame lies within delta of an exemplar, and exemplars lie more than delta apart."""

from typing import NamedTuple

import numpy as np

from eyenet.exemplars.search import BLOCK, Search, angle, unit

ROUNDING = 3e-6  # of a float32 cosine
MIN_DELTA = 0.004  # radians; float32 resolves little below
FIRST_BLOCK = 128
SAMPLE = 8000  # frames that suffice to choose delta


class Scan(NamedTuple):
    exemplars: np.ndarray
    tests: int  # distances computed, those between exemplars included
    saved: int  # exemplars that the triangle inequality ruled out before a match was found


def scan(thumbnails: np.ndarray, delta: float) -> Scan:
    """The paper's search, frame by frame: the last frame's exemplar first, then those not ruled out."""
    chosen, centres, apart = [0], unit(thumbnails[:1]), np.zeros((1, 1))
    last = tests = saved = 0
    for number in range(1, len(thumbnails)):
        frame, possible = unit(thumbnails[number]), np.ones(len(chosen), bool)
        for exemplar in [last, *range(last), *range(last + 1, len(chosen))]:
            if not possible[exemplar]:
                saved += 1
                continue
            distance = angle(frame, centres[exemplar])
            tests += 1
            if distance <= delta:
                last = exemplar
                break
            possible &= np.abs(apart[exemplar] - distance) <= delta
        else:
            apart = np.pad(apart, (0, 1))
            apart[-1, :-1] = apart[:-1, -1] = angle(frame, centres)
            tests, last = tests + len(chosen), len(chosen)
            chosen.append(number)
            centres = np.vstack([centres, frame])
    return Scan(np.array(chosen), tests, saved)


def cover(
    thumbnails: np.ndarray, members: np.ndarray, delta: float, search: Search, limit: float = np.inf
) -> np.ndarray:
    """The same exemplars as `scan`, a block of frames at a time. Gives up once there are more than `limit`."""
    chosen, centres = [members[0]], unit(thumbnails[members[:1]])
    start, size = 0, FIRST_BLOCK
    while start < len(members):
        numbers = members[start : start + size]
        best = search.assign(thumbnails, numbers, np.array(chosen))[1]
        uncovered = best < np.cos(delta) + ROUNDING
        numbers, best = numbers[uncovered], best[uncovered]
        frames = unit(thumbnails[numbers])
        while len(left := np.flatnonzero(best < np.cos(delta) + ROUNDING)):
            frame, number, in_doubt = frames[left[0]], numbers[left[0]], best[left[0]] > np.cos(delta) - ROUNDING
            frames, numbers, best = frames[left[1:]], numbers[left[1:]], best[left[1:]]
            if in_doubt and angle(frame, centres).min() <= delta:
                continue
            chosen.append(number)
            if len(chosen) > limit:
                return np.array(chosen)
            centres, best = np.vstack([centres, frame]), np.maximum(best, frames @ frame)
        start, size = start + size, min(size * 2, BLOCK[search.device.type])
    return np.array(chosen)


def sample(members: np.ndarray, count: int = SAMPLE) -> np.ndarray:
    return members[np.linspace(0, len(members) - 1, min(count, len(members))).astype(int)]


def delta_for(thumbnails: np.ndarray, members: np.ndarray, count: int, search: Search, steps: int = 7) -> float:
    """About the smallest delta whose cover has at most `count` exemplars."""
    high = max(float(np.arccos(search.assign(thumbnails, members, members[:1])[1].min().clip(-1, 1))) * 1.01, MIN_DELTA)
    low = max(high / 30, MIN_DELTA)
    for _ in range(steps):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if len(cover(thumbnails, members, middle, search, count)) > count else (low, middle)
    return high


def exactly(thumbnails: np.ndarray, count: int, search: Search) -> np.ndarray:
    """A cover, topped up to `count` with the frames furthest from it."""
    members = np.arange(len(thumbnails))
    delta = delta_for(thumbnails, sample(members), count, search)
    while len(chosen := cover(thumbnails, members, delta, search, count)) > count:
        delta *= 1.04
    best = search.assign(thumbnails, members, chosen)[1]
    best[chosen] = np.inf
    while len(chosen) < count:
        chosen = np.append(chosen, best.argmin())
        best = np.maximum(best, search.assign(thumbnails, members, chosen[-1:])[1])
        best[chosen[-1]] = np.inf
    return chosen


def growth(thumbnails: np.ndarray, delta: float, search: Search) -> tuple[np.ndarray, np.ndarray, float]:
    """Deltas, their exemplar counts, and the intrinsic dimension: the slope of the one against the other in logs."""
    members = sample(np.arange(len(thumbnails)), 3000)
    deltas, counts, limit = [], [], max(len(members) / 12, 12)
    for trial in delta * 1.25 ** np.arange(2.0, -8, -1):
        deltas.append(trial)
        counts.append(len(cover(thumbnails, members, trial, search, 3 * limit)))
        if counts[-1] > limit or trial < MIN_DELTA:
            break
    whole = len(counts) - (counts[-1] > 3 * limit)
    slope = -np.polyfit(np.log(deltas), np.log(counts), 1)[0] if len(counts) > 1 else 1
    return np.array(deltas[:whole]), np.array(counts[:whole]), float(np.clip(slope, 1, 12))
