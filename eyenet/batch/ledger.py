"""Which inputs are done. An entry is written after the files that it lists, so it never promises too much."""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from eyenet import files, runs
from eyenet.media.inputs import Source

Entry = dict[str, Any]  # source, path, stamp, sample, written, files, fault, unreadable; then rows, or facts and traces


def new_entry(source: Source, stamp: str) -> Entry:
    entry = {"source": source.name, "path": str(source.path.absolute()), "stamp": stamp}
    try:
        sample = files.sample_hash(source.path)
    except OSError:  # a folder of frames, or a file that will prove unreadable
        sample = entry["path"]
    return {**entry, "sample": sample, "files": [], "fault": None}


def without_doubles(entries: Collection[Entry], current: Collection[str]) -> list[Entry]:
    """An input that was renamed, or reached from another root, keeps only the results under its current name."""
    alike = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (entry["source"] not in current, -entry["written"])):
        alike[entry["stamp"].split("+")[0], entry["sample"]].append(entry)
    kept: list[Entry] = []
    for same in alike.values():
        present = {entry["path"]: entry for entry in reversed(same) if len(same) == 1 or Path(entry["path"]).exists()}
        kept += present.values() or same[:1]
    return kept


class Ledger:
    def __init__(self, output: Path) -> None:
        self.output, self.folder = output, output / runs.STATE / "done"

    def add(self, entries: Sequence[Entry]) -> None:
        name = files.digest([entry["source"] for entry in entries])
        content = json.dumps([{**entry, "written": time.time()} for entry in entries], default=float)
        files.write(self.folder / f"{name}.json", content)

    def read(self) -> dict[str, Entry]:
        """The newest entry of each source."""
        entries = []
        for path in self.folder.glob("[!.]*.json"):
            try:
                entries += json.loads(path.read_bytes())
            except ValueError:  # a power cut can leave a renamed file empty; its inputs are then redone
                continue
        return {entry["source"]: entry for entry in sorted(entries, key=lambda entry: entry["written"])}

    def is_done(self, entry: Entry | None, stamp: str) -> bool:
        """What could not be read is tried again, since a share may have been away."""
        if entry is None or entry["stamp"] != stamp or entry.get("unreadable"):
            return False
        return all((self.output / name).exists() for name in entry["files"])
