"""Fits the eye model to the pupil and limbus outlines of a whole recording."""

from typing import NamedTuple

import numpy as np

from eyenet import ellipse
from eyenet.measure.eye_model import EyeModel, Lens

# Adult eyes: a limbus of radius 5.85 mm, about 10.2 mm from the centre of rotation.
USUAL_DISTANCE, DISTANCE_SPREAD = 1.75, 0.07  # in limbus radii, and as a factor
DEPTH_SPREAD = 0.1  # limbus radii
CORNEA_SPREAD = 0.4  # as a factor below 1: refraction hides part of the pupil's foreshortening, and never adds any
# Per frame, two numbers each for the pupil's elongation, the limbus's centre and its elongation; then its size.
GROUPS = np.array([0, 0, 1, 1, 2, 2, 3])
ERRORS = np.array([0.015, 0.04, 0.04, 0.03])[GROUPS]  # typical
QUIRK_SPREADS = np.array([0.02, 0.04, 0.05, 0])[GROUPS]  # neither outline is quite round, nor are they concentric
ERROR_FACTORS = np.array([1, 1, 2, 1])[GROUPS]  # lids hide the top and bottom of the limbus, so its shape errs alike
MIN_ERROR = 0.001
INDEPENDENT_VIEWS = 4  # outlines err alike in like views, so all the frames together count as this many
MAX_ROUNDS = 8
MAX_VIEWS = 300
VIEW_CELL = 0.06  # limbus radii
MIN_SPREAD = 0.25  # limbus radii that the pupil must travel: about 8 degrees
MIN_FRAMES = 20
MAX_MISFIT = 4.0  # typical errors
MAX_DISTANCE = 3.0  # limbus radii


class Fit(NamedTuple):
    """The model, and how this eye's outlines depart from it. The departures serve only to keep the fit unbiased."""

    model: EyeModel
    foreshortening: float  # the share of it that the pupil shows
    quirks: np.ndarray

    def misfit(self, lens: Lens, pupils: np.ndarray, irises: np.ndarray) -> np.ndarray:
        """(N, 7), with each frame's own three numbers taken from its pupil."""
        gaze, radius = self.model.solve(lens, pupils)
        limbus = self.model.limbus(lens, gaze)
        parts = [
            _elongation(pupils) - self.foreshortening * _elongation(self.model.pupil(lens, gaze, radius)),
            (irises[:, :2] - limbus[:, :2]) / (irises[:, 2:3] / 2),
            _elongation(irises) - _elongation(limbus),
            np.log(irises[:, 2:3] / limbus[:, 2:3]),
        ]
        return np.nan_to_num(np.concatenate(parts, 1) - self.quirks)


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


def fit(pupils: np.ndarray, irises: np.ndarray, lens: Lens) -> Fit | str:
    """The fit to frames that have both outlines, or the reason why there is none."""
    if len(pupils) < MIN_FRAMES:
        return "too few frames show both pupil and limbus"
    from scipy.optimize import least_squares  # slow to import, and photos never need it

    radius = float(np.median(irises[:, 2])) / 2
    if np.hypot(*np.ptp(np.percentile(pupils[:, :2], [1, 99], axis=0), axis=0)) < MIN_SPREAD * radius:
        return "gaze spreads too little to fit the eye model"
    pupils, irises, weights = _views(pupils, irises, radius)
    middle = np.median(pupils[:, :2], 0)
    start = middle + (minor_axes_meet(pupils) - middle).clip(-radius, radius)

    def unpack(values: np.ndarray) -> Fit:
        limbus = radius * np.exp(values[2])
        distance, depth = (
            limbus * USUAL_DISTANCE * np.exp(values[3] * DISTANCE_SPREAD),
            limbus * values[4] * DEPTH_SPREAD,
        )
        model = EyeModel(*map(float, (*(start + values[:2] * radius), limbus, distance, depth)))
        return Fit(model, float(np.exp(-abs(values[5]) * CORNEA_SPREAD)), np.append(values[6:], 0) * QUIRK_SPREADS)

    def residuals(values: np.ndarray, errors: np.ndarray, trust: np.ndarray) -> np.ndarray:
        misfit = _softened(unpack(values).misfit(lens, pupils, irises) / errors)
        return np.append(misfit * np.sqrt(weights * INDEPENDENT_VIEWS)[:, None], values[3:] * trust)

    limits, values, errors, trust = np.array([3, 3, 1, 20, 5, 2, *[5] * 6]), np.eye(12)[5] / 2, ERRORS, np.ones(9)
    for _ in range(MAX_ROUNDS):  # the cleaner the outlines prove, the less say anatomy has
        values = least_squares(
            residuals, values, bounds=(-limits, limits), ftol=1e-3, max_nfev=25, args=(errors, trust)
        ).x
        misfit = (found := unpack(values)).misfit(lens, pupils, irises)
        squares = np.bincount(GROUPS, weights @ misfit.clip(-4 * ERRORS, 4 * ERRORS) ** 2) / np.bincount(GROUPS)
        before, errors = errors, np.sqrt(squares)[GROUPS] * ERROR_FACTORS + MIN_ERROR
        if found.foreshortening > 0.97 and values[3] < -1 and trust[0] == 1:
            trust[0] = 0.1  # no cornea explains so much foreshortening: a smaller eye, such as a mouse's
        elif (errors > 0.8 * before).all():
            break
    is_loose = (weights @ _softened(misfit / ERRORS) ** 2).mean() > MAX_MISFIT**2
    if is_loose or found.model.limbus_distance_px > MAX_DISTANCE * found.model.limbus_radius_px:
        return "the outlines fit no eye that turns about one centre, as when the head moves before the camera"
    return found


def _softened(misfit: np.ndarray) -> np.ndarray:
    """Its square grows only linearly beyond about two, so outliers have little say."""
    return misfit / (1 + (misfit / 2) ** 2) ** 0.25
