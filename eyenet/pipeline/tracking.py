"""Following eyes through a video. Only the place to look carries over: each frame is measured from its own pixels."""

from collections.abc import Sequence

import numpy as np

from eyenet.pipeline import search
from eyenet.pipeline.network import Network, taken
from eyenet.readings import CLOSED, NO_EYE, OK, blank

TRUSTED = 0.6  # a confidence that moves the window
SURELY_GONE = 0.8  # where an eye just was, a blink is far likelier than its absence
SLACK = 1.5  # the eye may drift this much further from the middle than in a photo before a second look is worth it
PROBE_EVERY = 12  # lost frames between searches
WIDE_SEARCH_EVERY = 16  # failed searches between those at every scale


class Follower:
    def __init__(self, network: Network, homes: np.ndarray) -> None:
        """`homes` (eyes, 3) are the windows to start from, left to right; NaN where none is known."""
        self.network, self.windows = network, homes.copy()
        self.lost_frames, self.failures = np.zeros(len(homes), int), 0

    def follow(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """Readings (frames, eyes) of consecutive frames."""
        readings = np.stack([self._follow_eye(images, eye) for eye in range(len(self.windows))], 1)
        if len(self.windows) == 2:
            crossed = (readings["status"] == OK).all(1) & (np.diff(readings["pupil"][..., 0])[:, 0] < 0)
            readings[crossed] = readings[crossed, ::-1]
            self.windows = self.windows[::-1] if crossed[-1] else self.windows
        return readings

    def _follow_eye(self, images: Sequence[np.ndarray], eye: int) -> np.ndarray:
        home = self.windows[eye]
        readings = blank(len(images)) if np.isnan(home[0]) else self._look(images, home)
        lost = np.flatnonzero(~_is_trusted(readings))
        # A blink needs no search at its first frame, but an eye that has gone does.
        due = (self.lost_frames[eye] + np.arange(len(lost))) % PROBE_EVERY == (PROBE_EVERY - 1) * (
            readings["status"][lost] == CLOSED
        )
        self.lost_frames[eye] = self.lost_frames[eye] + len(lost) if len(lost) else 0
        if due.any() and self._recover(images, readings, lost[due], eye):
            self._recover(images, readings, lost[~due], eye)
        trusted = np.flatnonzero(_is_trusted(readings))
        if len(trusted):
            ideal = search.ideal_windows(readings[trusted])
            self.windows[eye] = (*ideal[-1, :2], np.sort(ideal[:, 2])[len(ideal) // 2])
        return readings

    def _look(self, images: Sequence[np.ndarray], place: np.ndarray) -> np.ndarray:
        readings = self.network.look(images, np.tile(place, (len(images), 1)))
        if len(gone := np.flatnonzero(readings["status"] == NO_EYE)):
            self._look_wider(images, readings, gone)
        search.home_in(self.network, images, readings, SLACK)
        search.reconsider(self.network, images, readings)
        return readings

    def _look_wider(self, images: Sequence[np.ndarray], readings: np.ndarray, gone: np.ndarray) -> None:
        """Up close a shut lid is only skin, so a wider view has to tell it from an eye that has gone."""
        wider = self.network.look(taken(images, gone), readings["window"][gone] * (1, 1, search.WIDE))
        sure = np.minimum(wider["confidence"], readings["confidence"][gone])
        shut = (wider["status"] == CLOSED) | ((wider["status"] == NO_EYE) & (sure < SURELY_GONE))
        readings[gone[~shut]] = wider[~shut]
        readings["status"][gone[shut]], readings["has_lids"][gone[shut]] = CLOSED, True
        readings["confidence"][gone[shut]] = np.where(wider["status"] == CLOSED, wider["confidence"], 1 - sure)[shut]

    def _recover(self, images: Sequence[np.ndarray], readings: np.ndarray, frames: np.ndarray, eye: int) -> bool:
        """Searches these frames afresh. True if the eye turned up somewhere else."""
        if not len(frames):
            return False
        chosen, home = taken(images, frames), self.windows[eye]
        if len(self.windows) == 2:
            found = np.array([self._own(pair, eye) for pair in search.find_eyes(self.network, chosen, None)])
        elif np.isnan(home[0]) or self.failures % WIDE_SEARCH_EVERY == WIDE_SEARCH_EVERY - 1:
            found = search.find_one(self.network, chosen)
        else:
            found = search.find_one(self.network, chosen, 2 * home[2])
        before = readings[frames]
        # To overrule a closed eye where one was followed takes a convincing open one.
        better = np.where(
            before["status"] == NO_EYE, search.merit(found) > search.merit(before), search.is_convincing(found)
        )
        readings[frames[better]] = found[better]
        moved = bool((better & _is_trusted(found)).any())
        self.failures = 0 if moved else self.failures + 1
        return moved

    def _own(self, found: np.ndarray, eye: int) -> np.ndarray:
        """Which of one or two readings is this eye's."""
        if len(found) == 2:
            return found[eye]
        distances = np.nan_to_num(
            np.hypot(*(self.windows[:, :2] - found["window"][0, :2]).T), nan=2 * found["window"][0, 2]
        )
        return found[0] if distances.argmin() == eye else blank(1)[0]


def _is_trusted(readings: np.ndarray) -> np.ndarray:
    return (readings["status"] == OK) & (readings["confidence"] > TRUSTED)


def find_homes(network: Network, images: Sequence[np.ndarray], eyes: int | None) -> np.ndarray:
    """The windows (eyes, 3) to start from, judged from a few frames spread over a recording."""
    found = [readings for readings in search.find_eyes(network, images, eyes) if _is_trusted(readings).any()]
    pairs = [readings for readings in found if len(readings) == 2 and _is_trusted(readings).all()]
    count = eyes or (2 if pairs and 3 * len(pairs) >= len(found) else 1)
    usable = pairs if count == 2 else [readings[[search.merit(readings).argmax()]] for readings in found]
    if not usable:
        return np.full((count, 3), np.nan)
    windows = np.array([search.ideal_windows(readings) for readings in usable])
    return windows[np.abs(windows[:, None] - windows).sum((1, 2, 3)).argmin()]
