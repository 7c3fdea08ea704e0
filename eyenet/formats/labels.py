"""Labels in, whatever their format."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from eyenet.errors import InputError
from eyenet.formats import label_table, mask_folder
from eyenet.formats.classes import Classes
from eyenet.formats.label import Label
from eyenet.formats.tables import read_table
from eyenet.media import photos
from eyenet.media import segments
from eyenet.media.video import Recording


def read_labels(data: Path, classes: Mapping[str, str] | None = None) -> list[Label]:
    return [label for table in sorted(data.rglob("labels.csv")) for label in _from_table(table, Classes(classes))]


def _from_table(table: Path, classes: Classes) -> Iterator[Label]:
    for row in read_table(table, "source"):
        if (label := label_table.to_label(row, table.parent)) is None:
            continue
        source = label_table.source_of(row)
        places = [table.parent / "masks" / name for name in (f"{source}.png", f"{source.stem}.png")]
        mask = next(filter(Path.is_file, places), None)
        if mask and label.status == "ok":
            drawn = mask_folder.read_mask(label.path, mask, classes, row.text("labelled"))
            label = replace(label, pupil=label.pupil if label.pupil.known else drawn.pupil, iris=drawn.iris)
        yield label


def with_images(labels: list[Label]) -> Iterator[tuple[Label, np.ndarray]]:
    """Each label with its picture, file by file, so that a video is decoded once."""
    for path, group in groupby(sorted(labels, key=lambda label: (label.path, label.frame)), lambda label: label.path):
        by_frame = {frame: list(same) for frame, same in groupby(group, lambda label: label.frame)}
        if photos.is_photo(path) and set(by_frame) == {0}:
            images = iter([(0, photos.read_photo(path).as_bytes())])
        else:
            images = segments.pick(Recording(path), list(by_frame))
        yield from ((label, image) for frame, image in images for label in by_frame[frame])
