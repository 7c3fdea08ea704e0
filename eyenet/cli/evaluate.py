"""eyenet evaluate"""

import logging
from collections.abc import Sequence

from eyenet import device as devices
from eyenet import files, runs
from eyenet.batch.pool import open_pool
from eyenet.cli.config import Options
from eyenet.errors import InputError
from eyenet.formats.label import Label
from eyenet.formats.labels import read_labels
from eyenet.outcome import Outcome
from eyenet.pipeline import scoring
from eyenet.pipeline.detector import Detector, model_identity, resolve
from eyenet.reports import page
from eyenet.reports.scores import write_evaluation

SCORES = "scores.json"
GROUP = 512  # labels in a worker's job

log = logging.getLogger("eyenet")


def run(options: Options) -> Outcome:
    data, output, model, locator = (options[key] for key in ("data", "output", "model", "locator"))
    device, workers = devices.choose(options["device"]), devices.cores(options["workers"])
    resolve(model, locator)
    labels = sorted(read_labels(data, options["classes"]), key=lambda label: (label.path, label.frame))
    settings = {
        "data": data.resolve(),
        "classes": options["classes"],
        "model": model_identity(model),
        "locator": locator,
    }
    runs.claim(output, "evaluate", settings, owned=(SCORES, page.NAME), inputs=[data], overwrite=options["overwrite"])
    groups = [labels[at : at + GROUP] for at in range(0, len(labels), GROUP)]
    with open_pool(model, locator, min(workers, len(groups)), device) as pool:
        outcomes = [outcome for group in pool.work(_compare, groups) for outcome in group]
    faults = [outcome for outcome in outcomes if isinstance(outcome, str)]
    cases = [outcome for outcome in outcomes if not isinstance(outcome, str)]
    for fault in faults:
        log.warning(fault)
    scores = scoring.summarise(cases)
    files.write_json(output / SCORES, scores)
    write_evaluation(output, scores, cases)
    runs.record(output, device=device.type, model=model, faults=faults)
    log.info("\n".join([*(f"{name:22} {value}" for name, value in scores.items()), f"Look at {output / page.NAME}"]))
    return Outcome(output, faults, scores)


def _compare(detector: Detector, labels: Sequence[Label]) -> list[scoring.Case | str]:
    """A file that cannot be read gives its fault in place of its cases."""
    try:
        return list(scoring.compare(detector, labels))
    except InputError as error:
        paths = sorted({label.path for label in labels})
        if len(paths) == 1:
            return [str(error)]
        return [
            outcome
            for path in paths
            for outcome in _compare(detector, [label for label in labels if label.path == path])
        ]
