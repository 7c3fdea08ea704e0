"""eyenet train -m and eyenet predict -m: one job for each combination of values, here or on a Hydra launcher."""

import logging
import math
import os
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from unittest.mock import patch

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig

from eyenet import files, runs
from eyenet.cli import config
from eyenet.errors import InputError
from eyenet.outcome import Outcome

SWEEP = "sweep.csv"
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
        return _sweep(jobs, choices, fixed, launcher)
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
    words = ["eyenet", "-m", *launcher, f"+job=range({len(jobs)})", f"hydra.sweep.dir={folder}"]
    # Hydra's launchers start only from its main, which reads the command line and would exit on an error.
    with config.own_hydra(), patch.object(sys, "argv", words), patch.dict(os.environ, HYDRA_FULL_ERROR="1"):
        hydra.main(None, version_base="1.3")(run_one)()


def _sweep(jobs: list[config.Options], choices: list[dict[str, str]], fixed: list[str], launcher: list[str]) -> Outcome:
    from eyenet.cli import train
    from eyenet.device import choose
    from eyenet.formats.results import write_rows
    from eyenet.reports import page
    from eyenet.reports.scores import write_sweep

    for job in jobs:
        train.check(job)
        if not launcher and (job["processes"] or 1) * job["nodes"] > 1:
            raise InputError("a sweep on this machine runs one process at a time; leave out processes and nodes")
    output, first = jobs[0]["output"], jobs[0]
    if not launcher:
        choose(first["device"])
    if not first["data"].exists():
        raise InputError(f"data={first['data']}: no such file or folder")
    settings = {
        "fixed": sorted(word for word in fixed if word.split("=")[0] not in train.NOT_SETTINGS),
        "swept": list(choices[0]),
    }
    owned = (SWEEP, train.MODEL, page.NAME)
    runs.claim(output, "train -m", settings, owned=owned, inputs=[first["data"]], overwrite=first["overwrite"])
    names = [
        re.sub(r"[^\w.+-]+", "_", "_".join(f"{key.split('.')[-1]}-{value}" for key, value in one.items())) or "run"
        for one in choices
    ]
    cache = output / runs.STATE / "features"
    _run_all(
        [partial(_train, {**job, "output": output / name}, cache) for job, name in zip(jobs, names, strict=True)],
        launcher,
        output,
    )
    shutil.rmtree(cache, ignore_errors=True)
    records = [runs.read_record(output / name) or {} for name in names]
    rows = [{"run": name, **one, **record["scores"]} for name, one, record in zip(names, choices, records, strict=True)]
    # The MLP's and the U-Net's costs are on different scales.
    one_kind = len({job["model"]["kind"] for job in jobs}) == 1
    figures = [row["validation_cost"] if one_kind else -(row["held_out_iou"] or 0) for row in rows]
    best = rows[figures.index(min(figures, key=lambda figure: math.inf if math.isnan(figure) else figure))]
    with files.replacing(output / train.MODEL) as copy:
        shutil.copyfile(output / best["run"] / train.MODEL, copy)
    write_rows(output / SWEEP, rows)
    write_sweep(output, list(choices[0]), rows, [record["history"] for record in records], best["run"])
    runs.record(output, device=records[0]["device"], best=best["run"])
    log.info(f"Best by validation: {best['run']}. Look at {output / page.NAME}")
    log.info(
        f"Next: {config.command_line('predict', input='INPUT', output=f'{output}-results', model=output / train.MODEL)}"
    )
    return Outcome(output, scores=best)


def _train(options: config.Options, cache: Path) -> None:
    from eyenet.cli import train

    log.info(f"Run {options['output'].name}")
    train.run(options, cache)
