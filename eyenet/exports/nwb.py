"""Neurodata Without Borders: a file for each session, with core types only."""

import uuid
from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pynwb
from pynwb.behavior import EyeTracking, PupilTracking, SpatialSeries
from pynwb.epoch import TimeIntervals
from pynwb.file import Subject

from eyenet import files
from eyenet.exports.sessions import Session, Track, gaze_deg, pupil_size


def write(sessions: Sequence[Session], output: Path) -> None:
    for session in sessions:
        content = pynwb.NWBFile(
            session_description=f"Eye tracking of {session.name}, measured by eyenet {version('eyenet')}",
            identifier=str(uuid.uuid4()),
            session_start_time=datetime.fromisoformat(session.tracks[0].facts["started"]),
            subject=Subject(subject_id=session.owner or "unknown"),
        )
        module = content.create_processing_module(name="behavior", description="Pupil size, gaze and closures")
        start_s = min(track.frames()["time_s"][0] for track in session.tracks)
        sizes: list[pynwb.TimeSeries] = []
        places: list[SpatialSeries] = []
        for number, track in enumerate(session.tracks):
            eye = f"{track.side}_eye" if track.side else f"eye{number}"
            size, positions = _series(track, eye, start_s)
            sizes, places = [*sizes, *size], [*places, *positions]
            closures = TimeIntervals(name=f"{eye}_closures", description="Runs of closed frames")
            closures.add_column(name="kind", description="blink, long_closure, or incomplete where an end was not seen")
            for onset_s, duration_s, kind in track.closures().select("onset_s", "duration_s", "kind").iter_rows():
                closures.add_row(start_time=onset_s - start_s, stop_time=onset_s - start_s + duration_s, kind=kind)
            if len(closures):
                content.add_time_intervals(closures)
        module.add([PupilTracking(time_series=sizes), EyeTracking(spatial_series=places)])
        with (
            files.replacing(output / f"{session.name.as_posix().strip('.') or 'recording'}.nwb") as partial,
            pynwb.NWBHDF5IO(partial, "w") as file,
        ):
            file.write(content)


def _series(track: Track, eye: str, start_s: float) -> tuple[list[pynwb.TimeSeries], list[SpatialSeries]]:
    frames = track.frames()
    (size, unit), times_s = pupil_size(frames), frames["time_s"].to_numpy() - start_s
    clock: dict[str, Any] = {"timestamps": times_s}
    if np.ptp(np.diff(times_s)) < 3e-6:  # what the tables' rounding leaves
        clock = {"starting_time": times_s[0], "rate": (len(times_s) - 1) / np.ptp(times_s)}
    diameter = {"data": size, "unit": unit, "description": "As if it faced the camera; NaN where it was not measured"}
    confidence = {"data": frames["confidence"].to_numpy(), "unit": "a.u.", "description": "0 to 1"}
    sizes = [
        pynwb.TimeSeries(name=f"{eye}_pupil_{name}", **values, **clock)
        for name, values in (("diameter", diameter), ("confidence", confidence))
    ]
    centre = frames.select("pupil_x_px", "pupil_y_px").to_numpy()
    positions = [("pupil_centre", centre, "the middle of the top-left pixel, with y down", "pixels", "x and y")]
    if gaze := gaze_deg(frames):
        positions.append(("gaze", *gaze, "degrees", "Azimuth and elevation"))
    return sizes, [
        SpatialSeries(name=f"{eye}_{name}", data=data, reference_frame=origin, unit=unit, description=about, **clock)
        for name, data, origin, unit, about in positions
    ]
