"""The settings that shape prediction's results. conf/predict.yaml describes them and holds their defaults."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np

from eyenet import checks
from eyenet.errors import InputError
from eyenet.measure.recording import Scale
from eyenet.pipeline.detector import model_identity


@dataclass(frozen=True)
class Settings:
    model: str
    locator: str
    eyes: int | str
    roi: Sequence[int] | None
    fps: float | None
    focal_px: float | None
    mm_per_px: float | None
    iris_mm: float | None
    masks: bool
    video_masks: bool
    overlay: bool
    colour: bool
    white_balance: str | Sequence[int] | None
    cutouts: bool
    strips: bool

    def __post_init__(self) -> None:
        checks.one_of("eyes", self.eyes, ("auto", 1, 2))
        for name in ("fps", "focal_px", "mm_per_px", "iris_mm"):
            checks.number(name, getattr(self, name), above=0, optional=True)
        checks.box("roi", self.roi)
        checks.box("white_balance", None if self.white_balance == "sclera" else self.white_balance, " or sclera")
        if self.mm_per_px and self.iris_mm:
            raise InputError("give mm_per_px or iris_mm, not both")

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> Self:
        return cls(**{field.name: options[field.name] for field in fields(cls)})

    @property
    def eye_count(self) -> int | None:
        return self.eyes if isinstance(self.eyes, int) else None

    @property
    def scale(self) -> Scale:
        return Scale(self.mm_per_px, self.iris_mm)

    @property
    def origin(self) -> tuple[int, int]:
        return (self.roi[0], self.roi[1]) if self.roi else (0, 0)

    def region(self, image: np.ndarray, name: object) -> np.ndarray:
        if not self.roi:
            return image
        x, y, width, height = self.roi
        if not (part := image[y : y + height, x : x + width]).size:
            raise InputError(f"{name}: roi={list(self.roi)} lies outside its {image.shape[1]}x{image.shape[0]} pixels")
        return part

    def identity(self) -> dict[str, Any]:
        return {**asdict(self), "model": model_identity(self.model)}
