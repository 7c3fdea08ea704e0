"""eyenet explore"""

import logging

from eyenet import checks, runs
from eyenet import device as devices
from eyenet.cli.config import Options
from eyenet.errors import InputError
from eyenet.media.photos import is_photo, read_photo
from eyenet.outcome import Outcome
from eyenet.pipeline.detector import Detector
from eyenet.reports import exploration, page

log = logging.getLogger("eyenet")


def run(options: Options) -> Outcome:
    path, output, locator, device = (
        options["input"],
        options["output"],
        options["locator"],
        devices.choose(options["device"]),
    )
    checks.one_of("locator", locator, ("hough", "net"))
    if not is_photo(path):
        raise InputError(f"input={path}: give one photo")
    image = read_photo(path).as_bytes()
    settings = {"input": path.resolve(), "locator": locator}
    runs.claim(output, "explore", settings, owned=[page.NAME], inputs=[path], overwrite=options["overwrite"])
    (located,), (measured,) = (
        detector.photos([image], 1) for detector in (Detector("threshold", locator, device), Detector(device=device))
    )
    exploration.write(output, path.name, image, located[0], measured)
    runs.record(output, device=device.type)
    log.info(f"Look at {output / page.NAME}")
    return Outcome(output)
