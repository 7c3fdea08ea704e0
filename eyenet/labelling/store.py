"""labels.csv as the page edits it. Each edit reads the file afresh and replaces it whole, under a lock."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from filelock import FileLock

from eyenet import files
from eyenet.formats import label_table
from eyenet.formats.classes import Classes
from eyenet.formats.label import Label
from eyenet.formats.labels import with_mask
from eyenet.formats.tables import Row, read_table, read_text


class ChangedElsewhereError(Exception):
    """Another tab or program has changed this image's labels since the page read them."""


class Store:
    def __init__(self, folder: Path, imported: Sequence[Label] = (), classes: Mapping[str, str] | None = None) -> None:
        """`imported` are the folder's labels in another format, which the table starts from."""
        self.folder, self.path, self.classes = folder, folder / label_table.NAME, Classes(classes)
        self.first_rows = [Row("", label_table.to_cells(label, folder), ".") for label in imported]

    def _rows(self) -> list[Row]:
        return read_table(self.path, "source") if self.path.is_file() else self.first_rows

    def _label(self, row: Row) -> Label | None:
        label = label_table.to_label(row, self.folder)
        label = label and with_mask(label, row, self.folder, self.classes)
        self.classes.expect_all_known()
        return label

    def _is_of(self, row: Row, name: str) -> bool:
        return label_table.source_of(row).as_posix() == name

    def labelled(self) -> set[str]:
        """Raises if any row is wrong, so that a fault shows before the work starts."""
        rows = [row for row in self._rows() if (label := self._label(row)) and label.says_something]
        return {label_table.source_of(row).as_posix() for row in rows}

    def read(self, name: str) -> tuple[list[Label], str]:
        """An image's labels, and a version that changes with them."""
        labels = [self._label(row) for row in self._rows() if self._is_of(row, name)]
        known = [label for label in labels if label]
        return known, files.digest([label_table.to_cells(label, self.folder) for label in known])

    def write(self, name: str, labels: Sequence[Label], version: str) -> str:
        """Replaces an image's labels, and returns their new version. Other rows and columns stay."""
        with FileLock(self.folder / f".{label_table.NAME}.lock"):
            if self.read(name)[1] != version:
                raise ChangedElsewhereError
            before = self._rows()
            own = {label_table.whole_number(row, "eye"): row.cells for row in before if self._is_of(row, name)}
            rows = [row.cells for row in before if not self._is_of(row, name)]
            for label in labels:
                cells, earlier = label_table.to_cells(label, self.folder), own.get(label.eye, {})
                rows.append({**earlier, **cells, "subject": earlier.get("subject") or cells["subject"]})
            self._keep_original(before)
            files.write(self.path, label_table.to_text(rows))
            return self.read(name)[1]

    def _keep_original(self, rows: Sequence[Row]) -> None:
        """Writing the table back would drop a title line, say, or respell its headers."""
        if rows and self.path.is_file() and read_text(self.path) != label_table.to_text([row.cells for row in rows]):
            shutil.copyfile(self.path, self.path.with_name(f"labels.before-{files.stamp(self.path)[-19:-9]}.csv"))
