"""Runs a task on Lightning, with progress, checkpoints and resuming."""

import logging
import math
import time
import warnings
from pathlib import Path

import pytorch_lightning as pl
import torch
from pytorch_lightning.utilities.warnings import PossibleUserWarning
from tqdm import tqdm

from eyenet import files
from eyenet.device import has_bfloat16
from eyenet.training.task import Task

CHECKPOINT = "checkpoint.pt"
CHECKPOINT_EVERY_S = 30


class Checkpoint(pl.Callback):
    """Saves when an epoch starts, which is the one moment from which Lightning resumes exactly."""

    def __init__(self, path: Path) -> None:
        self.path, self.saved_at = path, time.monotonic()

    def on_train_epoch_start(self, trainer: pl.Trainer, task: pl.LightningModule) -> None:
        if trainer.strategy.broadcast(time.monotonic() - self.saved_at > CHECKPOINT_EVERY_S) and trainer.global_step:
            with files.replacing(self.path) as partial:
                trainer.save_checkpoint(partial if trainer.is_global_zero else self.path)
                partial.touch()
            self.saved_at = time.monotonic()


def fit(task: Task, output: Path, device: torch.device, processes: int = 1, nodes: int = 1) -> bool:
    """True in the one process that should write the results."""
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    checkpoint = output / CHECKPOINT
    trainer = pl.Trainer(
        accelerator=device.type,
        devices=processes,
        num_nodes=nodes,
        strategy="ddp" if processes * nodes > 1 else "auto",
        precision="bf16-mixed" if task.mixed_precision and has_bfloat16(device) else "32-true",
        max_steps=task.steps,
        max_epochs=math.ceil(task.steps / task.epoch_steps),
        callbacks=[Checkpoint(checkpoint)],
        default_root_dir=output,
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
        use_distributed_sampler=False,
    )
    with tqdm(total=task.steps, desc="training", disable=not trainer.is_global_zero) as bar, warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)  # advice on loaders and eval mode, both chosen here

        def show(row: dict[str, float]) -> None:
            bar.set_postfix(cost=row["train_cost"], validation=row["validation_cost"], refresh=False)
            bar.update(row["step"] - bar.n)

        task.on_row = show
        trainer.fit(task, ckpt_path=checkpoint if checkpoint.is_file() else None, weights_only=True)
    return trainer.is_global_zero
