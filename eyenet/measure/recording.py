"""One eye through one recording: what is kept of each frame, and the columns that follow from it."""

from typing import Any, NamedTuple

import numpy as np

from eyenet.formats import columns
from eyenet.formats.targets import Target
from eyenet.measure import cleaning, gaze, lids, regression
from eyenet.measure.eye_model import Lens
from eyenet.readings import OK

SAMPLE = np.dtype(
    [
        ("time_s", "f8"),
        ("confidence", "f4"),
        ("pupil", "f4", 5),
        ("iris", "f4", 5),
        ("lids", "f4", (2, 3, 2)),
        ("status", "u1"),
    ]
)

Columns = dict[str, np.ndarray]


class Scale(NamedTuple):
    """Millimetres come only from the user."""

    mm_per_px: float | None = None
    iris_mm: float | None = None


def to_samples(readings: np.ndarray, down: np.ndarray, times_s: np.ndarray | float = np.nan) -> np.ndarray:
    samples = np.empty(len(readings), SAMPLE)
    for name in ("status", "confidence", "pupil", "iris"):
        samples[name] = readings[name]
    samples["pupil"][readings["status"] != OK] = np.nan
    samples["time_s"], samples["lids"] = times_s, lids.margins(readings, down)
    return samples


def frame_columns(samples: np.ndarray, diameter_px: np.ndarray, iris_px: np.ndarray, scale: Scale) -> Columns:
    """The columns that photos and videos share."""
    found = {name: samples[name] for name in ("time_s", "status", "confidence")}
    for names, values in ((columns.PUPIL, samples["pupil"]), (columns.IRIS, samples["iris"])):
        found |= dict(zip(names, values.T, strict=True))
    for index, lid in enumerate(("upper", "lower")):
        found |= {f"lid_{lid}_{axis}_px": samples["lids"][:, index, 1, at] for at, axis in enumerate("xy")}
    found |= {
        "lid_opening_px": lids.opening_px(samples["lids"]),
        "pupil_corrected_px": diameter_px,
        "pupil_iris_ratio": diameter_px / iris_px,
    }
    if scale.mm_per_px:
        found["pupil_mm"] = diameter_px * scale.mm_per_px
    elif scale.iris_mm:
        found["pupil_mm"] = found["pupil_iris_ratio"] * scale.iris_mm
    return found


def analyse(
    samples: np.ndarray, thumbnails: gaze.Thumbnails, down: np.ndarray, lens: Lens, scale: Scale, targets: list[Target]
) -> tuple[Columns, dict[str, Any]]:
    """The columns of one eye, and facts about the whole recording."""
    seen = gaze.estimate(samples, thumbnails, down, lens)
    iris_px = samples["iris"][:, 2].copy()
    for stretch in seen.facts["stretches"]:
        if model := stretch.get("eye_model"):
            nearness = lens.focal_px / (lens.focal_px - model["limbus_distance_px"] + model["pupil_depth_px"])
            iris_px[stretch["first_frame"] : stretch["last_frame"] + 1] = 2 * model["limbus_radius_px"] * nearness
    found = frame_columns(samples, seen.diameter_px, iris_px, scale)
    found["pupil_clean_px"] = cleaning.clean(samples["time_s"], seen.diameter_px).astype(np.float32)
    found |= {**dict(zip(columns.GAZE, seen.vectors.T, strict=True)), "gaze_from": seen.source}
    if targets:
        has_gaze = seen.source.any()
        angles, seen.facts["calibration"] = _calibrated(
            regression.angles_deg(seen.vectors) if has_gaze else samples["pupil"][:, :2], targets
        )
        found |= dict(zip(columns.CALIBRATED, angles.T, strict=True))
    return found, {**seen.facts, "ok_share": float(np.mean(samples["status"] == OK))}


def _calibrated(inputs: np.ndarray, targets: list[Target]) -> tuple[np.ndarray, dict[str, Any]]:
    seen, wanted = [], []
    for target in targets:
        part = inputs[target.first_frame : target.last_frame + 1]
        if len(part := part[np.isfinite(part[:, 0])]):
            seen.append(np.median(part, 0))
            wanted.append((target.azimuth_deg, target.elevation_deg))
    if len(seen) < regression.MIN_TARGETS:
        return inputs * np.nan, {"targets": len(seen), "none_because": "fewer than four targets show the pupil"}
    mapping, error = regression.calibrate(np.array(seen, float), np.array(wanted))
    return mapping(inputs).astype(np.float32), {"targets": len(seen), "leave_one_out_error_deg": error}
