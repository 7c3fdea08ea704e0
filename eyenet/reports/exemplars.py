"""The report of `exemplars`: the picks, Mulligan's two plots, and the tree."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from eyenet import files
from eyenet.exemplars import cover
from eyenet.exemplars.file import Study
from eyenet.exemplars.search import THUMBNAIL
from eyenet.media.inputs import CONTACT_SHEET
from eyenet.media.photos import encode, rgb
from eyenet.reports import charts, page
from eyenet.reports.page import Branch, Picture, Section

TILE_PX = 180
MAX_BRANCHES = 400


def write(
    output: Path, study: Study, picks: Sequence[Mapping[str, Any]], tiles: Sequence[np.ndarray], faults: Sequence[str]
) -> None:
    tree = study.tree
    files.write(output / CONTACT_SHEET, encode(_sheet(tiles), "jpeg"))
    deltas, counts, _ = cover.growth(tree.thumbnails, tree.delta, tree.search)
    caption = f"The slope gives an intrinsic dimension of {tree.dimension:.1f}. Counted on up to 3,000 frames."
    plots = [charts.lines({"": (np.degrees(deltas), counts)}, "delta, degrees", "exemplars", caption, log="xy")]
    if scatter := _scatter(study):
        caption = "How far the pupil's centre scatters within a node: the mean and SD over each level's nodes."
        plots.append(
            charts.lines({"": list(zip(*scatter, strict=True))}, "level", "scatter, px", caption, named_x=True)
        )
    summary = f"{len(tree.leaves)} frames of {len(study.sources)} inputs, in a tree of {len(tree.nodes) - 1} nodes."
    gallery = [
        Picture.of(tile, f"{pick['source']}, frame {pick['frame']}") for pick, tile in zip(picks, tiles, strict=True)
    ]
    sections = [
        Section("Picked frames", [summary], gallery=gallery),
        Section("Unreadable or cut short", table=[{"cause": fault} for fault in faults]),
        Section("How the frames spread", charts=plots),
        Section("The tree", ["Click a node to open it. Each shows how many frames it holds."], tree=_branches(study)),
    ]
    page.write(output, "exemplars", sections)


def _sheet(tiles: Sequence[np.ndarray]) -> np.ndarray:
    columns = math.ceil(len(tiles) ** 0.5)
    height, width = np.max([tile.shape[:2] for tile in tiles], 0) + 2
    sheet = np.zeros((math.ceil(len(tiles) / columns) * height, columns * width, 3), np.uint8)
    for index, tile in enumerate(tiles):
        top, left = index // columns * height, index % columns * width
        sheet[top : top + tile.shape[0], left : left + tile.shape[1]] = rgb(tile)
    return sheet


def _scatter(study: Study) -> list[tuple[int, float, float]]:
    """Mulligan's Figure 6: the root of the summed x and y variance, in nodes with three or more measured pupils."""
    tree, seen = study.tree, study.candidates[np.isfinite(study.candidates["pupil"][:, 0])]
    x, y = seen["pupil"][:, :2].T.astype(float)
    moments = np.zeros((len(tree.leaves), 4))
    moments[seen["frame"]] = np.column_stack([np.ones(len(seen)), x, y, x * x + y * y])
    totals, levels = tree.gather(moments), np.array([node.level for node in tree.nodes])
    (count, x, y, squares), levels = totals[totals[:, 0] > 2].T, levels[totals[:, 0] > 2]
    scatter = np.sqrt(np.maximum(squares - (x * x + y * y) / count, 0) / (count - 1))
    return [
        (level, scatter[levels == level].mean(), scatter[levels == level].std()) for level in np.unique(levels).tolist()
    ]


def _branches(study: Study) -> Sequence[Branch]:
    tree, members = study.tree, study.tree.members
    shown = set(np.argsort(-members, kind="stable")[:MAX_BRANCHES].tolist())

    def below(number: int) -> list[Branch]:
        branches = []
        for child in sorted(shown.intersection(tree.nodes[number].children), key=lambda child: -members[child]):
            pixels = cv2.resize(tree.thumbnails[tree.nodes[child].exemplar].reshape(THUMBNAIL[::-1]), None, fx=3, fy=3)
            branches.append(Branch(Picture.of(pixels, str(members[child])), below(child)))
        return branches

    return below(0)
