"""Thumbnails as unit vectors, and the nearest exemplar by the angle between them."""

import importlib.util
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import torch

from eyenet.media.photos import grey

THUMBNAIL = (32, 24)  # width, height
SAMPLED = (128, 96)  # the points that a thumbnail averages
BLOCK = 8192  # frames made into floats at a time
MIN_GPU_PRODUCTS = 20_000  # fewer are done sooner than they are sent
FAISS_GPU_CAPABILITIES = range(7, 10)  # the wheel has no other kernels, and a missing one aborts the process


def thumbnail(image: np.ndarray, size: tuple[int, int] = THUMBNAIL) -> np.ndarray:
    """Grey bytes, flat. Sampling 4x4 points a cell is far quicker than averaging every pixel, and as good."""
    sampled = cv2.resize(image, (size[0] * 4, size[1] * 4), interpolation=cv2.INTER_LINEAR)
    return grey(cv2.resize(sampled, size, interpolation=cv2.INTER_AREA)).ravel()


def unit(thumbnails: np.ndarray) -> np.ndarray:
    """Adding one level gives a black frame a direction."""
    vectors = thumbnails + np.float32(1)
    vectors /= np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return vectors


def angle(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Mulligan's distance in radians between unit vectors, by a route that stays exact near zero."""
    chord = np.subtract(first, second, dtype=float)
    return 2 * np.arcsin(np.sqrt(np.einsum("...i,...i", chord, chord)) / 2)


class Search:
    """Faiss on the device if it can run there, else a matrix product in torch."""

    def __init__(self, device: torch.device | None = None, faiss: bool = True) -> None:
        self.device, self.wants_faiss = device or torch.device("cpu"), faiss

    @cached_property
    def faiss(self) -> Any:
        if not self.wants_faiss or not importlib.util.find_spec("faiss"):
            return None
        import faiss

        if self.device.type == "cpu":
            return faiss
        return (
            faiss if faiss.get_num_gpus() and torch.cuda.get_device_capability()[0] in FAISS_GPU_CAPABILITIES else None
        )

    @cached_property
    def resources(self) -> Any:
        return self.faiss.StandardGpuResources()

    @property
    def library(self) -> str:
        return f"{'faiss' if self.faiss else 'torch'}-{self.device.type}"

    def nearest(self, frames: np.ndarray, exemplars: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For unit rows (N, D) and (M, D), each frame's nearest exemplar and the cosine of the angle to it."""
        on_gpu = self.device.type == "cuda" and len(frames) * len(exemplars) >= MIN_GPU_PRODUCTS
        if not self.faiss:
            frames_there, exemplars_there = (
                torch.from_numpy(a).to(self.device if on_gpu else "cpu") for a in (frames, exemplars)
            )
            cosines, indices = (frames_there @ exemplars_there.T).max(1)
            return indices.cpu().numpy(), cosines.cpu().numpy()
        metric = self.faiss.METRIC_INNER_PRODUCT
        if on_gpu:
            cosines, indices = self.faiss.knn_gpu(self.resources, frames, exemplars, 1, metric=metric)
        else:
            cosines, indices = self.faiss.knn(frames, exemplars, 1, metric)
        return indices[:, 0], cosines[:, 0]

    def assign(
        self, thumbnails: np.ndarray, members: np.ndarray, exemplars: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The paper's second pass: `nearest` for frames given by number."""
        centres = unit(thumbnails[exemplars])
        parts = [
            self.nearest(unit(thumbnails[members[at : at + BLOCK]]), centres) for at in range(0, len(members), BLOCK)
        ]
        return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
