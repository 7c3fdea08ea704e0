"""CVAT's XML 1.1, for images."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from eyenet.errors import InputError
from eyenet.formats.classes import Classes, Drawing
from eyenet.formats.image_index import ImageIndex
from eyenet.formats.label import Label
from eyenet.formats.masks import from_runs


def read(path: Path, root: Element, images: ImageIndex, classes: Classes) -> Iterator[Label]:
    if root.find("track") is not None:
        raise InputError(f"{path}: holds tracks, most of whose shapes nobody drew; export it as 'CVAT for images 1.1'")
    for image in root.iter("image"):
        if shapes := [shape for shape in image if shape.tag != "tag"]:
            drawing = Drawing(images.find(image.attrib["name"], path), path)
            drawing.expect_size(image.get("height"), image.get("width"))
            for shape in shapes:
                _add(drawing, classes.part(shape.attrib["label"], path), shape)
            yield drawing.label()


def _add(drawing: Drawing, part: int, shape: Element) -> None:
    def numbers(*names: str) -> list[float]:
        return [float(text) for name in names for text in re.split("[,;]", shape.attrib[name])]

    rotation = float(shape.get("rotation", 0))
    if shape.tag == "ellipse":
        x, y, rx, ry = numbers("cx", "cy", "rx", "ry")
        drawing.add_ellipse(part, x, y, 2 * rx, 2 * ry, rotation)
    elif shape.tag == "box":
        left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
        drawing.add_box(part, left, top, right, bottom, rotation)
    elif shape.tag == "mask":
        left, top, width, height = map(int, numbers("left", "top", "width", "height"))
        drawing.add_patch(part, from_runs(np.array(numbers("rle"), int), (height, width)), left, top)
    elif shape.tag == "polygon":
        drawing.add_polygon(part, numbers("points"))
    else:
        drawing.add_points(part, np.array(numbers("points")) - 0.5)
