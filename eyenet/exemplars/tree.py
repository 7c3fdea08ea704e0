"""Mulligan's exemplar tree: each node's members are covered again with a smaller delta."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from eyenet.exemplars import cover
from eyenet.exemplars.search import Search, unit

BRANCHING = 8  # the paper's k
MAX_CHILDREN = 16 * BRANCHING  # more, and what tells the members apart is noise
MAX_LEVEL = 8
MAX_LEAVES = 5000  # about; bounds the time for a million frames
MIN_LEAF = 12


@dataclass
class Node:
    exemplar: int  # a frame's number
    parent: int
    level: int
    children: list[int] = field(default_factory=list)


@dataclass
class Tree:
    """Node 0 is the root, and a parent comes before its children."""

    thumbnails: np.ndarray  # bytes (frames, D)
    leaves: np.ndarray  # the node of each frame
    nodes: list[Node]
    delta: float  # of level 1, in radians
    dimension: float
    search: Search

    @classmethod
    def build(
        cls, thumbnails: np.ndarray, search: Search, delta: float | None = None, dimension: float | None = None
    ) -> Self:
        members = np.arange(len(thumbnails))
        delta = delta or cover.delta_for(thumbnails, cover.sample(members, 2000), BRANCHING, search, steps=5)
        dimension = dimension or cover.growth(thumbnails, delta, search)[2]
        tree = cls(thumbnails, np.zeros(len(members), int), [Node(0, -1, 0)], delta, dimension, search)
        tree._grow(0, members)
        return tree

    def delta_at(self, level: int) -> float:
        """Dividing delta by k^(1/N) gives each node about k children."""
        return float(self.delta / BRANCHING ** ((level - 1) / self.dimension))

    def extend(self, thumbnails: np.ndarray) -> None:
        """Inserts frames. One that is further than delta from every child of its node becomes an exemplar."""
        first = len(self.thumbnails)
        self.thumbnails = np.concatenate([self.thumbnails, thumbnails])
        self.leaves = np.pad(self.leaves, (0, len(thumbnails)))
        self._grow(0, np.arange(first, len(self.thumbnails)))

    def _grow(self, number: int, arrivals: np.ndarray) -> None:
        node = self.nodes[number]
        self.leaves[arrivals] = number
        delta = self.delta_at(node.level + 1)
        if number and not node.children:
            if node.exemplar not in arrivals:  # an older leaf, which has members already
                arrivals = np.flatnonzero(self.leaves == number)
            small = len(arrivals) <= max(MIN_LEAF, 4 * len(self.leaves) // MAX_LEAVES)
            if small or node.level == MAX_LEVEL or delta < cover.MIN_DELTA:
                return
        known = np.array([self.nodes[child].exemplar for child in node.children], int)
        limit = MAX_CHILDREN if number and not len(known) else np.inf
        exemplars = cover.cover(self.thumbnails, np.concatenate([known, arrivals]), delta, self.search, limit)
        if len(exemplars) > limit:
            return
        for exemplar in exemplars[len(known) :].tolist():
            node.children.append(len(self.nodes))
            self.nodes.append(Node(exemplar, number, node.level + 1))
        nearest = self.search.assign(self.thumbnails, arrivals, exemplars)[0]
        for position, own in groups(nearest):
            self._grow(node.children[position], arrivals[own])

    def locate(self, thumbnails: np.ndarray) -> np.ndarray:
        """The leaf that each new frame would join, leaving the tree as it is."""
        found, pending = np.zeros(len(thumbnails), int), [(0, np.arange(len(thumbnails)))]
        while pending:
            number, frames = pending.pop()
            found[frames] = number
            if children := self.nodes[number].children:
                centres = unit(self.thumbnails[[self.nodes[child].exemplar for child in children]])
                nearest = self.search.nearest(unit(thumbnails[frames]), centres)[0]
                pending += [(children[position], frames[own]) for position, own in groups(nearest)]
        return found

    def gather(self, values: np.ndarray, how: np.ufunc = np.add, empty: float = 0) -> np.ndarray:
        """For each node, the sum (or `np.fmin`, say) of its members' values."""
        totals = np.full((len(self.nodes), *values.shape[1:]), empty, float)
        how.at(totals, self.leaves, values)
        parents, levels = np.array([(node.parent, node.level) for node in self.nodes]).T
        for level in range(levels.max(), 0, -1):
            how.at(totals, parents[levels == level], totals[levels == level])
        return totals

    @property
    def members(self) -> np.ndarray:
        return self.gather(np.ones(len(self.leaves))).astype(int)

    def first_ancestor(self, suits: np.ndarray) -> np.ndarray:
        """For each node, the nearest node at or above it that suits; the root if none does."""
        found = np.zeros(len(self.nodes), int)
        for number, node in enumerate(self.nodes[1:], 1):
            found[number] = number if suits[number] else found[node.parent]
        return found


def groups(keys: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each key with the positions that have it."""
    order = np.argsort(keys, kind="stable")
    values, starts = np.unique(keys[order], return_index=True)
    return zip(values.tolist(), np.split(order, starts[1:]), strict=False)
