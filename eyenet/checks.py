"""Checks of single settings, with messages that say what to give."""

import math
from collections.abc import Collection, Sequence
from typing import Any

from eyenet.errors import InputError


def one_of(name: str, value: Any, choices: Collection) -> None:
    if not any(value == choice and type(value) is type(choice) for choice in choices):
        raise InputError(f"{name}={value}: choose one of {', '.join(map(str, choices))}")


def number(name: str, value: Any, above: float, below: float = math.inf, optional: bool = False) -> None:
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, int | float) or not above < value < below:
        limit = f" and below {below:g}" if below < math.inf else ""
        raise InputError(f"{name}={value}: give a number above {above:g}{limit}")


def within(name: str, value: Any, least: float, most: float = 1e12) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not least <= value <= most:
        raise InputError(f"{name}={value}: give a number from {least:g} to {most:g}")


def whole(name: str, value: Any, least: int, optional: bool = False) -> None:
    if not (value is None and optional) and (type(value) is not int or value < least):
        raise InputError(f"{name}={value}: give a whole number from {least}")


def box(name: str, value: Any, other: str = "") -> None:
    is_four = isinstance(value, Sequence) and len(value) == 4 and all(type(part) is int for part in value)
    if value is not None and not (is_four and min(value[:2]) >= 0 and min(value[2:]) > 0):
        raise InputError(f"{name}={value}: give [x,y,width,height] in whole pixels{other}")
