import json
import shutil
from pathlib import PurePosixPath

import numpy as np
import polars as pl
import pynwb
import pytest

import eyenet
from eyenet.exports import bids
from eyenet.exports.sessions import Session


def test_bids_holds_degrees_sizes_and_blinks(results, scenes, tmp_path):
    eyenet.export(results.output, tmp_path, format="bids", task="rest", eye="left")
    stem = tmp_path / "sub-eye/beh/sub-eye_task-rest_recording-eye1_physio"
    sidecar = json.loads(stem.with_suffix(".json").read_text())
    table = pl.read_csv(
        stem.with_suffix(".tsv.gz"), separator="\t", has_header=False, new_columns=sidecar["Columns"], null_values="n/a"
    )
    assert sidecar["Columns"][:4] == ["timestamp", "x_coordinate", "y_coordinate", "pupil_size"]
    assert (sidecar["SamplingFrequency"], sidecar["RecordedEye"], len(table)) == (pytest.approx(30), "left", 240)
    truth = np.array([(scene.pose.yaw_deg, -scene.pose.pitch_deg, 80 * scene.pose.pupil_ratio) for scene in scenes])
    assert np.nanmedian(np.abs(table[:, 1:4].to_numpy() - truth), 0).max() < 1
    assert len(pl.read_csv(f"{stem}events.tsv.gz", separator="\t", has_header=False)) == 3


def test_uneven_times_go_on_a_grid_with_holes():
    step_s, nearest = bids.on_grid(np.array([5, 5.1, 5.21, 5.3, 5.7, 5.8]))
    assert (step_s, nearest.tolist()) == (pytest.approx(0.1), [0, 1, 2, 3, -1, -1, -1, 4, 5])


def test_bids_names_never_clash():
    names = ["s_1/a.mp4", "s_1/b.mp4", "s-1/a.mp4", "raw/sub-07_ses-2_task-read_run-03.avi"]
    assert bids.stems([Session(PurePosixPath(name), []) for name in names], "x") == [
        "sub-s1x9c001e/beh/sub-s1x9c001e_task-x_run-1",
        "sub-s1x9c001e/beh/sub-s1x9c001e_task-x_run-2",
        "sub-s1x7be629/beh/sub-s1x7be629_task-x",
        "sub-07/ses-2/beh/sub-07_ses-2_task-read_run-03",
    ]


def test_nwb_is_valid_and_reads_back(results, tmp_path):
    path = eyenet.export(results.output, tmp_path, format="nwb").output / "eye.mp4.nwb"
    assert pynwb.validate(path=path) == []
    with pynwb.NWBHDF5IO(path) as file:
        content = file.read()
        series = content.processing["behavior"]["PupilTracking"]["eye0_pupil_diameter"]
        assert series.data[:] == pytest.approx(results.frames("eye.mp4")["pupil_corrected_px"].to_numpy(), nan_ok=True)
        assert (series.rate, len(content.intervals["eye0_closures"])) == (pytest.approx(30), 3)


def test_pupil_player_gets_both_eyes_in_its_own_conventions(video, eyes, tmp_path):
    (folder := tmp_path / "000").mkdir()
    for eye in (0, 1):
        shutil.copy(video, folder / f"eye{eye}.mp4")
        np.save(folder / f"eye{eye}_timestamps.npy", 100 + np.arange(240) / 30 + eye / 100)
    np.save(folder / "world_timestamps.npy", 100 + np.arange(8.0))
    (folder / "info.player.json").write_text("{}")
    eyenet.export(eyenet.predict(folder, tmp_path / "out").output, tmp_path / "pupil", format="pupil")
    table = pl.read_csv(tmp_path / "pupil/pupil_positions.csv")
    row, truth = table.row(0, named=True), eyes[0].pupil
    assert table.shape == (480, 34)
    assert table["eye_id"][:4].to_list() == [0, 1, 0, 1]
    assert table["world_index"][[0, 60, -1]].to_list() == [0, 1, 7]
    assert (row["norm_pos_x"], row["norm_pos_y"]) == pytest.approx((truth.x / 240, 1 - truth.y / 180), abs=0.002)
    assert (row["ellipse_axis_a"], row["ellipse_axis_b"]) == pytest.approx((truth.minor, truth.major), abs=0.6)
    assert np.sin(row["theta"]) * np.cos(row["phi"]) == pytest.approx(row["circle_3d_normal_x"], abs=1e-4)


def test_an_export_replaces_only_its_own_files(results, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    eyenet.export(results.output, tmp_path, task="a")
    eyenet.export(results.output, tmp_path, task="b", overwrite=True)
    assert not list(tmp_path.rglob("*task-a*")) and (tmp_path / "notes.txt").read_text() == "mine"
    (tmp_path / "pupil_positions.csv").write_text("mine")
    with pytest.raises(eyenet.InputError, match="did not write"):
        eyenet.export(results.output, tmp_path, format="pupil", overwrite=True)
