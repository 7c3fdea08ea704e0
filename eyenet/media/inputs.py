"""The photos and recordings under an input path."""

import json
import os
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from eyenet import files, runs
from eyenet.errors import InputError
from eyenet.media import photos, video

PUPIL_CORE_INFO = ("info.player.json", "info.csv")
CONTACT_SHEET = "contact_sheet.jpg"


class Source(NamedTuple):
    name: str  # relative to the input, with forward slashes
    path: Path
    is_recording: bool

    @property
    def stamp(self) -> str:
        """Changes when the file, its frames or its timestamps do."""
        parts = sorted(self.path.iterdir()) if self.is_recording and self.path.is_dir() else [self.path]
        if self.is_recording:
            parts.append(video.timestamps_path(self.path))
        return files.digest([files.stamp(part) for part in parts if part.exists()])

    @property
    def started(self) -> datetime:
        """Pupil Core says when a recording began. Of any other, only the file's time is known."""
        try:
            unix_s = json.loads(self.path.with_name(PUPIL_CORE_INFO[0]).read_bytes())["start_time_system_s"]
            return datetime.fromtimestamp(unix_s, UTC)
        except OSError, ValueError, LookupError, TypeError:
            return datetime.fromtimestamp(self.path.stat().st_mtime, UTC)


def scan(root: Path, fps: float | None = None) -> list[Source]:
    """In natural order. Given `fps`, each folder of photos is one recording."""
    if not root.exists():
        raise InputError(f"input={root}: no such file or folder")
    if not root.is_dir():
        return [_source(root.name, root)]
    sources: list[Source] = []
    locked: list[OSError] = []
    for folder, paths in walk(root, on_error=locked.append):
        stills = [path for path in paths if photos.is_photo(path)]
        developed = {path.stem for path in stills}
        media = [
            path
            for path in paths
            if video.is_video(path) or (path.suffix.lower() in photos.TO_CONVERT and path.stem not in developed)
        ]
        if any(path.name in PUPIL_CORE_INFO for path in paths) and any(path.stem[:3] == "eye" for path in media):
            media = [path for path in media if path.stem[:3] == "eye"]
        if fps and len(stills) > 1 and not _is_stack(stills[0]):
            name = folder.relative_to(root).as_posix() if folder != root else root.resolve().name
            sources.append(Source(name, folder.resolve(), True))
        else:
            media += stills
        prefix = folder.relative_to(root).as_posix() + "/" if folder != root else ""
        sources += [_source(prefix + path.name, path) for path in media]
    # Reading such a folder as a photo fails, which reports it beside the results of the rest.
    sources += [_source(Path(one.filename).relative_to(root).as_posix(), Path(one.filename)) for one in locked]
    if not sources:
        raise InputError(f"input={root}: holds no photos or videos")
    return sorted(sources, key=lambda source: photos.natural_order(source.name))


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}") from error


def walk(
    root: Path, for_labels: bool = False, on_error: Callable[[OSError], None] = _refuse
) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder with its visible files. Links are followed once; eyenet's results are neither input nor labels."""
    seen = set()
    for name, folders, names in os.walk(root, followlinks=True, onerror=on_error):
        folder = Path(name)
        command = runs.RECORD in names and (runs.read_record(folder) or {}).get("command")
        is_output = command and folder != root and not (for_labels and command == "exemplars")
        if is_output or folder.resolve() in seen:
            folders.clear()
            continue
        seen.add(folder.resolve())
        # A link to a folder within the tree would otherwise take that folder's place.
        inner = {
            f for f in folders if (folder / f).is_symlink() and (folder / f).resolve().is_relative_to(root.resolve())
        }
        above = {f for f in folders if root.resolve().is_relative_to((folder / f).resolve())}
        masks = {"masks"} if command == "predict" or (not for_labels and "labels.csv" in names) else set()
        folders[:] = sorted(f for f in set(folders) - inner - above - masks if not f.startswith("."))
        shown = set(names) - ({CONTACT_SHEET} if command == "exemplars" else set())
        yield folder, [folder / name for name in sorted(shown) if not name.startswith(".")]


def _source(name: str, path: Path) -> Source:
    printable = os.fsencode(name).decode(errors="backslashreplace")
    return Source(printable, path, video.is_video(path) or _is_stack(path))


def _is_stack(path: Path) -> bool:
    """A camera's TIFF may carry a preview as its second page; a stack's pages are all one size."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return False
    try:
        with photos.open_header(path) as header:
            size = header.size
            header.seek(1)
            return header.size == size
    except InputError, EOFError, OSError, ValueError, TypeError, SyntaxError:
        return False
