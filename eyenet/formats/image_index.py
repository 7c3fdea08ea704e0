"""Finds the image that a label means, though exports move, rename and re-case their folders."""

import os
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from eyenet.errors import InputError
from eyenet.media import photos
from eyenet.media.inputs import walk

MASK_FOLDER = re.compile(
    r"(^|[\W_])(masks?|labels?|annotations?|annot|gt|ground.?truth|seg|segmentation[a-z]*)($|[\W_])", re.I
)
MASK_SUFFIX = re.compile(r"[_.-](mask|label|seg|gt)$", re.I)
IMAGE_FOLDER = re.compile(r"image|img|photo|frame", re.I)


class ImageIndex:
    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def files(self) -> list[Path]:
        return [path for _, paths in walk(self.root, for_labels=True) for path in paths]

    def with_suffix(self, suffix: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() == suffix]

    def is_mask(self, path: Path) -> bool:
        in_mask_folder = any(
            MASK_FOLDER.search(part) and not IMAGE_FOLDER.search(part)
            for part in path.relative_to(self.root).parts[:-1]
        )
        return (
            photos.is_photo(path)
            and not IMAGE_FOLDER.fullmatch(path.parent.name.rstrip("s"))
            and (in_mask_folder or bool(MASK_SUFFIX.search(path.stem)))
        )

    @cached_property
    def by_stem(self) -> dict[str, list[Path]]:
        """Where the root holds only labels, the images are in a folder beside it."""
        found = [path for path in self.files if photos.is_photo(path) and not self.is_mask(path)]
        for folder in self.root.resolve().parent.iterdir() if not found else ():
            if folder.is_dir() and IMAGE_FOLDER.search(folder.name):
                found += filter(photos.is_photo, ImageIndex(folder).files)
        index = defaultdict(list)
        for path in found:
            index[path.stem.casefold()].append(path)
        return index

    def candidates(self, name: str) -> list[Path]:
        """`name` may lack its suffix."""
        given = Path(name.casefold())
        if not photos.is_photo(given):
            return self.by_stem.get(given.name, [])
        same_stem = self.by_stem.get(given.stem, [])
        return [path for path in same_stem if path.suffix.lower() == given.suffix] or same_stem

    def find(self, name: str, near: Path) -> Path:
        """`near` is the file that names it."""
        name = name.replace("\\", "/")
        if photos.is_photo(exact := near.parent / name) and exact.is_file() and exact != near:
            return exact
        wanted = {part.casefold() for part in (*Path(name).parts[:-1], *near.parts[:-1])}

        def closeness(path: Path) -> tuple[int, int]:
            shared = sum(part.casefold() in wanted for part in path.parts[:-1])
            return shared, len(os.path.commonpath([path.absolute(), near.absolute()]))

        found = sorted(self.candidates(name), key=closeness, reverse=True)
        if not found:
            raise InputError(f"{near}: its image {name} is missing")
        if len(found) > 1 and closeness(found[0]) == closeness(found[1]):
            raise InputError(f"{near}: its image {name} could be {found[0]} or {found[1]}")
        return found[0]
