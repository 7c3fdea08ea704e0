"""Result tables, written and read with Polars. What is missing is an empty cell."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from eyenet import files
from eyenet.formats.columns import GAZE_SOURCES, STATUSES
from eyenet.formats.tables import as_text

PHOTOS = "photos.csv"
PER_RECORDING = {"videos": "csv", "blinks": "csv", "recordings": "json"}
BLOCK = 50_000  # frames
CODED = {"status": STATUSES, "gaze_from": GAZE_SOURCES}
TEXT = ("source", "status", "gaze_from", "kind", "white_balance", "colour_flags")
WHOLE = ("frame", "eye", "first_frame", "last_frame")


def _decimals(name: str) -> int:
    return 6 if name.endswith("_s") or name.startswith("gaze") else 3 if name.endswith(("_px", "_deg")) else 4


def _table(columns: Mapping[str, Any]) -> pl.DataFrame:
    series = []
    for name, values in columns.items():
        if name in CODED:
            series.append(pl.Series(name, CODED[name]).gather(values))
        elif isinstance(values, np.ndarray) and values.dtype.kind == "f":
            series.append(pl.Series(name, values.astype(float).round(_decimals(name)), nan_to_null=True))
        else:
            series.append(pl.Series(name, values, pl.String if name in TEXT else None))
    return pl.DataFrame(series)


def write_table(path: Path, columns: Mapping[str, Any]) -> None:
    files.write(path, _table(columns).write_csv())


def write_rows(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    files.write(path, pl.DataFrame(rows, infer_schema_length=None).fill_nan(None).write_csv())


def write_photos(path: Path, rows: Sequence[Mapping[str, Any]], names: Sequence[str]) -> None:
    columns: dict[str, Any] = {"source": [as_text(row["source"]) for row in rows], "frame": np.zeros(len(rows), int)}
    for name in names:
        values = [row.get(name) for row in rows]
        columns[name] = values if name in (*TEXT, *WHOLE, "corrected") else np.array(values, float)
    write_table(path, columns)


def write_frames(path: Path, source: str, eyes: Sequence[Mapping[str, np.ndarray]]) -> None:
    count = len(eyes[0]["status"])
    with files.replacing(path) as partial, partial.open("wb") as file:
        for start in range(0, count, BLOCK):
            block = {name: np.stack([eye[name][start : start + BLOCK] for eye in eyes], 1).ravel() for name in eyes[0]}
            frame, eye = np.divmod(np.arange(len(block["status"])), len(eyes))
            table = _table({"frame": frame + start, "time_s": block.pop("time_s"), "eye": eye, **block})
            file.write(
                table.select(pl.lit(as_text(source)).alias("source"), pl.all())
                .write_csv(include_header=not start)
                .encode()
            )


def write_closures(path: Path, source: str, eyes: Sequence[Mapping[str, np.ndarray]]) -> None:
    eye = np.repeat(np.arange(len(eyes)), [len(closures["kind"]) for closures in eyes])
    joined = {name: np.concatenate([closures[name] for closures in eyes]) for name in eyes[0]}
    write_table(path, {"source": [as_text(source)] * len(eye), "eye": eye, **joined})


def read_results(path: Path) -> pl.DataFrame:
    """A column that is empty throughout keeps its type."""
    kinds = {**dict.fromkeys(TEXT, pl.String), **dict.fromkeys(WHOLE, pl.Int64), "corrected": pl.Boolean}
    names = pl.read_csv(path, n_rows=0, glob=False).columns
    return pl.read_csv(path, schema={name: kinds.get(name, pl.Float64) for name in names}, glob=False)
