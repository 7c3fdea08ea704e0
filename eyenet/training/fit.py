"""Runs a task on Lightning, with progress, checkpoints and resuming."""

import logging
import math
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import pytorch_lightning as pl
import torch
from pytorch_lightning.utilities.warnings import PossibleUserWarning
from tqdm import tqdm

from eyenet.device import has_bfloat16
from eyenet.training.task import Task

CHECKPOINT = "checkpoint.pt"
CHECKPOINT_EVERY_S = 30


class Checkpoint(pl.callbacks.Checkpoint):
    """Saves when an epoch has ended, which is the moment from which Lightning resumes exactly."""

    def __init__(self, path: Path) -> None:
        self.path, self.saved_at = path, time.monotonic()

    def on_train_epoch_end(self, trainer: pl.Trainer, task: pl.LightningModule) -> None:
        if trainer.strategy.broadcast(time.monotonic() - self.saved_at > CHECKPOINT_EVERY_S):
            trainer.save_checkpoint(partial := self.path.with_suffix(".part"), weights_only=False)
            if trainer.is_global_zero:
                partial.replace(self.path)
            self.saved_at = time.monotonic()


@dataclass
class Fitter:
    folder: Path  # for checkpoints
    device: torch.device
    processes: int = 1
    nodes: int = 1
    writes_results: bool = True  # false in all but one process, once a task has run

    def __call__(self, task: Task, name: str) -> None:
        for library in ("pytorch_lightning", "lightning_fabric"):
            logging.getLogger(library).setLevel(logging.WARNING)
        checkpoint = self.folder / name / CHECKPOINT
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", PossibleUserWarning)  # advice on loaders and eval mode, both chosen here
            warnings.filterwarnings("ignore", ".*LeafSpec")  # from Lightning's own use of torch
            trainer = self._trainer(task, checkpoint)
            with tqdm(
                total=task.steps, desc="training", leave=False, mininterval=1, disable=not trainer.is_global_zero
            ) as bar:

                def show(row: dict[str, float]) -> None:
                    bar.set_postfix(cost=row["train_cost"], validation=row["validation_cost"], refresh=False)
                    bar.update(row["step"] - bar.n)

                task.on_row = show
                trainer.fit(task, ckpt_path=checkpoint if checkpoint.is_file() else None, weights_only=True)
        self.writes_results = trainer.is_global_zero

    def _trainer(self, task: Task, checkpoint: Path) -> pl.Trainer:
        return pl.Trainer(
            accelerator=self.device.type,
            devices=self.processes,
            num_nodes=self.nodes,
            strategy="ddp" if self.processes * self.nodes > 1 else "auto",
            precision="bf16-mixed" if task.mixed_precision and has_bfloat16(self.device) else "32-true",
            max_steps=task.steps,
            max_epochs=math.ceil(task.steps / task.epoch_steps),
            callbacks=[Checkpoint(checkpoint)],
            default_root_dir=checkpoint.parent,  # where a requeued SLURM job looks for its checkpoint
            logger=False,
            enable_model_summary=False,
            enable_progress_bar=False,
            use_distributed_sampler=False,
        )
