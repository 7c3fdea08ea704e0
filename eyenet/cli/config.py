"""From key=value words to a command's options, through Hydra."""

import difflib
import importlib
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from eyenet.cli import CONF
from eyenet.errors import InputError

PATHS = ("input", "output", "data", "corrections", "targets")
TEXTS = (*PATHS, "model", "init", "task")  # Hydra would read these as lists, numbers or sweeps
MULTIRUN = {"-m", "--multirun"}

Options = dict[str, Any]


def launch(command: str, words: Sequence[str]) -> list[str]:
    """Runs a command line, and returns the faults of its inputs."""
    overrides = [_protect(command, word) for word in words if word not in MULTIRUN]
    if MULTIRUN & set(words):
        from eyenet.cli import multirun

        return multirun.launch(command, overrides).faults
    return run(command, load(command, overrides)).faults


def run(command: str, options: Options) -> Any:
    return importlib.import_module(f"eyenet.cli.{command}").run(options)


def _protect(command: str, word: str) -> str:
    key, equals, value = word.partition("=")
    if not equals or key[:1] in "+~-":
        raise InputError(f"{word}: write each setting as key=value; eyenet {command} --help lists the keys")
    if not value:
        raise InputError(f"{word}: has no value")
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" and not Path(value).exists()
    is_text = key in TEXTS and (command, key) != ("train", "model") and value != "null"
    return f"{key}={quoted(value)}" if is_text and not is_quoted else word


def quoted(text: object) -> str:
    return QuotedString(str(text).replace("${", r"\${"), Quote.single).with_quotes()


@contextmanager
def own_hydra() -> Iterator[None]:
    """Hydra keeps one global state, which may be that of the caller's program."""
    outer = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        reason = str(error).split("\n")[0]
        if choices := getattr(error, "options", None):
            reason = f"{reason.split(': ')[-1]}; choose one of {', '.join(choices)}"
        raise InputError(f"{getattr(error, 'override', '')} {reason}".strip()) from error
    finally:
        GlobalHydra.instance().hydra = outer


def load(command: str, overrides: Sequence[str]) -> Options:
    groups = [word for word in overrides if command == "train" and word.split("=")[0] in ("model", "experiment")]
    with own_hydra():
        # Composing the other commands would make their model= a choice among train's configs.
        config: Any = _compose_training(groups) if command == "train" else OmegaConf.load(CONF / f"{command}.yaml")
        known = dict(_leaves(OmegaConf.to_container(config)))
        for override in OverridesParser.create().parse_overrides([word for word in overrides if word not in groups]):
            if (key := override.key_or_group) not in known:
                raise InputError(f"no setting {key}; {'add -m' if key.startswith('hydra') else suggestion(key, known)}")
            if override.is_sweep_override():
                raise InputError(f"{override.input_line}: write a list as [a,b], or add -m to sweep over it")
            OmegaConf.update(config, key, override.value(), merge=False, force_add=True)
        options = to_options(config)
    for key, value in _leaves(options):
        if isinstance(known.get(key), bool) and not isinstance(value, bool):
            raise InputError(f"{key}={value}: give true or false")
    if not isinstance(options.get("classes", {}), dict):
        raise InputError("give classes as a mapping in quotes, such as classes='{eye:pupil}'")
    return options


def _compose_training(groups: list[str]) -> DictConfig:
    with initialize_config_dir(str(CONF), version_base="1.3"):
        return compose("train", groups)


def to_options(config: DictConfig) -> Options:
    if missing := sorted(key for key in config if OmegaConf.is_missing(config, key)):  # type: ignore[type-var]
        raise InputError(f"give {' and '.join(f'{key!s}=PATH' for key in missing)}")
    options: Any = OmegaConf.to_container(config, resolve=True)
    if wrong := [key for key in PATHS if options.get(key) and not isinstance(options[key], str)]:
        raise InputError(f"{wrong[0]}={options[wrong[0]]}: give one path")
    return {key: Path(value).expanduser() if key in PATHS and value else value for key, value in options.items()}


def _leaves(options: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in options.items():
        if isinstance(value, Mapping) and key != "classes":
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def suggestion(word: str, known: Iterable[str]) -> str:
    names = [name for name in known if not name.startswith(("hydra", "defaults"))]
    close = [name for name in names if name.endswith(f".{word}")] or difflib.get_close_matches(
        word.lower(), names, 1, 0.5
    )
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(names)}"


def command_line(command: str, **options: object) -> str:
    """For a user to paste."""
    return shlex.join(["eyenet", command, *(f"{key}={value}" for key, value in options.items())])
