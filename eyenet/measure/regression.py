"""Small regressions with cross-validated errors: gaze from lid pose, and calibration from known targets."""

from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

FOLDS = 5
MAX_FRAMES = 20_000
MIN_LID_FRAMES = 200
MAX_LID_ERROR_SHARE = 0.7  # of the error of always guessing the mean
MAX_LID_ERROR_DEG = 6.0
MIN_TARGETS = 4

Mapping = Callable[[np.ndarray], np.ndarray]


def polynomial(inputs: np.ndarray, outputs: np.ndarray, degree: int, ridge: float) -> Mapping:
    middle, scale = inputs.mean(0), inputs.std(0) + 1e-9

    def terms(values: np.ndarray) -> np.ndarray:
        columns = [np.ones(len(values)), *((values - middle) / scale).T]
        return np.column_stack([np.prod(group, 0) for group in combinations_with_replacement(columns, degree)])

    design = terms(inputs)
    penalty = np.diag([0] + [ridge * len(design)] * (design.shape[1] - 1))
    weights = np.linalg.solve(design.T @ design + penalty, design.T @ outputs)
    return lambda values: terms(values) @ weights


def angles_deg(gaze: np.ndarray) -> np.ndarray:
    """Azimuth toward +x and elevation toward the top of the image (N, 2), from the camera's axis."""
    return np.degrees(np.column_stack([np.arctan2(gaze[:, 0], -gaze[:, 2]), -np.arcsin(gaze[:, 1].clip(-1, 1))]))


def vectors(angles: np.ndarray) -> np.ndarray:
    azimuth, elevation = np.radians(angles).T
    return np.column_stack(
        [np.sin(azimuth) * np.cos(elevation), -np.sin(elevation), -np.cos(azimuth) * np.cos(elevation)]
    )


def apart_deg(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between unit vectors."""
    return np.degrees(2 * np.arcsin((np.linalg.norm(first - second, axis=-1) / 2).clip(0, 1)))


def held_out_error_deg(inputs: np.ndarray, angles: np.ndarray, folds: int, degree: int, ridge: float) -> float:
    """Folds are stretches of time, since neighbouring frames are near copies."""
    guesses = np.empty_like(angles)
    for fold in np.array_split(np.arange(len(inputs)), folds):
        guesses[fold] = polynomial(np.delete(inputs, fold, 0), np.delete(angles, fold, 0), degree, ridge)(inputs[fold])
    return float(apart_deg(vectors(guesses), vectors(angles)).mean())


class LidGaze(NamedTuple):
    angles: Mapping
    error_deg: float
    mean_guess_error_deg: float

    @property
    def works(self) -> bool:
        return self.error_deg < min(MAX_LID_ERROR_SHARE * self.mean_guess_error_deg, MAX_LID_ERROR_DEG)


def learn_lid_gaze(poses: np.ndarray, gaze: np.ndarray) -> LidGaze | None:
    """From frames, in order, that show both lids and have gaze."""
    if len(poses) < MIN_LID_FRAMES:
        return None
    step = len(poses) // MAX_FRAMES + 1
    poses, angles = poses[::step].astype(float), angles_deg(gaze[::step].astype(float))
    error, degree = min((held_out_error_deg(poses, angles, FOLDS, degree, 1e-4), degree) for degree in (1, 2))
    return LidGaze(
        polynomial(poses, angles, degree, 1e-4), error, held_out_error_deg(poses[:, :0], angles, FOLDS, 1, 0)
    )


def calibrate(seen: np.ndarray, targets_deg: np.ndarray) -> tuple[Mapping, float]:
    """The map from what was seen at each target to its angles, and its leave-one-out error in degrees."""
    degrees = (1, 2) if len(seen) >= 8 else (1,)
    error, degree = min((held_out_error_deg(seen, targets_deg, len(seen), degree, 1e-6), degree) for degree in degrees)
    return polynomial(seen, targets_deg, degree, 1e-6), error
