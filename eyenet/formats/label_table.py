"""labels.csv: eyenet's own labels, with the columns of its results."""

import csv
import io
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from eyenet import files
from eyenet.ellipse import Ellipse
from eyenet.errors import InputError
from eyenet.formats import columns
from eyenet.formats.label import NO_PUPIL, Label
from eyenet.formats.tables import EMPTY, Row, as_text, column_name

NAME = "labels.csv"
LIDS = "lids_px"  # "x y x y ...": around both margins
SKIPPED = ("unsure", "unreadable")


def source_of(row: Row) -> Path:
    if not row.text("source"):
        raise InputError(f"{row.place}: source is empty")
    return Path(row.text("source").replace("\\", "/"))


def to_label(row: Row, folder: Path) -> Label | None:
    status = column_name(row.text("status")) or "ok"
    if status not in columns.STATUSES:
        raise InputError(f"{row.place}: status {row.text('status')!r} is none of {', '.join(columns.STATUSES)}")
    if status in SKIPPED:
        return None
    pupil = _ellipse(row, columns.PUPIL if status not in NO_PUPIL else [""] * 5)
    frame, eye = whole_number(row, "frame"), whole_number(row, "eye")
    subject = row.text("subject").casefold()
    return Label(folder / source_of(row), frame, eye, subject, status, pupil, _ellipse(row, columns.IRIS), _lids(row))


def to_cells(label: Label, folder: Path) -> dict[str, str]:
    numbers = zip([*columns.PUPIL, *columns.IRIS], [*label.pupil, *label.iris], strict=True)
    return {
        "source": as_text(Path(os.path.relpath(label.path, folder)).as_posix()),
        "frame": str(label.frame),
        "eye": str(label.eye),
        "subject": label.subject and as_text(label.subject),
        "status": label.status,
        **{name: "" if math.isnan(value) else f"{value:.2f}" for name, value in numbers},
        LIDS: "" if label.opening is None else " ".join(f"{value:.1f}" for value in label.opening.ravel()),
    }


def to_text(rows: Sequence[Mapping[str, str]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(
        text, list(dict.fromkeys(name for row in rows for name in row)) or ["source"], lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def write_labels(folder: Path, labels: Sequence[Label]) -> None:
    files.write(folder / NAME, to_text([to_cells(label, folder) for label in labels]))


def whole_number(row: Row, column: str) -> int:
    value = row.number(column)
    if math.isnan(value):
        return 0
    if value < 0 or value % 1:
        raise InputError(f"{row.place}: {column} must be a whole number from 0")
    return int(value)


def _ellipse(row: Row, names: list[str]) -> Ellipse:
    x, y, major, minor, angle = (row.number(name) if name else math.nan for name in names)
    if math.isnan(x) != math.isnan(y) or math.isnan(major) != math.isnan(minor) or (math.isnan(x) and major > 0):
        raise InputError(f"{row.place}: give {names[0]} with {names[1]}, and both axes or neither")
    if min(major, minor) <= 0:
        raise InputError(f"{row.place}: {names[2]} and {names[3]} must be above 0; leave what is not labelled empty")
    if math.isnan(angle) and major > 0:
        if major != minor:
            raise InputError(f"{row.place}: {names[4]} is empty, but the axes differ")
        angle = 0
    return (
        Ellipse(x, y, minor, major, (angle + 90) % 180) if minor > major else Ellipse(x, y, major, minor, angle % 180)
    )


def _lids(row: Row) -> np.ndarray | None:
    if row.text(LIDS).lower() in EMPTY:
        return None
    try:
        points = np.array(row.text(LIDS).split(), float).reshape(-1, 2)
    except ValueError:
        points = np.empty((0, 2))
    if len(points) < 3 or not (np.abs(points) < 1e6).all():
        raise InputError(f"{row.place}: {LIDS} must be three or more points, as 'x y x y x y'")
    return points
