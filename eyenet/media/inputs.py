"""The photos and recordings under an input path."""

import json
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from eyenet import files, runs
from eyenet.errors import InputError
from eyenet.media import photos, video

PUPIL_CORE_INFO = ("info.player.json", "info.csv")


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
        except (OSError, ValueError, LookupError, TypeError):
            return datetime.fromtimestamp(self.path.stat().st_mtime, UTC)


def scan(root: Path, fps: float | None = None) -> list[Source]:
    """In natural order. Given `fps`, each folder of photos is one recording."""
    if not root.exists():
        raise InputError(f"input={root}: no such file or folder")
    if not root.is_dir():
        return [_source(root.name, root)]
    sources: list[Source] = []
    for folder, paths in walk(root):
        stills = [path for path in paths if photos.is_photo(path)]
        media = [path for path in paths if video.is_video(path)]
        if any(path.name in PUPIL_CORE_INFO for path in paths) and any(path.stem[:3] == "eye" for path in media):
            media = [path for path in media if path.stem[:3] == "eye"]
        if fps and len(stills) > 1 and not _is_stack(stills[0]):
            name = folder.relative_to(root).as_posix() if folder != root else root.resolve().name
            sources.append(Source(name, folder.resolve(), True))
        else:
            media += stills
        prefix = folder.relative_to(root).as_posix() + "/" if folder != root else ""
        sources += [_source(prefix + path.name, path) for path in media]
    if not sources:
        raise InputError(f"input={root}: holds no photos or videos")
    return sorted(sources, key=lambda source: photos.natural_order(source.name))


def walk(root: Path, skip_results: bool = True) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder with its visible files. Links are followed once; eyenet's own results are not input."""
    seen = set()
    for name, folders, names in os.walk(root, followlinks=True, onerror=_refuse):
        folder = Path(name)
        is_output = skip_results and folder != root and runs.RECORD in names and runs.read_record(folder)
        if is_output or folder.resolve() in seen:
            folders.clear()
            continue
        seen.add(folder.resolve())
        # A link to a folder within the tree would otherwise take that folder's place.
        inner = {
            f for f in folders if (folder / f).is_symlink() and (folder / f).resolve().is_relative_to(root.resolve())
        }
        above = {f for f in folders if root.resolve().is_relative_to((folder / f).resolve())}
        masks = {"masks"} if skip_results and "labels.csv" in names else set()
        folders[:] = sorted(f for f in set(folders) - inner - above - masks if not f.startswith("."))
        yield folder, [folder / name for name in sorted(names) if not name.startswith(".")]


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}") from error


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
    except (InputError, EOFError, OSError, ValueError, TypeError, SyntaxError):
        return False
