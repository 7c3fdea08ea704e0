import json
import shutil

import numpy as np
import polars as pl
import pytest
from eyes import contents, save
from hypothesis import given
from hypothesis import strategies as st

import eyenet
from eyenet.exemplars import cover
from eyenet.exemplars.file import load_study
from eyenet.exemplars.search import Search, angle, unit
from eyenet.exemplars.tree import Tree
from eyenet.media.photos import read_photo
from eyenet.media.video import Recording
from eyenet.synthetic.recording import write_video


def wandering(seed, count=300):
    """A spot that drifts in two dimensions."""
    x, y = np.random.default_rng(seed).normal(0, 0.8, (2, count, 1, 1)).cumsum(1) % 12 + 6
    rows, columns = np.mgrid[:24, :32]
    return (200 - 190 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 40)).astype(np.uint8).reshape(count, -1)


def test_the_distance_is_an_angle_that_ignores_gain():
    assert angle(np.array([1.0, 0]), np.array([0.5, 0.75**0.5])) == pytest.approx(np.pi / 3)
    frame = wandering(0)[0]
    assert angle(unit(frame), unit(frame // 2)) < 0.005


@given(st.integers(0, 999), st.floats(0.04, 0.25), st.booleans())
def test_the_batched_cover_is_the_papers(seed, delta, faiss):
    frames = wandering(seed, 150)
    chosen = cover.cover(frames, np.arange(150), delta, Search(faiss=faiss))
    distances = angle(unit(frames)[:, None], unit(frames[chosen]))
    assert chosen.tolist() == cover.scan(frames, delta).exemplars.tolist()
    assert distances.min(1).max() <= delta
    assert (distances[chosen] + np.eye(len(chosen)) > delta).all()


def test_culling_saves_tests():
    assert cover.scan(wandering(1), 0.06).saved > 500


def test_the_tree_finds_the_dimension_and_takes_new_frames():
    frames = wandering(2, 4000)
    tree = Tree.build(frames[:3000], Search())
    assert tree.dimension == pytest.approx(2, abs=0.5)
    assert tree.delta_at(2) == pytest.approx(tree.delta / 8 ** (1 / tree.dimension))
    strange = np.random.default_rng(0).integers(256, size=(1, 768), dtype=np.uint8)
    tree.extend(np.concatenate([frames[3000:], strange]))
    assert tree.members[0] == 4001
    assert tree.nodes[tree.leaves[-1]].exemplar == 4000
    nodes = [tree.nodes[leaf] for leaf in tree.leaves]
    distances = angle(unit(tree.thumbnails), unit(tree.thumbnails[[node.exemplar for node in nodes]]))
    assert (distances <= np.array([tree.delta_at(node.level) for node in nodes]) + 1e-3).all()


@pytest.mark.parametrize("pick", ["teaching", "cover", "random"])
def test_exactly_the_count_is_picked_and_each_png_is_its_frame(video, tmp_path, pick):
    eyenet.pick_exemplars(video, tmp_path, pick=pick, scan=pick == "cover", workers=1, device="cpu")
    table, frames = pl.read_csv(tmp_path / "exemplars.csv"), [frame.image for frame in Recording(video)]
    assert table["frame"].n_unique() == len(list((tmp_path / "images").iterdir())) == 30
    assert all(
        (read_photo(tmp_path / name).pixels == frames[at]).all() for at, name in table.select("frame", "image").rows()
    )
    assert json.loads((tmp_path / "run.json").read_text())["search_library"] in ("faiss-cpu", "torch-cpu")


@pytest.mark.parametrize("pick", ["teaching", "cover"])
def test_blank_frames_break_nothing(tmp_path, pick):
    write_video(tmp_path / "in/black.mp4", [np.zeros((48, 64), np.uint8)] * 40)
    save(tmp_path / "in/white.png", np.full((20, 20, 3), 255, np.uint8))
    eyenet.pick_exemplars(tmp_path / "in", tmp_path / "out", pick=pick)
    assert len(list((tmp_path / "out/images").iterdir())) == 30
    with pytest.raises(eyenet.InputError, match="only 41 frames"):
        eyenet.pick_exemplars(tmp_path / "in", tmp_path / "more", count=42)


def test_a_second_round_extends_the_tree_and_keeps_the_labels(video, tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(video, tmp_path / "in/a.mp4")
    images = eyenet.pick_exemplars(tmp_path / "in", tmp_path / "out", count=5).output / "images"
    (images / "labels.csv").write_text(f"source,status\n{(name := next(images.iterdir()).name)},closed\n")
    before = contents(images, "*")
    shutil.copy(video, tmp_path / "in/b.mp4")
    eyenet.pick_exemplars(tmp_path / "in", tmp_path / "out", count=4, round=2)
    assert before.items() < contents(images, "*").items()
    assert pl.read_csv(tmp_path / "out/exemplars.csv")["round"].to_list() == [1] * 5 + [2] * 4
    assert len(load_study(tmp_path / "out/tree.pt", Search()).tree.leaves) == 480
    eyenet.pick_exemplars(tmp_path / "in", tmp_path / "out", count=2, pick="random", overwrite=True)
    assert (images / name).read_bytes() == before[name]


def test_picks_labelled_in_another_tool_survive_a_new_selection(video, tmp_path):
    images = eyenet.pick_exemplars(video, tmp_path, count=3).output / "images"
    next(images.iterdir()).with_suffix(".json").write_text('{"shapes": []}')
    before = contents(images, "*")
    eyenet.pick_exemplars(video, tmp_path, count=3, pick="random", overwrite=True)
    assert contents(images, "*") == before
