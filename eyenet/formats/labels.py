"""Labels in, whatever their format."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np

from eyenet.errors import InputError
from eyenet.formats import coco, cvat, deeplabcut, label_table, labelme, mask_folder, yolo
from eyenet.formats.classes import Classes
from eyenet.formats.image_index import MASK_SUFFIX, ImageIndex
from eyenet.formats.label import Label
from eyenet.formats.tables import Row, read_table, read_text
from eyenet.media import photos, segments
from eyenet.media.video import is_video

FORMATS = "labels.csv, masks, COCO, CVAT, LabelMe, YOLO or DeepLabCut"


def read_labels(data: Path, classes: Mapping[str, str] | None = None) -> list[Label]:
    if labels := find_labels(data, classes):
        return labels
    raise InputError(f"data={data}: holds no labels; eyenet reads {FORMATS}")


def find_labels(data: Path, classes: Mapping[str, str] | None = None) -> list[Label]:
    """From one file, or from a folder's files of the first format that it has. Each label says something."""
    if not data.exists():
        raise InputError(f"data={data}: no such file or folder")
    images, names = ImageIndex(data if data.is_dir() else data.parent), Classes(classes)
    paths = images.files if data.is_dir() else [data]
    is_table = [
        path.name.lower() == label_table.NAME
        or (path == data and not _is_deeplabcut(path) and path.suffix.lower() not in (".json", ".xml"))
        for path in paths
    ]
    formats = (
        (label for path, wanted in zip(paths, is_table, strict=True) if wanted for label in _from_table(path, names)),
        (label for path in paths for label in _from_document(path, images, names)),
        _from_masks(images, names),
        _from_yolo(images, names),
    )
    for found in formats[: len(formats) if data.is_dir() else 2]:
        labels = [label for label in found if label.says_something]
        names.expect_all_known()
        if labels:
            return labels
    return []


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    """Other tools' files can be wrong in more ways than are worth a message each."""
    try:
        yield
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        RecursionError,
        SyntaxError,
        cv2.error,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise InputError(f"{path}: cannot be read as labels: {cause}") from error


def _is_deeplabcut(path: Path) -> bool:
    return path.name.lower().startswith("collecteddata") and path.suffix.lower() == ".csv"


def _from_table(table: Path, classes: Classes) -> Iterator[Label]:
    for row in read_table(table, "source"):
        if (label := label_table.to_label(row, table.parent)) is None:
            continue
        if not os.path.exists(label.path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            raise InputError(f"{row.place}: its image {label.path} is missing; source is relative to the table")
        yield with_mask(label, row, table.parent, classes)


def with_mask(label: Label, row: Row, folder: Path, classes: Classes) -> Label:
    """A row's mask supplies what its cells leave empty."""
    source = label_table.source_of(row)
    mask = next(filter(Path.is_file, (folder / "masks" / f"{name}.png" for name in (source, source.stem))), None)
    if not mask or label.status != "ok" or is_video(source):
        return label
    drawn = mask_folder.read_mask(label.path, mask, classes, row.text("labelled"))
    return replace(
        label,
        pupil=label.pupil if label.pupil.known or not drawn.pupil.known else drawn.pupil,
        iris=label.iris if label.iris.known else drawn.iris,
        opening=drawn.opening if label.opening is None else label.opening,
    )


def _from_document(path: Path, images: ImageIndex, classes: Classes) -> Iterator[Label]:
    with _parsing(path):
        if _is_deeplabcut(path):
            yield from deeplabcut.read(path, images, classes)
        elif (
            path.suffix.lower() == ".xml"
            and (root := ElementTree.fromstring(read_text(path).lstrip())).tag == "annotations"
        ):
            yield from cvat.read(path, root, images, classes)
        elif path.suffix.lower() == ".json" and isinstance(content := json.loads(read_text(path)), dict):
            if "annotations" in content:
                yield from coco.read(path, content, images, classes)
            elif "shapes" in content:
                yield labelme.read(path, content, images, classes)


def _from_masks(images: ImageIndex, classes: Classes) -> Iterator[Label]:
    maps = {
        path.parent: mask_folder.read_colour_map(path) for path in images.files if path.name == mask_folder.COLOUR_MAP
    }
    for path in images.files:
        export = next((folder for folder in path.parents if folder in maps), None)
        # CVAT also writes each mask coloured by object, and may add the images.
        if (photos.is_photo(path) and "SegmentationClass" in path.parts) if export else images.is_mask(path):
            name = path.stem if images.candidates(path.stem) else MASK_SUFFIX.sub("", path.stem)
            yield mask_folder.read_mask(images.find(name, path), path, classes, names=maps[export] if export else None)


def _from_yolo(images: ImageIndex, classes: Classes) -> Iterator[Label]:
    if paths := yolo.label_files(images):
        names = yolo.class_names([*images.files, *sorted(images.root.resolve().parent.glob("data.y*ml"))])
        for path in paths:
            with _parsing(path):
                yield from yolo.read(path, names, images, classes)


def with_images(labels: Sequence[Label]) -> Iterator[tuple[Label, np.ndarray]]:
    """Each label with its picture, file by file, so that a video is decoded once."""
    for path, group in groupby(sorted(labels, key=lambda label: (label.path, label.frame)), lambda label: label.path):
        by_frame = {frame: list(same) for frame, same in groupby(group, lambda label: label.frame)}
        for frame, image in segments.frames_of(path, list(by_frame)):
            for label in by_frame[frame]:
                _expect_inside(label, image)
                yield label, image


def _expect_inside(label: Label, image: np.ndarray) -> None:
    height, width = image.shape[:2]
    for x, y, major, *_ in (label.pupil, label.iris):
        if max(-x, -y, x - width, y - height) > np.nan_to_num(major) / 2 + 1:
            raise InputError(f"{label.path}: a label at ({x:.0f}, {y:.0f}) lies outside its {width}x{height} pixels")
