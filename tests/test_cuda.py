import json

import cv2
import numpy as np
import pytest
import torch
from eyes import pupil_overlaps

import eyenet
from eyenet.exemplars import cover
from eyenet.exemplars.search import Search, thumbnail
from eyenet.models.file import load_model
from eyenet.pipeline.engine import Engine

pytestmark = pytest.mark.cuda


def test_scores_agree_with_the_cpus(labelled, tmp_path):
    cpu, cuda = (eyenet.evaluate(labelled, tmp_path / device, device=device).scores for device in ("cpu", "cuda"))
    assert cuda["pupil_iou"] == pytest.approx(cpu["pupil_iou"], abs=0.005)


@pytest.mark.parametrize("workers", [1, 3])
def test_a_video_is_measured(video, eyes, tmp_path, workers):
    outcome = eyenet.predict(video, tmp_path, device="cuda", workers=workers)
    assert pupil_overlaps(outcome.frames("eye.mp4"), eyes).min() > 0.93
    assert json.loads((tmp_path / "run.json").read_text())["device"] == "cuda"


def test_results_do_not_depend_on_the_workers(labelled, tmp_path):
    one, many = (eyenet.predict(labelled, tmp_path / str(count), device="cuda", workers=count) for count in (1, 4))
    assert one.photos().equals(many.photos())


def test_a_full_gpu_shrinks_the_batch(eyes):
    views, device = (
        np.stack([cv2.resize(eye.image, (80, 80)) for eye in eyes]).reshape(240, 80, 80, -1),
        torch.device(0),
    )
    roomy, cramped = (Engine(load_model("shipped"), device) for _ in range(2))
    expected, cramped.batch = roomy(views)[1], 2**14
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + 2**30
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        assert cramped(views)[1] == pytest.approx(expected, abs=0.01)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert cramped.batch < 2**14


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
    quick = {"steps": 24, "rendered_pool": 20, "replay": 2}
    assert eyenet.train(labelled, tmp_path, experiment="adapt", device="cuda", **quick).scores["held_out_iou"] > 0.93


def test_frames_are_picked(video, tmp_path):
    eyenet.pick_exemplars(video, tmp_path, device="cuda", workers=2)
    assert len(list((tmp_path / "images").iterdir())) == 30
