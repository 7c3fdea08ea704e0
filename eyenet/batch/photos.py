"""A worker's job on a group of photos: rows, masks and previews."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eyenet import drawing, files, readings
from eyenet.batch.ledger import Entry, new_entry
from eyenet.batch.settings import Settings
from eyenet.errors import InputError
from eyenet.formats.label import Label
from eyenet.formats.masks import encode_mask
from eyenet.measure import lids, recording
from eyenet.media.inputs import Source
from eyenet.media.photos import Photo, encode, read_photo
from eyenet.pipeline import corrections, iris_colour
from eyenet.pipeline.detector import Detector
from eyenet.pipeline.visible import Eye, draw_mask

MAX_HELD_PIXELS = 20_000_000


class Job(NamedTuple):
    source: Source
    stamp: str
    labels: Sequence[Label]  # corrections


def measure(detector: Detector, jobs: Sequence[Job], settings: Settings, output: Path, previews: int) -> list[Entry]:
    """`previews` is how many of the least certain photos get a picture, besides those with a colour."""
    entries, held = [new_entry(job.source, job.stamp) for job in jobs], []
    for job, entry in zip(jobs, entries, strict=True):
        try:
            photo = read_photo(job.source.path)
            settings.region(photo.pixels, job.source.path)
            held.append((job, entry, photo))
        except InputError as error:
            give_up(entry, str(error))
        if held and (job is jobs[-1] or sum(np.prod(photo.pixels.shape[:2]) for *_, photo in held) > MAX_HELD_PIXELS):
            _measure_together(detector, held, settings, output, previews)
            held = []
    return entries


def give_up(entry: Entry, fault: str) -> None:
    entry.update(fault=fault, unreadable=True, rows=[{"eye": 0, "status": readings.UNREADABLE}])


def _measure_together(
    detector: Detector, held: list[tuple[Job, Entry, Photo]], settings: Settings, output: Path, previews: int
) -> None:
    images = [photo.as_bytes() for *_, photo in held]
    found = detector.photos([settings.region(image, "") for image in images], settings.eye_count)
    for index, (job, *_) in enumerate(held):
        readings.shift(found[index], *settings.origin)
        if job.labels:
            missing = max(label.eye for label in job.labels) + 1 - len(found[index])
            found[index] = np.concatenate([found[index], readings.blank(max(missing, 0))])
            corrections.correct(detector, images[index], found[index], job.labels)
    owners = np.repeat(np.arange(len(held)), [len(eyes) for eyes in found])
    close = np.concatenate(found)
    needs_lids = settings.masks or settings.colour or settings.cutouts or settings.strips
    wide = detector.whole_lids([images[owner] for owner in owners], close["window"]) if needs_lids else close
    samples = recording.to_samples(close, lids.downward(close["opening"][:, None]))
    columns = recording.frame_columns(samples, samples["pupil"][:, 2], samples["iris"][:, 2], settings.scale)
    rows = [
        dict(zip(columns, values, strict=True)) for values in zip(*(c.tolist() for c in columns.values()), strict=True)
    ]
    doubtful = np.argsort(close["confidence"] * (close["status"] == readings.OK), kind="stable")[:previews]
    for index, (job, entry, photo) in enumerate(held):
        own = np.flatnonzero(owners == index).tolist()
        for label in job.labels:
            corrections.draw_lids(wide[own[label.eye] : own[label.eye] + 1], label)
        eyes, entry["rows"] = [Eye(close[at], wide[at]) for at in own], [rows[at] for at in own]
        made = {f"masks/{job.source.name}.png": encode_mask(draw_mask(images[index], eyes))} if settings.masks else {}
        try:
            for number, (eye, row) in enumerate(zip(eyes, entry["rows"], strict=True)):
                row.update(eye=number, corrected=any(label.eye == number for label in job.labels))
                pictures = _iris(photo, images[index], eye, row, settings)
                made |= {name.format(f"{job.source.name}.eye{number}"): content for name, content in pictures.items()}
                if own[number] in doubtful or "iris_usable_share" in row:
                    row["preview"] = base64.b64encode(drawing.preview(images[index], eye.reading)).decode()
        except InputError as error:
            give_up(entry, f"{job.source.path}: {error}")
            continue
        for name, content in made.items():
            files.write(output / name, content)
        entry["files"] = list(made)


def _iris(photo: Photo, image: np.ndarray, eye: Eye, row: dict[str, Any], settings: Settings) -> dict[str, bytes]:
    """Adds the colour columns to the row. Returns the pictures that were asked for, by a pattern for their names."""
    if not eye.is_open or np.isnan(eye.reading["pupil"][0]):
        return {}
    has_colour = settings.colour and iris_colour.has_colour(photo, eye)
    if not (has_colour or settings.cutouts or settings.strips):
        return {}
    view, pictures = iris_colour.IrisView(photo, image, eye), {}
    if has_colour and eye.reading["status"] == readings.OK:
        row.update(view.columns(settings.white_balance))
    if settings.cutouts:
        pictures["cutouts/{}.png"] = encode(view.cut_out(), profile=photo.profile)
    if settings.strips:
        strip, valid = view.strip()
        pictures |= {"strips/{}.png": encode(strip, profile=photo.profile), "strips/{}.valid.png": encode(valid)}
    return pictures
