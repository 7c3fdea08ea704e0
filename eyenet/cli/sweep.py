"""eyenet train -m: a run for each choice of values, their table, and the best model."""

import logging
import math
import re
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from eyenet import files, runs
from eyenet.cli import config, train
from eyenet.device import choose
from eyenet.errors import InputError
from eyenet.formats.results import write_rows
from eyenet.outcome import Outcome
from eyenet.reports import page
from eyenet.reports.scores import write_sweep

SWEEP = "sweep.csv"

log = logging.getLogger("eyenet")


def run(
    jobs: list[config.Options],
    choices: list[dict[str, str]],
    fixed: list[str],
    run_all: Callable[[Sequence[Callable[[], object]]], None],
    is_local: bool,
) -> Outcome:
    for job in jobs:
        train.check(job)
        if is_local and (job["processes"] or 1) * job["nodes"] > 1:
            raise InputError("a sweep on this machine runs one process at a time; leave out processes and nodes")
    output, first = jobs[0]["output"], jobs[0]
    if is_local:
        choose(first["device"])
    if not first["data"].exists():
        raise InputError(f"data={first['data']}: no such file or folder")
    settings = {
        key: value for key, _, value in (word.partition("=") for word in fixed) if key not in train.NOT_SETTINGS
    }
    settings |= dict.fromkeys(choices[0], "swept")
    owned = (SWEEP, train.MODEL, page.NAME)
    runs.claim(output, "train -m", settings, owned=owned, inputs=[first["data"]], overwrite=first["overwrite"])
    names = [
        re.sub(r"[^\w.+-]+", "_", "_".join(f"{key.split('.')[-1]}-{value}" for key, value in one.items())) or "run"
        for one in choices
    ]
    cache = output / runs.STATE / "features"
    run_all([partial(_train, {**job, "output": output / name}, cache) for job, name in zip(jobs, names, strict=True)])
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
    log.info(f"Run {options['output'].name}")
    train.run(options, cache)
