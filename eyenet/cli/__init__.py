"""The eyenet command. Nothing heavy is imported until a command runs."""

import gc
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from eyenet.errors import InputError

COMMANDS = ("predict", "train", "evaluate", "exemplars", "label", "export", "explore")
_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
DONE, SOME_UNREADABLE, WRONG_CALL, CANNOT_WRITE, CRASHED, INTERRUPTED = 0, 1, 2, 3, 4, 130


def main(arguments: Sequence[str] | None = None) -> int:
    command, *overrides = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help") or (command in COMMANDS and {"-h", "--help"} & set(overrides)):
        print(_help(command))
        return DONE
    log = logging.getLogger("eyenet")
    handlers = logging.StreamHandler(sys.stdout), logging.StreamHandler(sys.stderr)
    handlers[0].addFilter(lambda record: record.levelno < logging.WARNING)
    handlers[1].setLevel(logging.WARNING)
    log.handlers, log.propagate = list(handlers), False
    log.setLevel(logging.INFO)
    gc.set_threshold(200_000)  # importing torch makes that many objects, and none is garbage
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # spinning threads run ten times slower on a shared machine
    from eyenet.cli import config

    try:
        if command not in COMMANDS:
            raise InputError(f"no command {command}; {config.suggestion(command, COMMANDS)}")
        return SOME_UNREADABLE if config.launch(command, overrides) else DONE
    except InputError as error:
        log.error(f"eyenet: {error}")
        return WRONG_CALL
    except OSError as error:
        log.error(f"eyenet: {error}. What was finished is kept, and the same command goes on from there.")
        return CANNOT_WRITE
    except Exception:  # Python's own status, 1, would tell a script that the rest is done
        log.exception("eyenet: stopped by a fault of its own. What was finished is kept.")
        return CRASHED
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        if command != "train":  # whose compiler reports frozen objects as leaks
            gc.freeze()  # or the interpreter would search all of torch for garbage as it exits


def _help(command: str) -> str:
    """A command's config file is its help."""
    if command in COMMANDS:
        lines = (CONF / f"{command}.yaml").read_text("utf-8").split("\n# Plumbing")[0]
        for path in sorted(CONF.glob("model/*.yaml")) if command == "train" else ():
            lines += path.read_text("utf-8").replace("# @package _global_", f"\n# With model={path.stem}")
        return f"usage: eyenet {command} key=value ...\n\n{lines}"
    summaries = [f"  {name:10} {(CONF / f'{name}.yaml').read_text('utf-8').splitlines()[0][2:]}" for name in COMMANDS]
    return "\n".join(
        ["usage: eyenet COMMAND key=value ...", "", *summaries, "", "eyenet COMMAND --help lists its keys."]
    )
