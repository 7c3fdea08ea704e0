"""Where networks run, and on how many cores."""

import os

import cv2
import torch

from eyenet.errors import InputError


def choose(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"device={name}: choose auto, cpu or cuda")
    if name == "cpu":
        return torch.device("cpu")
    present = torch.cuda.device_count() > 0  # unlike is_available(), this leaves the process safe to fork
    if name == "cuda" and not present:
        raise InputError("device=cuda, but torch sees no GPU on this machine; use device=cpu")
    return torch.device("cuda" if present else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """In hardware; emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def cores(workers: int | None) -> int:
    if workers is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not isinstance(workers, int) or workers < 1:
        raise InputError(f"workers={workers}: give a whole number from 1")
    return workers


def limit_threads(count: int) -> None:
    torch.set_num_threads(count)
    cv2.setNumThreads(count)
