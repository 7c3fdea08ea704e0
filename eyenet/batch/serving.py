"""One network that serves many workers, as on a GPU: their views run as one batch while the others decode."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from typing import Any

import numpy as np

from eyenet.models.unet import MAP_PX, SIZE_PX, STATES
from eyenet.pipeline.engine import Run

VIEWS = 64  # in one request
ANSWERS = ((3, MAP_PX, MAP_PX), (len(STATES) + 1,))


class Slot:
    """Memory that a worker shares with its server, and a pipe that says whose turn it is."""

    def __init__(self, context: Any) -> None:
        self._views = context.RawArray("B", VIEWS * SIZE_PX**2 * 3)
        self._answers = [context.RawArray("f", VIEWS * math.prod(shape)) for shape in ANSWERS]
        self.worker_end, self.server_end = context.Pipe()

    def views(self, shape: tuple[int, ...]) -> np.ndarray:
        return np.ndarray(shape, np.uint8, self._views)

    def answers(self, count: int) -> list[np.ndarray]:
        return [np.ndarray((count, *shape), np.float32, own) for shape, own in zip(ANSWERS, self._answers, strict=True)]

    def ask(self, views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        maps, verdicts = (np.empty((len(views), *shape), np.float32) for shape in ANSWERS)
        for start in range(0, len(views), VIEWS):
            part = views[start : start + VIEWS]
            self.views(part.shape)[:] = part
            self.worker_end.send(part.shape)
            if failure := self.worker_end.recv():
                raise RuntimeError(f"the network failed: {failure}")
            maps[start : start + VIEWS], verdicts[start : start + VIEWS] = self.answers(len(part))
        return maps, verdicts


@contextmanager
def serving(build: Callable[[], Run], slots: Sequence[Slot]) -> Iterator[None]:
    """On a thread, so that the workers never touch CUDA and can be forked."""
    stopped, stop = Pipe(duplex=False)
    thread = threading.Thread(target=_serve, args=(cache(build), slots, stopped), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.send(None)
        thread.join()


def _serve(engine: Callable[[], Run], slots: Sequence[Slot], stopped: Connection) -> None:
    by_end = {slot.server_end: slot for slot in slots}
    while stopped not in (ready := wait([*by_end, stopped])):
        asking, failure = [by_end[end] for end in ready], None
        requests = [slot.views(slot.server_end.recv()) for slot in asking]
        try:
            channels = max(views.shape[-1] for views in requests)
            alike = [np.broadcast_to(views, (*views.shape[:-1], channels)) for views in requests]
            answers, start = engine()(np.concatenate(alike)), 0
            for slot, views in zip(asking, requests, strict=True):
                for shared, answer in zip(slot.answers(len(views)), answers, strict=True):
                    shared[:] = answer[start : start + len(views)]
                start += len(views)
        except Exception as error:  # or the workers would wait for ever
            failure = repr(error)
        for slot in asking:
            slot.server_end.send(failure)
