"""Which frames to label. A cover favours oddities; those that teach most are common, varied and doubted."""

import numpy as np

from eyenet import ellipse
from eyenet.exemplars.tree import Tree
from eyenet.readings import CLOSED, NO_EYE, OK

MIN_NODE_CANDIDATES = 8
CROWD_POWER = 0.5  # a node with four times the frames gets twice the weight, so a long stare cannot take every label
BASE_DOUBT = 0.15  # what even a confident frame has to teach
CLOSED_WORTH, BLANK_CONTRAST = 0.3, 0.6
SHORTLIST = 0.5  # share of the candidates that each pick is drawn from, so that seeds differ


def teaching(tree: Tree, candidates: np.ndarray, earlier: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Greedy facility location: each pick most shortens the weighted distance from the candidates to a pick.

    `earlier` are the candidates that were picked before. Returns frame numbers.
    """
    features = _features(np.concatenate([candidates, earlier]))
    squares = (features**2).sum(1)
    distances = np.sqrt(np.maximum(squares[:, None] + squares - 2 * features @ features.T, 0))[:, : len(candidates)]
    weights, rng = _weights(tree, candidates), np.random.default_rng(seed)
    nearest = distances[len(candidates) :].min(0, initial=distances.max())
    free, picks = np.flatnonzero(weights >= 0), []
    for _ in range(min(count, len(free))):
        shortlist = rng.permutation(free)[: min(int(len(free) * SHORTLIST) + 1, 500)]
        # A pick that the model doubts teaches more than a confident neighbour of it.
        gains = np.maximum(nearest - distances[shortlist], 0) @ weights * _worth(candidates[shortlist]) ** 0.5
        picks.append(shortlist[gains.argmax()])
        free, nearest = free[free != picks[-1]], np.minimum(nearest, distances[picks[-1]])
    return candidates["frame"][picks]


def _worth(candidates: np.ndarray) -> np.ndarray:
    status, confidence = candidates["status"], candidates["confidence"]
    doubt = np.select([status == OK, status == CLOSED, status == NO_EYE], [1 - confidence, 1 - confidence, 0.3], 0.7)
    is_blank = (candidates["appearance"].std(1) < BLANK_CONTRAST) & (status != OK)
    return (doubt + BASE_DOUBT) * np.where(status == CLOSED, CLOSED_WORTH, 1) * np.where(is_blank, 1e-4, 1)


def _weights(tree: Tree, candidates: np.ndarray) -> np.ndarray:
    """Each candidate stands for its share of the smallest node that has several."""
    counts = tree.gather(np.bincount(candidates["frame"], minlength=len(tree.leaves)))
    nodes = tree.first_ancestor(counts >= MIN_NODE_CANDIDATES)
    members, own = np.bincount(nodes[tree.leaves]), nodes[tree.leaves[candidates["frame"]]]
    return (members[own] ** CROWD_POWER / np.bincount(own)[own] * _worth(candidates)).astype(np.float32)


def _features(candidates: np.ndarray) -> np.ndarray:
    """The eye's look, and the size and shape of its pupil, which so small a picture barely shows."""
    pupils = candidates["pupil"]
    shape = np.column_stack([np.log(ellipse.diameter(pupils) / candidates["iris_px"]), pupils[:, 3] / pupils[:, 2]])
    seen = np.isfinite(shape).all(1)
    shape = np.where(seen[:, None], shape - (shape[seen].mean(0) if seen.any() else 0), 0)
    return np.column_stack([candidates["appearance"] / 12, shape]).astype(np.float32)
