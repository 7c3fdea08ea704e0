"""COCO JSON, with polygons or run lengths."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from eyenet.formats.classes import Classes, Drawing
from eyenet.formats.image_index import ImageIndex
from eyenet.formats.label import Label
from eyenet.formats.masks import from_runs


def read(path: Path, content: dict[str, Any], images: ImageIndex, classes: Classes) -> Iterator[Label]:
    names = {category["id"]: category["name"] for category in content["categories"]}
    annotations = defaultdict(list)
    for annotation in content["annotations"]:
        annotations[annotation["image_id"]].append(annotation)
    for image in content["images"]:
        if not annotations[image["id"]]:
            continue
        drawing = Drawing(images.find(image["file_name"], path), path)
        drawing.expect_size(image.get("height"), image.get("width"))
        for annotation in annotations[image["id"]]:
            part, shape = classes.part(names[annotation["category_id"]], path), annotation.get("segmentation")
            if isinstance(shape, dict):
                drawing.expect_size(*shape["size"])
                drawing.add_region(part, from_runs(_runs(shape["counts"]), drawing.size[::-1]).T)
            elif shape:
                for polygon in shape:
                    drawing.add_polygon(part, polygon)
            else:
                x, y, width, height = annotation["bbox"]
                drawing.add_box(part, x, y, x + width, y + height)
        yield drawing.label()


def _runs(counts: str | list[int]) -> np.ndarray:
    """Packed runs have five bits to a character, lowest first; from the fourth on, each is a difference.

    pycocotools would decode them, but it trusts the string, and a damaged one overruns its buffer.
    """
    if not isinstance(counts, str):
        return np.array(counts, int)
    runs: list[int] = []
    value = shift = 0
    for code in (ord(letter) - 48 for letter in counts):
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            runs.append(value - ((code & 16) << shift - 4) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return np.array(runs, int)
