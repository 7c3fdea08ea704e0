import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eyenet
from eyenet.formats import columns
from eyenet.measure import cleaning, eye_fit, gaze, hard_frames, lids, recording, regression
from eyenet.measure.eye_model import EyeModel, Lens
from eyenet.readings import CLOSED, OK, UNSURE
from eyenet.synthetic.recording import WIDE_OPEN, look_around, write_video
from eyenet.synthetic.render import render

EYE, LENS, DOWN = EyeModel(110, 80, 35, 60, 2), Lens(96, 96, 283), np.array([0.0, 1])


def samples_of(angles, model=EYE, noise_px=0.05):
    """Exact outlines with a little noise, under lids that follow the eye."""
    samples, rng = np.zeros(len(angles), recording.SAMPLE), np.random.default_rng(0)
    vectors = regression.vectors(angles)
    for name, outlines in (
        ("pupil", model.pupil(LENS, vectors, np.full(len(angles), 12))),
        ("iris", model.limbus(LENS, vectors)),
    ):
        samples[name] = outlines + rng.normal(0, noise_px, outlines.shape)
    samples["time_s"], samples["confidence"] = np.arange(len(angles)) / 60, 0.95
    samples["lids"][..., 0] = [80, 110, 140]
    samples["lids"][..., 1] = (
        [[50], [110]] - 0.6 * angles[:, 1, None, None] + 0.1 * angles[:, 0, None, None] * [-1, 0, 1]
    )
    return samples


def glances(count, seed=0):
    return np.random.default_rng(seed).uniform(-28, 28, (count, 2))


@given(st.floats(-40, 40), st.floats(-35, 35), st.floats(5, 20))
def test_solving_undoes_the_projection(azimuth, elevation, radius):
    truth = regression.vectors(np.array([[azimuth, elevation]]))
    found, size = EYE.solve(LENS, EYE.pupil(LENS, truth, np.array([radius])))
    assert regression.apart_deg(found, truth) < 0.05
    assert size == pytest.approx(radius, rel=1e-3)


@pytest.mark.parametrize("model", [EYE, EyeModel(90, 100, 30, 24, -3)], ids=["person", "mouse"])
def test_the_five_numbers_are_recovered_under_perspective(model):
    samples = samples_of(glances(400), model)
    found = eye_fit.fit(samples["pupil"].astype(float), samples["iris"].astype(float), LENS)
    assert list(found.model) == pytest.approx(list(model), abs=0.6)


def test_a_motionless_eye_gets_no_gaze_and_a_reason():
    found = gaze.estimate(samples_of(glances(400) / 30), None, DOWN, LENS)
    assert np.isnan(found.vectors).all()
    assert "spreads too little" in found.facts["stretches"][0]["no_gaze_because"]


def test_a_slipped_headset_is_refitted_from_there():
    angles = glances(1200)
    samples = np.concatenate([samples_of(angles[:700]), samples_of(angles[700:], EYE._replace(centre_y_px=92))])
    samples["time_s"] = np.arange(1200) / 60
    found = gaze.estimate(samples, None, DOWN, LENS)
    assert [stretch["first_frame"] for stretch in found.facts["stretches"]] == pytest.approx([0, 700], abs=3)
    assert regression.apart_deg(found.vectors, regression.vectors(angles)).mean() < 0.5


def thumbnails_of(samples):
    rows, columns_ = np.mgrid[: hard_frames.THUMBNAIL[1], : hard_frames.THUMBNAIL[0]] * 12
    spots = np.hypot(columns_.ravel() - samples["pupil"][:, :1], rows.ravel() - samples["pupil"][:, 1:2])
    return gaze.Thumbnails(np.arange(len(samples)), (200 - 180 * np.exp(-((spots / 30) ** 2))).astype(np.uint8))


def test_the_tree_bounds_a_wild_outline():
    samples = samples_of(angles := glances(2000))
    thumbnails, hard = thumbnails_of(samples), np.s_[::50]
    samples["confidence"][hard], samples["iris"][hard] = 0.5, np.nan
    samples["pupil"][hard, 0] += 25
    free, bound = (
        regression.apart_deg(gaze.estimate(samples, given_, DOWN, LENS).vectors, regression.vectors(angles))[
            hard
        ].mean()
        for given_ in (None, thumbnails)
    )
    assert bound < free / 2


@pytest.mark.parametrize("lids_follow", [True, False])
def test_lids_give_gaze_only_where_they_prove_to(lids_follow):
    samples = samples_of(angles := glances(1000))
    thumbnails, hidden = thumbnails_of(samples), np.s_[::20]
    samples["status"][hidden], samples["pupil"][hidden] = UNSURE, np.nan
    if not lids_follow:
        samples["lids"] = np.random.default_rng(1).permutation(samples["lids"])
    found = gaze.estimate(samples, thumbnails, DOWN, LENS)
    assert (found.source[hidden] == (gaze.FROM_LIDS if lids_follow else gaze.FROM_NOTHING)).all()
    assert not lids_follow or regression.apart_deg(found.vectors, regression.vectors(angles))[hidden].mean() < 1


def test_rendered_gaze_to_40_degrees_and_a_steady_pupil(tmp_path):
    scenes = [
        replace(scene, pose=replace(scene.pose, pupil_ratio=0.4))
        for scene in look_around(800, replace(WIDE_OPEN, clean=True), 40)[::10]
    ]
    scenes = [scene for scene in scenes if not scene.pose.closure]
    write_video(tmp_path / "eye.mp4", (render(scene).image for scene in scenes))
    rows = [f"{at};{at};{scene.pose.yaw_deg};{scene.pose.pitch_deg}" for at, scene in enumerate(scenes[:9])]
    (tmp_path / "targets.csv").write_text("\n".join(["first_frame;last_frame;azimuth_deg;elevation_deg", *rows]))
    outcome = eyenet.predict(tmp_path / "eye.mp4", tmp_path / "out", targets=tmp_path / "targets.csv", mm_per_px=0.15)
    table = outcome.frames("eye.mp4")
    assert (
        regression.apart_deg(
            table.select(columns.GAZE).to_numpy(), np.array([scene.pose.gaze for scene in scenes])
        ).mean()
        < 0.5
    )
    assert table["pupil_mm"].std() < 0.01 * table["pupil_mm"].mean()
    assert table["pupil_mm"].mean() == pytest.approx(32 * 0.15, rel=0.01)
    assert table["calibrated_azimuth_deg"].to_list() == pytest.approx([scene.pose.yaw_deg for scene in scenes], abs=1)
    assert (
        json.loads((outcome.output / "recordings/eye.mp4.json").read_text())["eyes"][0]["calibration"][
            "leave_one_out_error_deg"
        ]
        < 1
    )


def test_blinks_and_the_lid_opening_of_a_video(results):
    blinks = results.blinks("eye.mp4")
    assert blinks["kind"].to_list() == ["blink"] * 3
    assert blinks["onset_s"].to_list() == pytest.approx(np.array([38, 113, 188]) / 30, abs=0.04)
    assert blinks["duration_s"].to_list() == pytest.approx([0.13] * 3, abs=0.04)


def test_lid_margins_are_where_they_were_drawn(labelled, tmp_path):
    assert eyenet.predict(labelled, tmp_path).photos()["lid_opening_px"].median() == pytest.approx(2.25 * 32, abs=2.5)


def test_closures_are_told_apart():
    status = np.array([CLOSED, OK, CLOSED, UNSURE, CLOSED, OK, *[CLOSED] * 9, OK])
    found = lids.closures(status, np.arange(16) / 10)
    assert found["kind"].tolist() == ["incomplete", "blink", "long_closure"]
    assert found["duration_s"] == pytest.approx([0.1, 0.3, 0.9])


@pytest.mark.parametrize("fps", [15, 25, 200, 1000])
def test_cleaning_drops_spikes_and_bridges_only_short_gaps(fps):
    times_s = np.arange(20 * fps) / fps
    truth = 30 + 3 * np.sin(times_s)
    raw = truth + np.random.default_rng(0).normal(0, 0.03, len(truth))
    raw[3 * fps] += 12
    raw[(times_s >= 6) & (times_s < 6.04)] = raw[(times_s > 10) & (times_s < 11)] = np.nan
    clean = cleaning.clean(times_s, raw)
    assert np.nanmax(np.abs(clean - truth)) < 0.2
    assert np.isnan(clean[(times_s > 10) & (times_s < 11)]).all()
    assert np.isfinite(clean[((times_s > 4) & (times_s < 9.8)) | (times_s > 11.2)]).all()
