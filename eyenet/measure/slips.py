"""Finding where a headset slipped, so that each stretch gets its own eye model."""

from typing import NamedTuple

import numpy as np

from eyenet.measure.eye_fit import ERRORS, Fit, fit
from eyenet.measure.eye_model import EyeModel, Lens

MAX_FRAMES = 6000  # looked at in one stretch
MIN_STRETCH_S = 3.0
MIN_SHIFT = 0.15  # limbus radii
MIN_GAIN = 0.6  # the two models' squared misfit, as a share of the one's
MAX_DEPTH = 4


class Stretch(NamedTuple):
    first: int  # position among the frames given
    model: EyeModel | str  # or why there is none


def stretches(times_s: np.ndarray, pupils: np.ndarray, irises: np.ndarray, lens: Lens, depth: int = 0) -> list[Stretch]:
    step = len(pupils) // MAX_FRAMES + 1
    few = pupils[::step].astype(float), irises[::step].astype(float)
    whole = fit(*few, lens)
    if isinstance(whole, str):
        return [Stretch(0, whole)]
    split = _likeliest_slip(whole, lens, *few) * step
    if depth < MAX_DEPTH and split and min(times_s[split] - times_s[0], times_s[-1] - times_s[split]) >= MIN_STRETCH_S:
        parts = [(few[0][part], few[1][part]) for part in (np.s_[: split // step], np.s_[split // step :])]
        before, after = (fit(*part, lens) for part in parts)
        if isinstance(before, Fit) and isinstance(after, Fit):
            shift = np.hypot(*np.subtract(before.model[:2], after.model[:2])) / whole.model.limbus_radius_px
            apart = _costs(before, lens, *parts[0]).sum() + _costs(after, lens, *parts[1]).sum()
            if shift > MIN_SHIFT and apart < MIN_GAIN * _costs(whole, lens, *few).sum():
                near = np.s_[max(split - 100 * step, 1) : split + 100 * step]
                first, second = (_costs(one, lens, pupils[near], irises[near]) for one in (before, after))
                split = min(near.start + int(np.cumsum(first - second).argmin()) + 1, len(pupils) - 1)
                early = stretches(times_s[:split], pupils[:split], irises[:split], lens, depth + 1)
                late = stretches(times_s[split:], pupils[split:], irises[split:], lens, depth + 1)
                return early + [Stretch(start + split, model) for start, model in late]
    return [Stretch(0, whole.model)]


def _costs(fitted: Fit, lens: Lens, pupils: np.ndarray, irises: np.ndarray) -> np.ndarray:
    return np.minimum((fitted.misfit(lens, pupils.astype(float), irises.astype(float)) / ERRORS) ** 2, 16).sum(1)


def _likeliest_slip(fitted: Fit, lens: Lens, pupils: np.ndarray, irises: np.ndarray) -> int:
    """The frame at which letting the centre move would explain most; 0 if it would explain little."""
    misfit = fitted.misfit(lens, pupils, irises) / ERRORS
    models = [EyeModel(*np.add(fitted.model, step)) for step in np.eye(5)[:2] * 0.1]
    moved = [fitted._replace(model=model).misfit(lens, pupils, irises) / ERRORS for model in models]
    slopes = (np.stack(moved, 2) - misfit[..., None]) / 0.1
    misfit = misfit.clip(-4, 4)
    pulls, stiffness = np.einsum("nr,nri->ni", misfit, slopes).cumsum(0), (slopes.swapaxes(1, 2) @ slopes).cumsum(0)
    gain = np.zeros(len(pupils))
    for pull, stiff in ((pulls, stiffness), (pulls[-1] - pulls, stiffness[-1] - stiffness)):
        gain += (pull * np.linalg.solve(stiff + 1e-3 * np.eye(2), pull[..., None])[..., 0]).sum(1)
    return int(gain.argmax()) if gain.max() > 0.15 * (misfit**2).sum() else 0
