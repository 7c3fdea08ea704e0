"""A table of where the eye was told to look, and when."""

import math
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from eyenet.errors import InputError
from eyenet.formats.tables import read_table


class Target(NamedTuple):
    video: str  # empty for every video
    first_frame: int
    last_frame: int
    azimuth_deg: float
    elevation_deg: float

    def applies_to(self, source: str) -> bool:
        return not self.video or normalize("NFC", f"/{source}").endswith(normalize("NFC", f"/{self.video}"))


def read_targets(path: Path, sources: list[str]) -> list[Target]:
    targets = []
    for row in read_table(path, "first_frame"):
        first, last, *angles = values = [row.number(name) for name in Target._fields[1:]]
        if any(map(math.isnan, values)) or not 0 <= first <= last or first % 1 or last % 1:
            raise InputError(f"{row.place}: needs {', '.join(Target._fields[1:])}, with whole frame numbers in order")
        video = (row.text("video") or row.text("source")).replace("\\", "/").removeprefix("./")
        targets.append(Target(video, int(first), int(last), *angles))
    if not any(target.applies_to(source) for target in targets for source in sources):
        raise InputError(f"{path}: holds no targets for these videos")
    return targets
