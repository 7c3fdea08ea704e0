"""eyenet exemplars"""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from eyenet import checks, runs
from eyenet import device as devices
from eyenet.batch import picks, study
from eyenet.batch.picks import Pick
from eyenet.batch.pool import Pool, open_pool
from eyenet.cli.config import Options, command_line
from eyenet.errors import InputError
from eyenet.exemplars import cover, pick
from eyenet.exemplars.file import NAME as TREE
from eyenet.exemplars.file import Study, load_study, save_study
from eyenet.exemplars.search import Search
from eyenet.media.inputs import CONTACT_SHEET, scan
from eyenet.media.photos import read_photo
from eyenet.outcome import Outcome
from eyenet.pipeline.detector import Detector, model_identity, resolve
from eyenet.reports import exemplars as report
from eyenet.reports import page

MAX_COUNT = 2000
CANDIDATES_PER_PICK = 10
SCATTER_CANDIDATES = 100  # for the report alone

log = logging.getLogger("eyenet")


def run(options: Options) -> Outcome:
    root, output, count, model = (options[key] for key in ("input", "output", "count", "model"))
    for name, least in (("count", 1), ("round", 1), ("seed", 0)):
        checks.whole(name, options[name], least)
    checks.within("count", count, 1, MAX_COUNT)
    checks.one_of("pick", options["pick"], ("teaching", "cover", "random"))
    checks.number("delta", options["delta"], above=cover.MIN_DELTA, below=np.pi / 2, optional=True)
    device, workers = devices.choose(options["device"]), devices.cores(options["workers"])
    resolve(model)
    sources, before, search = scan(root), picks.read_picks(output) if runs.read_record(output) else [], Search(device)
    identity = model_identity(model)
    _claim(options, identity, before)
    labelled = picks.labelled_images(output, before)
    # A finished round stands once a later one is built on it.
    is_last = options["overwrite"] or all(one["round"] <= options["round"] for one in before)
    kept = [
        one for one in before if one["round"] < options["round"] or not is_last or output / one["image"] in labelled
    ]
    needed = max(count - sum(one["round"] == options["round"] for one in kept), 0)
    earlier = load_study(output / TREE, search) if (output / TREE).is_file() else None
    wanted = min(CANDIDATES_PER_PICK * (count + sum(one["round"] < options["round"] for one in kept)), 2 * MAX_COUNT)
    if options["pick"] != "teaching":
        wanted = SCATTER_CANDIDATES
    with open_pool(model, "auto", workers, device) as pool:
        found, faults = study.update(
            earlier, sources, pool, search, model=identity, wanted=wanted, delta=options["delta"]
        )
        if found is not earlier:
            save_study(found, output / TREE)
        numbers = _choose(found, options, kept, needed, pool)
        taken = {path.relative_to(output).as_posix().casefold() for path in labelled if path.is_relative_to(output)}
        new = picks.to_picks(found, numbers, options["round"], taken | {one["image"].casefold() for one in kept})
        picks.write_images(found, new, pool, output)
    chosen = sorted([*kept, *new], key=lambda one: one["round"])
    for name in {one["image"] for one in before} - {one["image"] for one in chosen}:
        (output / name).unlink()
    picks.write_picks(output, chosen)
    facts = {"frames": len(found.tree.leaves), "delta_rad": found.tree.delta, "dimension": found.tree.dimension}
    if options["scan"]:
        facts |= _scan(found)
    report.write(output, found, chosen, [picks.small_image(output, one, report.TILE_PX) for one in chosen], faults)
    runs.record(output, input=root, device=device.type, search_library=search.library, **facts)
    for fault in faults:
        log.warning(fault)
    log.info(f"{len(chosen)} of {facts['frames']} frames are picked ({search.library}). Look at {output / page.NAME}")
    log.info(
        f"Next: {command_line('label', data=output / picks.IMAGES, **({} if model == 'shipped' else {'model': model}))}"
    )
    return Outcome(output, faults, facts)


def _claim(options: Options, model: str, before: Sequence[Pick]) -> None:
    """A later round may have another count and model; the settings on record are those of the first."""
    output, settings = (
        options["output"],
        {**{key: options[key] for key in ("count", "pick", "seed", "delta")}, "model": model},
    )
    if options["round"] > 1:
        if not any(one["round"] == options["round"] - 1 for one in before):
            raise InputError(f"round={options['round']}: output={output} does not hold round {options['round'] - 1}")
        settings = (runs.read_record(output) or {})["settings"]
    elif runs.read_record(output) is None and (output / picks.IMAGES).exists():
        raise InputError(f"output={output}: holds {picks.IMAGES}, which eyenet did not write; choose another")
    owned = (picks.TABLE, TREE, page.NAME, CONTACT_SHEET)
    runs.claim(
        output,
        "exemplars",
        settings,
        owned=owned,
        inputs=[options["input"]],
        overwrite=options["overwrite"] or not before,
    )


def _choose(found: Study, options: Options, kept: Sequence[Pick], count: int, pool: Pool) -> list[int]:
    tree, starts = (
        found.tree,
        dict(zip((source["name"] for source in found.sources), found.starts.tolist(), strict=False)),
    )
    taken = [starts[one["source"]] + one["frame"] for one in kept if one["source"] in starts]
    free = np.setdiff1d(np.arange(len(tree.leaves)), taken)
    if count > len(free):
        raise InputError(f"count={options['count']}: the inputs have only {len(free)} frames to pick from")
    numbers = np.zeros(0, int)
    if options["pick"] == "cover" and count:
        numbers = cover.exactly(tree.thumbnails, min(count + len(taken), len(tree.leaves)), tree.search)
    elif options["pick"] == "teaching" and count:
        (earlier,) = pool.work(_look_at, [[options["output"] / one["image"] for one in kept]])
        candidates = found.candidates[~np.isin(found.candidates["frame"], taken)]
        numbers = pick.teaching(tree, candidates, earlier, count, options["seed"])
    random = np.random.default_rng(options["seed"]).permutation(free)[:count]
    return list(dict.fromkeys([*numbers[~np.isin(numbers, taken)].tolist(), *random.tolist()]))[:count]


def _look_at(detector: Detector, paths: Sequence[Path]) -> np.ndarray:
    seen = [study.look_at(detector, [0], [read_photo(path).as_bytes()]) for path in paths]
    return np.concatenate([study.NOTHING.candidates, *seen])


def _scan(found: Study) -> dict[str, float]:
    tree = found.tree
    scanned = cover.scan(tree.thumbnails, tree.delta)
    same = (
        scanned.exemplars.tolist()
        == cover.cover(tree.thumbnails, np.arange(len(tree.leaves)), tree.delta, tree.search).tolist()
    )
    log.info(
        f"The paper's scan found {len(scanned.exemplars)} exemplars, {'the same as' if same else 'unlike'} the batched "
        f"search, with {scanned.tests} tests; the triangle inequality saved {scanned.saved}."
    )
    return {"scan_tests": scanned.tests, "scan_tests_saved": scanned.saved}
