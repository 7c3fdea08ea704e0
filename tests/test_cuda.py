import json

import numpy as np
import pytest
import torch
from eyes import pupil_overlaps

import eyenet
from eyenet.exemplars import cover
from eyenet.exemplars.search import Search, thumbnail

pytestmark = pytest.mark.cuda


def test_scores_agree_with_the_cpus(labelled, tmp_path):
    cpu, cuda = (eyenet.evaluate(labelled, tmp_path / device, device=device).scores for device in ("cpu", "cuda"))
    assert cuda["pupil_iou"] == pytest.approx(cpu["pupil_iou"], abs=0.005)


@pytest.mark.parametrize("workers", [1, 3])
def test_a_video_is_measured(video, eyes, tmp_path, workers):
    outcome = eyenet.predict(video, tmp_path, device="cuda", workers=workers)
    assert pupil_overlaps(outcome.frames("eye.mp4"), eyes).min() > 0.93
    assert json.loads((tmp_path / "run.json").read_text())["device"] == "cuda"


@pytest.mark.parametrize("faiss", [True, False])
def test_the_cover_is_the_papers(eyes, faiss):
    search, frames = Search(torch.device("cuda"), faiss), np.array([thumbnail(eye.image) for eye in eyes] * 20)
    if faiss and search.library != "faiss-cuda":
        pytest.skip("Faiss on CUDA: not verified")
    assert (
        cover.cover(frames, np.arange(len(frames)), 0.03, search).tolist()
        == cover.scan(frames, 0.03).exemplars.tolist()
    )


@pytest.mark.parametrize("recipe", [{}, {"experiment": "paper"}])
def test_the_mlp_costs_what_it_does_on_the_cpu(labelled, tmp_path, recipe):
    cpu, cuda = (
        eyenet.train(labelled, tmp_path / device, device=device, model__hidden=16, steps=5, **recipe).scores
        for device in ("cpu", "cuda")
    )
    assert cuda["train_cost"] == pytest.approx(cpu["train_cost"], rel=0.05)


def test_adapting_keeps_a_good_model_good(labelled, tmp_path):
    assert (
        eyenet.train(labelled, tmp_path, experiment="adapt", steps=24, rendered_pool=20, device="cuda").scores[
            "held_out_iou"
        ]
        > 0.93
    )
