"""eyenet train"""

import logging
import shutil
from pathlib import Path
from typing import Any

import torch

from eyenet import checks, runs
from eyenet import device as devices
from eyenet.cli.config import Options, command_line
from eyenet.errors import InputError
from eyenet.formats.label import fingerprint
from eyenet.formats.labels import read_labels
from eyenet.formats.results import write_rows
from eyenet.models.file import model_hash, save_model
from eyenet.outcome import Outcome
from eyenet.reports import page
from eyenet.reports.scores import write_training
from eyenet.training import recipes
from eyenet.training.examples import split
from eyenet.training.fit import Fitter

MODEL, METRICS = "model.pt", "metrics.csv"
NOT_SETTINGS = ("output", "device", "workers", "processes", "nodes", "overwrite")

log = logging.getLogger("eyenet")


def check(options: Options) -> None:
    checks.whole("seed", options["seed"], 0)
    checks.number("held_out", options["held_out"], above=0, below=1)
    checks.whole("nodes", options["nodes"], 1)
    for name in ("train_size", "processes"):
        checks.whole(name, options[name], 1, optional=True)
    recipes.check(options["model"], options)


def run(options: Options, cache: Path | None = None) -> Outcome:
    """`cache` is where the runs of a sweep share their features."""
    check(options)
    data, output, model, init = options["data"], options["output"], options["model"], options.get("init")
    device, workers, is_mlp = (
        devices.choose(options["device"]),
        devices.cores(options["workers"]),
        model["kind"] == "mlp",
    )
    labels = [label for label in read_labels(data, options["classes"]) if label.pupil.known or not is_mlp]
    if not labels:
        raise InputError(f"data={data}: the MLP learns from whole pupil outlines, and no label has one")
    train, held_out = split(labels, options["held_out"], options["seed"])
    if (size := options["train_size"] or len(train)) > len(train):
        raise InputError(f"train_size={size}: only {len(train)} labels are left once {len(held_out)} are held out")
    settings = {key: value for key, value in options.items() if key not in NOT_SETTINGS}
    settings |= {"data": data.resolve(), "init": init and model_hash(init)}
    inputs = [data, *([Path(init)] if init not in (None, "shipped") else [])]
    runs.claim(
        output, "train", settings, owned=(MODEL, METRICS, page.NAME), inputs=inputs, overwrite=options["overwrite"]
    )
    record, labels_hash = runs.read_record(output) or {}, fingerprint(labels)
    if record.get("labels_hash") != labels_hash or not all(
        (output / name).is_file() for name in (MODEL, METRICS, page.NAME)
    ):
        work = output / runs.STATE / "training"
        from_nothing = device.type == "cuda" and not is_mlp and not init and not cache
        processes = options["processes"] or (torch.cuda.device_count() if from_nothing else 1)
        fit = Fitter(work / labels_hash, device, processes, options["nodes"])
        # Rendering a long run's eyes keeps a core busy; a GPU needs every core at it.
        loaders = 0 if is_mlp or options["adapt"] else workers // processes // (2 if device.type == "cpu" else 1)
        job = recipes.Job(train, held_out, size, options["seed"], device, loaders, cache or work, fit)
        with devices.threads(max(workers // processes - loaders, 1)):
            trained = (recipes.train_mlp if is_mlp else recipes.train_unet)(job, model, options)
        if not fit.writes_results:
            return Outcome(output)
        record = {"labels_hash": labels_hash, **_write(output, trained, size)}
        runs.record(output, device=device.type, **record)
        shutil.rmtree(work, ignore_errors=True)
    log.info("\n".join(record["summary"]))
    if not cache:
        log.info(f"Look at {output / page.NAME}")
        picked_from = next(
            (found["input"] for place in (data, data.parent) if "input" in (found := runs.read_record(place) or {})),
            "INPUT",
        )
        log.info(
            f"Next: {command_line('predict', input=picked_from, output=f'{output}-results', model=output / MODEL)}"
        )
    return Outcome(output, scores=record["scores"])


def _write(output: Path, trained: recipes.Trained, size: int) -> dict[str, Any]:
    last, own = trained.history[-1], trained.scores["trained"]
    figure = next(name for name in ("pupil_iou", "within_5px", "iris_iou", "false_pupils") if name in own)
    rivals = ", ".join(f"{name} {scores[figure]:.3f}" for name, scores in trained.scores.items())
    summary = [
        f"Cost after {last['step']} steps on {size} labels: "
        f"training {last['train_cost']:.4g}, validation {last['validation_cost']:.4g}",
        f"Held-out {figure.replace('_', ' ').replace('iou', 'IoU')} on {own['labels']} labels: {rivals}",
        *filter(None, [trained.verdict]),
    ]
    save_model(trained.model, output / MODEL)
    write_rows(output / METRICS, trained.history)
    write_training(output, summary, trained.history, trained.scores, trained.cases)
    scores: dict[str, Any] = {"train_cost": last["train_cost"], "validation_cost": last["validation_cost"]}
    scores |= {
        f"{name.replace('trained', 'held out').replace(' ', '_')}_iou": values.get("pupil_iou")
        for name, values in trained.scores.items()
    }
    return {"summary": summary, "scores": scores, "history": trained.history}
