"""eyenet export"""

import importlib.util
import logging
import re
from pathlib import Path

from eyenet import checks, runs
from eyenet.cli.config import Options
from eyenet.errors import InputError
from eyenet.exports import bids, pupil_player
from eyenet.exports.sessions import read_sessions
from eyenet.outcome import Outcome

log = logging.getLogger("eyenet")


def run(options: Options) -> Outcome:
    results, output, kind, task, side = (options[key] for key in ("input", "output", "format", "task", "eye"))
    checks.one_of("format", kind, ("bids", "nwb", "pupil"))
    checks.one_of("eye", side, (None, "left", "right"))
    if not re.fullmatch("[a-zA-Z0-9]+", str(task)):
        raise InputError(f"task={task}: BIDS allows only letters and digits")
    if kind == "nwb" and not importlib.util.find_spec("pynwb"):
        raise InputError("format=nwb needs pynwb: pip install pynwb")
    sessions, faults = read_sessions(results, side)
    settings = {"input": results.resolve(), "format": kind, "task": task, "eye": side}
    with runs.exporting(output, settings, results, options["overwrite"]) as folder:
        if kind == "bids":
            bids.write(sessions, folder, task)
        elif kind == "pupil":
            pupil_player.write(sessions, folder, Path((runs.read_record(results) or {}).get("input", results)))
        else:
            from eyenet.exports import nwb

            nwb.write(sessions, folder)
    for fault in faults:
        log.warning(f"left out: {fault}")
    if unknown := sum(track.side is None for session in sessions for track in session.tracks):
        log.info(f"Recordings whose side is unknown: {unknown}. Give eye=left or eye=right to set it.")
    log.info(f"Exported {len(sessions)} sessions to {output}")
    return Outcome(output, faults)
