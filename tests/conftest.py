import logging
import os

os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # the tests run side by side

import pytest
import torch
from eyes import save
from hypothesis import settings

import eyenet
from eyenet.cli import main
from eyenet.formats.label import Label
from eyenet.formats.label_table import write_labels
from eyenet.synthetic.recording import look_around, write_video
from eyenet.synthetic.render import render
from eyenet.synthetic.scenes import portrait

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.device_count():
        pytest.skip("needs a GPU")


@pytest.fixture
def command(capsys):
    """Runs a command line in this process, and returns its exit status and all that it printed."""

    def run(*words):
        status = main([str(word) for word in words])
        return status, "".join(capsys.readouterr())

    yield run
    logging.getLogger("eyenet").handlers.clear()


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """Forty colour photos of twenty subjects, with their labels.csv."""
    folder, labels = tmp_path_factory.mktemp("labelled"), []
    for number in range(40):
        eye = render(portrait(number))
        labels.append(
            Label(save(folder / f"{number}.png", eye.image), subject=f"s{number // 2}", pupil=eye.pupil, iris=eye.iris)
        )
    write_labels(folder, labels)
    return folder


@pytest.fixture(scope="session")
def scenes():
    return look_around(240)


@pytest.fixture(scope="session")
def eyes(scenes):
    return [render(scene) for scene in scenes]


@pytest.fixture(scope="session")
def video(tmp_path_factory, eyes):
    path = tmp_path_factory.mktemp("video") / "eye.mp4"
    write_video(path, (eye.image for eye in eyes))
    return path


@pytest.fixture(scope="session")
def results(tmp_path_factory, video):
    return eyenet.predict(video, tmp_path_factory.mktemp("results"), workers=1, device="cpu", overlay=True)
