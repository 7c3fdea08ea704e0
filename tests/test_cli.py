import shutil
import subprocess
import sys

import pytest
import torch

from eyenet.cli import COMMANDS


@pytest.mark.parametrize("name", ["José, (1) [a]", "2024_01_05", "a=b & o'neil #1", "${x}", "~/eyes", "1e3"])
def test_any_path_works_unquoted(command, labelled, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (folder := tmp_path / name.removeprefix("~/")).mkdir()
    shutil.copy(labelled / "0.png", folder)
    assert command("predict", f"input={name}", f"output={name}/out")[0] == 0
    assert (folder / "out/photos.csv").is_file()
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("predict input=. output=out worker=2", "did you mean workers?"),
        ("predict input=. output=out +worker=2", "key=value"),
        ("predikt", "did you mean predict?"),
        ("predict input=.", "give output=PATH"),
        ("predict input=nowhere output=out", "no such file"),
        ("predict input=. output=out eyes=3", "choose one of auto, 1, 2"),
        ("predict input=. output=out shard=5/4", "I/N"),
        ("predict input=. output=out model=absent.pt", "cannot read the model"),
        ("train data=. output=out hidden=50", "did you mean model.hidden?"),
        ("train data=. output=out model.hidden=50,200", "-m"),
        ("train data=. output=out experiment=adopt", "adapt"),
        ("train data=. output=out lambda=-1", "from 0"),
        ("train data=. output=out", "holds no labels"),
        ("export input=. output=out", "eyenet predict"),
        ("label data=.", "holds no photos"),
    ],
)
def test_a_wrong_call_gets_one_line(command, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    status, printed = command(*words.split())
    assert (status, printed.count("\n")) == (2, 1)
    assert message in printed
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(torch.cuda.device_count() > 0, reason="there is a GPU")
def test_cuda_without_a_gpu_is_a_clear_error(command, labelled, tmp_path):
    assert "no GPU" in command("predict", f"input={labelled}", f"output={tmp_path}", "device=cuda")[1]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_the_keys(command, name):
    assert "???" in command(name, "--help")[1]


def imported_by(*words):
    script = "import sys; from eyenet.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    return set(
        subprocess.run(
            [sys.executable, "-c", script, *words], capture_output=True, text=True, check=True
        ).stdout.split()
    )


def test_commands_import_only_what_they_need(labelled, tmp_path):
    assert "torch" not in imported_by("predict", "--help")
    assert not {"pytorch_lightning", "faiss"} & imported_by(
        "predict", f"input={labelled / '0.png'}", f"output={tmp_path}"
    )
    assert (tmp_path / "photos.csv").is_file()
