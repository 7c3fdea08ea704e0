"""Which pixels are bare iris, and the iris unwrapped to a strip."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from eyenet import ellipse

INNER, OUTER = 0.07, 0.92  # of the way from pupil to limbus; both edges are blurred with their neighbours
RINGS = 8
LID_MARGIN = 0.025  # of the iris diameter, as are the next four
LASH_WIDTH, LASH_ROOT, LASH_REACH, GLINT_MARGIN = 0.035, 0.06, 0.3, 0.012
CLUMP_DEPTH = 0.6  # in log brightness
GLINT_SPREADS, LASH_SPREADS = 3.5, 2.5


class Iris(NamedTuple):
    """Maps over a square crop."""

    pupil: np.ndarray
    limbus: np.ndarray
    outward: np.ndarray  # 0 at the pupil's edge, 1 at the limbus
    ring: np.ndarray  # between INNER and OUTER
    uncovered: np.ndarray  # and clear of the lids
    usable: np.ndarray  # and of lashes and reflections

    @classmethod
    def find(cls, crop: np.ndarray, opening: np.ndarray, pupil: np.ndarray, limbus: np.ndarray) -> Self:
        """`crop` is RGB from 0 to 1; the ellipses are in its pixels."""
        beyond, within = -ellipse.edge_distance(pupil, opening.shape), ellipse.edge_distance(limbus, opening.shape)
        outward = beyond / np.maximum(beyond + within, 1e-3)
        ring = (outward > INNER) & (outward < OUTER) & (beyond > 0.7) & (within > 0.7)
        from_lids = cv2.distanceTransform((opening > 0.6).astype(np.uint8), cv2.DIST_L2, 3) / limbus[2]
        usable = uncovered = ring & (from_lids > LID_MARGIN)
        if uncovered.sum() >= 4 * RINGS:
            usable = uncovered & ~_lashes(crop, from_lids, uncovered, limbus[2])
        if usable.sum() >= 4 * RINGS:
            usable = usable & ~_reflections(crop, outward, usable, limbus[2])
        return cls(pupil, limbus, outward, ring, uncovered, usable)

    def unwrap(self, picture: np.ndarray, size: tuple[int, int], scale: float = 1) -> np.ndarray:
        """Daugman's rubber sheet of (rows, columns): the pupil on top, and angles from +x toward +y."""
        turn = (np.arange(size[1]) + 0.5) * (2 * np.pi / size[1])
        rays, ends = np.column_stack([np.cos(turn), np.sin(turn)]), []
        for shape in (self.pupil, self.limbus):
            u, v = ellipse.unit_coordinates(shape, shape[0] + rays[:, 0], shape[1] + rays[:, 1])
            ends.append(shape[:2] + rays / np.hypot(u, v)[:, None])
        points = ends[0] + (ends[1] - ends[0]) * ((np.arange(size[0]) + 0.5) / size[0])[:, None, None]
        return cv2.remap(picture, ((points + 0.5) * scale - 0.5).astype(np.float32), None, cv2.INTER_LINEAR)


def _disc(diameter: float) -> np.ndarray:
    side = 2 * max(round(diameter / 2), 1) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))


def _reflections(crop: np.ndarray, outward: np.ndarray, uncovered: np.ndarray, iris_px: float) -> np.ndarray:
    """A reflection adds white light, which shows most in the channel where the iris is darkest."""
    level = cv2.GaussianBlur(np.minimum(np.minimum(crop[..., 0], crop[..., 1]), crop[..., 2]), (0, 0), 0.004 * iris_px)
    values, rings = level[uncovered], (outward[uncovered] * RINGS).astype(int)
    present = np.unique(rings)
    usual = [np.percentile(values[rings == ring], 40) for ring in present]
    excess = level - np.interp(outward * RINGS - 0.5, present, usual).astype(np.float32)
    # The darker side is free of reflections, so it alone tells how much the iris itself varies.
    spread = np.clip(-np.percentile(excess[uncovered], 12), 0.012, 0.08)
    patches = _seeded((excess > 0.6 * GLINT_SPREADS * spread) & (outward < 1), excess > GLINT_SPREADS * spread + 0.02)
    return cv2.dilate(patches, _disc(2 * GLINT_MARGIN * iris_px)) > 0


def _seeded(marked: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """1 on the connected parts of `marked` that hold a seed."""
    count, parts = cv2.connectedComponents(marked.astype(np.uint8))
    return (np.bincount(parts[seeds & marked], minlength=count) > 0).astype(np.uint8).take(np.asarray(parts, np.intp))


def _lashes(crop: np.ndarray, from_lids: np.ndarray, uncovered: np.ndarray, iris_px: float) -> np.ndarray:
    """Thin dark lines that start at a lid, or are far deeper than the iris's own furrows."""
    light = cv2.GaussianBlur(np.log(crop[..., 1].clip(0) + crop[..., 0].clip(0) + 0.1), (3, 3), 0)
    side = len(_disc(LASH_WIDTH * iris_px))
    depth = cv2.morphologyEx(light, cv2.MORPH_BLACKHAT, np.ones((side, side), np.uint8))
    limit = max(LASH_SPREADS * np.percentile(depth[uncovered], 65), 0.08)
    is_clump = light < np.median(light[uncovered]) - CLUMP_DEPTH  # lashes that lie too close to show as lines
    marked = ((depth > limit) | is_clump) & (from_lids < LASH_REACH)
    lines = _seeded(marked, (from_lids < LASH_ROOT) | (depth > 2 * limit))
    return cv2.dilate(lines, _disc(2)) > 0
