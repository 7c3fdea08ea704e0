"""Pupil Player's pupil_positions.csv: one table for each session, with its 34 columns."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from eyenet import files
from eyenet.exports.sessions import Session, Track
from eyenet.media.video import Recording

NAME = "pupil_positions.csv"
COLUMNS = [
    *("pupil_timestamp", "world_index", "eye_id", "confidence", "norm_pos_x", "norm_pos_y", "diameter", "method"),
    *(f"ellipse_{name}" for name in ("center_x", "center_y", "axis_a", "axis_b", "angle")),
    *("diameter_3d", "model_confidence", "model_id", *(f"sphere_center_{axis}" for axis in "xyz"), "sphere_radius"),
    *(f"circle_3d_{name}_{axis}" for name in ("center", "normal") for axis in "xyz"),
    *("circle_3d_radius", "theta", "phi"),
    *(f"projected_sphere_{name}" for name in ("center_x", "center_y", "axis_a", "axis_b", "angle")),
]


def write(sessions: Sequence[Session], output: Path, recorded: Path) -> None:
    """`recorded` is the input of predict, where the world video's timestamps may still lie."""
    for session in sessions:
        table = pl.concat(map(_rows, session.tracks), how="diagonal").sort("pupil_timestamp", maintain_order=True)
        folder = recorded.parent if recorded.is_file() else recorded / session.name
        if (
            session.tracks[0].facts["pupil_core"]
            and (world_s := Recording(folder / "world.mp4").timestamps()) is not None
        ):
            table = table.with_columns(
                world_index=np.searchsorted((world_s[1:] + world_s[:-1]) / 2, table["pupil_timestamp"])
            )
        table = table.select(name if name in table.columns else pl.lit(None).alias(name) for name in COLUMNS)
        files.write(output / (session.name if len(sessions) > 1 else "") / NAME, table.write_csv(float_precision=6))


def _rows(track: Track) -> pl.DataFrame:
    frames, column, facts = track.frames(), pl.col, track.facts
    in_mm: dict[str, Any] = (
        {"diameter_3d": "pupil_mm", "circle_3d_radius": column("pupil_mm") / 2} if "pupil_mm" in frames.columns else {}
    )
    stretches = facts["eyes"][track.eye]["stretches"]
    own = np.searchsorted([stretch["last_frame"] for stretch in stretches], frames["frame"])
    centres = {
        f"projected_sphere_center_{axis}": pl.Series(
            [one.get("eye_model", {}).get(f"centre_{axis}_px") for one in stretches], dtype=pl.Float64
        ).gather(own)
        for axis in "xy"
    }
    return frames.select(
        pupil_timestamp="time_s",
        eye_id=pl.lit(int(track.side == "left")),
        confidence=pl.when(column("status") == "ok").then("confidence").otherwise(0.0),
        norm_pos_x=column("pupil_x_px") / facts["width_px"],
        norm_pos_y=1 - column("pupil_y_px") / facts["height_px"],
        diameter="pupil_major_px",
        method=pl.lit("eyenet 3d" if frames["gaze_x"].count() else "eyenet 2d"),
        ellipse_center_x="pupil_x_px",
        ellipse_center_y="pupil_y_px",
        ellipse_axis_a="pupil_minor_px",  # as OpenCV has it: the minor axis first, and its angle
        ellipse_axis_b="pupil_major_px",
        ellipse_angle=(column("pupil_angle_deg") + 90) % 180,
        model_id=pl.when(column("gaze_x").is_not_null()).then(pl.Series(own)),
        **{f"circle_3d_normal_{axis}": f"gaze_{axis}" for axis in "xyz"},
        theta=column("gaze_y").arccos(),
        phi=pl.arctan2("gaze_z", "gaze_x"),
        **in_mm,
        **centres,
    )
