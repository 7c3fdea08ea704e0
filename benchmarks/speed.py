"""Speed and memory, beside the peers in one run. Each time is the best of its rounds, which take turns."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import polars as pl
from harness import Rows, looped, main, seconds

import eyenet
from eyenet.device import threads
from eyenet.formats.labels import read_labels
from eyenet.live import Live
from eyenet.media.video import Recording
from eyenet.synthetic.recording import write_video

HERE = Path(__file__).parent
HEADSET = "headset/headset.mp4"


def best(rounds: int, **clocks: Callable[[], float]) -> dict[str, float]:
    return dict(
        zip(clocks, np.min([[clock() for clock in clocks.values()] for _ in range(rounds)], 0).tolist(), strict=True)
    )


def job(call: Callable, source: Path, scratch: Path, **options: object) -> float:
    shutil.rmtree(scratch / "out", ignore_errors=True)
    return seconds(call, source, scratch / "out", **{"workers": 1, "device": "cpu", **options})


def peer(name: str, source: Path) -> float:
    return float(
        subprocess.check_output([HERE.parent / f".venv-peers/{name}/bin/python", HERE / "peers.py", name, source])
    )


def decoding(path: Path) -> float:
    return seconds(lambda: sum(1 for _ in Recording(path)))


def peers(data: Path, scratch: Path) -> Rows:
    """Frames a second on one core, from file to table, start-up aside. The peers write no table."""
    images = [frame.image for frame in islice(Recording(data / HEADSET), 2000)]
    for width, height in ((640, 480), (1280, 720)):
        wide = (np.pad(image, ((0, 0), (0, 288 * width // height - 384)), "edge") for image in images)
        write_video(scratch / f"{width}x{height}.mp4", (cv2.resize(image, (width, height)) for image in wide))
    (scratch / "photos").mkdir()
    for number in range(10_000):
        cv2.imwrite(str(scratch / f"photos/{number}.jpg"), images[number % 2000])
    cases = [(data / HEADSET, 7389, 3), (data / "gaze/rec1.avi", 3884, 2), (scratch / "640x480.mp4", 2000, 2)]
    cases += [(scratch / "1280x720.mp4", 2000, 2), (scratch / "photos", 10_000, 1)]
    for source, frames, rounds in cases:
        ours = partial(
            job, eyenet.predict, source, scratch, **({"masks": False, "colour": False} if source.is_dir() else {})
        )
        took = best(rounds, eyenet=ours, **{name: partial(peer, name, source) for name in ("pupil_labs", "purest")})
        rates = {name: frames / value for name, value in took.items()}
        yield {
            "input": source.name,
            **rates,
            **{f"x {name}": took[name] / took["eyenet"] for name in ("pupil_labs", "purest")},
        }


def cores(data: Path, scratch: Path) -> Rows:
    write_video(scratch / "short/0.mp4", (frame.image for frame in islice(Recording(data / HEADSET), 600)))
    for number in range(1, 16):
        shutil.copy(scratch / "short/0.mp4", scratch / f"short/{number}.mp4")
    for name, source in (
        ("one long video", looped(data / HEADSET, 2, scratch / "long.mp4")),
        ("16 short videos", scratch / "short"),
    ):
        took = best(2, **{str(count): partial(job, eyenet.predict, source, scratch, workers=count) for count in (1, 2)})
        yield {"input": name, "one core, s": took["1"], "two cores, s": took["2"], "ratio": took["1"] / took["2"]}


def single(data: Path, scratch: Path) -> Rows:
    def command(*words: str) -> float:
        shutil.rmtree(scratch / "out", ignore_errors=True)
        return seconds(subprocess.run, [sys.executable, *words], check=True, capture_output=True)

    words = ["-m", "eyenet", "predict", f"input={read_labels(data / 'portraits')[0].path}", f"output={scratch / 'out'}"]
    took = best(5, ours=partial(command, *words), floor=partial(command, "-c", "import torch"))
    yield {
        "work": "one small photo, whole command, against import torch",
        **took,
        "ratio": took["ours"] / took["floor"],
    }
    (scratch / "large").mkdir()
    photos = sorted((data / "closeups").glob("**/*.jpg"))
    for path in photos:
        image = cv2.imread(str(path))
        cv2.imwrite(
            str(scratch / "large" / path.name), cv2.resize(image, (4256, len(image) * 4256 // image.shape[1]))[:2848]
        )
    with threads(1):
        floor = partial(seconds, lambda: [cv2.imread(str(path)).size for path in (scratch / "large").iterdir()])
        took = best(3, ours=partial(job, eyenet.predict, scratch / "large", scratch), floor=floor)
        each = {name: value / len(photos) for name, value in took.items()}
        yield {"work": "a 4256x2848 JPEG, against decoding it", **each, "ratio": took["ours"] / took["floor"]}
        live = Live()
        yield {
            "live frame, median ms": 1000
            * np.median([seconds(live.measure, frame.image) for frame in islice(Recording(data / HEADSET), 2000)])
        }


def exemplars(data: Path, scratch: Path) -> Rows:
    centres = {label.frame: label.pupil[:2] for label in read_labels(data / "headset") if label.pupil.known}
    took = best(
        3,
        ours=partial(job, eyenet.pick_exemplars, data / HEADSET, scratch, pick="cover"),
        floor=partial(decoding, data / HEADSET),
    )
    picked = [centres[frame] for frame in pl.read_csv(scratch / "out/exemplars.csv")["frame"] if frame in centres]
    gaps = np.linalg.norm(np.array(list(centres.values()))[:, None] - picked, axis=2).min(1)
    yield {
        "work": "cover of headset.mp4",
        **took,
        "ratio": took["ours"] / took["floor"],
        "99% gap, px": np.percentile(gaps, 99),
    }
    long = looped(data / HEADSET, 14, scratch / "long.mp4")
    took = best(1, ours=partial(job, eyenet.pick_exemplars, long, scratch), floor=partial(decoding, long))
    yield {"work": "30 of 103,446 frames", **took, "ratio": took["ours"] / took["floor"], "99% gap, px": None}


def memory(data: Path, scratch: Path) -> Rows:
    """The peak of the largest process, on one video of 192x192."""
    for loops in (26, 260):
        source = looped(data / "gaze/rec1.avi", loops, scratch / f"{loops}.mp4")
        for name in ("predict", "exemplars"):
            words = [sys.executable, "-m", "eyenet", name, f"input={source}", f"output={scratch / f'{name}{loops}'}"]
            process, usage = subprocess.Popen(words, stdout=subprocess.DEVNULL), []
            took_s = seconds(lambda: usage.extend(os.wait4(process.pid, 0)))  # noqa: B023
            yield {
                "command": name,
                "frames": loops * 3884,
                "peak, GB": usage[2].ru_maxrss / 1e6,
                "s": took_s,
                "exit": usage[1],
            }


if __name__ == "__main__":
    main(peers, cores, single, exemplars, memory)
