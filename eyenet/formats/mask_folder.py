"""Masks beside images: 0 and 255, class ids, palette or colour, and CVAT's mask export."""

from pathlib import Path

import numpy as np

from eyenet.errors import InputError
from eyenet.formats import masks
from eyenet.formats.classes import Classes, Drawing
from eyenet.formats.label import Label
from eyenet.formats.tables import read_text
from eyenet.media import photos

MAX_CLASSES = 32
COLOUR_MAP = "labelmap.txt"


def read_colour_map(path: Path) -> dict[str, str]:
    """CVAT's lines of name:r,g,b:parts:actions, keyed as `read_mask` names colours."""
    fields = [line.split(":") for line in read_text(path).splitlines() if line.strip()[:1] not in ("", "#")]
    try:
        return {_name([int(value) for value in line[1].split(",")]): line[0] for line in fields}
    except (IndexError, ValueError) as error:
        raise InputError(f"{path}: each line must start with name:red,green,blue") from error


def _name(colour: list[int]) -> str:
    return str(colour[0]) if len(set(colour)) == 1 else "-".join(map(str, colour))


def read_mask(image: Path, path: Path, classes: Classes, only: str = "", names: dict[str, str] | None = None) -> Label:
    """`only` names the one part that the mask marks; `names` gives the class of each colour."""
    with photos.open_header(path) as picture:
        try:
            by_value = picture.mode[0] in "LI" or (picture.mode == "P" and not names)
            values = np.array(
                picture.getchannel(0) if picture.mode == "LA" else picture if by_value else picture.convert("RGB")
            )
        except OSError as error:
            raise InputError(f"{path}: the mask is truncated or damaged") from error
    packed = values.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32) if values.ndim == 3 else values
    found = np.unique(packed).tolist()
    if (only and not names) or len(found) > MAX_CLASSES:
        grey = photos.grey(values)
        bright = grey > grey.max() / 2
        if not only and np.mean((grey > 40) & (grey < 215)) > 0.25 * bright.mean():
            raise InputError(f"{path}: has {len(found)} colours, so it is not a mask")
        packed, found = bright * 255, [255]  # two values, with edges that JPEG or a soft brush smeared
        values = packed
    drawing = Drawing(image, path)
    drawing.expect_size(*packed.shape)
    keys = {value: _name(list(value.to_bytes(3))) if values.ndim == 3 else str(value) for value in found if value}
    own = {_name(list(colour)): part for part, colour in enumerate(masks.PALETTE)}
    for value, key in keys.items():
        if only or names:
            part = classes.part(only or (names or {}).get(key, key), path)
        elif classes.find(key) is not None:
            part = classes.part(key, path)
        elif set(keys.values()) <= own.keys():
            part = own[key]
        elif set(keys.values()) <= {"1", "2", "3"} and (len(keys) > 1 or key != "1"):
            part = int(key)
        else:
            part = masks.PUPIL if len(keys) == 1 else classes.part(key, path)
        drawing.add_region(part, packed == value)
    return drawing.label()
