"""Gaze and true pupil size for each frame of one eye."""

from typing import Any, NamedTuple

import numpy as np

from eyenet.measure import hard_frames, lids, regression, slips
from eyenet.measure.eye_model import EyeModel, Lens
from eyenet.readings import NO_EYE, OK

CONFIDENT = 0.7
BLOCK = 50_000  # frames solved at a time
MIN_LID_OPENING = 0.15  # of the iris: any less, and the eye is shut
FROM_NOTHING, FROM_PUPIL, FROM_LIDS = range(3)


class Thumbnails(NamedTuple):
    """Of every hard frame, and of some easy ones."""

    frames: np.ndarray
    pixels: np.ndarray


class Gaze(NamedTuple):
    vectors: np.ndarray  # (N, 3)
    source: np.ndarray  # positions in formats.columns.GAZE_SOURCES
    diameter_px: np.ndarray  # as the pupil would measure if it faced the camera
    facts: dict[str, Any]


def is_confident(samples: np.ndarray) -> np.ndarray:
    return (samples["status"] == OK) & (samples["confidence"] >= CONFIDENT)


def estimate(samples: np.ndarray, thumbnails: Thumbnails | None, down: np.ndarray, lens: Lens) -> Gaze:
    """Without thumbnails, hard frames are solved with no restriction."""
    count, confident = len(samples), is_confident(samples)
    gaze = Gaze(np.full((count, 3), np.nan, np.float32), np.zeros(count, np.uint8), samples["pupil"][:, 2].copy(), {})
    usable = np.flatnonzero(confident & np.isfinite(samples["iris"][:, 0]))
    times_s = np.where(np.isnan(samples["time_s"][usable]), usable / 30, samples["time_s"][usable])
    found = slips.stretches(times_s, samples["pupil"][usable], samples["iris"][usable], lens)
    starts = [int(usable[first]) if first else 0 for first, _ in found]
    gaze.facts["stretches"] = []
    for first, end, (_, model) in zip(starts, [*starts[1:], count], found, strict=True):
        facts: dict[str, Any] = {"first_frame": first, "last_frame": end - 1}
        gaze.facts["stretches"].append(facts)
        if isinstance(model, str):
            facts["no_gaze_because"] = model
            continue
        facts["eye_model"] = model._asdict()
        for start in range(first, end, BLOCK):
            _from_pupils(model, lens, samples, np.arange(start, min(start + BLOCK, end)), gaze)
        if thumbnails:
            own = (first <= thumbnails.frames) & (thumbnails.frames < end)
            easy = usable[(first <= usable) & (usable < end)]
            facts |= _hard(samples, easy, Thumbnails(thumbnails.frames[own], thumbnails.pixels[own]), down, gaze)
    return gaze


def _from_pupils(model: EyeModel, lens: Lens, samples: np.ndarray, frames: np.ndarray, gaze: Gaze) -> None:
    frames = frames[samples["status"][frames] == OK]
    vectors, radius = model.solve(lens, samples["pupil"][frames].astype(float))
    # The pupil's edge is far sharper than the limbus, which therefore has a say only where the pupil is in doubt.
    by_limbus = model.solve(lens, samples["iris"][frames].astype(float), model.limbus_distance_px)[0]
    share = (CONFIDENT - samples["confidence"][frames, None]).clip(0, 0.5)
    vectors += np.nan_to_num(share * (by_limbus - vectors))
    gaze.vectors[frames] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    gaze.source[frames] = FROM_PUPIL
    gaze.diameter_px[frames] = 2 * radius * lens.focal_px / (lens.focal_px - model.pupil_distance_px)


def _hard(
    samples: np.ndarray, easy: np.ndarray, thumbnails: Thumbnails, down: np.ndarray, gaze: Gaze
) -> dict[str, Any]:
    """Solves, in place, the frames that are not confident, within the range of those that look like them."""
    easy = easy[:: len(easy) // regression.MAX_FRAMES + 1]
    easy = easy[np.isfinite(samples["lids"][easy]).all((1, 2, 3))]
    places = lids.fixed_places(samples["lids"][easy], down) if len(easy) else np.zeros(3)
    by_lids = regression.learn_lid_gaze(lids.pose(samples["lids"][easy], down, places), gaze.vectors[easy])
    facts = {}
    if by_lids:
        errors = {"error_deg": by_lids.error_deg, "mean_guess_error_deg": by_lids.mean_guess_error_deg}
        facts["lid_gaze"] = {**errors, "used": by_lids.works}
    frames = thumbnails.frames
    seen = samples[frames]
    confident, has_pupil, poses = is_confident(seen), seen["status"] == OK, lids.pose(seen["lids"], down, places)
    wide = lids.opening_px(seen["lids"]) > MIN_LID_OPENING * np.nanmedian(seen["iris"][:, 2])
    has_lids = wide & np.isfinite(poses).all(1) & (seen["status"] != NO_EYE) & bool(by_lids and by_lids.works)
    hard = np.flatnonzero(~confident & (has_pupil | has_lids))
    if not len(hard) or confident.sum() < hard_frames.MIN_MEMBERS:
        return facts
    parameters = np.column_stack([regression.angles_deg(gaze.vectors[frames]), gaze.diameter_px[frames], poses])
    methods = np.select([has_pupil, has_lids], [hard_frames.PUPIL, hard_frames.LIDS], hard_frames.NONE)
    ranges = hard_frames.Ranges(thumbnails.pixels, np.where(confident[:, None], parameters, np.nan), methods)
    verdict, parameters = ranges.judge(thumbnails.pixels[hard]), parameters[hard]
    from_lids = ~has_pupil[hard] & (verdict.method != hard_frames.NONE)
    if by_lids:
        bounded = np.fmax(np.fmin(parameters[from_lids, 3:], verdict.high[from_lids, 3:]), verdict.low[from_lids, 3:])
        parameters[from_lids, :2] = by_lids.angles(bounded)
    parameters = parameters[:, :3].clip(verdict.low[:, :3], verdict.high[:, :3])
    gaze.vectors[frames[hard]] = regression.vectors(parameters[:, :2])
    gaze.diameter_px[frames[hard]] = parameters[:, 2]
    gaze.source[frames[hard[from_lids]]] = FROM_LIDS
    return facts
