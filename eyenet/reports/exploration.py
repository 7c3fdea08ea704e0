"""The report of `explore`: one photo through each of Chen's explorations, by the pipeline's own code."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch

from eyenet import drawing, ellipse, window
from eyenet.classic import explorations, hough, pupil
from eyenet.media.photos import grey, rgb
from eyenet.models import mlp
from eyenet.pipeline import edge
from eyenet.pipeline.detector import PHOTO_STEPS
from eyenet.pipeline.segment import iris_crop
from eyenet.reports import charts, page
from eyenet.reports.page import Picture, Section

SIDE_PX = 240
MASKS = {
    "kmeans": "k-means, k=3, on eight radii: the darkest cluster",
    "double_kmeans": "a second k-means, k=2, within it",
    "blue_diff": "blue-diff within the first darkest cluster",
    "threshold": "a plain threshold",
}


def write(output: Path, name: str, image: np.ndarray, located: np.void, measured: np.ndarray) -> None:
    """`located` gives the iris that the steps work within; `measured` holds the network's readings."""
    iris, found = located["iris"], np.isfinite(located["iris"]).all()
    if not found:
        iris = np.array(ellipse.circle((image.shape[1] - 1) / 2, (image.shape[0] - 1) / 2, min(image.shape[:2])))
    whole = _with_outline(drawing.fitted(image, 2 * SIDE_PX), image, located["iris"])
    summary = "The steps work within the blue circle." if found else "No iris was found, so the steps take the middle."
    sections = [
        Section(name, [summary], gallery=[Picture.of(whole)]),
        _hough(image),
        *_explorations(rgb(window.crop(image, window.around(iris, 1), SIDE_PX)), iris_crop(image, iris)),
        _edge_explorer(image, measured[np.isfinite(measured["pupil"][:, 0])][:1]),
    ]
    page.write(output, "explore", sections)


def _with_outline(small: np.ndarray, image: np.ndarray, shape: np.ndarray | ellipse.Ellipse) -> np.ndarray:
    picture = rgb(small).copy()
    drawing.outline(picture, ellipse.transform(shape, window.resampled(len(small) / len(image))[:2]), drawing.IRIS)
    return picture


def _hough(image: np.ndarray) -> Section:
    gallery = [
        Picture.of(_with_outline(one.picture, image, one.circle), f"gain {one.gain}: score {one.score:.3f}")
        for one in hough.attempts(image)
    ]
    text = "Gain on the negative flattens the iris, so that its texture stops voting. The best score wins."
    return Section("Hough, under a rising gain", [text], gallery=gallery)


def _tile(picture: np.ndarray, caption: str) -> Picture:
    pixels = picture.astype(np.uint8) * np.uint8(255 if picture.dtype == bool else 1)
    return Picture.of(cv2.resize(pixels, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_NEAREST_EXACT), caption)


def _explorations(crop: np.ndarray, small: np.ndarray) -> Iterator[Section]:
    """`small` is the crop at the size that the pipeline uses."""
    levels, gallery = grey(crop), []
    for name, smooth in explorations.smoothings(levels).items():
        picture, found = rgb(smooth), explorations.blobs(smooth)
        for blob in found:
            drawing.outline(picture, blob, drawing.PUPIL)
        gallery.append(_tile(picture, f"{name}: {len(found)} found"))
    yield Section("Blobs", ["A glint or a dark iris breaks the pupil up, or merges it with the rest."], gallery=gallery)

    batch = torch.from_numpy(small).permute(2, 0, 1)[None]
    gain = mlp.automatic_gain(torch.from_numpy(grey(small))[None].float()).item()
    gallery = [
        _tile(cv2.convertScaleAbs(levels, alpha=gain * share), f"gain {gain * share:.1f}") for share in (0.5, 1, 2)
    ]
    text = f"The middle gain is the automatic one, which turns {mlp.WHITE_SHARE:.0%} of the pixels white."
    yield Section("Scalar gain", [text], gallery=gallery)

    channels = dict(zip(("blue", "red", "green"), np.moveaxis(crop, 2, 0)[[2, 0, 1]], strict=True))
    counts = {name: (np.arange(256), np.bincount(values.ravel(), minlength=256)) for name, values in channels.items()}
    level, darker = explorations.otsu(levels)
    text = "Otsu's level parts the two largest groups, which are seldom the pupil and the rest."
    chart = charts.lines(counts, "level", "pixels")
    yield Section("Histograms and Otsu", [text], charts=[chart], gallery=[_tile(darker, f"darker than {level:.0f}")])

    lines = [
        charts.lines({name: (np.arange(SIDE_PX), values[line]) for name, values in channels.items()}, axis, "level")
        for axis, line in (("left to right", np.s_[SIDE_PX // 2]), ("top to bottom", np.s_[:, SIDE_PX // 2]))
    ]
    yield Section("Mid-line profiles", ["The pupil is the trough; a spike in it is a glint."], charts=lines)

    gallery = [_tile(crop[..., 0], "red"), _tile(pupil.threshold(small[..., 0]), "its threshold")]
    yield Section("Red threshold", ["A brown iris is brightest in red, and a pupil is not."], gallery=gallery)
    gallery = [_tile(explorations.sobel(levels), "Sobel"), _tile(explorations.canny(levels), "Canny")]
    yield Section("Sobel and Canny", ["Glints and lashes have stronger edges than the pupil."], gallery=gallery)
    gallery = [_tile(pupil.METHODS[name](small), f"model={name}: {about}") for name, about in MASKS.items()]
    yield Section("Both k-means, and blue-diff", gallery=gallery)
    first, second = mlp.input_pictures(batch)[0].numpy()
    yield Section("The MLP's two inputs", gallery=[_tile(first, "grey times the gain"), _tile(second, "blue-diff")])


def _edge_explorer(image: np.ndarray, eye: np.ndarray) -> Section:
    gallery = []
    for part, colour in (("pupil", drawing.PUPIL), ("iris", drawing.IRIS)):
        if not np.isfinite(eye[part]).any():
            continue
        walk, square, size_px = (
            edge.explore([image], eye, np.array([part == "iris"]), PHOTO_STEPS),
            window.around(eye[part], 1.5),
            2 * SIDE_PX,
        )
        picture = rgb(window.crop(image, square[0], size_px))
        drawing.outline(
            picture, ellipse.transform(walk.outline[0], window.inverse(window.to_image(square[0], size_px))), colour
        )
        for point, weight in zip(window.from_image(square, size_px, walk.points)[0], walk.weights[0], strict=True):
            drawing.outline(
                picture, ellipse.circle(point[0], point[1], 5), drawing.TRUTH if weight > 0.1 else drawing.LIDS
            )
        gallery.append(Picture.of(picture, part))
    text = (
        "From the network's outline. Green steps found the edge; yellow ones met a glint, lash or lid, and are bridged."
    )
    return Section("The Edge Explorer's path", [text], gallery=gallery)
