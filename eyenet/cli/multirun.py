"""eyenet train -m and eyenet predict -m: one job for each combination of values, here or on a Hydra launcher."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path

from hydra import initialize
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig

from eyenet import runs
from eyenet.cli import config
from eyenet.errors import InputError
from eyenet.outcome import Outcome

MAX_JOBS = 10_000

log = logging.getLogger("eyenet")


def launch(command: str, overrides: Sequence[str]) -> Outcome:
    launcher = [word for word in overrides if word.startswith("hydra")]
    fixed, grid = [], {}
    with config.own_hydra():
        for override in OverridesParser.create().parse_overrides([word for word in overrides if word not in launcher]):
            if override.is_sweep_override():
                grid[override.key_or_group] = list(dict.fromkeys(override.sweep_string_iterator()))
            else:
                fixed.append(str(override.input_line))
    if math.prod(map(len, grid.values())) > MAX_JOBS:
        raise InputError(f"a sweep may have up to {MAX_JOBS} runs")
    choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    jobs = [config.load(command, [*fixed, *(f"{key}={value}" for key, value in one.items())]) for one in choices]
    if command == "train":
        from eyenet.cli import sweep

        return sweep.run(
            jobs, choices, fixed, partial(_run_all, launcher=launcher, output=jobs[0]["output"]), not launcher
        )
    if command != "predict" or set(grid) - {"shard"}:
        raise InputError("-m sweeps the settings of train, or the shard of predict")
    from eyenet.batch.ledger import Ledger

    output = jobs[0]["output"]
    _run_all([partial(config.run, command, job) for job in jobs], launcher, output)
    faults = [entry["fault"] for entry in Ledger(output).read().values() if entry["fault"]]
    for fault in faults if launcher else ():
        log.warning(fault)
    return Outcome(output, faults)


def _run_all(jobs: Sequence[Callable[[], object]], launcher: Sequence[str], output: Path) -> None:
    if not launcher:
        for job in jobs:
            job()
        return

    def run_one(chosen: DictConfig) -> None:
        jobs[chosen.job]()

    folder = config.quoted((output / runs.STATE / "launcher").absolute())
    words = [*launcher, f"+job=range({len(jobs)})", f"hydra.sweep.dir={folder}"]
    # Hydra's own main would read the command line, exit on an error, and fail on Python 3.14's argparse.
    with config.own_hydra(), initialize(None, "eyenet", version_base="1.3"):
        GlobalHydra.instance().hydra.multirun(None, run_one, words)  # type: ignore[union-attr]
