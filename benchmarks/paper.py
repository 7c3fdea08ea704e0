"""Chen's results, on portraits_pool: the recipe, its ablations, the sweep's speed, and the Hough stage."""

from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import torch
from harness import Rows, main, seconds

import eyenet
from eyenet import drawing, ellipse, files
from eyenet.classic import hough
from eyenet.formats.labels import read_labels
from eyenet.media.inputs import scan
from eyenet.media.photos import encode, read_photo
from eyenet.models.mlp import logistic_cost, penalty
from eyenet.pipeline.detector import Detector
from eyenet.training import recipes
from eyenet.training.crops import cut_crops
from eyenet.training.examples import split
from eyenet.training.mlp_task import RATES

PAPER = {"experiment": "paper", "train_size": 100}
FIGURES = ("train_cost", "validation_cost", "held_out_iou", "mean_mask_iou")
SWEEP_STEPS = 100


def recipe(data: Path, scratch: Path) -> Rows:
    for name, options in (("experiment=paper", PAPER), ("default", {})):
        took_s = seconds(eyenet.train, data / "portraits_pool", scratch / name, **options)
        outcome = eyenet.train(data / "portraits_pool", scratch / name, **options)
        scores = eyenet.evaluate(data / "portraits", scratch / f"{name}-scores", model=outcome.model).scores
        yield {
            "recipe": name,
            **{key: outcome.scores[key] for key in FIGURES},
            "portraits": scores["pupil_iou"],
            "s": took_s,
        }


def ablations(data: Path, scratch: Path) -> Rows:
    small = {**PAPER, "model__hidden": 200}
    changes = [{}, {"model__blue_diff": False}, {"model__standardise": "none"}, {"model__standardise": "zscore"}]
    changes += [{"model__hidden": hidden} for hidden in (50, [300, 100])]
    for number, change in enumerate(changes):
        scores = eyenet.train(data / "portraits_pool", scratch / str(number), **{**small, **change}).scores
        yield {"change": change or "none", **{key: scores[key] for key in FIGURES}}
    grid = {"train_size": [10, 30, 50, 100], "lambda": [0, 0.02, 0.32]}
    eyenet.sweep(data / "portraits_pool", scratch / "grid", grid, experiment="paper", model__hidden=50, steps=50)
    yield from pl.read_csv(scratch / "grid/sweep.csv").select(*grid, *FIGURES[:3]).iter_rows(named=True)


def sweep(data: Path, scratch: Path) -> Rows:
    """eyenet's time is the whole job, scoring and reports included; the plain loop's is its training alone."""
    grid, pool = {"model.hidden": [50, 200, 2000], "lambda": [0, 0.02, 0.32]}, data / "portraits_pool"
    ours_s = seconds(eyenet.sweep, pool, scratch, grid, optimiser="fixed_step", steps=SWEEP_STEPS, **PAPER)
    crops, costs = cut_crops(split(read_labels(pool), 0.2, 0)[0][:100], Detector("threshold")), []

    def plain(hidden: int, strength: float) -> None:
        model = recipes.new_mlp({"kind": "mlp", "hidden": hidden}, crops, 0)
        inputs, masks = model.features(crops.images), crops.masks
        optimiser = torch.optim.SGD(model.parameters(), RATES["fixed_step"])
        for _ in range(SWEEP_STEPS + 1):
            optimiser.zero_grad()
            cost = logistic_cost(model(inputs), masks) + penalty(model.squared_weights(), strength, len(masks))
            cost.backward()
            optimiser.step()
        costs.append(cost.item())

    plain_s = sum(seconds(plain, *choice) for choice in product(*grid.values()))
    gap = np.abs(pl.read_csv(scratch / "sweep.csv")["train_cost"].to_numpy() / costs - 1).max()
    yield {"eyenet, s": ours_s, "plain loop, s": plain_s, "ratio": plain_s / ours_s, "largest cost difference": gap}


def circles(data: Path, scratch: Path) -> Rows:
    """These sets have no iris labels, so the network's limbus is the reference. hough.png shows every circle."""
    detector, tiles = Detector(), []
    for name in ("macro", "closeups"):
        overlaps = []
        for source in scan(data / name):
            image = read_photo(source.path).as_bytes()
            circle, limbus = hough.find_iris(image)[0], detector.photos([image], 1)[0]["iris"][0]
            overlaps.append(ellipse.iou(circle, limbus))
            tiles.append(drawing.close_up(image, [(limbus, drawing.IRIS), (circle, drawing.PUPIL)], 120))
        yield {
            "set": name,
            "photos": len(overlaps),
            "circle is the iris (IoU over 0.7)": np.mean(np.array(overlaps) > 0.7),
        }
    tiles += [tiles[0] * 0] * (-len(tiles) % 10)
    files.write(
        Path("runs/hough.png"), encode(np.vstack([np.hstack(tiles[at : at + 10]) for at in range(0, len(tiles), 10)]))
    )


def classical(data: Path, scratch: Path) -> Rows:
    for model in ("kmeans", "double_kmeans", "blue_diff", "threshold"):
        scores = {
            by: eyenet.evaluate(data / "portraits", scratch / f"{model}-{by}", model=model, locator=by).scores
            for by in ("hough", "net")
        }
        yield {"model": model, **{f"locator={by}": found["pupil_iou"] for by, found in scores.items()}}


if __name__ == "__main__":
    main(recipe, ablations, sweep, circles, classical)
