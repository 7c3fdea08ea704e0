"""The page's web server. It answers only on loopback, under a secret path, and to its own page."""

import re
import secrets
import threading
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import flask
import numpy as np

from eyenet import ellipse, window
from eyenet.ellipse import MISSING, Ellipse
from eyenet.errors import InputError
from eyenet.formats import masks
from eyenet.formats.columns import STATUSES
from eyenet.formats.label import NO_PUPIL, Label
from eyenet.labelling.store import ChangedElsewhereError, Store
from eyenet.media.photos import encode, read_photo
from eyenet.models.unet import MAP_PX
from eyenet.pipeline.detector import Detector

LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # any port, since a tunnel may change it
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
MAX_LOSSLESS_PIXELS = 1_500_000
MAX_REQUEST_BYTES = 1_000_000


def create_app(
    store: Store, names: Sequence[str], detector: Detector, subjects: Mapping[str, str], next_command: str
) -> tuple[flask.Flask, str]:
    """The app and its secret path. `names` are the images, relative to the store's folder."""
    root = f"/{secrets.token_urlsafe(12)}/"
    app, one_at_a_time = flask.Flask(__name__, static_url_path=f"{root}static"), threading.Lock()
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES

    def name_of(index: int) -> str:
        return names[index] if index < len(names) else flask.abort(404)

    @lru_cache(3)
    def image_of(index: int) -> np.ndarray:
        return read_photo(store.folder / name_of(index)).as_bytes()

    @app.before_request
    def refuse_others() -> None:
        request = flask.request
        if not LOOPBACK.fullmatch(request.host) or request.origin not in (None, f"http://{request.host}"):
            flask.abort(403)

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> Any:
        return {"error": str(error)}, 422

    @app.get("/")
    def without_secret() -> Any:
        return "Open the whole address that eyenet label printed.", 404

    @app.get(root)
    def page() -> Any:
        return app.send_static_file("index.html")

    @app.get(f"{root}images")
    def images() -> Any:
        done = store.labelled()
        return {"images": [{"name": name, "done": name in done} for name in names], "next": next_command}

    @app.get(f"{root}images/<int:index>")
    def picture(index: int) -> Any:
        image = image_of(index)
        kind = "png" if np.prod(image.shape[:2]) <= MAX_LOSSLESS_PIXELS else "jpeg"
        return flask.Response(encode(image, kind), mimetype=f"image/{kind}")

    @app.get(f"{root}guesses/<int:index>")
    def guesses(index: int) -> Any:
        with one_at_a_time:
            return _guess(detector, image_of(index))

    @app.get(f"{root}labels/<int:index>")
    def read(index: int) -> Any:
        labels, version = store.read(name_of(index))
        by_eye = {label.eye: _to_page(label.status, label.pupil, label.iris, label.opening) for label in labels}
        return {"eyes": [by_eye.get(eye) for eye in range(2)], "version": version}

    @app.put(f"{root}labels/<int:index>")
    def write(index: int) -> Any:
        name, sent = name_of(index), flask.request.get_json()
        try:
            blank = Label(store.folder / name, subject=subjects.get(name, ""))
            labels = [_from_page(state, blank, eye) for eye, state in enumerate(sent["eyes"][:2]) if state]
            return {"version": store.write(name, labels, sent["version"])}
        except ChangedElsewhereError:
            return {"error": "This image was changed in another tab. Its saved label is now shown."}, 409
        except LookupError, TypeError, ValueError:
            flask.abort(400)

    @app.post(f"{root}fit")
    def fit() -> Any:
        return {"ellipse": _listed(ellipse.fit(np.array(flask.request.get_json(), float)))}

    return app, root


def _listed(values: Any) -> list | None:
    return None if values is None or not np.isfinite(values).all() else np.round(values, 2).tolist()


def _to_page(status: str, pupil: Any, iris: Any, lids: np.ndarray | None) -> dict[str, Any]:
    centre = None if _listed(pupil) else _listed(pupil[:2])  # a label may have no more
    return {"status": status, "pupil": _listed(pupil), "iris": _listed(iris), "lids": _listed(lids), "centre": centre}


def _from_page(state: Mapping[str, Any], blank: Label, eye: int) -> Label:
    status, lids = state["status"], np.array(state.get("lids") or [], float).reshape(-1, 2)
    pupil, iris = (Ellipse(*map(float, state[part])) if state.get(part) else MISSING for part in ("pupil", "iris"))
    if not pupil.known and state.get("centre"):
        pupil = MISSING._replace(x=float(state["centre"][0]), y=float(state["centre"][1]))
    shapes = np.array([pupil, iris])
    if (
        status not in ("ok", *NO_PUPIL)
        or (shapes[:, 2:4] < 0.1).any()
        or (np.abs([*shapes.flat, *lids.flat]) > 1e5).any()
    ):
        raise ValueError
    opening = lids if len(lids) > 2 and np.isfinite(lids).all() else None
    return Label(blank.path, 0, eye, blank.subject, status, pupil, iris, opening)


def _guess(detector: Detector, image: np.ndarray) -> list[dict[str, Any]]:
    (readings,), guesses = detector.photos([image]), []
    for reading, wide in zip(readings, detector.whole_lids([image] * len(readings), readings["window"]), strict=True):
        status, contour = STATUSES[reading["status"]], masks.largest_part(wide["opening"] > 127)
        is_open, lids = status not in NO_PUPIL, None
        if is_open and wide["has_lids"] and contour is not None:
            lids = np.column_stack([contour, np.ones(len(contour))]) @ window.to_image(wide["window"], MAP_PX).T
        pupil, iris = (reading["pupil"], reading["iris"]) if is_open else (MISSING, MISSING)
        guesses.append(
            {**_to_page("ok" if is_open else status, pupil, iris, lids), "confidence": float(reading["confidence"])}
        )
    return guesses
