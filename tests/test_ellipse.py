import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eyenet import ellipse, window
from eyenet.ellipse import Ellipse

ellipses = st.builds(
    lambda x, y, major, share, angle: Ellipse(x, y, major, major * share, angle),
    *(st.floats(*limits) for limits in ((40, 60), (40, 60), (16, 70), (0.4, 1), (0, 179))),
)


def test_the_angle_runs_from_x_toward_y():
    assert ellipse.outline(Ellipse(10, 20, 8, 2, 90), 4)[0] == pytest.approx([10, 24])


def test_iou_of_circles_matches_geometry():
    assert ellipse.iou(ellipse.circle(0, 0, 10), ellipse.circle(0, 0, 20)) == pytest.approx(0.25)
    lens = 2 * np.pi / 3 - np.sqrt(3) / 2  # unit circles, one radius apart
    assert ellipse.iou(ellipse.circle(0, 0, 2), ellipse.circle(1, 0, 2)) == pytest.approx(
        lens / (2 * np.pi - lens), abs=2e-3
    )
    assert ellipse.iou(ellipse.MISSING, ellipse.circle(0, 0, 2)) == 0


@given(ellipses)
def test_half_an_outline_gives_the_whole(shape):
    assert ellipse.iou(ellipse.fit(ellipse.outline(shape, 40)[:20]), shape) > 0.995


@given(ellipses)
def test_a_mask_gives_back_its_ellipse_without_shrinking(shape):
    found = ellipse.from_coverage(ellipse.coverage(shape, (100, 100)))
    assert found[:4] == pytest.approx(shape[:4], abs=0.2)


@given(ellipses, st.floats(90, 400))
def test_a_crop_shows_the_ellipse_where_its_map_says(shape, side):
    square = np.array([50, 50, side])
    crop = window.crop(ellipse.coverage(shape, (100, 100)), square, 200)
    found = ellipse.transform(ellipse.from_coverage(crop), window.to_image(square, 200))
    assert found[:2] == pytest.approx(shape[:2], abs=0.1)


def test_points_on_a_line_give_no_ellipse():
    assert np.isnan(ellipse.fit(np.column_stack([np.arange(8.0), np.arange(8.0)]))).all()
