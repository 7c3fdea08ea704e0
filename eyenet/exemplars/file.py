"""tree.pt: a study's tree, the inputs that it covers, and the model's view of them. Opening it runs no code."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from eyenet import files
from eyenet.errors import InputError
from eyenet.exemplars.search import Search
from eyenet.exemplars.survey import CANDIDATE
from eyenet.exemplars.tree import Node, Tree
from eyenet.models.file import read_versioned

NAME = "tree.pt"
FORMAT = 1


class Study(NamedTuple):
    tree: Tree
    sources: list[dict[str, Any]]  # name, path, stamp, frames and fault, in the order of the tree's frames
    candidates: np.ndarray
    surveyed_by: str  # changes with the model, and with how many candidates are wanted

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum([0, *(source["frames"] for source in self.sources)])

    def place(self, number: int) -> tuple[dict[str, Any], int]:
        """The source and frame of one of the tree's frames."""
        starts = self.starts
        index = int(np.searchsorted(starts, number, "right")) - 1
        return self.sources[index], int(number - starts[index])


def save_study(study: Study, path: Path) -> None:
    tree = study.tree
    stored = {
        "format": FORMAT,
        "thumbnails": torch.from_numpy(tree.thumbnails),
        "leaves": torch.from_numpy(tree.leaves),
        "nodes": torch.tensor([(node.exemplar, node.parent) for node in tree.nodes]),
        "delta": float(tree.delta),
        "dimension": float(tree.dimension),
        "sources": study.sources,
        "candidates": {name: torch.from_numpy(study.candidates[name].copy()) for name in CANDIDATE.names or ()},
        "surveyed_by": study.surveyed_by,
    }
    with files.replacing(path) as partial, partial.open("wb") as file:
        torch.save(stored, file)


def load_study(path: Path, search: Search) -> Study:
    stored, nodes = read_versioned(path, "tree", FORMAT), [Node(0, -1, 0)]
    if "nodes" not in stored:
        raise InputError(f"{path}: not an eyenet tree")
    for exemplar, parent in stored["nodes"].tolist()[1:]:
        nodes[parent].children.append(len(nodes))
        nodes.append(Node(exemplar, parent, nodes[parent].level + 1))
    tree = Tree(
        stored["thumbnails"].numpy(), stored["leaves"].numpy(), nodes, stored["delta"], stored["dimension"], search
    )
    candidates = np.zeros(len(stored["candidates"]["frame"]), CANDIDATE)
    for name, values in stored["candidates"].items():
        candidates[name] = values.numpy()
    return Study(tree, stored["sources"], candidates, stored["surveyed_by"])
