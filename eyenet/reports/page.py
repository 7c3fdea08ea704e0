"""The parts that reports are made of, and the one template that shows them."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from eyenet import files
from eyenet.media.photos import encode

NAME = "report.html"


class Picture(NamedTuple):
    data: str  # base64
    caption: str = ""
    swatch: str = ""  # a CSS colour
    kind: str = "jpeg"

    @classmethod
    def of(cls, image: np.ndarray, caption: str = "", kind: str = "jpeg") -> Picture:
        return cls(base64.b64encode(encode(image, kind)).decode(), caption, kind=kind)


class Trace(NamedTuple):
    """Drawn by the browser: a chart library would take longer than measuring a short video does."""

    name: str
    path: str  # SVG, in a box of 1000 by 100
    low: float
    high: float
    marks: Sequence[Sequence[float]]  # spans from 0 to 1


class Branch(NamedTuple):
    picture: Picture
    children: Sequence[Branch]


class Section(NamedTuple):
    title: str
    text: Sequence[str] = ()
    table: Sequence[Mapping[str, Any]] = ()
    traces: Sequence[Trace] = ()
    dots: Sequence[tuple[float, float, str, str]] = ()  # a*, b*, colour, name
    charts: Sequence[Picture] = ()
    gallery: Sequence[Picture] = ()
    tree: Sequence[Branch] = ()


def cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return "" if value is None else str(value)


def write(output: Path, title: str, sections: Sequence[Section]) -> None:
    environment = jinja2.Environment(loader=jinja2.PackageLoader("eyenet.reports"), autoescape=True, trim_blocks=True)
    environment.filters["cell"] = cell
    shown = [section for section in sections if any(section[2:]) or (section.text and section is sections[0])]
    html = environment.get_template("page.html").render(title=title, sections=shown)
    files.write(output / NAME, html.encode(errors="backslashreplace"))
