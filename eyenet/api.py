"""The commands as functions. Keywords are the commands' keys; write `lambda_`, and `model__hidden` for model.hidden."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from eyenet.outcome import Outcome

PathLike = str | os.PathLike[str]


def predict(input: PathLike, output: PathLike, **options: Any) -> Outcome:
    """Measures a photo, a video or a folder tree of both."""
    return _call("predict", input=input, output=output, **options)


def train(data: PathLike, output: PathLike, **options: Any) -> Outcome:
    """Trains a model; `experiment="adapt"` fine-tunes the shipped one."""
    # DDP would start the caller's whole script again for each GPU.
    return _call("train", data=data, output=output, **{"processes": 1, **options})


def sweep(data: PathLike, output: PathLike, grid: Mapping[str, Sequence[Any]], **options: Any) -> Outcome:
    """Trains every combination in `grid`, such as {"model.hidden": [50, 200]}, and keeps the best model."""
    from eyenet.cli import multirun

    swept = [f"{_key(key)}={','.join(map(_value, values))}" for key, values in grid.items()]
    return multirun.launch("train", [*_overrides({"data": data, "output": output, **options}), *swept])


def evaluate(data: PathLike, output: PathLike, **options: Any) -> Outcome:
    """Scores a model against labels."""
    return _call("evaluate", data=data, output=output, **options)


def pick_exemplars(input: PathLike, output: PathLike, **options: Any) -> Outcome:
    """Builds the exemplar tree and picks frames to label."""
    return _call("exemplars", input=input, output=output, **options)


def export(input: PathLike, output: PathLike, **options: Any) -> Outcome:
    """Converts the results of `predict` to BIDS, NWB or Pupil Player's table."""
    return _call("export", input=input, output=output, **options)


def explore(input: PathLike, output: PathLike, **options: Any) -> Outcome:
    """Shows every classical method's steps on one photo."""
    return _call("explore", input=input, output=output, **options)


def _call(command: str, **options: Any) -> Outcome:
    from eyenet.cli import config

    return config.run(command, config.load(command, _overrides(options)))


def _overrides(options: Mapping[str, Any]) -> list[str]:
    return [f"{_key(key)}={_value(value)}" for key, value in options.items()]


def _key(keyword: str) -> str:
    return keyword.rstrip("_").replace("__", ".")


def _value(value: Any) -> str:
    from eyenet.cli.config import quoted

    if isinstance(value, str | os.PathLike):
        return quoted(os.fspath(value))
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_value(part)}" for key, part in value.items()) + "}"
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Sequence):
        return f"[{','.join(map(_value, value))}]"
    return "null" if value is None else str(value)
