"""LabelMe: a JSON file beside each image."""

import base64
import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from eyenet.formats.classes import Classes, Drawing
from eyenet.formats.image_index import ImageIndex
from eyenet.formats.label import Label


def read(path: Path, content: dict[str, Any], images: ImageIndex, classes: Classes) -> Label:
    drawing = Drawing(images.find(content["imagePath"], path), path)
    drawing.expect_size(content.get("imageHeight"), content.get("imageWidth"))
    for shape in content["shapes"]:
        part, points, kind = classes.part(shape["label"], path), shape["points"], shape.get("shape_type") or "polygon"
        if kind == "circle":
            diameter = 2 * math.dist(*points)
            drawing.add_ellipse(part, points[0][0], points[0][1], diameter, diameter)
        elif kind == "rectangle":
            drawing.add_box(part, *np.min(points, 0), *np.max(points, 0))
        elif kind == "mask":
            patch = cv2.imdecode(np.frombuffer(base64.b64decode(shape["mask"]), np.uint8), cv2.IMREAD_GRAYSCALE)
            drawing.add_patch(part, np.asarray(patch), int(points[0][0]), int(points[0][1]))
        elif kind == "polygon":
            drawing.add_polygon(part, points)
        else:
            drawing.add_points(part, np.array(points) - 0.5)
    return drawing.label()
