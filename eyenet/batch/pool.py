"""Worker processes, one for each core, which share the GPUs."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import torch

from eyenet import device as devices
from eyenet.batch.serving import Slot, serving
from eyenet.pipeline.detector import Detector, resolve
from eyenet.pipeline.engine import Engine

_detector: Callable[[], Detector]  # in each worker


class Pool(NamedTuple):
    work: Callable[..., Iterator[Any]]  # like map, for a function whose first argument is the detector
    each: Callable[..., Iterator[Any]]  # like map, in this process, for jobs that wait on `work`


@contextmanager
def open_pool(
    model: str, locator: str, workers: int, device: torch.device, served: bool | None = None
) -> Iterator[Pool]:
    """`served` keeps the U-Net in this process, which is the default on a GPU."""
    served = device.type == "cuda" if served is None else served
    with devices.threads(1), ExitStack() as stack:
        if workers == 1:
            detector = Detector(model, locator, device)
            yield Pool(lambda function, *items: map(partial(function, detector), *items, strict=True), map)
            return
        context: Any = multiprocessing.get_context(devices.START_METHOD)
        unet = resolve(model, locator)[0] if served else None
        slots = [Slot(context) for _ in range(workers if unet else 0)]
        servers = stack.enter_context(ExitStack())  # they stop after the workers
        waiting = ThreadPoolExecutor(2 * workers)
        stack.callback(waiting.shutdown, cancel_futures=True)
        processes = ProcessPoolExecutor(workers, context, _start, (model, locator, slots, context.Value("i", 0)))
        stack.callback(processes.shutdown, cancel_futures=True)
        processes.submit(int).result()  # forks them all, before this process has threads
        if unet:
            gpus = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
            places = (gpus if device.type == "cuda" else [device])[:workers]
            for index, place in enumerate(places):
                servers.enter_context(serving(partial(Engine, unet, place), slots[index :: len(places)]))
        try:
            yield Pool(lambda function, *items: processes.map(partial(_call, function), *items), waiting.map)
        except BaseException:
            processes.kill_workers()
            raise


def _start(model: str, locator: str, slots: list[Slot], started: Any) -> None:
    global _detector
    gc.freeze()  # collecting the parent's CUDA objects here would abort
    devices.limit_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()
    with started.get_lock():
        number, started.value = started.value, started.value + 1
    _detector = cache(partial(Detector, model, locator, run=slots[number].ask if slots else None))


def _follow_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def _call(function: Callable[..., Any], *arguments: Iterable) -> Any:
    return function(_detector(), *arguments)
