"""The report of `predict`: faults, doubtful photos, the cohort's colours, and each recording's traces."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eyenet.formats.columns import STATUSES
from eyenet.readings import OK
from eyenet.reports import page
from eyenet.reports.page import Picture, Section, Trace

MAX_DOUBTFUL = 84
MAX_GALLERY = 10_000
MAX_CHARTED = 500  # recordings; the rest are in the table


def write(output: Path, entries: Sequence[dict[str, Any]]) -> None:
    rows = [{**row, "source": entry["source"]} for entry in entries for row in entry.get("rows", ())]
    recordings = [entry for entry in entries if "facts" in entry]
    counts = Counter(STATUSES[row["status"]] for row in rows)
    summary = [
        f"Photos: {sum('rows' in entry for entry in entries)}. Recordings: {len(recordings)}.",
        ", ".join(f"{count} {status}" for status, count in counts.most_common()),
        "Red is the pupil and blue the limbus. Orange marks closures.",
    ]
    sections = [
        Section("Summary", summary),
        Section("Unreadable or cut short", table=[{"cause": entry["fault"]} for entry in entries if entry["fault"]]),
        *_photos([row for row in rows if "preview" in row]),
        Section("Recordings", table=[row for entry in recordings for row in _overview(entry)]),
        *(section for entry in recordings[:MAX_CHARTED] for section in _recording(entry)),
    ]
    page.write(output, "results", sections)


def _photos(rows: list[dict[str, Any]]) -> Iterator[Section]:
    doubtful = sorted(rows, key=lambda row: (row["status"] == OK, not row.get("colour_flags"), row["confidence"]))
    flagged = sum(row["status"] != OK or bool(row.get("colour_flags")) for row in rows)
    pictures = [
        Picture(
            row["preview"],
            f"{row['source']}: {STATUSES[row['status']]}, {row['confidence']:.2f} {row.get('colour_flags') or ''}",
        )
        for row in doubtful[: min(max(flagged, 21), MAX_DOUBTFUL)]
    ]
    yield Section("Doubtful photos first", ["Correct any with eyenet label, then give corrections=."], gallery=pictures)
    coloured = sorted(
        (row for row in rows if "iris_lab_l" in row),
        key=lambda row: -row["iris_lab_l"] * 0.5 + row["iris_lab_a"] + row["iris_lab_b"] * 0.5,
    )
    dots, gallery = [], []
    for row in coloured[:: len(coloured) // MAX_GALLERY + 1]:
        lightness, a, b = (round(row[f"iris_lab_{axis}"], 1) for axis in "lab")
        swatch = f"lab({lightness} {a} {b})"
        dots.append((a, b, swatch, row["source"]))
        gallery.append(Picture(row["preview"], f"{row['source']}: L* {lightness}, a* {a}, b* {b}", swatch))
    yield Section("Iris colour, from light blue to dark brown", dots=dots, gallery=gallery)


def _overview(entry: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for eye, facts in enumerate(entry["facts"]["eyes"]):
        row = {"source": entry["source"], "eye": eye, "frames": entry["facts"]["frames"]}
        yield {**row, "ok": f"{facts['ok_share']:.1%}", "blinks": facts["blinks"], "gaze": "; ".join(notes(facts))}


def notes(facts: dict[str, Any]) -> Iterator[str]:
    """What became of one eye's gaze."""
    for stretch in facts["stretches"]:
        if stretch["first_frame"]:
            yield f"slipped at frame {stretch['first_frame']}"
        yield f"none: {stretch['no_gaze_because']}" if "no_gaze_because" in stretch else "eye model fitted"
        if by_lids := stretch.get("lid_gaze"):
            yield f"lids err by {by_lids['error_deg']:.1f}° and are {'used' if by_lids['used'] else 'not used'}"
    if calibration := facts.get("calibration"):
        error = calibration.get("leave_one_out_error_deg")
        yield f"not calibrated: {calibration['none_because']}" if error is None else f"calibration errs by {error:.2f}°"


def _recording(entry: dict[str, Any]) -> Iterator[Section]:
    traces = [
        _trace(f"eye {eye} {name}" if len(entry["traces"]) > 1 else name, np.array(ranges), own["closures"])
        for eye, own in enumerate(entry["traces"])
        for name, ranges in own["ranges"].items()
    ]
    duration_s = entry["traces"][0]["duration_s"]
    span = f"{entry['facts']['frames']} frames" + ("" if math.isnan(duration_s) else f", {duration_s:.1f} s")
    gallery = [
        Picture(data, f"frame {frame}: {STATUSES[status]}, {sure:.2f}")
        for sure, frame, status, data in entry["previews"]
    ]
    yield Section(
        entry["source"], [f"{span}. Below the traces are the least certain frames."], traces=traces, gallery=gallery
    )


def _trace(name: str, ranges: np.ndarray, marks: list[list[float]]) -> Trace:
    low, high = float(np.nanmin(ranges)), float(np.nanmax(ranges))
    heights = (100 * (high - ranges) / max(high - low, 1e-6)).round(1).tolist()
    path, pen = [], "M"
    for index, (bottom, top) in enumerate(heights):
        if not math.isnan(top):
            path.append(f"{pen}{(index + 0.5) * 1000 / len(heights):.1f} {bottom}V{top}")
        pen = "M" if math.isnan(top) else "L"
    return Trace(name, "".join(path), low, high, marks)
