"""The reports of `evaluate`, `train` and sweeps."""

import base64
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from eyenet.pipeline.scoring import PREVIEWS, Case
from eyenet.reports import charts, page
from eyenet.reports.page import Picture, Section

KEY = "Green is the label, red the model's pupil and blue its limbus."

Rows = Sequence[Mapping[str, Any]]


def write_evaluation(output: Path, scores: Mapping[str, Any], cases: Sequence[Case]) -> None:
    page.write(output, "scores", [Section("Scores", table=[scores]), *_extremes(cases)])


def write_training(
    output: Path, summary: Sequence[str], history: Rows, scores: Mapping[str, Mapping], cases: Sequence[Case]
) -> None:
    costs = {kind: _curve(history, kind) for kind in ("train", "validation")}
    sections = [
        Section("Held-out scores", summary, [{"model": name, **values} for name, values in scores.items()]),
        Section("Cost", charts=[charts.lines(costs, "step", "cost", log="y")]),
    ]
    page.write(output, "training", [*sections, *_extremes(cases)])


def write_sweep(output: Path, swept: Sequence[str], runs: Rows, histories: Sequence[Rows], best: str) -> None:
    """Chen's two kinds of chart: the final cost against each swept setting, and each run's cost by iteration."""
    against = []
    for key in swept:
        groups = defaultdict(list)
        for run in runs:
            groups[" ".join(f"{other}={run[other]}" for other in swept if other != key)].append(run)
        for kind in ("train", "validation"):
            series = {
                name: [[run[column] for run in own] for column in (key, f"{kind}_cost")] for name, own in groups.items()
            }
            against.append(charts.lines(series, key, f"{kind} cost", log="y", named_x=True))
    by_step = [
        charts.lines(
            {run["run"]: _curve(rows, kind) for run, rows in zip(runs, histories, strict=True)},
            "step",
            f"{kind} cost",
            log="y",
        )
        for kind in ("train", "validation")
    ]
    sections = [
        Section("Runs", [f"The best by validation is {best}. Its model is model.pt."], runs),
        Section("Final cost against each setting", charts=against),
        Section("Cost by step", charts=by_step),
    ]
    page.write(output, "sweep", sections)


def _curve(history: Rows, kind: str) -> list[list[float]]:
    return [[row["step"] for row in history], [max(row[f"{kind}_cost"], 1e-9) for row in history]]


def _extremes(cases: Sequence[Case]) -> Iterator[Section]:
    shown = sorted((case for case in cases if case.preview), key=lambda case: case.merit)
    count = min(PREVIEWS, (len(shown) + 1) // 2)
    yield Section("Worst", [KEY], gallery=[_picture(case) for case in shown[:count]])
    yield Section("Best", gallery=[_picture(case) for case in shown[count:][::-1][:count]])


def _picture(case: Case) -> Picture:
    label = case.label
    name = label.path.name + (f" frame {label.frame}" if label.frame else "")
    figure = f"IoU {case.pupil_iou:.2f}" if label.pupil.known else f"labelled {label.status}"
    return Picture(base64.b64encode(case.preview or b"").decode(), f"{name}: {case.status}, {figure}")
