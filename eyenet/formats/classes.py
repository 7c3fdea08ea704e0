"""From users' class names and drawn shapes to labels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from eyenet import ellipse
from eyenet.ellipse import Ellipse
from eyenet.errors import InputError
from eyenet.formats import masks
from eyenet.formats.label import Label
from eyenet.formats.tables import column_name
from eyenet.media import photos

PARTS = {"background": masks.BACKGROUND, "sclera": masks.SCLERA, "iris": masks.IRIS, "pupil": masks.PUPIL}
SYNONYMS = {"pupils": "pupil", "iris_disc": "iris", "limbus": "iris", "ignore": "background", "bg": "background"}
SUBPIXEL_BITS = 4
MAX_NAMED = 20


class Classes:
    """Tells which part a class is. `mapping` is the user's, from a name or a mask value to a part."""

    def __init__(self, mapping: Mapping[str, str] | None = None) -> None:
        self.given = {_plain(name): _plain(part) for name, part in (mapping or {}).items()}
        self.unknown: dict[str, object] = {}  # where each was first met
        if wrong := set(self.given.values()) - {*PARTS, *SYNONYMS}:
            raise InputError(f"classes: {min(wrong)!r} is none of pupil, iris, sclera, ignore")

    def find(self, name: object) -> int | None:
        plain = self.given.get(_plain(name), _plain(name))
        return PARTS.get(SYNONYMS.get(plain, plain))

    def part(self, name: object, place: object) -> int:
        """An unknown class counts as background until `expect_all_known`, which can then name them all."""
        if (part := self.find(name)) is None:
            self.unknown.setdefault(str(name), place)
        return masks.BACKGROUND if part is None else part

    def expect_all_known(self) -> None:
        if names := list(self.unknown)[:MAX_NAMED]:
            example = ",".join(f"{name}:{'ignore' if at else 'pupil'}" for at, name in enumerate(names))
            raise InputError(
                f"{self.unknown[names[0]]}: which part is class {', '.join(map(repr, names))}? "
                f"Say so with classes='{{{example}}}'; the parts are pupil, iris, sclera and ignore"
            )


def _plain(name: object) -> str:
    return column_name(str(name)).strip("_")


@dataclass
class Drawing:
    """The shapes on one image. Regions are visible parts; an ellipse is a whole outline."""

    path: Path
    place: object  # where it was read, for messages
    regions: dict[int, np.ndarray] = field(default_factory=dict)
    ellipses: dict[int, Ellipse] = field(default_factory=dict)
    points: dict[int, list] = field(default_factory=dict)  # on the edge

    def __post_init__(self) -> None:
        self.size = photos.displayed_size(self.path)

    def expect_size(self, height: object, width: object) -> None:
        if height and width and (int(str(height)), int(str(width))) != self.size:
            raise InputError(
                f"{self.place}: labels {self.path.name} as {width}x{height}, but it is {self.size[1]}x{self.size[0]}"
            )

    def add_region(self, part: int, region: np.ndarray) -> None:
        self.expect_size(*region.shape)
        self.regions[part] = self.regions.get(part, False) | (region > 0)

    def add_patch(self, part: int, patch: np.ndarray, left: int, top: int) -> None:
        moved = cv2.warpAffine(patch, np.array([[1.0, 0, left], [0, 1, top]]), self.size[::-1], flags=cv2.INTER_NEAREST)
        self.add_region(part, moved)

    def add_points(self, part: int, points: np.ndarray) -> None:
        self.points.setdefault(part, []).extend(point for point in points.reshape(-1, 2) if np.isfinite(point).all())

    def add_box(self, part: int, left: float, top: float, right: float, bottom: float, angle_deg: float = 0) -> None:
        self.add_ellipse(part, (left + right) / 2, (top + bottom) / 2, right - left, bottom - top, angle_deg)

    def add_polygon(self, part: int, points: Iterable) -> None:
        """Annotation tools put (0, 0) at the corner of the first pixel."""
        corners = np.array(list(points), float).reshape(-1, 2) - 0.5
        if len(corners) < 3 or not (np.abs(corners) < 1e6).all():
            raise InputError(f"{self.place}: a polygon on {self.path.name} needs three or more points")
        # Filling includes every pixel that the outline touches, so the outline moves in by half a pixel.
        outward = corners - corners.mean(0)
        corners -= 0.5 * outward / (np.hypot(*outward.T)[:, None] + 1e-9)
        fixed_point = np.round(corners * 2**SUBPIXEL_BITS).astype(np.int32)
        self.add_region(part, cv2.fillPoly(np.zeros(self.size, np.uint8), [fixed_point], 1, shift=SUBPIXEL_BITS))

    def add_ellipse(self, part: int, x: float, y: float, width: float, height: float, angle_deg: float = 0) -> None:
        if not (min(width, height) > 0 and np.isfinite([x, y, width, height, angle_deg]).all()):
            raise InputError(f"{self.place}: an ellipse on {self.path.name} has no size")
        angle_deg = (angle_deg + 90 * (height > width)) % 180
        self.ellipses[part] = Ellipse(x - 0.5, y - 0.5, max(width, height), min(width, height), angle_deg)

    def label(self) -> Label:
        mask = np.zeros(self.size, np.uint8)
        for part in sorted(self.regions.keys() - {masks.BACKGROUND}):
            mask[self.regions[part]] = part
        pupil, iris, opening = masks.shapes_of(mask)
        whole = {part: _through(points) for part, points in self.points.items() if points} | self.ellipses
        pupil, iris = whole.get(masks.PUPIL, pupil), whole.get(masks.IRIS, iris)
        return Label(self.path, pupil=pupil, iris=iris, opening=opening)


def _through(points: list) -> Ellipse:
    return Ellipse(*ellipse.fit(np.array(points)).tolist())
