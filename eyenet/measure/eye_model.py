"""Mulligan's pupil-limbus model: five numbers for a recording, and three for each frame."""

from typing import NamedTuple

import numpy as np

from eyenet import ellipse

DISTANT_PX = 1e6  # a focal length that leaves no perspective
# Adult eyes: a limbus of radius 5.85 mm, about 10.2 mm from the centre of rotation.
USUAL_DISTANCE, DISTANCE_SPREAD = 1.75, 0.15  # in limbus radii, and as a factor
USUAL_DEPTH, DEPTH_SPREAD = 0.0, 0.1  # in limbus radii
# How far outlines typically err: pupil elongation, limbus centre, limbus elongation, limbus size.
ERRORS = np.array([0.015, 0.015, 0.04, 0.04, 0.04, 0.04, 0.03])
INDEPENDENT_VIEWS = 12  # outlines err alike in like views, so all the frames together count as this many
MAX_VIEWS = 300
VIEW_CELL = 0.06  # limbus radii
MIN_SPREAD = 0.25  # limbus radii that the pupil must travel: about 8 degrees
MIN_FRAMES = 20
MAX_MISFIT = 4.0  # typical errors


class Lens(NamedTuple):
    x: float  # the middle of the frame
    y: float
    focal_px: float = DISTANT_PX


class EyeModel(NamedTuple):
    """Lengths are pixels at the depth of the centre of rotation."""

    centre_x_px: float
    centre_y_px: float
    limbus_radius_px: float
    limbus_distance_px: float
    pupil_depth_px: float  # behind the limbus

    @property
    def pupil_distance_px(self) -> float:
        return self.limbus_distance_px - self.pupil_depth_px

    def _centre(self, lens: Lens) -> np.ndarray:
        return np.array([self.centre_x_px - lens.x, self.centre_y_px - lens.y, lens.focal_px])

    def _disc(self, lens: Lens, gaze: np.ndarray, distance: float, radius: np.ndarray | float) -> np.ndarray:
        """The exact image of a circle that faces along `gaze`, through its dual conic."""
        middle = self._centre(lens) + distance * gaze
        squared = np.square(radius)[..., None, None]
        dual = middle[:, :, None] * middle[:, None] - squared * (np.eye(3) - gaze[:, :, None] * gaze[:, None])
        dual /= dual[:, 2:, 2:]
        centre = dual[:, :2, 2]
        shape = centre[:, :, None] * centre[:, None] - dual[:, :2, :2]
        return ellipse.from_shape(centre * lens.focal_px + lens[:2], shape * lens.focal_px**2)

    def pupil(self, lens: Lens, gaze: np.ndarray, radius: np.ndarray) -> np.ndarray:
        return self._disc(lens, gaze, self.pupil_distance_px, radius)

    def limbus(self, lens: Lens, gaze: np.ndarray) -> np.ndarray:
        return self._disc(lens, gaze, self.limbus_distance_px, self.limbus_radius_px)

    def _toward(self, lens: Lens, points: np.ndarray, distance: float) -> np.ndarray:
        """Unit vectors from the centre to where each point's ray meets a sphere; a ray that misses grazes it."""
        rays = np.column_stack([points - lens[:2], np.full(len(points), lens.focal_px)])
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        centre = self._centre(lens)
        aside = ((rays @ centre)[:, None] * rays - centre) / distance
        gaze = aside - rays * np.sqrt(np.maximum(1 - (aside**2).sum(1, keepdims=True), 0.01))
        return gaze / np.linalg.norm(gaze, axis=1, keepdims=True)

    def solve(self, lens: Lens, outlines: np.ndarray, distance: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Gaze (N, 3) and radius from the outlines of pupils, or of discs at another distance."""
        distance = distance or self.pupil_distance_px
        points, radius = outlines[:, :2], outlines[:, 2] / 2
        for _ in range(1 if lens.focal_px == DISTANT_PX else 3):  # perspective moves an outline off its disc's centre
            gaze = self._toward(lens, points, distance)
            seen = self._disc(lens, gaze, distance, radius)
            points, radius = points + outlines[:, :2] - seen[:, :2], radius * outlines[:, 2] / seen[:, 2]
        return gaze, radius

    def misfit(self, lens: Lens, pupils: np.ndarray, irises: np.ndarray) -> np.ndarray:
        """(N, 7) in units of ERRORS, with each frame's own three numbers taken from its pupil."""
        gaze, radius = self.solve(lens, pupils)
        limbus = self.limbus(lens, gaze)
        parts = [
            _elongation(pupils) - _elongation(self.pupil(lens, gaze, radius)),
            (irises[:, :2] - limbus[:, :2]) / (irises[:, 2:3] / 2),
            _elongation(irises) - _elongation(limbus),
            np.log(irises[:, 2:3] / limbus[:, 2:3]),
        ]
        return np.nan_to_num(np.concatenate(parts, 1) / ERRORS)


def _elongation(ellipses: np.ndarray) -> np.ndarray:
    """A vector that is zero for a circle, where the angle means nothing."""
    turn = np.radians(2 * ellipses[:, 4])
    return (1 - ellipses[:, 3:4] / ellipses[:, 2:3]) * np.column_stack([np.cos(turn), np.sin(turn)])


def minor_axes_meet(pupils: np.ndarray) -> np.ndarray:
    """The paper's first estimate of the centre. Rounder outlines have less say."""
    turn = np.radians(pupils[:, 4])
    normals = np.column_stack([np.cos(turn), np.sin(turn)]) * (1 - pupils[:, 3:4] / pupils[:, 2:3])
    middle = np.median(pupils[:, :2], 0)
    return middle + np.linalg.lstsq(normals, (normals * (pupils[:, :2] - middle)).sum(1), rcond=0.03)[0]


def _views(pupils: np.ndarray, irises: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean outlines at each place that the pupil visits, so that a long stare does not outvote the rest."""
    cells = np.floor(pupils[:, :2] / (VIEW_CELL * radius)) @ [1, 1e6]
    _, cell, counts = np.unique(cells, return_inverse=True, return_counts=True)
    kept = np.argsort(-counts, kind="stable")[:MAX_VIEWS]

    def mean(outlines: np.ndarray) -> np.ndarray:
        values = np.column_stack([outlines[:, :2], ellipse.to_shape(outlines).reshape(-1, 4)])
        means = np.column_stack([np.bincount(cell, column) / counts for column in values.T])[kept]
        return ellipse.from_shape(means[:, :2], means[:, 2:].reshape(-1, 2, 2))

    weights = counts[kept] / (counts[kept] + 5)
    return mean(pupils), mean(irises), weights / weights.sum()


class Fit(NamedTuple):
    model: EyeModel
    misfit: float  # typical errors, as a root mean square that discounts outliers


def fit(pupils: np.ndarray, irises: np.ndarray, lens: Lens) -> Fit | str:
    """The model of frames that have both outlines, or the reason why there is none."""
    if len(pupils) < MIN_FRAMES:
        return "too few frames show both pupil and limbus"
    from scipy.optimize import least_squares  # slow to import, and photos never need it

    radius = float(np.median(irises[:, 2])) / 2
    if np.hypot(*np.ptp(np.percentile(pupils[:, :2], [1, 99], axis=0), axis=0)) < MIN_SPREAD * radius:
        return "gaze spreads too little to fit the eye model"
    pupils, irises, weights = _views(pupils, irises, radius)
    middle = np.median(pupils[:, :2], 0)
    start = middle + (minor_axes_meet(pupils) - middle).clip(-radius, radius)

    def model(values: np.ndarray) -> EyeModel:
        limbus = radius * np.exp(values[2])
        distance = limbus * USUAL_DISTANCE * np.exp(values[3] * DISTANCE_SPREAD)
        depth = limbus * (USUAL_DEPTH + values[4] * DEPTH_SPREAD)
        return EyeModel(*(float(value) for value in (*(start + values[:2] * radius), limbus, distance, depth)))

    def softened(values: np.ndarray) -> np.ndarray:
        misfit = model(values).misfit(lens, pupils, irises)
        return misfit / (1 + (misfit / 2) ** 2) ** 0.25 * np.sqrt(weights)[:, None]

    def residuals(values: np.ndarray) -> np.ndarray:
        return np.concatenate([softened(values).ravel() * INDEPENDENT_VIEWS**0.5, values[3:]])

    limits = np.array([3, 3, 1, 10, 5])
    best = least_squares(residuals, np.zeros(5), bounds=(-limits, limits), ftol=1e-5, max_nfev=40).x
    misfit = float(np.linalg.norm(softened(best)) / len(ERRORS) ** 0.5)
    if misfit > MAX_MISFIT or best[3] > 4:
        return "the outlines fit no eye that turns about one centre, as when the head moves before the camera"
    return Fit(model(best), misfit)
