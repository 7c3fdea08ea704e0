from dataclasses import replace

import numpy as np
import pytest
import torch

from eyenet import ellipse
from eyenet.live import Live
from eyenet.models.file import SHIPPED, load_model
from eyenet.pipeline.detector import Detector, Tracker
from eyenet.pipeline.engine import Engine
from eyenet.readings import CLOSED, NO_EYE, OK
from eyenet.synthetic.geometry import Camera, Pose
from eyenet.synthetic.render import render
from eyenet.synthetic.scenes import portrait, random_scene


@pytest.fixture(scope="module")
def detector():
    return Detector()


def test_the_shipped_weights_are_small():
    assert SHIPPED.stat().st_size < 3_000_000


def test_clean_pupils_are_measured_to_a_fraction_of_a_pixel(detector):
    eyes = [render(portrait(seed, (200, 260), 64 + 2 * seed, colour=seed % 2)) for seed in range(24)]
    found, truth = (
        np.concatenate(detector.photos([eye.image for eye in eyes]))["pupil"],
        np.array([eye.pupil for eye in eyes]),
    )
    assert abs(np.mean(ellipse.diameter(found) / ellipse.diameter(truth)) - 1) < 0.005
    assert np.hypot(*(found - truth)[:, :2].T).mean() < 0.1


def test_hard_eyes_are_mostly_right_and_confidence_ranks_the_errors(detector):
    eyes = [
        eye
        for seed in range(90_000_000, 90_000_120)
        if (eye := render(random_scene(seed, (160, 160), 64))).pupil_visible > 0.6
    ]
    found = np.concatenate(detector.photos([eye.image for eye in eyes], 1))
    overlaps = np.array([ellipse.iou(eye.pupil, reading["pupil"]) for eye, reading in zip(eyes, found, strict=True)])
    doubted, trusted = np.array_split(overlaps[np.argsort(found["confidence"])], 2)
    assert overlaps.mean() > 0.85
    assert 1 - trusted.mean() < (1 - doubted.mean()) / 2


def test_a_small_eye_is_found_in_a_corner(detector):
    eye = render(replace(portrait(4, colour=False), camera=Camera((480, 640), (540, 90), 32)))
    (found,) = detector.photos([eye.image])
    assert ellipse.iou(found["pupil"][0], eye.pupil) > 0.8


def test_shut_and_absent_eyes_give_no_pupil(detector):
    shut = render(replace(portrait(1, colour=False), pose=Pose(closure=1))).image
    found = np.concatenate(detector.photos([shut, np.zeros((90, 120), np.uint8), np.full((1, 1, 3), 200, np.uint8)]))
    assert found["status"].tolist() == [CLOSED, NO_EYE, NO_EYE]


def test_two_eyes_keep_their_order_while_one_winks(detector, eyes):
    pairs = list(zip(eyes[20:60], eyes[50:90], strict=True))
    images = [np.hstack([left.image, right.image]) for left, right in pairs]
    tracker = Tracker(detector, detector.homes(images[:3], None))
    found = np.concatenate([tracker.frames(images[at : at + 8]) for at in range(0, 40, 8)])
    assert (found["status"][18:21] == [CLOSED, OK]).all()
    for (left, right), (first, second) in zip(pairs, found, strict=True):
        assert second["pupil"][0] == pytest.approx(right.pupil.x + 240, abs=0.5)
        assert left.pupil_visible < 0.9 or first["pupil"][0] == pytest.approx(left.pupil.x, abs=0.5)


def test_live_frames_follow_a_jump_at_once(eyes):
    live, wide = Live(), np.pad(eyes[0].image, ((0, 0), (0, 300)), "edge")
    for shift in (0, 0, 280):
        (found,) = live.measure(np.roll(wide, shift, 1))
        assert found.pupil.x == pytest.approx(eyes[0].pupil.x + shift, abs=0.3)
    assert live.measure(wide * 0)[0].status == "no_eye"


def test_integers_give_the_outlines_that_floats_do(detector, monkeypatch):
    images = [render(portrait(seed, colour=seed % 2)).image for seed in range(12)]
    monkeypatch.setattr("eyenet.pipeline.integer.is_supported", lambda: False)
    integers, floats = (np.concatenate(one.photos(images)) for one in (detector, Detector()))
    for part in ("pupil", "iris"):
        assert integers[part][:, :4] == pytest.approx(floats[part][:, :4], abs=0.5)


def test_running_out_of_memory_shrinks_the_batch():
    engine, views = (
        Engine(load_model("shipped"), torch.device("cpu")),
        np.random.default_rng(0).integers(256, size=(20, 80, 80, 1), dtype=np.uint8),
    )
    expected, model = engine(views), engine.model

    def small_memory(inputs):
        if len(inputs) > 6:
            raise torch.OutOfMemoryError
        return model(inputs)

    engine.model = small_memory
    assert engine(views)[1] == pytest.approx(expected[1], abs=0.03)
    assert engine.batch <= 6
