"""What every training task shares: batches by step number, and a history that survives a resume."""

from collections.abc import Callable, Iterator
from typing import Any

import pytorch_lightning as pl
from torch.utils.data import DataLoader, Dataset, Sampler

from eyenet.models.mlp import MLP
from eyenet.models.unet import UNet

MAX_EPOCH_STEPS = 250


class StepNumbers(Sampler[int]):
    """Each process's share of an epoch's batches. Lightning calls `set_epoch`."""

    def __init__(self, steps: int, trainer: pl.Trainer) -> None:
        self.steps, self.rank, self.world = steps, trainer.global_rank, trainer.world_size
        self.epoch = trainer.current_epoch

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[int]:
        for step in range(self.steps):
            yield (self.epoch * self.steps + step) * self.world + self.rank


class Task(pl.LightningModule):
    """An epoch is a fixed number of steps; each ends with a row of history and a chance to checkpoint."""

    mixed_precision = False

    def __init__(self, batches: Dataset, steps: int, epoch_steps: int, loaders: int = 0) -> None:
        super().__init__()
        self.batches, self.steps, self.loaders = batches, steps, loaders
        self.epoch_steps = max(1, min(epoch_steps, MAX_EPOCH_STEPS))
        self.history: list[dict[str, float]] = []
        self.on_row: Callable[[dict[str, float]], None] = lambda row: None

    def train_dataloader(self) -> DataLoader:
        steps = StepNumbers(self.epoch_steps, self.trainer)
        return DataLoader(
            self.batches, None, sampler=steps, num_workers=self.loaders, persistent_workers=self.loaders > 0
        )

    def figures(self) -> dict[str, float]:
        """The training and validation cost now."""
        raise NotImplementedError

    def trained_model(self) -> MLP | UNet:
        raise NotImplementedError

    def on_train_epoch_end(self) -> None:
        self.history.append({"step": self.global_step, **self.figures()})
        self.on_row(self.history[-1])

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = self.history

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]
