"""Thumbnails as unit vectors, and the nearest exemplar by the angle between them."""

import importlib.util
import weakref
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from eyenet.media.photos import grey

THUMBNAIL = (32, 24)  # width, height
SAMPLED = (128, 96)  # the points that a thumbnail averages
BLOCK = {"cpu": 1024, "cuda": 8192}  # frames made into floats at a time; a CPU is quickest within its cache
MIN_GPU_FRAMES = 1000  # fewer are done sooner than they are sent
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
        self._resident: tuple[weakref.ref, Tensor] | None = None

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
        importlib.import_module("faiss.contrib.torch_utils")  # makes knn_gpu take tensors
        return self.faiss.StandardGpuResources()

    @property
    def library(self) -> str:
        return f"{'faiss' if self.faiss else 'torch'}-{self.device.type}"

    def nearest(self, frames: np.ndarray | Tensor, exemplars: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For unit rows (N, D) and (M, D), each frame's nearest exemplar and the cosine of the angle to it."""
        if self.faiss and isinstance(frames, np.ndarray):
            cosines, indices = self.faiss.knn(frames, exemplars, 1, self.faiss.METRIC_INNER_PRODUCT)
            return indices[:, 0], cosines[:, 0]
        frames = torch.as_tensor(frames)
        centres = torch.as_tensor(exemplars, device=frames.device)
        if self.faiss:
            resources = self.resources
            cosines, indices = self.faiss.knn_gpu(resources, frames, centres, 1, metric=self.faiss.METRIC_INNER_PRODUCT)
        else:
            cosines, indices = (frames @ centres.T).max(1)
        return indices.cpu().numpy().ravel(), cosines.cpu().numpy().ravel()

    def assign(
        self, thumbnails: np.ndarray, members: np.ndarray, exemplars: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The paper's second pass: `nearest` for frames given by number."""
        centres, size = unit(thumbnails[exemplars]), BLOCK[self.device.type]
        blocks = (members[at : at + size] for at in range(0, len(members), size))
        parts = [self.nearest(self._unit(thumbnails, block), centres) for block in blocks]
        return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])

    def _unit(self, thumbnails: np.ndarray, numbers: np.ndarray) -> np.ndarray | Tensor:
        """A search passes over the frames many times, so they stay on the GPU if they fit."""
        if self.device.type == "cpu" or len(numbers) < MIN_GPU_FRAMES:
            return unit(thumbnails[numbers])
        if not self._resident or self._resident[0]() is not thumbnails:
            fits = thumbnails.nbytes < torch.cuda.mem_get_info(self.device)[0] / 2
            self._resident = weakref.ref(thumbnails), torch.as_tensor(thumbnails, device=self.device if fits else "cpu")
        frames = self._resident[1][torch.from_numpy(numbers)].to(self.device)
        return torch.nn.functional.normalize(frames + 1.0)
