"""One recording from start to finish: its parts go to the workers, and their samples become its tables."""

import base64
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eyenet import files
from eyenet.batch import frames, overlay
from eyenet.batch.ledger import Entry, new_entry
from eyenet.batch.photos import Job
from eyenet.batch.pool import Pool
from eyenet.batch.settings import Settings
from eyenet.errors import InputError
from eyenet.formats import results
from eyenet.formats.targets import Target
from eyenet.measure import gaze, lids, recording, regression
from eyenet.measure.eye_model import DISTANT_PX, Lens
from eyenet.media import video
from eyenet.media.inputs import PUPIL_CORE_INFO
from eyenet.readings import UNREADABLE, blank

TRACE_POINTS = 400
MAX_SENT_FRAMES = 300_000  # more are analysed here, since sending them to a worker and back doubles their memory


def measure(job: Job, pool: Pool, settings: Settings, targets: Sequence[Target], output: Path) -> Entry:
    source, entry = job.source, new_entry(job.source, job.stamp)
    names = {kind: f"{kind}/{source.name}.{suffix}" for kind, suffix in results.PER_RECORDING.items()}
    try:
        (plan,) = pool.work(partial(frames.plan, settings=settings), [source])
        shared: dict[str, Any] = {"source": source, "settings": settings, "labels": job.labels, "output": output}
        parts = frames.in_parts(pool, partial(frames.measure, plan=plan._replace(parts=[]), **shared), plan.parts)
    except InputError as error:
        entry.update(fault=str(error), unreadable=True)
        nothing = blank(1)
        nothing["status"], nothing["confidence"] = UNREADABLE, np.nan
        none = gaze.Thumbnails(np.zeros(0, int), np.zeros((0, 1), np.uint8))
        plan = frames.Plan((0, 0), nothing["window"], np.array([[0.0, 1]]), [])
        parts = [frames.Part(recording.to_samples(nothing, plan.downs)[None], none, [], str(error))]
    previews = sorted(preview for part in parts for preview in part.previews)[: frames.PREVIEWS]
    thumbnails = gaze.Thumbnails(*map(np.concatenate, zip(*(part.thumbnails for part in parts), strict=True)))
    entry["fault"], samples = parts[-1].fault, np.concatenate([part.samples for part in parts])
    del parts
    height, width = plan.size
    lens = Lens((width - 1) / 2, (height - 1) / 2, settings.focal_px or DISTANT_PX)
    own = [target for target in targets if target.applies_to(source.name)]
    eyes, eye_facts, closures = [], [], []
    for eye, down in enumerate(plan.downs):
        given = (samples[:, eye], thumbnails, down, lens, settings.scale, own)
        is_long = len(samples) > MAX_SENT_FRAMES
        columns, facts = recording.analyse(*given) if is_long else next(pool.work(_analyse, [given]))
        columns["corrected"] = np.isin(np.arange(len(samples)), [one.frame for one in job.labels if one.eye == eye])
        closures.append(lids.closures(columns["status"], columns["time_s"]))
        eyes.append(columns)
        eye_facts.append({**facts, "blinks": int((closures[-1]["kind"] == "blink").sum())})
    results.write_frames(output / names["videos"], source.name, eyes)
    results.write_closures(output / names["blinks"], source.name, closures)
    info = next((path for name in PUPIL_CORE_INFO if (path := source.path.with_name(name)).is_file()), None)
    facts = {"source": source.name, "frames": len(samples), "width_px": width, "height_px": height}
    facts |= {"focal_px": settings.focal_px, "pupil_core": bool(info), "fault": entry["fault"], "eyes": eye_facts}
    facts["started"] = None if entry.get("unreadable") else source.started.isoformat()
    files.write_json(output / names["recordings"], facts)
    if settings.video_masks:
        names["masks"] = f"masks/{source.name}"
    entry["files"] = list(names.values())
    if entry.get("unreadable"):
        return entry
    if settings.overlay:
        names["overlay"] = f"overlays/{source.name}.mp4"
        stream = video.Recording(source.path, settings.fps)
        overlay.write(output / names["overlay"], stream, samples, eyes, eye_facts, lens)
    entry.update(files=list(names.values()), facts=facts, traces=list(map(_traces, eyes, closures, strict=True)))
    entry["previews"] = [[*preview[:3], base64.b64encode(preview.jpeg).decode()] for preview in previews]
    return entry


def _analyse(_: object, arguments: tuple) -> tuple[recording.Columns, dict[str, Any]]:
    return recording.analyse(*arguments)


def _traces(columns: recording.Columns, closures: recording.Columns) -> dict[str, Any]:
    """The lowest and highest value in each short run of frames, which is all that a chart can show."""
    count = len(columns["status"])
    starts = np.unique(np.arange(TRACE_POINTS) * count // TRACE_POINTS)
    azimuth, elevation = regression.angles_deg(np.column_stack([columns[f"gaze_{axis}"] for axis in "xyz"])).T
    series = {"pupil, px": columns["pupil_corrected_px"], "azimuth, °": azimuth, "elevation, °": elevation}
    ranges = {
        name: np.column_stack([how.reduceat(values, starts) for how in (np.fmin, np.fmax)])
        .astype(float)
        .round(2)
        .tolist()
        for name, values in series.items()
        if np.isfinite(values).any()
    }
    spans = np.column_stack([closures["first_frame"], closures["last_frame"] + 1]) / count
    marks = np.unique(spans.round(3), axis=0).tolist()
    return {"ranges": ranges, "closures": marks, "duration_s": float(columns["time_s"][-1] - columns["time_s"][0])}
