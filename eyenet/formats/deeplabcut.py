"""DeepLabCut's CollectedData table, of points on the edge of the pupil or the iris."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from eyenet.errors import InputError
from eyenet.formats import masks
from eyenet.formats.classes import Classes, Drawing
from eyenet.formats.image_index import ImageIndex
from eyenet.formats.label import Label
from eyenet.formats.tables import column_name, read_lines, to_rows

HEADERS = ("scorer", "individuals", "bodyparts", "coords")
NOT_EDGES = re.compile("cent|mid|reflect|glint")


def read(path: Path, images: ImageIndex, classes: Classes) -> Iterator[Label]:
    lines = read_lines(path, "scorer")
    header = {key: cells for _, cells in lines if (key := column_name(cells[0])) in HEADERS}
    if "bodyparts" not in header or "coords" not in header:
        raise InputError(f"{path}: needs DeepLabCut's header rows bodyparts and coords")
    coords = [cell.lower() for cell in header["coords"]]
    xs = [at for at, cell in enumerate(coords) if cell == "x"]
    eyes: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    sides = [_side(header["bodyparts"][at]) for at in xs]
    for at, side in zip(xs, sides, strict=True):
        if part := _part(header["bodyparts"][at], classes):
            individual = header["individuals"][at] if "individuals" in header else ""
            # "left_pupil" is one point of one eye, unless there is a whole ring of such points.
            eyes[individual, side if sides.count(side) > 2 else ""].append((part, at))
    if not eyes:
        classes.part(header["bodyparts"][xs[0]], path)
    body = [line for line in lines if column_name(line[1][0]) not in HEADERS]
    for row in to_rows(path, [str(at) for at in range(len(coords))], body):
        name = "/".join(row.text(str(at)) for at in range(xs[0]))
        for points in eyes.values():
            drawing = Drawing(images.find(name, path), row.place)
            for part, at in points:
                drawing.add_points(part, np.array([row.number(str(at)), row.number(str(at + 1))]))
            yield drawing.label()


def _part(name: str, classes: Classes) -> int | None:
    if (part := classes.find(name)) is not None:
        return part
    plain = name.lower()
    if NOT_EDGES.search(plain):
        return None
    stem = classes.find(re.sub(r"[\W\d_]+$", "", plain))
    return stem or (masks.PUPIL if "pupil" in plain else masks.IRIS if re.search("iris|limbus", plain) else None)


def _side(name: str) -> str:
    match = re.match(r"(left|right|l|r)[\W_]*(eye)?[\W_]*(pupil|iris|limbus)", name.lower())
    return match[1][0] if match else ""
