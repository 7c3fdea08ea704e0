"""Decodes a study's inputs on every core, into an exemplar tree that later runs extend."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, batched, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from eyenet.batch import frames
from eyenet.batch.pool import Pool
from eyenet.errors import InputError
from eyenet.exemplars import survey
from eyenet.exemplars.file import Study
from eyenet.exemplars.search import SAMPLED, THUMBNAIL, Search, thumbnail
from eyenet.exemplars.tree import Tree
from eyenet.media import segments, video
from eyenet.media.inputs import Source
from eyenet.media.photos import read_photo
from eyenet.pipeline.detector import Detector

FRAMES_PER_CANDIDATE = 50  # looking at a frame costs as much as decoding ten
MAX_CANDIDATES = 3000
MAX_FRAMES = 20_000_000
BATCH = 16


class Surveyed(NamedTuple):
    thumbnails: np.ndarray
    candidates: np.ndarray  # frames count from the source's first
    fault: str | None = None


NOTHING = Surveyed(np.zeros((0, np.prod(THUMBNAIL)), np.uint8), np.zeros(0, survey.CANDIDATE))


def look_at(detector: Detector, numbers: Sequence[int], images: Sequence[np.ndarray]) -> np.ndarray:
    return (
        survey.describe(numbers, images, np.concatenate(detector.photos(images, 1))) if images else NOTHING.candidates
    )


def update(
    earlier: Study | None,
    sources: Sequence[Source],
    pool: Pool,
    search: Search,
    *,
    model: str,
    wanted: int,
    delta: float | None,
) -> tuple[Study, list[str]]:
    """The earlier study, which it may be as it was, with these inputs added; and their faults.

    `model` names the detector of the pool; `wanted` is the least number of candidates.
    """
    given = {str(source.path.resolve()): source for source in sources}
    old = {entry["path"]: entry for entry in earlier.sources} if earlier else {}
    known = {
        path: Source(one["name"], Path(path), one["is_recording"]) for path, one in old.items() if Path(path).exists()
    }
    taken = {source.name for source in known.values()}
    inputs = known | {
        path: one._replace(name=path) if one.name in taken else one for path, one in given.items() if path not in known
    }
    stamps = {path: source.stamp for path, source in inputs.items()}
    kept = {path for path in known if old[path]["stamp"] == stamps[path] and old[path]["frames"]}
    same_view = earlier is not None and earlier.surveyed_by == f"{model}-{wanted}"
    pending = [path for path in inputs if path not in kept or not same_view]
    found = dict(zip(pending, _survey([inputs[path] for path in pending], pool, wanted), strict=True))
    for path, (start, end) in zip(old, pairwise(earlier.starts if earlier else ()), strict=True):
        if earlier and path in kept and same_view:
            own = earlier.candidates[slice(*np.searchsorted(earlier.candidates["frame"], [start, end]))].copy()
            own["frame"] -= start
            found[path] = Surveyed(earlier.tree.thumbnails[start:end], own, old[path]["fault"])
    parts = [found.pop(path) for path in inputs]
    faults = [part.fault for part in parts if part.fault]
    entries = [
        {"name": source.name, "path": path, "is_recording": source.is_recording, "stamp": stamps[path]}
        | {"frames": len(part.thumbnails), "fault": part.fault}
        for (path, source), part in zip(inputs.items(), parts, strict=True)
    ]
    if earlier and same_view and entries == earlier.sources:
        return earlier, faults
    starts = np.cumsum([0, *(entry["frames"] for entry in entries)])
    if not starts[-1]:
        raise InputError(faults[0])
    candidates = np.concatenate([part.candidates for part in parts])
    candidates["frame"] += np.repeat(starts[:-1], [len(part.candidates) for part in parts])
    extends = earlier is not None and entries[: len(old)] == earlier.sources
    added = [part.thumbnails for part in parts[len(old) * extends :]]
    thumbnails = added[0] if len(added) == 1 else np.concatenate([NOTHING.thumbnails, *added])
    del parts, added
    tree = earlier.tree if earlier and extends else Tree.build(thumbnails, search, delta)
    if extends and len(thumbnails):
        tree.extend(thumbnails)
    return Study(tree, entries, candidates, f"{model}-{wanted}"), faults


def _survey(sources: Sequence[Source], pool: Pool, wanted: int) -> list[Surveyed]:
    recordings, stills = ([one for one in sources if one.is_recording == kind] for kind in (True, False))
    plans = list(pool.work(_plan, recordings))
    total = len(stills) + sum(count for _, count in plans)
    if total > MAX_FRAMES:
        raise InputError(f"the inputs hold {total} frames, and a tree takes up to {MAX_FRAMES}")
    stride = max(total // max(wanted, min(total // FRAMES_PER_CANDIDATE, MAX_CANDIDATES)), 1)

    def whole(source: Source, plan: tuple[list[segments.Segment], int], before: int) -> Surveyed:
        try:
            parts = frames.in_parts(pool, partial(_recording, path=source.path, stride=stride, before=before), plan[0])
        except InputError as error:
            return NOTHING._replace(fault=str(error))
        thumbnails, candidates, faults = zip(*parts, strict=True)
        return Surveyed(np.concatenate(thumbnails), np.concatenate(candidates), faults[-1])

    groups = batched(enumerate(source.path for source in stills), BATCH, strict=False)
    found = dict(
        zip(stills, (one for group in pool.work(partial(_photos, stride=stride), groups) for one in group), strict=True)
    )
    befores = [0, *accumulate(count for _, count in plans)][:-1]
    progress = tqdm(pool.each(whole, recordings, plans, befores), total=len(recordings), unit="file", disable=None)
    found |= zip(recordings, progress, strict=True)
    return [found[source] for source in sources]


def _plan(_: Detector, source: Source) -> tuple[list[segments.Segment], int]:
    """The parts and the number of frames."""
    recording = video.Recording(source.path)
    try:
        index = segments.read_index(recording)
        return (index.segments(), len(index.stamps)) if index else ([], sum(1 for _ in recording.decode()))
    except InputError:
        return [], 0


def _recording(detector: Detector, part: segments.Segment | None, path: Path, stride: int, before: int) -> Surveyed:
    """Counting the frames `before` this recording keeps short ones from offering only their first."""
    recording, thumbnails = video.Recording(path), []

    def chosen() -> Iterator[tuple[int, np.ndarray]]:
        for number, (picture, _) in enumerate(frames.decoded(recording, part), part.first if part else 0):
            thumbnails.append(thumbnail(video.to_grey(picture, SAMPLED)))
            if (before + number) % stride == 0:
                yield number, video.to_image(picture)

    candidates = [NOTHING.candidates]
    for batch in batched(chosen(), BATCH, strict=False):
        candidates.append(look_at(detector, *zip(*batch, strict=True)))
    return Surveyed(np.array(thumbnails), np.concatenate(candidates), recording.fault)


def _photos(detector: Detector, paths: Sequence[tuple[int, Path]], stride: int) -> list[Surveyed]:
    found = []
    for number, path in paths:
        try:
            image = read_photo(path).as_bytes()
            found.append(Surveyed(thumbnail(image)[None], look_at(detector, [0], [image] * (number % stride == 0))))
        except InputError as error:
            found.append(NOTHING._replace(fault=str(error)))
    return found
