import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from eyes import contents, pupil_overlaps, save
from PIL import Image

import eyenet
from eyenet import ellipse, files
from eyenet.batch.pool import open_pool
from eyenet.media import segments
from eyenet.media.video import Recording
from eyenet.pipeline.engine import Engine
from eyenet.synthetic.render import render
from eyenet.synthetic.scenes import portrait


@pytest.fixture
def photos(tmp_path, labelled):
    for name in ("a/eye.png", "b/eye.png", "b/other.PNG"):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(labelled / f"{len(name) + ord(name[0]) % 2}.png", tmp_path / "in" / name)
    return tmp_path / "in"


def test_a_video_gets_a_true_row_for_every_frame(results, eyes):
    table = results.frames("eye.mp4")
    assert table["time_s"].to_numpy() == pytest.approx(np.arange(240) / 30, abs=1e-5)
    assert pupil_overlaps(table, eyes).min() > 0.93
    assert table.filter(status="closed")["pupil_x_px"].count() == 0
    assert sum(1 for _ in Recording(results.output / "overlays/eye.mp4.mp4").decode()) == 240


def test_a_large_photos_mask_follows_the_edge(tmp_path):
    eye = render(portrait(2, (900, 1300), 520))
    eyenet.predict(save(tmp_path / "eye.png", eye.image), tmp_path / "out")
    mask = Image.open(tmp_path / "out/masks/eye.png.png")
    assert mask.mode == "P"
    truth = [(eye.opening > 0.5) & (ellipse.coverage(shape, (900, 1300)) > 0.5) for shape in (eye.iris, eye.pupil)]
    for part, (region, least) in enumerate(zip([eye.opening > 0.5, *truth], (0.88, 0.97, 0.98), strict=True), 1):
        found = np.array(mask) >= part
        assert (found & region).sum() / (found | region).sum() > least


def test_bad_files_are_named_and_the_rest_finish(command, photos, tmp_path):
    (photos / "empty.jpg").touch()
    (photos / "text.mp4").write_text("not a video")
    (photos / "cut.png").write_bytes((photos / "a/eye.png").read_bytes()[:900])
    for ignored in ("._eye.png", "notes.txt"):
        (photos / ignored).write_text("skip me")
    (photos / "a/loop").symlink_to(photos)
    status, printed = command("predict", f"input={photos}", f"output={tmp_path / 'out'}")
    assert status == 1
    assert all(name in printed for name in ("empty.jpg", "text.mp4", "cut.png"))
    outcome = eyenet.predict(photos, tmp_path / "out")
    assert dict(outcome.photos().select("source", "status").rows()) == {
        **dict.fromkeys(["a/eye.png", "b/eye.png", "b/other.PNG"], "ok"),
        **dict.fromkeys(["cut.png", "empty.jpg"], "unreadable"),
    }
    assert outcome.frames("text.mp4")["status"].to_list() == ["unreadable"]


def test_a_rerun_redoes_only_what_changed_and_never_reads_its_output(photos, labelled):
    before = eyenet.predict(photos, photos / "out").photos()
    stamp = files.stamp(photos / "out/masks/b/eye.png.png")
    shutil.copy(labelled / "30.png", photos / "a/eye.png")
    after = eyenet.predict(photos, photos / "out").photos()
    assert after[1:].equals(before[1:])
    assert after["pupil_major_px"][0] != before["pupil_major_px"][0]
    assert files.stamp(photos / "out/masks/b/eye.png.png") == stamp


def test_other_settings_are_refused_unless_overwriting(photos, tmp_path):
    eyenet.predict(photos, tmp_path / "out")
    with pytest.raises(eyenet.InputError, match=r"other settings \(model\)"):
        eyenet.predict(photos, tmp_path / "out", model="threshold")
    eyenet.predict(photos, tmp_path / "out", model="threshold", overwrite=True)
    assert json.loads((tmp_path / "out/run.json").read_text())["model"] == "threshold"


def test_a_users_own_files_are_never_overwritten(photos, tmp_path):
    save(tmp_path / "out/masks/mine.png", np.zeros((4, 4), np.uint8))
    with pytest.raises(eyenet.InputError, match="did not write"):
        eyenet.predict(photos, tmp_path / "out", overwrite=True)


def test_overwriting_spares_what_a_user_added(photos, tmp_path):
    eyenet.predict(photos, tmp_path / "out")
    save(tmp_path / "out/masks/mine.png", np.zeros((4, 4), np.uint8))
    eyenet.predict(photos, tmp_path / "out", masks=False, overwrite=True)
    assert list(contents(tmp_path / "out/masks", "**/*.png")) == ["mine.png"]


def test_a_photo_has_one_row_when_renamed_and_keeps_it_when_moved_away(photos, tmp_path):
    def sources(root):
        return eyenet.predict(root, tmp_path / "out").photos()["source"].to_list()

    sources(photos)
    (photos / "a/eye.png").rename(photos / "a/new.png")
    (photos / "b/other.PNG").unlink()
    assert sources(photos) == ["a/new.png", "b/eye.png", "b/other.PNG"]
    assert sources(photos / "a") == ["b/eye.png", "b/other.PNG", "new.png"]


def test_an_input_that_breaks_the_arithmetic_stops_no_other(photos, tmp_path, monkeypatch):
    save(photos / "odd.png", np.zeros((7, 7), np.uint8))
    (photos / "phone.HEIC").write_bytes(b"ftypheic")
    monkeypatch.setattr("eyenet.batch.photos.encode_mask", lambda mask: bytes(1 // (len(mask) - 7)))
    outcome = eyenet.predict(photos, tmp_path / "out", workers=1)
    assert outcome.photos()["status"].to_list() == ["ok"] * 3 + ["unreadable"] * 2
    assert "convert it" in outcome.faults[1]


def test_predicted_masks_are_never_taken_for_labels(photos):
    eyenet.predict(photos, photos / "out")
    with pytest.raises(eyenet.InputError, match="holds no labels"):
        eyenet.evaluate(photos, photos / "scores")


def test_a_full_disk_leaves_nothing_half_written(command, photos, tmp_path, monkeypatch):
    words, real = ("predict", f"input={photos}", f"output={tmp_path / 'out'}", "workers=1"), type(photos).write_bytes

    def fill_up(path, content):
        if "b" in path.parts:
            real(path, content[:20])
            raise OSError(28, "No space left on device")
        return real(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(type(photos), "write_bytes", fill_up)
        assert command(*words)[0] == 3
    assert list(contents(tmp_path / "out/masks", "**/*.png")) == ["a/eye.png.png"]
    assert command(*words)[0] == 0
    assert contents(tmp_path / "out") == contents(eyenet.predict(photos, tmp_path / "whole").output)


def test_a_killed_run_is_completed_by_two_runs_at_once(video, tmp_path):
    for number in range(4):
        (tmp_path / "in").mkdir(exist_ok=True)
        shutil.copy(video, tmp_path / f"in/{number}.mp4")
    words = [
        sys.executable,
        "-m",
        "eyenet",
        "predict",
        f"input={tmp_path / 'in'}",
        f"output={tmp_path / 'out'}",
        "workers=1",
    ]
    with subprocess.Popen(words) as process:
        while not list(tmp_path.glob("out/.eyenet/done/[!.]*.json")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    stamp = files.stamp(tmp_path / "out/videos/0.mp4.csv")
    assert [process.wait() for process in [subprocess.Popen(words) for _ in range(2)]] == [0, 0]
    assert files.stamp(tmp_path / "out/videos/0.mp4.csv") == stamp
    assert contents(tmp_path / "out") == contents(eyenet.predict(tmp_path / "in", tmp_path / "whole", workers=1).output)


def test_shards_and_cores_change_nothing(photos, video, tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "MIN_SEGMENT_FRAMES", 60)
    shutil.copy(video, photos)
    for shard in ("0/2", "1/2"):
        eyenet.predict(photos, tmp_path / "shards", shard=shard, workers=2)
    assert contents(tmp_path / "shards") == contents(eyenet.predict(photos, tmp_path / "whole", workers=1).output)


def _pupil(detector, image):
    return detector.photos([image])[0]["pupil"][0]


def test_one_process_serves_the_network_to_all_workers_as_on_a_gpu():
    eyes = [render(portrait(seed, colour=seed % 2)) for seed in range(8)]
    with open_pool("shipped", "auto", 2, torch.device("cpu"), served=True) as pool:
        found = list(pool.work(_pupil, [eye.image for eye in eyes]))
    assert min(ellipse.iou(eye.pupil, pupil) for eye, pupil in zip(eyes, found, strict=True)) > 0.95


def test_a_failed_network_stops_the_workers_with_its_reason(monkeypatch, eyes):
    monkeypatch.setattr(Engine, "__call__", lambda *_: 1 / 0)
    pool = open_pool("shipped", "auto", 2, torch.device("cpu"), served=True)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"), pool as opened:
        list(opened.work(_pupil, [eyes[0].image] * 4))


def test_a_region_gives_coordinates_of_the_whole_photo(tmp_path):
    left, right = (render(portrait(seed)) for seed in (1, 2))
    path = save(tmp_path / "both.png", np.hstack([left.image, right.image]))
    assert eyenet.predict(path, tmp_path / "both").photos()["pupil_x_px"].to_list() == pytest.approx(
        [left.pupil.x, right.pupil.x + 160], abs=0.3
    )
    table = eyenet.predict(path, tmp_path / "roi", roi=[160, 0, 160, 120], iris_mm=12).photos()
    assert table["pupil_x_px"].to_list() == pytest.approx([right.pupil.x + 160], abs=0.3)
    assert table["pupil_mm"][0] == pytest.approx(12 * right.pupil.major / right.iris.major, rel=0.03)


def test_corrections_replace_the_outline_and_are_marked(photos, tmp_path):
    (photos / "labels.csv").write_text(
        "source,pupil_x_px,pupil_y_px,pupil_major_px,pupil_minor_px\nb/eye.png,80,60,40,40\n"
    )
    assert not eyenet.predict(photos, tmp_path / "out").photos()["corrected"].any()
    table = eyenet.predict(photos, tmp_path / "out", corrections=photos / "labels.csv").photos()
    assert table.filter("corrected").select("source", "pupil_major_px").rows() == [("b/eye.png", 40)]


def test_file_names_stay_text(labelled, tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(labelled / "0.png", tmp_path / "in/=1+1<img src=x>.png")
    outcome = eyenet.predict(tmp_path / "in", tmp_path / "out")
    assert outcome.photos()["source"].to_list() == ["./=1+1<img src=x>.png"]
    assert "<img src=x>" not in (outcome.output / "report.html").read_text()


def test_a_pupil_core_folder_keeps_its_clock_and_drops_its_world_video(video, tmp_path):
    (folder := tmp_path / "000").mkdir()
    for name in ("eye0", "world"):
        shutil.copy(video, folder / f"{name}.mp4")
    np.save(folder / "eye0_timestamps.npy", times := 5000 + np.arange(240) / 120)
    (folder / "info.player.json").write_text("{}")
    outcome = eyenet.predict(folder, tmp_path / "out", workers=1)
    assert list(contents(outcome.output / "videos")) == ["eye0.mp4.csv"]
    assert outcome.frames("eye0.mp4")["time_s"].to_numpy() == pytest.approx(times, abs=1e-6)


def test_evaluate_scores_against_labels(labelled, tmp_path):
    scores = eyenet.evaluate(labelled, tmp_path).scores
    assert scores == json.loads((tmp_path / "scores.json").read_text())
    assert scores["labels"] == 40
    assert min(scores["pupil_iou"], scores["iris_iou"]) > 0.95
