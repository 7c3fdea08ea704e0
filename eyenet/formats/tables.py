"""Tables as people and spreadsheets save them: any separator, letter case or decimal mark, titles and empty rows."""

import csv
import io
import math
import re
from dataclasses import dataclass
from pathlib import Path

from eyenet.errors import InputError

MAX_BYTES = 1 << 30
MAX_TITLE_LINES = 30
EMPTY = {"", "nan", "na", "n/a", "#n/a", "none", "null", "-"}
DECIMAL_COMMA = re.compile(r"[-+]?(\d*,(\d{1,2}|\d{4,})([eE][-+]?\d+)?|(0|\d{4,}|\d+(\.\d{3})+),\d+)")
DECIMAL_POINT = re.compile(r"[-+]?[\d,]*\.\d+")
GROUPED = re.compile(r"[-+]?\d{1,3}(,\d{3})+(\.\d*)?")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of 1 GB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


@dataclass(frozen=True)
class Row:
    place: str  # file and line, for messages
    cells: dict[str, str]
    decimal_mark: str | None  # None where the table does not tell

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float:
        """NaN for an empty cell."""
        cell = self.text(column)
        if cell.lower() in EMPTY:
            return math.nan
        plain = re.sub(r"\s", "", cell).replace("\N{MINUS SIGN}", "-")
        if self.decimal_mark == "," and "," in plain:
            plain = plain.replace(".", "").replace(",", ".")
        elif GROUPED.fullmatch(plain):
            if self.decimal_mark is None:
                raise InputError(f"{self.place}: the comma of {column} {cell!r} is ambiguous; use a decimal point")
            plain = plain.replace(",", "")
        try:
            if abs(value := float(plain)) < 1e15:
                return value
        except ValueError:
            pass
        raise InputError(f"{self.place}: {column} is {cell!r}, which is not a number")


def column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip().lower())


def read_lines(path: Path, key: str) -> list[tuple[int, list[str]]]:
    """Numbered lines of cells, from the first line that holds the cell `key`."""
    text = read_text(path)
    try:
        for skipped, line in enumerate(text.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES]):
            for separator in ",;\t|":
                if key in map(column_name, next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])):
                    body = io.StringIO(text.split("\n", skipped)[-1])
                    reader = csv.reader(body, delimiter=separator, skipinitialspace=True)
                    lines = ((skipped + reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
                    return [(number, cells) for number, cells in lines if any(cells)]
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from error
    raise InputError(f"{path}: no header with a column named {key}")


def to_rows(path: Path, columns: list[str], lines: list[tuple[int, list[str]]]) -> list[Row]:
    if repeated := {column for column in columns if column and columns.count(column) > 1}:
        raise InputError(f"{path}: two columns are named {min(repeated)}")
    mark = next(
        (
            mark
            for mark, pattern in ((",", DECIMAL_COMMA), (".", DECIMAL_POINT))
            if any(pattern.fullmatch(cell) for _, cells in lines for cell in cells)
        ),
        None,
    )
    for number, cells in lines:
        if any(cells[len(columns) :]):
            raise InputError(f"{path}, line {number}: more cells than the header has columns")
    return [Row(f"{path}, line {number}", dict(zip(columns, cells, strict=False)), mark) for number, cells in lines]


def read_table(path: Path, key: str) -> list[Row]:
    """The rows under the header that names the column `key`."""
    (_, header), *lines = read_lines(path, key)
    return to_rows(path, [column_name(cell) for cell in header], [line for line in lines if line[1] != header])


def as_text(source: str) -> str:
    """The same relative path, in a form that a spreadsheet does not run as a formula."""
    return f"./{source}" if source[:1] in "=+-@\t\r " else source
