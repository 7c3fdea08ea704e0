"""From labels to a trained model, and the models to score it against."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from eyenet import checks, files
from eyenet.errors import InputError
from eyenet.formats.label import Label, fingerprint
from eyenet.models.mlp import MLP, SIZE_PX
from eyenet.models.unet import UNet
from eyenet.pipeline import scoring
from eyenet.pipeline.detector import Detector, Model, load_unet
from eyenet.training.crops import Crops, cut_crops
from eyenet.training.examples import load_examples
from eyenet.training.mlp_task import RATES, FullBatchTask, MinibatchTask
from eyenet.training.task import Task
from eyenet.training.unet_task import UNetTask
from eyenet.training.views import Views

ADAPTED_SHARE = 0.7  # of the way from the starting weights; all of it would learn the labels' noise too
MIN_JUDGES = 3  # held-out labels
VIEW_KEYS = ("batch_size", "rendered_share", "rendered_pool", "edge_tolerance", "distortion")


class Job(NamedTuple):
    train: list[Label]
    held_out: list[Label]
    train_size: int  # how many of `train` to use; a sweep's runs share the crops of them all
    seed: int
    device: torch.device
    loaders: int
    cache: Path  # shared by the runs of a sweep
    fit: Callable[[Task, str], None]  # runs a task under a name of its own


class Trained(NamedTuple):
    model: MLP | UNet
    history: list[dict[str, float]]
    cases: list[scoring.Case]
    scores: dict[str, dict]  # on the held-out labels: "trained" first, then its rivals
    verdict: str = ""


def check(model: Mapping[str, Any], recipe: Mapping[str, Any]) -> None:
    """Before any work starts."""
    for name in ("steps", "batch_size"):
        checks.whole(name, recipe[name], 1)
    checks.number("rate", recipe["rate"], above=0, optional=model["kind"] == "mlp")
    if model["kind"] == "mlp":
        checks.one_of("optimiser", recipe["optimiser"], RATES)
        checks.one_of("locator", recipe["locator"], ("auto", "net", "hough"))
        checks.within("lambda", recipe["lambda"], 0)
        if recipe["optimiser"] != "adam" and (recipe["processes"] or 1) * recipe["nodes"] > 1:
            raise InputError("a full batch trains in one process; leave out processes and nodes")
    else:
        for name in ("rendered_pool", "replay"):
            checks.whole(name, recipe[name], 1)
        for name in ("rendered_share", "edge_tolerance", "distortion"):
            checks.within(name, recipe[name], 0, 1)
        if recipe["adapt"] and not recipe["init"]:
            raise InputError("adapt=true needs a model to start from: give init=shipped or a model.pt")
    with torch.device("meta"):
        _build(model)


def _build(model: Mapping[str, Any]) -> Any:
    return {"mlp": MLP, "unet": UNet}[model["kind"]](**{key: value for key, value in model.items() if key != "kind"})


def _seeded(model: Mapping[str, Any], seed: int) -> Any:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return _build(model)


def _cached(path: Path, compute: Callable[[], Any]) -> Any:
    if path.is_file():
        return torch.load(path, weights_only=True)
    content = compute()
    with files.replacing(path) as partial, partial.open("wb") as file:
        torch.save(content, file)
    return content


def _score(job: Job, model: Model, locator: str = "auto") -> tuple[list[scoring.Case], dict]:
    cases = scoring.compare(Detector(model, locator, job.device), job.held_out)
    return cases, scoring.summarise(cases)


def mlp_crops(job: Job, locator: str) -> tuple[Crops, Crops]:
    labels = sorted([*job.train, *job.held_out], key=lambda label: (label.path, label.frame, label.eye))
    finder = Detector("threshold" if locator == "hough" else "shipped", device=job.device)
    path = job.cache / f"crops-{fingerprint(labels)}-{locator}.pt"
    crops, position = (
        _cached(path, lambda: cut_crops(labels, finder).bordered),
        {one: at for at, one in enumerate(labels)},
    )
    train, held_out = ([position[label] for label in part] for part in (job.train[: job.train_size], job.held_out))
    return Crops(crops[train]), Crops(crops[held_out])


def new_mlp(model: Mapping[str, Any], train: Crops, seed: int) -> MLP:
    mlp = _seeded(model, seed)
    mlp.calibrate(train.images)
    return mlp


def train_mlp(job: Job, model: Mapping[str, Any], recipe: Mapping[str, Any]) -> Trained:
    locator, optimiser = recipe["locator"], recipe["optimiser"]
    train, held_out = mlp_crops(job, locator)
    mlp = new_mlp(model, train, job.seed)
    how = {"steps": recipe["steps"], "rate": recipe["rate"] or RATES[optimiser], "strength": recipe["lambda"]}
    task: Task
    if optimiser == "adam":
        task = MinibatchTask(mlp, train, held_out, batch_size=recipe["batch_size"], seed=job.seed, **how)
    else:
        task = FullBatchTask(mlp, train, held_out, optimiser=optimiser, **how)
    job.fit(task, "mlp")
    trained, mean_mask = task.trained_model(), train.masks.mean(0).view(SIZE_PX, SIZE_PX).numpy()

    def rivals() -> dict[str, dict]:
        constant = _score(job, lambda crops: np.tile(mean_mask > min(0.5, mean_mask.max() / 2), (len(crops), 1, 1)))[1]
        return {"mean mask": constant, "shipped": _score(job, "shipped")[1]}

    # All are scored behind the locator that `predict` will use.
    cases, scores = _score(job, trained)
    known = _cached(
        job.cache / f"rivals-{fingerprint([*job.train[: job.train_size], *job.held_out])}-{locator}.pt", rivals
    )
    return Trained(trained, task.history, cases, {"trained": scores, **known})


def train_unet(job: Job, model: Mapping[str, Any], recipe: Mapping[str, Any]) -> Trained:
    init, train, held_out = recipe["init"], load_examples(job.train[: job.train_size]), load_examples(job.held_out)
    views = {key: recipe[key] for key in VIEW_KEYS}
    how = {"rate": recipe["rate"], "compiled": recipe["compile"], "loaders": job.loaders, "replay": recipe["replay"]}

    def stage(name: str, start: UNet, examples: Sequence, steps: int, seed: int) -> UNetTask:
        batches, validation = Views(examples, seed=seed, **views), Views(held_out, seed=job.seed + 1, **views)
        task = UNetTask(
            start, batches, validation, steps=steps, teacher=load_unet(init) if recipe["adapt"] else None, **how
        )
        job.fit(task, name)
        return task

    task = stage("unet", load_unet(init) if init else _seeded(model, job.seed), train, recipe["steps"], job.seed)
    trained = _tempered(task.trained_model(), load_unet(init)) if recipe["adapt"] else task.trained_model()
    before, rival = _score(job, init or "shipped")
    cases, scores = _score(job, trained)
    all_scores = {"trained": scores, "shipped" if init in (None, "shipped") else "init": rival}
    if not recipe["adapt"]:
        return Trained(trained, task.history, cases, all_scores)
    gains = np.array([new.merit - old.merit for new, old in zip(cases, before, strict=True)])
    doubt = gains.std() / max(len(gains) - 1, 1) ** 0.5
    if len(gains) >= MIN_JUDGES and gains.mean() < -2 * doubt - 0.005:
        verdict = "Adapting made the held-out labels worse, so model.pt is the model as it was. Check the labels."
        return Trained(load_unet(init), task.history, cases, all_scores, verdict)
    effect = "helped" if gains.mean() > doubt else "made no clear difference"
    verdict = f"Adapting {effect} on the {len(gains)} held-out labels: {gains.mean():+.3f} ± {doubt:.3f}."
    if len(gains) < MIN_JUDGES:
        verdict = "Too few labels are held out to tell whether adapting helped."
    # With so few labels, each counts.
    final = stage("all-labels", task.trained_model(), [*train, *held_out], max(recipe["steps"] // 2, 1), job.seed + 2)
    trained = _tempered(final.trained_model(), load_unet(init))
    return Trained(trained, task.history, cases, all_scores, f"{verdict} model.pt then learnt from those too.")


@torch.no_grad()
def _tempered(adapted: UNet, start: UNet) -> UNet:
    for new, old in zip(adapted.parameters(), start.parameters(), strict=True):
        new.lerp_(old.to(new.device), 1 - ADAPTED_SHARE)
    return adapted
