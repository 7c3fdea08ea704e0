"""What a command hands back to Python."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eyenet.errors import InputError

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Outcome:
    output: Path
    faults: list[str] = field(default_factory=list)  # one message for each input that was unreadable or cut short
    scores: dict[str, Any] = field(default_factory=dict)

    @property
    def model(self) -> Path:
        return self.output / "model.pt"

    def photos(self) -> pl.DataFrame:
        return self._read("photos.csv")

    def frames(self, source: str) -> pl.DataFrame:
        return self._read(f"videos/{source}.csv")

    def blinks(self, source: str) -> pl.DataFrame:
        return self._read(f"blinks/{source}.csv")

    def _read(self, name: str) -> pl.DataFrame:
        from eyenet.formats.results import read_results

        if not (self.output / name).is_file():
            raise InputError(f"{self.output}: holds no {name}; a source is a path relative to the input")
        return read_results(self.output / name)
