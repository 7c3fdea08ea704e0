"""Runs a task on Lightning, with progress, checkpoints and resuming."""

import logging
import sys
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.utilities.warnings import PossibleUserWarning
from tqdm import tqdm

from eyenet.device import has_bfloat16
from eyenet.training.task import Task

CHECKPOINT = "checkpoint.pt"
CHECKPOINT_EVERY_S = 30


class Progress(pl.Callback):
    """Adds the rows of history, shows them, and saves a checkpoint now and then."""

    def __init__(self, checkpoint: Path, bar: tqdm) -> None:
        self.checkpoint, self.bar, self.saved_at = checkpoint, bar, time.monotonic()

    def on_train_start(self, trainer: pl.Trainer, task: Any) -> None:
        self.bar.n = self.bar.last_print_n = self.bar.initial = trainer.global_step

    def on_train_batch_end(self, trainer: pl.Trainer, task: Any, *_: Any) -> None:
        step = trainer.global_step
        self.bar.update(step - self.bar.n)
        if step % task.row_steps and step < task.steps:
            return
        task.history.append(row := {"step": step, **task.figures()})
        self.bar.set_postfix(cost=row["train_cost"], validation=row["validation_cost"], refresh=False)
        if trainer.strategy.broadcast(time.monotonic() - self.saved_at > CHECKPOINT_EVERY_S):
            trainer.save_checkpoint(partial := self.checkpoint.with_suffix(".part"), weights_only=False)
            if trainer.is_global_zero:
                partial.replace(self.checkpoint)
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
            pace_s, is_quiet = 0.2 if sys.stderr.isatty() else 10, not trainer.is_global_zero
            with tqdm(total=task.steps, desc="training", leave=pace_s > 1, mininterval=pace_s, disable=is_quiet) as bar:
                trainer.callbacks.append(Progress(checkpoint, bar))  # type: ignore[attr-defined]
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
            enable_checkpointing=False,
            default_root_dir=checkpoint.parent,  # where a requeued SLURM job looks for its checkpoint
            logger=False,
            enable_model_summary=False,
            enable_progress_bar=False,
            use_distributed_sampler=False,
        )
