"""Where networks run, and on how many cores."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import torch
from threadpoolctl import threadpool_limits

from eyenet import checks
from eyenet.errors import InputError

# A fork shares torch's imported modules; a fresh process would spend seconds on them.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"


def choose(name: str) -> torch.device:
    checks.one_of("device", name, ("auto", "cpu", "cuda"))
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
        return os.process_cpu_count() or 1
    checks.whole("workers", workers, 1)
    return workers


def limit_threads(count: int) -> None:
    torch.set_num_threads(count)
    cv2.setNumThreads(count)
    threadpool_limits(count, "blas")


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Limits the numeric libraries, and gives the caller's settings back afterwards."""
    before = torch.get_num_threads(), cv2.getNumThreads()
    with threadpool_limits(count, "blas"):
        limit_threads(count)
        try:
            yield
        finally:
            torch.set_num_threads(before[0])
            cv2.setNumThreads(before[1])
