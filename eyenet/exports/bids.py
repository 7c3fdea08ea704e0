"""BIDS 1.11 eye tracking: a regularly sampled table for each eye, and its closures as events."""

import gzip
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from eyenet import files
from eyenet.errors import InputError
from eyenet.exports.sessions import Session, Track, gaze_deg, pupil_size
from eyenet.formats.tables import as_text

MAX_ROWS_PER_FRAME = 1000
DESCRIPTION = "dataset_description.json"


def write(sessions: Sequence[Session], output: Path, task: str) -> None:
    about = {"Name": "Eye tracking", "BIDSVersion": "1.11.0", "DatasetType": "raw"}
    files.write_json(output / DESCRIPTION, {**about, "GeneratedBy": [{"Name": "eyenet", "Version": version("eyenet")}]})
    files.write(output / ".bidsignore", "run.json\n")
    owners = [(f"sub-{label}", as_text(owner)) for owner, label in subjects(sessions).items()]
    table = pl.DataFrame(owners, ["participant_id", "source_name"], orient="row")
    files.write(output / "participants.tsv", table.write_csv(separator="\t"))
    files.write_json(output / "participants.json", {"source_name": {"Description": "The input's folder or file"}})
    for session, stem in zip(sessions, stems(sessions, task), strict=True):
        start_s = min(track.frames()["time_s"][0] for track in session.tracks)
        for number, track in enumerate(session.tracks, 1):
            _write_eye(track, output / f"{stem}_recording-eye{number}", start_s)


def subjects(sessions: Sequence[Session]) -> dict[str, str]:
    """Each owner's label. Owners that would share one get a suffix that depends on their name alone."""
    plain = {session.owner: _label(session.owner) for session in sessions}
    counts = Counter(label.lower() for label in plain.values())
    return {
        owner: label if label and counts[label.lower()] == 1 else f"{label}x{files.digest(owner)[:6]}"
        for owner, label in plain.items()
    }


def stems(sessions: Sequence[Session], task: str) -> list[str]:
    """Paths without suffix. Recordings that would share one become its runs."""
    labels = subjects(sessions)
    found = []
    for session in sessions:
        folders = [f"sub-{labels[session.owner]}", *([f"ses-{ses}"] if (ses := session.entity("ses")) else [])]
        found.append("/".join([*folders, "beh", "_".join([*folders, f"task-{session.entity('task') or task}"])]))
    runs = [session.entity("run") for session in sessions]
    given, counts, seen = Counter(zip(found, runs, strict=True)), Counter(found), Counter[str]()
    for at, stem in enumerate(found[:]):
        seen[stem] += 1
        keeps_own = all(run and run.isdigit() and count == 1 for (other, run), count in given.items() if other == stem)
        found[at] += f"_run-{runs[at]}" if keeps_own else f"_run-{seen[stem]}" * (counts[stem] > 1)
    return found


def _label(text: str) -> str:
    return re.sub("[^a-zA-Z0-9]", "", unicodedata.normalize("NFKD", text))


def on_grid(times_s: np.ndarray) -> tuple[float, np.ndarray]:
    """The step of a regular grid, and the frame nearest to each of its points; -1 in a hole."""
    elapsed, steps = times_s - times_s[0], np.diff(times_s)
    step_s = elapsed[-1] / len(steps)
    if np.abs(elapsed / step_s - np.arange(len(elapsed))).max() > 0.5:
        step_s = np.median(steps[steps > 0])
    if elapsed[-1] / step_s > MAX_ROWS_PER_FRAME * len(times_s):
        raise InputError("its frame times leap too far to be put on a regular grid")
    grid = np.arange(round(elapsed[-1] / step_s) + 1) * step_s
    nearest = np.searchsorted((elapsed[1:] + elapsed[:-1]) / 2, grid)
    return float(step_s), np.where(np.abs(elapsed[nearest] - grid) < 0.99 * step_s, nearest, -1)


def _write_eye(track: Track, stem: Path, start_s: float) -> None:
    frames = track.frames()
    step_s, nearest = on_grid(frames["time_s"].to_numpy())
    offset_s, gaze, (size, size_unit) = frames["time_s"][0] - start_s, gaze_deg(frames), pupil_size(frames)
    in_image = frames.select("pupil_x_px", "pupil_y_px").to_numpy(), "pupil centre from the top-left pixel, y down"
    place, meaning = gaze or in_image
    values = np.column_stack([place, size, frames["confidence"].to_numpy()])
    values = np.where(nearest[:, None] < 0, np.nan, values[nearest])
    described = {
        "timestamp": {"Description": "From the session's first frame. Each row is its nearest frame.", "Units": "s"},
        "x_coordinate": {"Description": f"Horizontal: {meaning}", "Units": "deg" if gaze else "pixel"},
        "y_coordinate": {"Description": f"Vertical: {meaning}", "Units": "deg" if gaze else "pixel"},
        "pupil_size": {"Description": "Pupil diameter, as if it faced the camera", "Units": size_unit},
        "confidence": {"Description": "0 to 1; higher means a smaller expected error"},
    }
    sidecar = {
        "SamplingFrequency": round(1 / step_s, 6),
        "StartTime": round(offset_s, 6),
        "PhysioType": "eyetrack",
        "RecordedEye": track.side or "cyclopean",  # BIDS demands one of three, and this one claims no side
        **({} if track.side else {"RecordedEyeNote": "One eye was recorded; its side is not known."}),
        "TaskName": stem.name.split("task-")[1].split("_")[0],
        "SampleCoordinateSystem": "eye-in-head" if gaze else "custom",
        "PupilFitMethod": "ellipse",
        "SoftwareVersions": f"eyenet {version('eyenet')}",
        "SourceVideo": track.facts["source"],
    }
    table = np.column_stack([np.arange(len(values)) * step_s + offset_s, values])
    _write_pair(f"{stem}_physio", pl.from_numpy(table, list(described), orient="row"), described, sidecar)
    closures = track.closures().select(pl.col("onset_s") - start_s, "duration_s", "kind")
    events = {
        "onset": {"Description": "The first closed frame, on the clock of timestamp", "Units": "s"},
        "duration": {"Description": "Until the first frame that is not closed", "Units": "s"},
        "trial_type": {"Description": "blink, long_closure, or incomplete where an end was not seen"},
    }
    if len(closures):
        _write_pair(f"{stem}_physioevents", closures, events, {"OnsetSource": "timestamp", "Description": "Closures"})


def _write_pair(stem: str, table: pl.DataFrame, columns: dict[str, Any], sidecar: dict[str, Any]) -> None:
    text = table.fill_nan(None).write_csv(include_header=False, separator="\t", null_value="n/a", float_precision=6)
    files.write(Path(f"{stem}.tsv.gz"), gzip.compress(text.encode(), 3, mtime=0))
    files.write_json(Path(f"{stem}.json"), {**sidecar, "Columns": list(columns), **columns})
