"""A table of labels, matched to the inputs that it corrects."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from eyenet.errors import InputError
from eyenet.formats import label_table
from eyenet.formats.label import Label
from eyenet.formats.tables import read_table
from eyenet.media.inputs import Source


def read_corrections(path: Path, sources: Sequence[Source]) -> dict[str, list[Label]]:
    """By source name. A row may name a file beside the table, or a source as the results do."""
    path = path / label_table.NAME if path.is_dir() else path
    by_path, names = {source.path.resolve(): source.name for source in sources}, {source.name for source in sources}
    corrections = defaultdict(list)
    for row in read_table(path, "source"):
        label = label_table.to_label(row, path.parent)
        if label is None or not (label.says_something or label.opening is not None):
            continue
        if label.eye > 1:
            raise InputError(f"{row.place}: eye must be 0 or 1")
        given = label_table.source_of(row).as_posix()
        if name := by_path.get(label.path.resolve(), given if given in names else None):
            corrections[name].append(label)
        elif not label.path.exists() and len(sources) > 1:
            raise InputError(f"{row.place}: {given} is not among the inputs")
    if not corrections:
        raise InputError(f"{path}: corrects none of the inputs")
    return corrections
