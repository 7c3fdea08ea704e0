"""eyenet label"""

import errno
import logging
import os
import socket
import sys
import webbrowser
from pathlib import Path

from werkzeug.serving import make_server

from eyenet import checks, runs
from eyenet import device as devices
from eyenet.batch import picks
from eyenet.cli.config import Options, command_line
from eyenet.errors import InputError
from eyenet.formats import label_table
from eyenet.formats.image_index import ImageIndex
from eyenet.formats.labels import find_labels
from eyenet.labelling.server import create_app
from eyenet.labelling.store import Store
from eyenet.media.inputs import scan
from eyenet.media.photos import is_photo
from eyenet.outcome import Outcome
from eyenet.pipeline.detector import Detector

HOST = "127.0.0.1"
PORTS_TRIED = 20

log = logging.getLogger("eyenet")


def run(options: Options) -> Outcome:
    folder = options["data"]
    checks.whole("port", options["port"], 0)
    checks.within("port", options["port"], 0, 65535 - PORTS_TRIED)
    if not folder.is_dir():
        raise InputError(f"data={folder}: no such folder")
    if _holds_picks(folder):
        folder = folder / picks.IMAGES
    index = ImageIndex(folder)
    names = [one.name for one in scan(folder) if not one.is_recording and not index.is_mask(one.path)]
    if not names:
        raise InputError(f"data={folder}: holds no images; pick frames from videos with eyenet exemplars")
    imported = [] if (folder / label_table.NAME).is_file() else find_labels(folder, options["classes"])
    store = Store(folder, imported, options["classes"])
    done, picked = len(store.labelled()), picks.read_picks(folder.parent) if _holds_picks(folder.parent) else []
    subjects = {Path(one["image"]).name: one["source"] for one in picked if not is_photo(Path(one["source"]))}
    trained = f"{folder.parent if picked else folder.absolute()}-model"
    next_command = command_line("train", experiment="adapt", data=folder, output=trained)
    detector = Detector(options["model"], device=devices.choose(options["device"]))
    app, root = create_app(store, names, detector, subjects, next_command)
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    with _listen(options["port"]) as listener:
        port = listener.getsockname()[1]
        address = f"http://{HOST}:{port}{root}"
        log.info(f"{done} of {len(names)} images are labelled. Open {address}")
        log.info(f"From another machine, first: ssh -L {port}:{HOST}:{port} {socket.gethostname()}")
        log.info(f"Every edit is saved at once in {store.path}. Stop with Ctrl+C.\nNext: {next_command}")
        # Without a desktop, webbrowser would open a text browser in this terminal.
        if options["browser"] and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
            webbrowser.open(address)
        make_server(HOST, port, app, threaded=True, fd=listener.fileno()).serve_forever()
    log.info(f"\n{len(store.labelled())} images are labelled.\nNext: {next_command}")
    return Outcome(folder)


def _holds_picks(folder: Path) -> bool:
    return (runs.read_record(folder) or {}).get("command") == "exemplars"


def _listen(first_port: int) -> socket.socket:
    for port in range(first_port, first_port + PORTS_TRIED):
        try:
            return socket.create_server((HOST, port))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InputError(f"port={port}: {error.strerror}") from error
    raise InputError(f"port={first_port}: it and the next {PORTS_TRIED - 1} are taken")
