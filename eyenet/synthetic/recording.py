"""Rendered recordings: an eye that looks about and blinks."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import av
import numpy as np

from eyenet.media.photos import rgb
from eyenet.synthetic.geometry import Anatomy, Camera, Pose, Scene

FPS = 30
STARE_FRAMES = 10
BLINK = (0.5, 1, 1, 1, 0.5)  # the closure of each frame
BLINK_EVERY = 75
WIDE_OPEN = Scene(anatomy=Anatomy(upper=1.7, lower=1.7, half_width=2.9), camera=Camera((180, 240), (119.5, 89.5), 80))


def look_around(frames: int, scene: Scene = WIDE_OPEN, reach_deg: float = 25, seed: int = 0) -> list[Scene]:
    """Stares in random directions, under a pupil that slowly widens and narrows."""
    rng, scenes = np.random.default_rng(seed), []
    for frame in range(frames):
        if frame % STARE_FRAMES == 0:
            direction = reach_deg * rng.random() ** 0.5 * np.exp(2j * np.pi * rng.random())
        into_blink = frame % BLINK_EVERY - BLINK_EVERY // 2
        closure = BLINK[into_blink] if 0 <= into_blink < len(BLINK) else 0
        pose = Pose(direction.real, 0.7 * direction.imag, 0.4 + 0.08 * np.sin(frame / 25), closure)
        scenes.append(replace(scene, pose=pose))
    return scenes


def write_video(path: Path, images: Iterable[np.ndarray], codec: str = "h264") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            codec, FPS, options={"crf": "14", "preset": "veryfast"} if codec == "h264" else {}
        )
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for number, image in enumerate(images):
            if not number:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb(image), "rgb24")))
        container.mux(stream.encode())
