"""Measures every input that is not done yet, and merges what all runs on the folder have found."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from tqdm import tqdm

from eyenet import files, runs
from eyenet.batch import photos, recordings
from eyenet.batch.ledger import Entry, Ledger, new_entry, without_doubles
from eyenet.batch.photos import Job
from eyenet.batch.pool import open_pool
from eyenet.batch.settings import Settings
from eyenet.errors import InputError
from eyenet.formats import results
from eyenet.formats.label import Label, fingerprint
from eyenet.formats.targets import Target
from eyenet.measure import colour, recording
from eyenet.media.inputs import Source
from eyenet.media.photos import natural_order

OWNED = (results.PHOTOS, *results.PER_RECORDING, "masks", "cutouts", "strips", "overlays", "report.html")
MAX_GROUP = 32
MAX_GROUP_BYTES = 4_000_000
ODD_DATA = (ValueError, ArithmeticError, LookupError, cv2.error)  # one such input must not stop a night's work
FEW_PHOTOS = 300  # up to this many, every photo gets a preview

log = logging.getLogger("eyenet")


def parse_shard(shard: object) -> tuple[int, int]:
    """Counting may start at 0 or at 1: N/N is 0/N."""
    match = re.fullmatch(r"(\d+)/([1-9]\d*)", str(shard))
    if not match or int(match[1]) > int(match[2]):
        raise InputError(f"shard={shard}: give I/N, such as 0/4 for the first of four")
    return int(match[1]) % int(match[2]), int(match[2])


def run(
    sources: Sequence[Source],
    output: Path,
    settings: Settings,
    *,
    corrections: dict[str, list[Label]],
    targets: Sequence[Target],
    shard: tuple[int, int],
    workers: int,
    device: torch.device,
    overwrite: bool,
) -> list[str]:
    """Returns this shard's faults."""
    ledger, jobs = Ledger(output), [_job(source, corrections.get(source.name, []), targets) for source in sources]
    earlier = ledger.read()
    for source in sources if not overwrite else ():
        other = Path(earlier[source.name]["path"]) if source.name in earlier else None
        if other and other != source.path.absolute() and other.exists() and not other.samefile(source.path):
            raise InputError(f"output={output}: its {source.name} came from {other}; choose another, or overwrite=true")
    stills = [job for job in jobs if not job.source.is_recording]
    groups = [*([job] for job in jobs if job.source.is_recording), *_grouped(stills)][shard[0] :: shard[1]]
    done = {
        job.source.name for group in groups for job in group if ledger.is_done(earlier.get(job.source.name), job.stamp)
    }
    faults = [fault for name in sorted(done) if (fault := earlier[name]["fault"])]
    for fault in faults:
        log.warning(fault)
    if plain := sum("+" in earlier.get(job.source.name, {}).get("stamp", "") and "+" not in job.stamp for job in jobs):
        log.warning(f"{plain} inputs had corrections or targets, and are measured again without them")
    groups = [left for group in groups if (left := [job for job in group if job.source.name not in done])]
    if not groups:
        return faults
    if not groups[0][0].source.is_recording:
        workers = min(workers, len(groups))
    previews = 2 * MAX_GROUP if len(stills) <= FEW_PHOTOS else 2
    measure_photos = partial(photos.measure, settings=settings, output=output, previews=previews)
    with open_pool(settings.model, settings.locator, workers, device) as pool:

        def complete(group: list[Job]) -> list[str | None]:
            try:
                if group[0].source.is_recording:
                    entries = [recordings.measure(group[0], pool, settings, targets, output)]
                else:
                    (entries,) = pool.work(measure_photos, [group])
            except ODD_DATA as error:
                if len(group) > 1:
                    return [fault for job in group for fault in complete([job])]
                entries = [_failed(group[0], error)]
            for entry in entries:
                before = earlier.get(entry["source"], entry)["files"]
                if "rows" in entry:
                    runs.remove([output / name for name in _owned(set(before) - set(entry["files"]))])
            ledger.add(entries)
            return [entry["fault"] for entry in entries]

        with tqdm(total=sum(map(len, groups)), unit="file", disable=None) as bar:
            for outcomes in pool.each(complete, groups):
                bar.update(len(outcomes))
                for fault in filter(None, outcomes):
                    log.warning(fault)
                    faults.append(fault)
    return faults


def _job(source: Source, labels: list[Label], targets: Sequence[Target]) -> Job:
    """A changed correction or target redoes its own input and no other."""
    own = [target for target in targets if source.is_recording and target.applies_to(source.name)]
    return Job(source, source.stamp + (f"+{files.digest([fingerprint(labels), own])}" if labels or own else ""), labels)


def _grouped(jobs: Sequence[Job]) -> list[list[Job]]:
    """Groups depend on the inputs alone, so that shards and resumed runs compute what a single run does."""
    groups: list[list[Job]] = []
    size, held = int(np.clip(len(jobs) // 16, 1, MAX_GROUP)), 0
    for job in jobs:
        if not groups or len(groups[-1]) == size or held > MAX_GROUP_BYTES:
            groups.append([])
            held = 0
        groups[-1].append(job)
        held += job.source.path.stat().st_size if job.source.path.exists() else 0
    return groups


def _failed(job: Job, error: Exception) -> Entry:
    entry, fault = new_entry(job.source, job.stamp), f"{job.source.path}: could not be measured: {error!r}"
    if job.source.is_recording:
        return {**entry, "fault": fault, "unreadable": True}
    photos.give_up(entry, fault)
    return entry


def _owned(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.split("/")[0] in OWNED and ".." not in name.split("/")]


def written(output: Path) -> Iterator[str]:
    """The files that runs have written there."""
    yield from (results.PHOTOS, "report.html")
    for entry in Ledger(output).read().values():
        yield from _owned(entry["files"])


def merge(output: Path, settings: Settings, current: set[str]) -> list[Entry]:
    """Writes photos.csv, and returns every entry in order. Results stay when their input is moved away."""
    known = Ledger(output).read()
    entries = [
        entry for entry in without_doubles(known.values(), current) if not entry.get("unreadable") or _remains(entry)
    ]
    entries.sort(key=lambda entry: natural_order(entry["source"]))
    for source in known.keys() - {entry["source"] for entry in entries}:
        runs.remove([output / name for name in _owned(known[source]["files"])])
    rows = [{**row, "source": entry["source"]} for entry in entries for row in entry.get("rows", ())]
    if rows:
        nothing = np.zeros(0, recording.SAMPLE)
        time_s, *names = recording.frame_columns(nothing, nothing["time_s"], nothing["time_s"], settings.scale)
        colours = [*colour.NUMBERS, *colour.TEXTS]
        results.write_photos(output / results.PHOTOS, rows, [time_s, "eye", *names, *colours, "corrected"])
    return entries


def _remains(entry: Entry) -> bool:
    path = Path(entry["path"])
    return path.exists() or path.is_symlink()
