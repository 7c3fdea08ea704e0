"""YOLO: a text file for each image, each line a class and then a polygon or a box, scaled from 0 to 1."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import yaml

from eyenet.errors import InputError
from eyenet.formats.classes import Classes, Drawing
from eyenet.formats.image_index import ImageIndex
from eyenet.formats.label import Label
from eyenet.formats.tables import read_text

NAME_LISTS = ("classes.txt", "obj.names")


def label_files(images: ImageIndex) -> list[Path]:
    texts = [path for path in images.with_suffix(".txt") if path.name.lower() not in NAME_LISTS]
    return [path for path in texts if images.candidates(path.stem) or "labels" in path.parent.name.lower()]


def class_names(files: Iterable[Path]) -> dict[int, str]:
    for path in files:
        if path.name.lower() in NAME_LISTS:
            return dict(enumerate(read_text(path).strip().splitlines()))
        if path.suffix.lower() in (".yaml", ".yml"):
            try:
                content = yaml.safe_load(read_text(path))
            except yaml.YAMLError as error:
                raise InputError(f"{path}: not valid YAML") from error
            if isinstance(content, dict) and isinstance(names := content.get("names"), dict | list):
                return names if isinstance(names, dict) else dict(enumerate(names))
    return {}


def read(path: Path, names: dict[int, str], images: ImageIndex, classes: Classes) -> Iterator[Label]:
    if not (lines := [line.split() for line in read_text(path).splitlines() if line.strip()]):
        return
    drawing = Drawing(images.find(path.stem, path), path)
    for number, *values in lines:
        part = classes.part(names.get(int(number), number), path)
        points = np.array(values, float).reshape(-1, 2)
        if not (np.abs(points - 0.5) < 1).all():
            raise InputError(f"{path}: YOLO's coordinates run from 0 to 1")
        points *= drawing.size[::-1]
        if len(points) == 2:
            drawing.add_ellipse(part, *points.ravel())
        else:
            drawing.add_polygon(part, points)
    yield drawing.label()
