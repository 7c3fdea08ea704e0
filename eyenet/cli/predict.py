"""eyenet predict"""

import logging

from eyenet import device as devices
from eyenet import runs
from eyenet.batch import runner
from eyenet.batch.settings import Settings
from eyenet.cli.config import Options, command_line
from eyenet.formats.corrections import read_corrections
from eyenet.formats.targets import read_targets
from eyenet.media.inputs import scan
from eyenet.outcome import Outcome
from eyenet.pipeline.detector import resolve
from eyenet.reports import page, prediction

log = logging.getLogger("eyenet")


def run(options: Options) -> Outcome:
    root, output = options["input"], options["output"]
    settings = Settings.among(options)
    device, workers = devices.choose(options["device"]), devices.cores(options["workers"])
    shard = runner.parse_shard(options["shard"])
    resolve(settings.model, settings.locator)
    sources = scan(root, settings.fps)
    names = {source.name for source in sources}
    corrections = read_corrections(options["corrections"], sources) if options["corrections"] else {}
    targets = read_targets(options["targets"], sorted(names)) if options["targets"] else []
    identity, overwrite = settings.identity(), options["overwrite"]
    given = [path for path in (root, options["corrections"], options["targets"]) if path]
    runs.claim(
        output,
        "predict",
        identity,
        owned=runner.OWNED,
        inputs=given,
        overwrite=overwrite,
        written=runner.written(output),
    )
    how = {"shard": shard, "workers": workers, "device": device, "overwrite": overwrite}
    faults = runner.run(sources, output, settings, corrections=corrections, targets=targets, **how)
    with runs.lock(output):
        entries = runner.merge(output, settings, names)
        prediction.write(output, entries)
    recordings = [entry for entry in entries if "facts" in entry]
    used_tree = any(
        "eye_model" in part for entry in recordings for eye in entry["facts"]["eyes"] for part in eye["stretches"]
    )
    facts = {
        "model": settings.model,
        "model_hash": identity["model"],
        "search_library": "torch-cpu" if used_tree else None,
    }
    runs.record(output, input=root, device=device.type, workers=workers, **facts)
    for entry in recordings:
        for reason in {part.get("no_gaze_because") for eye in entry["facts"]["eyes"] for part in eye["stretches"]} - {
            None
        }:
            log.info(f"{entry['source']}: no gaze: {reason}")
    measured = {entry["source"] for entry in entries if not entry.get("unreadable")}
    earlier = f", and {len(measured - names)} from earlier runs" if measured - names else ""
    log.info(f"{len(measured & names)} of {len(names)} inputs have results{earlier}. Look at {output / page.NAME}")
    if recordings:
        log.info(f"Next: {command_line('export', input=output, output=f'{output}-bids', format='bids')}")
    return Outcome(output, faults)
