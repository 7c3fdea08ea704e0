"""The U-Net's batches: random views of rendered and labelled eyes, with bounds on what it should answer.

Every target is an interval. Exact truth has equal bounds, a loosely drawn edge has a band, and what nobody labelled
runs from 0 to 1, so it teaches nothing.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from eyenet import ellipse, window
from eyenet.models.unet import IRIS, MAP_PX, OPENING, PUPIL, SIZE_PX, WINDOW_PER_IRIS
from eyenet.synthetic import sensor
from eyenet.synthetic.render import render
from eyenet.synthetic.scenes import random_scene
from eyenet.training.examples import Example

RENDER_PX = 160
VIEWS_PER_RENDER = 40  # a render costs as much as twenty views
LANES = 16  # steps take turns among this many pools of rendered eyes, so that no two loaders render the same
BLANK_SHARE = 0.004  # of the rendered views: a covered lens or a bare wall
PAIR_SHARE = 0.6  # of the rendered views that have room for a second eye
RING = ellipse.outline(ellipse.circle(0, 0, 1.4), 8).T


class Batch(NamedTuple):
    views: Tensor  # bytes (N, 80, 80, 3)
    low: Tensor  # bytes (N, 3, 40, 40)
    high: Tensor
    states: Tensor  # (N, 3): the states that are acceptable


def useful_loaders(cores: int) -> int:
    """A number that divides the lanes."""
    return max(count for count in range(cores + 1) if not count or LANES % count == 0)


def _rendered_example(seed: int) -> Example:
    rng = np.random.default_rng([seed, 2])
    iris_px = rng.choice([rng.uniform(55, 80), 14 * 3.5 ** rng.random(), rng.uniform(90, 150)], p=[0.6, 0.32, 0.08])
    return Example.rendered(render(random_scene(seed, (RENDER_PX, RENDER_PX), float(iris_px))))


class Views(Dataset):
    """Item `step` is that step's batch, the same on every run."""

    def __init__(
        self,
        examples: Sequence[Example],
        *,
        batch_size: int,
        rendered_share: float,
        rendered_pool: int,
        edge_tolerance: float,
        distortion: float,
        seed: int,
    ) -> None:
        self.examples, self.batch_size, self.seed = examples, batch_size, seed
        self.rendered_count = round(batch_size * rendered_share) if examples else batch_size
        self.pool, self.tolerance, self.distortion = max(rendered_pool // LANES, 1), edge_tolerance, distortion
        # Few colour photos among many infrared frames still get their turn.
        kinds = Counter(example.image.ndim for example in examples)
        chances = np.array([kinds[example.image.ndim] ** -0.4 for example in examples])
        self.cumulative = np.cumsum(chances) / max(chances.sum(), 1e-9)
        self._lanes: list[dict[int, Example]] = [{} for _ in range(LANES)]

    def _rendered(self, step: int, rng: np.random.Generator) -> list[Example]:
        turn, lane = divmod(step, LANES)
        oldest = turn * self.rendered_count // VIEWS_PER_RENDER
        pool = self._lanes[lane] = {number: eye for number, eye in self._lanes[lane].items() if number >= oldest}
        numbers = (oldest + rng.integers(self.pool, size=self.rendered_count)).tolist()
        for number in set(numbers) - pool.keys():
            pool[number] = _rendered_example(self.seed * 10**8 + number * LANES + lane)
        return [pool[number] for number in numbers]

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.seed, step])
        chosen = self._rendered(step, rng)
        draws = rng.random(self.batch_size - self.rendered_count)
        chosen += [self.examples[index] for index in np.searchsorted(self.cumulative, draws)]
        parts = zip(*(self._view(example, rng) for example in chosen), strict=True)
        return Batch(*(torch.from_numpy(np.stack(part)) for part in parts))

    def _view(self, example: Example, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        if example.exact and rng.random() < BLANK_SHARE:
            left, right = rng.integers(256, size=2).clip(0, rng.choice([12, 255]))
            shade = np.linspace(left, right, RENDER_PX, dtype=np.uint8)
            example = replace(example, image=np.tile(shade, (RENDER_PX, 1)), status="no_eye", opening=None)
        affine = _random_affine(example, rng, 1.0 if example.exact else self.distortion)
        image, frame = example.image, np.array([0, 0, *example.image.shape[1::-1]])
        if rng.random() < 0.2:  # the frame's edge, anywhere up to the middle of the eye
            side = rng.integers(4)
            edge = example.eye[side % 2] + example.eye[2] * rng.uniform(0, 1.2) * (1 if side > 1 else -1)
            frame[side] = np.clip(edge, frame[side % 2] + 8 * (side > 1), frame[side % 2 + 2] - 8 * (side < 2))
        inner = np.s_[frame[1] : frame[3], frame[0] : frame[2]]
        shifted = affine - [[0, 0, frame[0]], [0, 0, frame[1]]]
        view = window.cut(image[inner], shifted, SIZE_PX)
        if example.exact or rng.random() < 0.2 + 0.6 * self.distortion:
            view = sensor.degrade(view, rng, 1.0 if example.exact else 0.5)
        elif view.ndim == 2:
            view = cv2.cvtColor(view, cv2.COLOR_GRAY2RGB)
        to_image = affine @ window.resampled(SIZE_PX / MAP_PX)
        to_map = window.inverse(to_image)
        low, high = _bounds(example, to_map, 0.0 if example.exact else self.tolerance)
        if example.opening is not None:
            opening = window.cut(example.opening[inner], shifted @ window.resampled(SIZE_PX / MAP_PX), MAP_PX)
            low[OPENING] = high[OPENING] = opening / np.float32(255)
        in_view, eye_px = _share_in_view(example, to_map, frame), example.eye[2] / np.hypot(*affine[:, 0])
        if 0 < in_view < 0.3 or eye_px < 7:
            low[:] = 0
        elif example.exact and rng.random() < PAIR_SHARE:
            _add_second_eye(view, low, high, rng)
        return view, *(np.array([low, high]) * 255 + 0.5).astype(np.uint8), _states(example, in_view, eye_px)


def _add_second_eye(view: np.ndarray, low: np.ndarray, high: np.ndarray, rng: np.random.Generator) -> None:
    """Mirrors a small eye in place, as in a face or two cameras side by side."""
    if high[IRIS, :, MAP_PX // 2 :].sum() > high[IRIS, :, : MAP_PX // 2].sum():
        view, low, high = view[:, ::-1], low[..., ::-1], high[..., ::-1]
    if not len(columns := np.flatnonzero(high[IRIS].any(0))):
        return
    axis = int(columns[-1] + 1 + len(columns) * rng.uniform(0.3, 1.5))
    if 2 * axis - columns.mean() < MAP_PX:
        for picture, at in ((view.swapaxes(1, 2), axis * SIZE_PX // MAP_PX), (low, axis), (high, axis)):
            picture[..., at : 2 * at] = picture[..., :at][..., ::-1][..., : picture.shape[-1] - at]


def _random_affine(example: Example, rng: np.random.Generator, distortion: float) -> np.ndarray:
    """From view to image: mostly the view that measuring uses, else one that a search might come upon."""
    *centre, eye_px = example.eye
    if not example.iris.known:
        eye_px = max(eye_px * np.exp(rng.normal(0, 0.1 + 0.2 * distortion)), np.nan_to_num(example.pupil.major))
    kind, longest = rng.random(), max(example.image.shape[:2])
    if kind < 0.64:
        side = eye_px * WINDOW_PER_IRIS * np.exp(rng.normal(0, 0.17))
        centre += rng.normal(0, 0.055, 2) * side
    elif kind < 0.91:
        side = np.exp(rng.uniform(np.log(eye_px * 0.7), np.log(max(min(eye_px * 12, longest * 1.25), eye_px * 2))))
        centre += rng.uniform(-0.42, 0.42, 2) * side
    else:
        side = min(eye_px * 0.8 * 6 ** rng.random(), longest * 0.6)
        spots = rng.random((4, 2)) * example.image.shape[1::-1]
        centre = spots[np.abs(spots - centre).max(1).argmax()]
    turn = rng.uniform(0, 2 * np.pi) if rng.random() < 0.25 * distortion * (not example.exact) else rng.normal(0, 0.14)
    stretch = np.exp(rng.normal(0, 0.03 + 0.04 * distortion))
    linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * side / SIZE_PX
    linear *= (stretch * rng.choice([-1, 1]), 1 / stretch)
    return np.column_stack([linear, centre - linear.sum(1) * (SIZE_PX - 1) / 2])


def _bounds(example: Example, to_map: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    size = (MAP_PX, MAP_PX)
    low, high = np.zeros((3, *size), np.float32), np.ones((3, *size), np.float32)
    if example.status == "no_eye":
        return low, high * 0
    pupil, iris, eye = ellipse.transform([example.pupil, example.iris, ellipse.circle(*example.eye)], to_map)

    def cover(shape: np.ndarray, scale: float) -> np.ndarray:
        return ellipse.coverage(shape * (1, 1, scale, scale, 1), size)

    for part, shape, visible in ((PUPIL, pupil, example.pupil_visible), (IRIS, iris, example.iris_visible)):
        if np.isfinite(shape).all():
            # People draw edges tight more often than wide.
            high[part] = cover(shape, 1 + tolerance) * (visible > 0.02)
            low[part] = (cover(shape, 1 - tolerance / 3) if tolerance else high[part]) * (visible > 0.18)
    if example.iris.known and tolerance:
        # A drawn iris often stops at the lids, so the whole one may be as round as its longer axis allows.
        whole = ellipse.transform(ellipse.circle(*example.iris[:3]), to_map)
        high[IRIS] = np.maximum(high[IRIS], cover(whole, 1 + 2 * tolerance))
    if not example.iris.known:
        low[IRIS], high[IRIS] = low[PUPIL], cover(eye, 2.6)
    if not example.pupil.known:
        high[PUPIL] = high[IRIS] * (example.status != "closed")
    if example.opening is None:
        high[OPENING] = cover(eye, 4)
    return low, high


def _share_in_view(example: Example, to_map: np.ndarray, frame: np.ndarray) -> float:
    x, y, diameter = example.pupil[:3] if example.pupil.known and example.status == "ok" else example.eye
    points = RING * diameter / 2 + [[x], [y]]
    mapped = to_map[:, :2] @ points + to_map[:, 2:]
    return float(
        ((mapped > 0) & (mapped < MAP_PX) & (points > frame[:2, None]) & (points < frame[2:, None])).all(0).mean()
    )


def _states(example: Example, in_view: float, eye_px: float) -> np.ndarray:
    if example.status == "no_eye" or in_view == 0:
        return np.array([False, example.status == "closed" and not example.exact, True])
    visible = example.pupil_visible if example.exact else float(example.status == "ok")
    # Where a closed eye's place is only guessed, a close view may hold nothing but skin.
    may_miss = example.status == "closed" and not example.iris.known and eye_px > SIZE_PX / 2
    return np.array([visible > 0.2, visible * in_view < 0.36, in_view < 0.6 or eye_px < 9 or may_miss])
