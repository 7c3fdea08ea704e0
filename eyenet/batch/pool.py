"""Worker processes, one for each core, and one process for each GPU that serves them all."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

import numpy as np
import torch

from eyenet import device as devices
from eyenet.pipeline.detector import Detector, resolve
from eyenet.pipeline.engine import Engine

_build: Callable[[], Detector]  # in each worker
_detector: Detector | None = None


class Pool(NamedTuple):
    work: Callable[..., Iterator[Any]]  # like map, for a function whose first argument is the detector
    each: Callable[..., Iterator[Any]]  # like map, in this process, for jobs that wait on `work`


@contextmanager
def open_pool(
    model: str, locator: str, workers: int, device: torch.device, served: bool | None = None
) -> Iterator[Pool]:
    """`served` puts the network in a process of its own, which is the default on a GPU."""
    served = device.type == "cuda" if served is None else served
    has_network = resolve(model, locator)[0] is not None
    with devices.threads(1), ExitStack() as stack:
        if workers == 1:
            detector = Detector(model, locator, device)
            yield Pool(lambda function, *items: map(partial(function, detector), *items), map)
            return
        # A fork shares torch's imported modules; a fresh process would spend seconds on them.
        context: Any = multiprocessing.get_context(
            "fork" if sys.platform == "linux" and not torch.cuda.is_initialized() else "spawn"
        )
        gpus = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
        places = (gpus if device.type == "cuda" else [device])[:workers]
        pipes = [context.Pipe() for _ in range(workers * (served and has_network))]
        for index, place in enumerate(places if pipes else ()):
            ends = [pipe[0] for pipe in pipes[index :: len(places)]]
            server = context.Process(target=_serve, args=(model, locator, place, ends), daemon=True)
            server.start()
            stack.callback(server.kill)
            for end in ends:
                end.close()
        setup = (model, locator, places, [pipe[1] for pipe in pipes], context.Value("i", 0))
        waiting = ThreadPoolExecutor(2 * workers)
        stack.callback(waiting.shutdown, cancel_futures=True)
        processes = ProcessPoolExecutor(workers, context, _start_worker, setup)
        stack.callback(processes.shutdown, cancel_futures=True)
        processes.submit(int).result()  # forks them all, before this process has threads
        try:
            yield Pool(lambda function, *items: processes.map(partial(_call, function), *items), waiting.map)
        except BaseException:
            for process in list(processes._processes.values()):
                process.kill()
            raise


def _as_child() -> None:
    devices.limit_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


def _start_worker(model: str, locator: str, places: list[torch.device], pipes: list[Connection], started: Any) -> None:
    global _build
    _as_child()
    with started.get_lock():
        number, started.value = started.value, started.value + 1
    run = partial(_ask, pipes[number]) if pipes else None
    _build = partial(Detector, model, locator, places[number % len(places)], run)


def _call(function: Callable[..., Any], *arguments: Iterable) -> Any:
    global _detector
    _detector = _detector or _build()
    return function(_detector, *arguments)


def _ask(pipe: Connection, views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pipe.send(views)
    return pipe.recv()


def _serve(model: str, locator: str, device: torch.device, pipes: Sequence[Connection]) -> None:
    """Runs as one batch whatever the workers have sent. Those not waiting decode meanwhile."""
    _as_child()
    unet = resolve(model, locator)[0]
    assert unet
    engine = Engine(unet, device)
    while True:
        ready: list[Any] = wait(pipes)
        requests = [pipe.recv() for pipe in ready]
        channels = max(views.shape[-1] for views in requests)
        answers = engine(np.concatenate([views.repeat(channels // views.shape[-1], -1) for views in requests]))
        bounds = np.cumsum([len(views) for views in requests])[:-1]
        for pipe, *answer in zip(ready, *(np.split(part, bounds) for part in answers), strict=True):
            pipe.send(answer)
