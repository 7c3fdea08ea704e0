"""What every training task shares: batches by step number, and a history that survives a resume."""

from collections.abc import Iterator
from typing import Any

import pytorch_lightning as pl
from torch.utils.data import DataLoader, Dataset, Sampler

from eyenet.device import START_METHOD
from eyenet.models.mlp import MLP
from eyenet.models.unet import UNet

MAX_ROW_STEPS = 250


class StepNumbers(Sampler[int]):
    """This process's batches, from wherever training stands, so that a resumed run sees what a whole one does."""

    def __init__(self, steps: int, trainer: pl.Trainer) -> None:
        self.steps, self.trainer = steps, trainer

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[int]:
        trainer = self.trainer
        for step in range(trainer.global_step, self.steps):
            yield step * trainer.world_size + trainer.global_rank


class Task(pl.LightningModule):
    """One long epoch, with a row of history every `row_steps`."""

    mixed_precision = False

    def __init__(self, batches: Dataset, steps: int, row_steps: int, loaders: int = 0) -> None:
        super().__init__()
        self.batches, self.steps, self.loaders = batches, steps, loaders
        self.row_steps = max(1, min(row_steps, MAX_ROW_STEPS))
        self.history: list[dict[str, float]] = []

    def train_dataloader(self) -> DataLoader:
        steps, is_far = StepNumbers(self.steps, self.trainer), self.loaders > 0 and self.device.type == "cuda"
        context = START_METHOD if self.loaders else None
        return DataLoader(
            self.batches,
            None,
            sampler=steps,
            num_workers=self.loaders,
            pin_memory=is_far,
            multiprocessing_context=context,
        )

    def figures(self) -> dict[str, float]:
        """The training and validation cost now."""
        raise NotImplementedError

    def trained_model(self) -> MLP | UNet:
        raise NotImplementedError

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = self.history

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]
