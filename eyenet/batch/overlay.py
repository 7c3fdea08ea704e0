"""A copy of a recording with the eye model drawn on it, like Mulligan's Figure 5."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from eyenet import drawing, files
from eyenet.formats.columns import GAZE, STATUSES
from eyenet.measure.eye_model import EyeModel, Lens
from eyenet.measure.recording import Columns
from eyenet.media.photos import rgb
from eyenet.media.video import Recording


def write(
    path: Path,
    recording: Recording,
    samples: np.ndarray,
    eyes: Sequence[Columns],
    facts: Sequence[dict[str, Any]],
    lens: Lens,
) -> None:
    """Frame for frame, at the recording's mean rate."""
    duration_s = samples["time_s"][-1, 0] - samples["time_s"][0, 0]
    rate = np.clip((len(samples) - 1) / duration_s, 1, 1000) if duration_s > 0 else 25
    with files.replacing(path) as partial, av.open(str(partial), "w") as container:
        stream = container.add_stream("h264", Fraction(rate).limit_denominator(1001), options={"preset": "veryfast"})
        for number, (image, _) in zip(range(len(samples)), recording, strict=False):
            picture = np.pad(rgb(image), ((0, image.shape[0] % 2), (0, image.shape[1] % 2), (0, 0)))  # H.264 needs even
            if not number:
                stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
            for sample, columns, own in zip(samples[number], eyes, facts, strict=True):
                stretch = next(stretch for stretch in own["stretches"] if number <= stretch["last_frame"])
                gaze = np.array([[columns[name][number] for name in GAZE]], float)
                _draw(picture, sample, gaze, stretch.get("eye_model"), lens)
            caption = f"{number} {' '.join(STATUSES[status] for status in samples['status'][number])}"
            cv2.putText(picture, caption, (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.4, drawing.LIDS)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())


def _draw(picture: np.ndarray, sample: np.void, gaze: np.ndarray, fitted: dict[str, float] | None, lens: Lens) -> None:
    for margin in sample["lids"]:
        drawing.line(picture, margin, drawing.LIDS)
    drawing.outline(picture, sample["pupil"], drawing.PUPIL)
    if fitted is None or np.isnan(gaze).any():
        drawing.outline(picture, sample["iris"], drawing.IRIS)
        return
    model = EyeModel(**fitted)
    limbus = model.limbus(lens, gaze)[0]
    drawing.outline(picture, limbus, drawing.MODEL)
    drawing.line(picture, np.array([model[:2], limbus[:2]]), drawing.MODEL)
