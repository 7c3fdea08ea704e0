import json
import math
import pickle
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import polars as pl
import pytest
import torch
from eyes import contents, save
from hypothesis import given
from hypothesis import strategies as st

import eyenet
from eyenet import ellipse
from eyenet.formats import columns
from eyenet.formats.label import Label
from eyenet.formats.label_table import write_labels
from eyenet.formats.labels import read_labels
from eyenet.media.photos import read_photo
from eyenet.models.file import load_model
from eyenet.models.mlp import MLP, STANDARDISATIONS, logistic_cost, penalty
from eyenet.pipeline.detector import Detector
from eyenet.training import fit
from eyenet.training.crops import Crops, cut_crops
from eyenet.training.examples import split
from eyenet.training.mlp_task import FullBatchTask, MinibatchTask

SMALL = {"model__hidden": 16, "steps": 20, "workers": 1, "device": "cpu"}


@pytest.fixture(scope="module")
def crops(labelled):
    return cut_crops(read_labels(labelled)[:12], Detector())


def test_the_cost_is_the_hand_computed_one():
    logits, masks = torch.tensor([[0.0, math.log(3)], [math.log(3), 0.0]]), torch.tensor([[1.0, 1], [0, 0]])
    model = MLP(hidden=1, blue_diff=False)
    for name, value in model.named_parameters():
        value.data.fill_(9 if name.endswith("bias") else 0.5)
    # Outputs 1/2, 3/4, 3/4, 1/2; and 12,800 weights of a half.
    expected = -math.log(0.5 * 0.75 * 0.25 * 0.5) / 2 + 0.32 / 4 * 12_800 * 0.25
    assert (logistic_cost(logits, masks) + penalty(model.squared_weights(), 0.32, 2)).item() == pytest.approx(expected)


@pytest.mark.parametrize("standardise", STANDARDISATIONS)
def test_each_standardisation_has_its_range(crops, standardise):
    model = MLP([8, 4], standardise=standardise)
    model.calibrate(crops.images)
    features = model.features(crops.images)
    assert model(features).shape == (12, 6400)
    if standardise in ("none", "method_two"):
        assert (features.min(), features.max()) == (0, 255 if standardise == "none" else 1)
    else:
        assert features.mean(0).abs().max() < 1e-3


def test_the_row_space_gives_the_costs_and_weights_of_plain_descent(crops, tmp_path):
    train, held_out, models = Crops(crops.bordered[:8]), Crops(crops.bordered[8:]), []
    for _ in range(2):
        torch.manual_seed(0)
        models.append(MLP(10))
    plain, task = (
        models[0],
        FullBatchTask(models[1], train, held_out, optimiser="fixed_step", steps=8, rate=0.01, strength=5),
    )
    fit.Fitter(tmp_path, torch.device("cpu"))(task, "task")
    optimiser = torch.optim.SGD(plain.parameters(), 0.01)

    def cost(data, strength):
        return logistic_cost(plain(plain.features(data.images)), data.masks) + penalty(
            plain.squared_weights(), strength, 8
        )

    for _ in range(8):
        optimiser.zero_grad()
        cost(train, 5).backward()
        optimiser.step()
    assert task.history[-1] == pytest.approx(
        {"step": 8, "train_cost": cost(train, 5).item(), "validation_cost": cost(held_out, 0).item()}, rel=1e-3
    )
    assert torch.allclose(task.trained_model().layers[0].weight, plain.layers[0].weight, atol=1e-4)


@given(st.lists(st.integers(0, 9), min_size=2).filter(lambda subjects: len(set(subjects)) > 1), st.integers(0, 99))
def test_no_subject_is_on_both_sides(subjects, seed):
    labels = [Label(Path(f"{at}.png"), subject=f"s{subject}") for at, subject in enumerate(subjects)]
    train, held_out = split(labels, 0.2, seed)
    assert train and held_out and len(train) + len(held_out) == len(labels)
    assert not {label.subject for label in train} & {label.subject for label in held_out}


def test_the_default_mlp_beats_the_mean_mask_and_predicts(command, labelled, tmp_path):
    status, printed = command(
        "train", f"data={labelled}", f"output={tmp_path / 'mlp'}", "steps=150", "batch_size=16", "model.hidden=64"
    )
    scores = json.loads((tmp_path / "mlp/run.json").read_text())["scores"]
    assert status == 0
    assert "mean mask" in printed and "shipped" in printed
    assert scores["held_out_iou"] > scores["mean_mask_iou"] + 0.05
    assert eyenet.evaluate(labelled, tmp_path / "scores", model=tmp_path / "mlp/model.pt").scores["pupil_iou"] > 0.75


def test_the_papers_recipe_drives_the_training_cost_down(labelled, tmp_path):
    scores = eyenet.train(labelled, tmp_path, experiment="paper", model__hidden=300, train_size=6).scores
    assert scores["train_cost"] < 0.12 < scores["validation_cost"]


def test_an_interrupted_run_ends_as_a_whole_one_does(labelled, tmp_path, monkeypatch):
    whole = eyenet.train(labelled, tmp_path / "whole", seed=0, **{**SMALL, "steps": 40})
    monkeypatch.setattr(fit, "CHECKPOINT_EVERY_S", -1)
    real, steps = MinibatchTask.training_step, []

    def counted(task, batch):
        steps.append(task.global_step)
        if len(steps) == 26:
            raise RuntimeError("power cut")
        return real(task, batch)

    monkeypatch.setattr(MinibatchTask, "training_step", counted)
    with pytest.raises(RuntimeError, match="power cut"):
        eyenet.train(labelled, tmp_path / "cut", seed=0, **{**SMALL, "steps": 40})
    resumed = eyenet.train(labelled, tmp_path / "cut", seed=0, **{**SMALL, "steps": 40})
    assert steps[26:] == list(range(24, 40))
    assert contents(resumed.output) == contents(whole.output)


def test_a_sweep_keeps_the_best_by_validation(labelled, tmp_path):
    grid = {"model.hidden": [4, 24], "lambda": [0, 0.32]}
    outcome = eyenet.sweep(labelled, tmp_path, grid, optimiser="fixed_step", steps=10, train_size=10)
    table = pl.read_csv(tmp_path / "sweep.csv")
    assert table.select("model.hidden", "lambda").rows() == [(4, 0), (4, 0.32), (24, 0), (24, 0.32)]
    assert outcome.model.read_bytes() == (tmp_path / table.sort("validation_cost")["run"][0] / "model.pt").read_bytes()


def test_adapting_learns_the_labels_and_keeps_the_rest(labelled, tmp_path):
    truth, folder = read_labels(labelled), tmp_path / "labels"
    blurred = [save(folder / one.path.name, cv2.GaussianBlur(read_photo(one.path).pixels, (0, 0), 3)) for one in truth]
    wide = [ellipse.circle(*one.pupil[:2], 1.4 * one.pupil.major) for one in truth]
    write_labels(folder, [Label(path, pupil=pupil) for path, pupil in zip(blurred, wide, strict=True)])
    outcome = eyenet.train(folder, tmp_path / "model", experiment="adapt", steps=36, batch_size=16, rendered_pool=20)
    assert outcome.scores["held_out_iou"] > outcome.scores["shipped_iou"] + 0.05
    irises = eyenet.predict(labelled, tmp_path / "out", model=outcome.model).photos().select(columns.IRIS).to_numpy()
    assert np.mean([ellipse.iou(one.iris, iris) for one, iris in zip(truth, irises, strict=True)]) > 0.93


def test_a_unet_trains_from_nothing(labelled, tmp_path):
    settings = {
        "model__widths": [8, 8, 8],
        "steps": 36,
        "batch_size": 8,
        "rendered_pool": 10,
        "rate": 0.02,
        "replay": 2,
        "compile": False,
    }
    outcome = eyenet.train(labelled, tmp_path, model="unet", workers=1, **settings)
    costs = pl.read_csv(tmp_path / "metrics.csv")["train_cost"]
    assert costs[-3:].mean() < 0.8 * costs[0]
    assert load_model(outcome.model).settings == {"widths": [8, 8, 8]}


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_opening_a_model_runs_no_code(tmp_path):
    (tmp_path / "model.pt").write_bytes(pickle.dumps(Trap(tmp_path / "ran"), 2))
    with pytest.raises(eyenet.InputError, match="not an eyenet model"):
        load_model(tmp_path / "model.pt")
    assert not (tmp_path / "ran").exists()


def test_two_processes_train_one_model(labelled, tmp_path):
    words = [
        f"data={labelled}",
        f"output={tmp_path / 'é, 1'}",
        "processes=2",
        "device=cpu",
        "steps=20",
        "model.hidden=16",
    ]
    printed = subprocess.run(
        [sys.executable, "-m", "eyenet", "train", *words], capture_output=True, text=True, check=True
    ).stdout
    costs = pl.read_csv(tmp_path / "é, 1/metrics.csv")
    assert printed.count("Held-out") == 1
    assert costs["step"][-1] == 20
    assert costs["train_cost"][-1] < costs["train_cost"][0]


def test_submitit_runs_shards_and_sweeps(command, labelled, tmp_path):
    launcher = "hydra/launcher=submitit_local"
    assert (
        command("predict", "-m", launcher, "shard=0/2,1/2", f"input={labelled}", f"output={tmp_path / 'shards'}")[0]
        == 0
    )
    assert contents(tmp_path / "shards") == contents(eyenet.predict(labelled, tmp_path / "whole").output)
    words = [f"data={labelled}", f"output={tmp_path / 'sweep'}", "model.hidden=4,8", "steps=4"]
    assert command("train", "-m", launcher, *words)[0] == 0
    assert pl.read_csv(tmp_path / "sweep/sweep.csv")["model.hidden"].to_list() == [4, 8]
