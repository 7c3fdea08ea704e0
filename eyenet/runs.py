"""An output folder belongs to one command and one set of settings, which its run.json records."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from eyenet import files
from eyenet.errors import InputError

RECORD = "run.json"
STATE = ".eyenet"  # what resuming needs


def lock(output: Path) -> BaseFileLock:
    return FileLock(output / STATE / "lock")


def read_record(output: Path) -> dict[str, Any] | None:
    try:
        record = json.loads((output / RECORD).read_bytes())
    except FileNotFoundError, NotADirectoryError, ValueError:
        return None
    return record if isinstance(record, dict) and "eyenet" in record else None


def claim(
    output: Path,
    command: str,
    settings: Mapping[str, Any],
    *,
    owned: Sequence[str],
    inputs: Sequence[Path] = (),
    overwrite: bool = False,
    written: Iterable[str] | None = None,
) -> None:
    """Makes `output` ready. `settings` are all that shape the results; `owned` names what the command writes there.

    Overwriting removes what is owned, or only what is `written`, which spares a user's files within owned folders.
    """
    places = [output / name for name in owned]
    for path in inputs:
        if (path.is_dir() and path.resolve() == output.resolve()) or any(
            path.resolve().is_relative_to(p.resolve()) for p in places
        ):
            raise InputError(f"output={output}: results there would mix with {path}; choose another folder")
    if output.is_file():
        raise InputError(f"output={output}: is a file; name a folder")
    settings = json.loads(json.dumps(settings, default=os.fspath))
    with lock(output):
        earlier = read_record(output)
        if earlier is None:
            if foreign := [path.name for path in [*places, output / RECORD] if path.exists()]:
                raise InputError(f"output={output}: holds {foreign[0]}, which eyenet did not write; choose another")
        elif earlier["command"] != command:
            raise InputError(f"output={output}: holds the results of {earlier['command']}; choose another folder")
        elif earlier["settings"] == settings:
            return
        elif overwrite:
            old = places if written is None else [output / name for name in written]
            remove([*old, *(path for path in (output / STATE).iterdir() if path.name != "lock")])
        else:
            changed = ", ".join(
                key for key in earlier["settings"] | settings if earlier["settings"].get(key) != settings.get(key)
            )
            raise InputError(
                f"output={output}: holds results made with other settings ({changed}); "
                "choose another folder, or replace them with overwrite=true"
            )
        files.write_json(output / RECORD, {"eyenet": version("eyenet"), "command": command, "settings": settings})


@contextmanager
def exporting(output: Path, settings: Mapping[str, Any], source: Path, overwrite: bool) -> Iterator[Path]:
    """A folder to write into, whose files then replace those of the last export. Other files are never touched."""
    earlier = (read_record(output) or {}).get("files", [])
    owned = [name for name in earlier if (output / name).resolve().is_relative_to(output.resolve())]
    claim(output, "export", settings, owned=owned, inputs=[source], overwrite=overwrite)
    with lock(output), tempfile.TemporaryDirectory(dir=output / STATE) as temporary:
        yield (folder := Path(temporary))
        names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
        if foreign := [name for name in names if name not in owned and (output / name).exists()]:
            raise InputError(f"output={output}: holds {foreign[0]}, which eyenet did not write; choose another")
        files.write_json(output / RECORD, {**(read_record(output) or {}), "files": sorted({*owned, *names})})
        remove([output / name for name in owned])
        for name in names:
            with files.replacing(output / name) as partial:
                (folder / name).replace(partial)
    record(output, files=names)


def record(output: Path, **facts: Any) -> None:
    """Adds to run.json what a finished run knows."""
    with lock(output):
        files.write_json(output / RECORD, {**(read_record(output) or {}), "search_library": None, **facts})


def remove(paths: Sequence[Path]) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
