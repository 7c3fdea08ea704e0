"""Times other detectors on eyenet's decoder. Runs in the peers' own environment, which has no eyenet.

Usage: peers.py PEER PATH, where PATH is a video or a folder of JPEG photos. Prints the seconds.
"""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np


def frames(path: Path) -> Iterator[np.ndarray]:
    if path.is_dir():
        yield from (cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE) for photo in sorted(path.glob("*.jpg")))
        return
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for frame in container.decode(video=0):
            plane = frame.planes[0]
            yield np.ascontiguousarray(
                np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: frame.height, : frame.width]
            )


def pupil_labs() -> Callable[[np.ndarray], object]:
    from pupil_detectors import Detector2D

    detector = Detector2D(
        {"pupil_size_min": 22, "pupil_size_max": 49, "intensity_range": 40, "coarse_detection": False}
    )
    return lambda grey: detector.detect(cv2.resize(grey, (320, 240)) if grey.shape[1] > 320 else grey)


def purest() -> Callable[[np.ndarray], object]:
    from cheshm.pupil_detectors.PuReST import PuReST

    return PuReST().detect


if __name__ == "__main__":
    cv2.setNumThreads(1)
    detect, start = {"pupil_labs": pupil_labs, "purest": purest}[sys.argv[1]](), time.perf_counter()
    for grey in frames(Path(sys.argv[2])):
        detect(grey)
    print(time.perf_counter() - start)
