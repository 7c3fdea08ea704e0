"""Mulligan's use of the tree: frames that look alike have like parameters, which bounds the answer for a hard one."""

from typing import NamedTuple

import numpy as np

from eyenet.exemplars.cover import sample
from eyenet.exemplars.search import BLOCK, Search
from eyenet.exemplars.tree import Tree

THUMBNAIL = (16, 12)
MAX_FRAMES = 3000  # in the tree
MIN_MEMBERS = 15  # confident ones, for a node's range to count
MARGIN = 0.5  # of a range, added at both ends
METHODS = ("pupil", "lids", "none")
PUPIL, LIDS, NONE = range(3)


class Verdict(NamedTuple):
    low: np.ndarray  # (N, parameters)
    high: np.ndarray
    method: np.ndarray  # positions in METHODS


class Ranges:
    """Each node's range of eye and lid parameters, and the method that its members allow."""

    def __init__(self, thumbnails: np.ndarray, parameters: np.ndarray, methods: np.ndarray) -> None:
        """`parameters` (N, P) are NaN for frames that are not confident."""
        few = sample(np.arange(len(thumbnails)), MAX_FRAMES)
        parameters = parameters[few]
        # A worker's core is all there is here, and on one core Faiss is no quicker than torch.
        self.tree = Tree.build(thumbnails[few], Search(faiss=False))
        known = self.tree.gather(np.isfinite(parameters[:, 0])) >= MIN_MEMBERS
        source = self.tree.first_ancestor(known)
        low, high = (self.tree.gather(parameters, how, np.nan)[source] for how in (np.fmin, np.fmax))
        self.low, self.high = low - MARGIN * (high - low), high + MARGIN * (high - low)
        votes = self.tree.gather(np.eye(len(METHODS))[methods[few]])
        self.method = votes.argmax(1)[self.tree.first_ancestor(votes.sum(1) >= MIN_MEMBERS / 2)]

    def judge(self, thumbnails: np.ndarray) -> Verdict:
        nodes = np.concatenate(
            [self.tree.locate(thumbnails[at : at + BLOCK["cpu"]]) for at in range(0, len(thumbnails), BLOCK["cpu"])]
        )
        return Verdict(self.low[nodes], self.high[nodes], self.method[nodes])
