"""A GPU learns many times faster than its cores can draw views, so it goes over recent views again."""

import torch

from eyenet.training.views import Batch

KEPT_BATCHES = 2000


class Replay:
    def __init__(self, times: int, steps: int, seed: int) -> None:
        self.times, self.batches, self.generator = times, min(steps, KEPT_BATCHES), torch.Generator().manual_seed(seed)
        self.kept: list[torch.Tensor] = []
        self.added = 0

    def __call__(self, fresh: Batch) -> Batch:
        """Keeps a batch, and draws one `times` as large. Every other one is mirrored."""
        size = len(fresh.views)
        self.kept = self.kept or [part.new_empty((self.batches * size, *part.shape[1:])) for part in fresh]
        for kept, part in zip(self.kept, fresh, strict=True):
            kept.narrow(0, self.added % self.batches * size, size).copy_(part)
        self.added += 1
        chosen = torch.randint(min(self.added, self.batches) * size, (self.times * size,), generator=self.generator)
        chosen = chosen.to(fresh.views.device, non_blocking=True)
        views, low, high, states = (kept[chosen] for kept in self.kept)
        if self.added % 2:
            views, low, high = views.flip(2), low.flip(3), high.flip(3)
        return Batch(views, low, high, states)
