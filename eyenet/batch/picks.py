"""Picked frames as PNG files and exemplars.csv. A labelled image is never changed or removed."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eyenet import drawing, files, runs
from eyenet.batch.pool import Pool
from eyenet.exemplars.file import Study
from eyenet.formats import label_table
from eyenet.formats.image_index import ImageIndex
from eyenet.formats.results import write_rows
from eyenet.formats.tables import as_text, read_table
from eyenet.media import segments
from eyenet.media.photos import encode, read_photo
from eyenet.pipeline.detector import Detector

TABLE, IMAGES = "exemplars.csv", "images"
LABEL_SUFFIXES = (".json", ".xml", ".txt", ".csv")
FRAMES_PER_JOB = 8
MAX_NAME = 56  # letters, of up to four bytes each

Pick = dict[str, Any]  # a row of the table


def read_picks(output: Path) -> list[Pick]:
    rows = read_table(output / TABLE, "source") if (output / TABLE).is_file() else []
    picks: list[Pick] = [
        {"source": label_table.source_of(row).as_posix(), "image": f"{IMAGES}/{Path(row.text('image')).name}"}
        | {name: label_table.whole_number(row, name) for name in ("frame", "level", "members", "round")}
        for row in rows
    ]
    return [pick for pick in picks if (output / pick["image"]).is_file()]


def labelled_images(output: Path, picks: Sequence[Pick]) -> set[Path]:
    """All of them, once another tool's labels lie in the folder."""
    images = {output / pick["image"] for pick in picks}
    tables = [path for folder in (output, output / IMAGES) if (path := folder / label_table.NAME).is_file()]
    labelled = {table.parent / label_table.source_of(row) for table in tables for row in read_table(table, "source")}
    index, own = ImageIndex(output), {*tables, output / TABLE, output / runs.RECORD}
    foreign = (path for path in index.files if path not in own and not path.name.startswith("labels.before"))
    has_others = any(
        path.suffix.lower() in LABEL_SUFFIXES or index.is_mask(path) for path in foreign if path not in images
    )
    return labelled | images if has_others else labelled


def to_picks(study: Study, numbers: Sequence[int], round_number: int, taken: set[str]) -> list[Pick]:
    """A frame's node is the highest that it is the exemplar of, else its leaf. `taken` are image names in use."""
    nodes, members = study.tree.nodes, study.tree.members
    highest = {node.exemplar: at for at, node in reversed(list(enumerate(nodes))) if at}
    picks = []
    for number in sorted(numbers):
        (source, frame), node = study.place(number), highest.get(number, study.tree.leaves[number])
        stem = re.sub(r"[^\w.-]+", "_", source["name"])[-MAX_NAME:].lstrip(".-")
        name = f"{IMAGES}/{stem}" + f"_{frame:06}" * source["is_recording"]
        while f"{name}.png".casefold() in taken:
            name += "_"
        taken.add(f"{name}.png".casefold())
        pick = {"source": source["name"], "frame": frame, "image": f"{name}.png"}
        picks.append({**pick, "level": nodes[node].level, "members": int(members[node]), "round": round_number})
    return picks


def write_images(study: Study, picks: Sequence[Pick], pool: Pool, output: Path) -> None:
    paths, wanted = {source["name"]: Path(source["path"]) for source in study.sources}, {}  # type: ignore[var-annotated]
    for pick in picks:
        wanted.setdefault(paths[pick["source"]], []).append((pick["frame"], pick["image"]))
    jobs = [
        (path, dict(own[at : at + FRAMES_PER_JOB]))
        for path, own in wanted.items()
        for at in range(0, len(own), FRAMES_PER_JOB)
    ]
    list(pool.work(partial(_write, output=output), jobs))


def _write(_: Detector, job: tuple[Path, dict[int, str]], output: Path) -> None:
    for frame, image in segments.frames_of(job[0], list(job[1])):
        files.write(output / job[1][frame], encode(image))


def write_picks(output: Path, picks: Sequence[Pick]) -> None:
    names = ("frame", "image", "level", "members", "round")
    write_rows(
        output / TABLE, [{"source": as_text(pick["source"]), **{name: pick[name] for name in names}} for pick in picks]
    )


def small_image(output: Path, pick: Pick, side_px: int) -> np.ndarray:
    return drawing.fitted(read_photo(output / pick["image"]).as_bytes(), side_px)
