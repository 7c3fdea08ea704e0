"""What ships: the wheel, the README's commands, and the files of released formats."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from eyes import save

from eyenet.cli import COMMANDS, CONF
from eyenet.exemplars.file import load_study
from eyenet.exemplars.search import Search
from eyenet.formats.labels import read_labels
from eyenet.models.file import load_model

ROOT, STORED = Path(__file__).parents[1], Path(__file__).with_name("stored")


def test_the_wheel_runs_from_an_empty_folder(labelled, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    shipped = [*(ROOT / "eyenet/labelling/static").iterdir(), ROOT / "eyenet/conf/experiment/adapt.yaml"]
    assert all((site / path.relative_to(ROOT)).is_file() for path in shipped)
    (empty := tmp_path / "empty").mkdir()
    script = "import sys, eyenet.cli as cli; print(cli.CONF); sys.exit(cli.main())"
    words = [sys.executable, "-c", script, "predict", f"input={labelled / '0.png'}", "output=out"]
    printed = subprocess.check_output(words, cwd=empty, env={**os.environ, "PYTHONPATH": str(site)}, text=True)
    assert printed.startswith(str(site))
    assert [path.name for path in empty.iterdir()] == ["out"]


def test_the_readmes_commands_run(command, labelled, video, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(labelled, "labelled")
    for folder, path in (("photos", labelled / "0.png"), ("videos", video)):
        Path(folder).mkdir()
        shutil.copy(path, folder)
    readme = (ROOT / "README.md").read_text()
    for line in re.findall(r"^eyenet (\w+ .*=.*)", readme, re.M):
        words = shlex.split(line, comments=True)
        if words[0] == "label":  # test_labelling.py drives the page
            shutil.copytree(labelled, words[1].removeprefix("data="), dirs_exist_ok=True)
        else:
            quick = ["steps=2", *["rendered_pool=4"] * ("experiment=adapt" in words)] if words[0] == "train" else []
            assert command(*words, *quick)[0] == 0, line
    exec(re.search(r"```python\n(.*?)```", readme, re.S)[1], {})


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_names_every_key(name):
    reference = (ROOT / "docs/options.md").read_text()
    assert [key for key in yaml.safe_load((CONF / f"{name}.yaml").read_text()) if f"`{key}" not in reference] in (
        [],
        ["defaults"],
    )


def test_the_reference_names_every_column(results):
    reference = (ROOT / "docs/results.md").read_text()
    assert [name for name in results.frames("eye.mp4").columns if name not in reference] == []


def test_files_of_format_1_open_whole(tmp_path):
    assert load_model(STORED / "unet-1.pt").settings == {"widths": [4, 4, 4]}
    assert load_model(STORED / "mlp-1.pt").settings["hidden"] == [1]
    study = load_study(STORED / "tree-1.pt", Search())
    assert (study.tree.members[0], study.place(19)[1], len(study.candidates)) == (20, 19, 20)
    shutil.copy(STORED / "labels-1.csv", tmp_path / "labels.csv")
    save(tmp_path / "a.png", study.tree.thumbnails)
    (label,) = read_labels(tmp_path)
    assert (label.pupil.major, label.iris.major, label.opening.shape) == (8, 18, (3, 2))
