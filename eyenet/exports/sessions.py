"""A results folder as sessions: the eyes that were recorded together, and whose they are."""

import json
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eyenet.errors import InputError
from eyenet.formats import columns
from eyenet.formats.results import read_results
from eyenet.measure.regression import angles_deg
from eyenet.media.photos import natural_order


class Track(NamedTuple):
    """One eye of one recording."""

    results: Path
    facts: dict[str, Any]
    eye: int
    side: str | None  # the subject's left or right

    def frames(self) -> pl.DataFrame:
        frames = self._table("videos").drop_nulls("time_s")
        if len(frames) < 2 or frames["time_s"].n_unique() < 2:
            raise InputError(f"{self.facts['source']}: has no run of frame times; give predict its fps=")
        return frames.sort("time_s", maintain_order=True)

    def closures(self) -> pl.DataFrame:
        return self._table("blinks").drop_nulls(["onset_s", "duration_s"])

    def _table(self, kind: str) -> pl.DataFrame:
        return read_results(self.results / kind / f"{self.facts['source']}.csv").filter(eye=self.eye)


class Session(NamedTuple):
    name: PurePosixPath  # the recording, or the folder of a Pupil Core pair
    tracks: list[Track]

    def entity(self, key: str) -> str | None:
        """The value of a BIDS key, such as `sub`, in the path."""
        match = re.search(rf"(?:^|[/_]){key}-([a-zA-Z0-9]+)", self.name.as_posix())
        return match[1] if match else None

    @property
    def owner(self) -> str:
        """What stands for the subject: its BIDS name, or else the first folder, or else the file."""
        return self.entity("sub") or (self.name.parts[0] if len(self.name.parts) > 1 else self.name.stem)


def read_sessions(results: Path, side: str | None) -> tuple[list[Session], list[str]]:
    """The sessions, and the faults of recordings that have no measurements."""
    tracks, faults = defaultdict(list), []
    for path in sorted(results.glob("recordings/**/[!.]*.json"), key=natural_order):
        facts = json.loads(path.read_bytes())
        source, count = PurePosixPath(facts["source"]), len(facts["eyes"])
        if not facts["width_px"]:
            faults.append(facts["fault"])
            continue
        try:
            Track(results, facts, 0, None).frames()
        except InputError as error:
            faults.append(str(error))
            continue
        is_pair = facts["pupil_core"] and source.stem in ("eye0", "eye1")
        for eye in range(count):
            # Seen from the front, the eye on the left is the subject's right. So is Pupil Core's eye0.
            number = eye if count == 2 else int(source.stem[-1]) if is_pair else None
            own = _named_side(source) or side if number is None else ("right", "left")[number]
            tracks[source.parent if is_pair else source].append(Track(results, facts, eye, own))
    if not tracks:
        cause = faults[0] if faults else "give the output of eyenet predict on videos"
        raise InputError(f"input={results}: holds no recordings to export; {cause}")
    return [Session(*item) for item in tracks.items()], faults


def _named_side(source: PurePosixPath) -> str | None:
    words = set(re.findall(r"[a-z]+", source.stem.lower().replace("eye", " "))) & {"left", "right"}
    return words.pop() if len(words) == 1 else None


def gaze_deg(frames: pl.DataFrame) -> tuple[np.ndarray, str] | None:
    """Azimuth and elevation (N, 2), with what they are measured from."""
    if columns.CALIBRATED[0] in frames.columns and frames[columns.CALIBRATED[0]].count():
        return frames.select(columns.CALIBRATED).to_numpy(), "in the angles of the calibration targets"
    if frames[columns.GAZE[0]].count():
        meaning = "optical axis from the camera's axis, positive toward the right and the top of the image"
        return angles_deg(frames.select(columns.GAZE).to_numpy()), meaning
    return None


def pupil_size(frames: pl.DataFrame) -> tuple[np.ndarray, str]:
    """The diameter as it would face the camera, and its unit."""
    name, unit = ("pupil_mm", "mm") if "pupil_mm" in frames.columns else ("pupil_corrected_px", "pixel")
    return frames[name].to_numpy(), unit
