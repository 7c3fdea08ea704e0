"""A worker's jobs on a recording: a first look that finds the eyes, then its frames, part by part."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eyenet import drawing, files, readings
from eyenet.batch.pool import Pool
from eyenet.batch.settings import Settings
from eyenet.errors import InputError
from eyenet.exemplars.search import thumbnail
from eyenet.formats.label import Label
from eyenet.formats.masks import encode_mask
from eyenet.measure import gaze, hard_frames, lids, recording
from eyenet.media import segments, video
from eyenet.media.inputs import Source
from eyenet.pipeline import corrections
from eyenet.pipeline.detector import Detector, Tracker
from eyenet.pipeline.visible import Eye, draw_mask

BATCH = 32
MAX_BATCH_PIXELS = 40_000_000
PROBES = 5
PROBE_STEP = 12  # frames between probes, where there are too few key frames
EASY_EVERY = 12  # of the confident frames, one in this many gets a thumbnail
PREVIEWS = 4


class Plan(NamedTuple):
    size: tuple[int, ...]  # height, width
    homes: np.ndarray  # (eyes, 3), within the roi
    downs: np.ndarray  # (eyes, 2), across the lids
    parts: list[segments.Segment]


class Preview(NamedTuple):
    confidence: float
    frame: int
    status: int
    jpeg: bytes


class Part(NamedTuple):
    samples: np.ndarray  # (frames, eyes)
    thumbnails: gaze.Thumbnails
    previews: list[Preview]
    fault: str | None


def in_parts[Result](pool: Pool, job: Callable[..., Result], parts: Sequence[segments.Segment]) -> list[Result]:
    """The job's result for each part; or for the whole recording, where there is no index or it proves wrong."""
    try:
        return list(pool.work(job, parts if parts else iter([None])))
    except segments.IndexMismatchError:
        return list(pool.work(job, [None]))


def decoded(recording: video.Recording, part: segments.Segment | None) -> Iterable[tuple[Any, float]]:
    return segments.decode(recording.path, part) if part else recording.decode()


def plan(detector: Detector, source: Source, settings: Settings) -> Plan:
    stream = video.Recording(source.path, settings.fps)
    index, images = segments.read_index(stream), []
    if index and len(index.keys) > 2:
        try:
            keys = set(index.keys[np.linspace(0, len(index.keys) - 1, PROBES).round().astype(int)].tolist())
            images = [image for _, image in index.pick(list(keys))]
        except segments.IndexMismatchError:
            index = None
    if not images:
        step = int(np.clip(len(index.stamps) // PROBES, 1, PROBE_STEP)) if index else PROBE_STEP
        images = [video.to_image(picture) for picture, _ in islice(stream.decode(), 0, PROBES * step, step)]
    regions = [settings.region(image, source.path) for image in images]
    homes = detector.homes(regions, settings.eye_count)
    views = detector.whole_lids(regions * len(homes), homes.repeat(len(regions), 0))
    downs = lids.downward(views["opening"].reshape(len(homes), len(regions), *views["opening"].shape[1:]))
    return Plan(images[0].shape[:2], homes, downs, index.segments() if index else [])


def measure(
    detector: Detector,
    part: segments.Segment | None,
    source: Source,
    settings: Settings,
    plan: Plan,
    labels: Sequence[Label],
    output: Path,
) -> Part:
    stream, tracker = video.Recording(source.path, settings.fps), Tracker(detector, plan.homes)
    frames, first = iter(decoded(stream, part)), part.first if part else 0
    batch_size = int(np.clip(MAX_BATCH_PIXELS // np.prod(plan.size), 1, BATCH))
    samples, numbers, thumbnails = [], [], []
    doubtful: list[tuple[float, int, np.ndarray, np.void]] = []
    while batch := [(video.to_image(picture), time_s) for picture, time_s in islice(frames, batch_size)]:
        images, times_s = zip(*batch, strict=True)
        regions = [settings.region(image, source.path) for image in images]
        found = tracker.frames(regions)
        readings.shift(found, *settings.origin)
        for label in labels:
            if 0 <= (at := label.frame - first) < len(images):
                corrections.correct(detector, images[at], found[at], [label])
        flat, eyes = found.reshape(-1), found.shape[1]
        downs = np.tile(plan.downs, (len(images), 1))
        samples.append(recording.to_samples(flat, downs, np.repeat(times_s, eyes)).reshape(found.shape))
        lost = found["status"] == readings.NO_EYE
        hard = (~gaze.is_confident(found) & ~lost).any(1)
        for at in np.flatnonzero(hard | ((first + np.arange(len(images))) % EASY_EVERY == 0)).tolist():
            numbers.append(first + at)
            thumbnails.append(thumbnail(regions[at], hard_frames.THUMBNAIL))
        worst = int(flat["confidence"].argmin())
        doubtful.append((float(flat["confidence"][worst]), first + worst // eyes, images[worst // eyes], flat[worst]))
        doubtful = sorted(doubtful, key=lambda item: item[:2])[:PREVIEWS]
        if settings.video_masks:
            _write_masks(detector, images, found, output / "masks" / source.name, first)
        first += len(images)
    if not samples:
        raise InputError(stream.fault or f"{source.path}: holds no frames")
    previews = [
        Preview(sure, frame, int(seen["status"]), drawing.preview(image, seen)) for sure, frame, image, seen in doubtful
    ]
    pixels = np.array(thumbnails, np.uint8).reshape(len(numbers), np.prod(hard_frames.THUMBNAIL))
    return Part(np.concatenate(samples), gaze.Thumbnails(np.array(numbers, int), pixels), previews, stream.fault)


def _write_masks(detector: Detector, images: Sequence[np.ndarray], found: np.ndarray, folder: Path, first: int) -> None:
    each = [image for image in images for _ in range(found.shape[1])]
    wide = detector.whole_lids(each, found["window"].reshape(-1, 3)).reshape(found.shape)
    for at, image in enumerate(images):
        mask = draw_mask(image, [Eye(*pair) for pair in zip(found[at], wide[at], strict=True)])
        files.write(folder / f"{first + at:07}.png", encode_mask(mask))
