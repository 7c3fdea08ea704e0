import numpy as np
import pytest
from eyes import pupil_overlaps, save

import eyenet
from eyenet import ellipse
from eyenet.classic import hough, pupil
from eyenet.synthetic.render import render
from eyenet.synthetic.scenes import portrait


@pytest.mark.parametrize(("size", "iris_px"), [((80, 100), 45), ((600, 900), 330), ((400, 600), 90)])
def test_hough_needs_no_radius(size, iris_px):
    eyes = [render(portrait(seed, size, iris_px)) for seed in range(3)]
    assert np.median([ellipse.iou(hough.find_iris(eye.image)[0], eye.iris) for eye in eyes]) > 0.85


def test_hough_finds_nothing_on_a_blank_photo():
    assert not hough.find_iris(np.full((100, 100), 90, np.uint8))[0].known


def test_blue_diff_keeps_only_what_is_both_dark_and_blue():
    crop, middle = (
        np.full((80, 80, 3), (110, 70, 40), np.uint8),
        ellipse.coverage(ellipse.circle(39.5, 39.5, 24), (80, 80)) > 0.5,
    )
    crop[:22] = 150, 190, 250  # the sky's reflection: blue, but bright
    crop[60:] = 30, 18, 10  # a shadow: dark, but brown
    crop[middle] = 15, 18, 30
    assert pupil.kmeans(crop)[62, 40]
    assert (pupil.blue_diff(crop) == middle).all()


@pytest.mark.parametrize("colour", [True, False])
@pytest.mark.parametrize("method", pupil.METHODS)
def test_each_method_is_a_model_of_predict(tmp_path, method, colour):
    eyes = [render(portrait(seed, colour=colour)) for seed in (1, 2, 3)]
    for number, eye in enumerate(eyes):
        blue = eye.image.copy()
        if colour:
            blue[ellipse.coverage(eye.pupil, blue.shape[:2]) > 0.5] = 4, 6, 14
        save(tmp_path / "in" / f"{number}.png", blue)
    table = eyenet.predict(tmp_path / "in", tmp_path / "out", model=method, workers=1).photos()
    assert np.median(pupil_overlaps(table, eyes)) > 0.7


def test_explore_shows_every_exploration(tmp_path, labelled):
    page = (eyenet.explore(labelled / "1.png", tmp_path).output / "report.html").read_text()
    for title in (
        "Hough",
        "bilateral",
        "Scalar gain",
        "Otsu",
        "Mid-line",
        "Red threshold",
        "Canny",
        "blue-diff",
        "two inputs",
        "Edge Explorer",
    ):
        assert title in page


def test_explore_copes_with_a_blank_photo(tmp_path):
    eyenet.explore(save(tmp_path / "blank.png", np.zeros((50, 70), np.uint8)), tmp_path / "out")
    assert "No iris was found" in (tmp_path / "out/report.html").read_text()
