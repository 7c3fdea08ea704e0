"""Recordings as frames with true times: video files, TIFF stacks and folders of numbered frames."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from eyenet.errors import InputError
from eyenet.media import photos

SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".mjpeg", ".mjpg", ".mts", ".flv"}
# A playlist with a video's extension would make FFmpeg open other files or the network.
DEMUXERS = "mov,avi,matroska,asf,mpeg,mpegts,mpegvideo,mjpeg,jpeg_pipe,flv,h264,hevc,m4v"
PLANAR_BYTES = {"gray", "yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"}
MAX_GREY_CHROMA = 6  # what compression leaves in a grey picture
FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG


class Frame(NamedTuple):
    image: np.ndarray  # bytes, (H, W) or (H, W, 3) RGB, upright
    time_s: float


class Recording:
    """Iterate for the frames. Afterwards `fault` tells if the recording was cut short or its times are in doubt."""

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.path, self.fps = path, fps
        self.fault: str | None = None

    def __iter__(self) -> Iterator[Frame]:
        for picture, time_s in self.decode():
            yield Frame(to_image(picture), time_s)

    def decode(self) -> Iterator[tuple[av.VideoFrame | np.ndarray, float]]:
        """Frames not yet converted, for readers that want only some of them."""
        times, count = self.timestamps(), 0
        frames: Iterator = self._video() if is_video(self.path) else self._stills()
        for count, (picture, time_s) in enumerate(frames, 1):
            if times is not None:
                time_s = float(times[count - 1]) if count <= len(times) else np.nan
            yield picture, time_s
        if not count:
            raise InputError(self.fault or f"{self.path}: holds no frames")
        if times is not None and not self.fault:
            self.expect_count(times, count)

    def expect_count(self, times: np.ndarray, count: int) -> None:
        if len(times) != count:
            raise InputError(
                f"{self.path}: {count} frames but {len(times)} timestamps in {timestamps_path(self.path).name}; "
                "use the video as first recorded, or remove that file to use the video's own times"
            )

    def timestamps(self) -> np.ndarray | None:
        path = timestamps_path(self.path)
        if not path.is_file():
            return None
        try:
            return np.load(path, allow_pickle=False).astype(float).ravel()
        except (OSError, ValueError, EOFError, TypeError) as error:
            raise InputError(f"{path}: not an array of times in seconds") from error

    def _video(self) -> Iterator[tuple[av.VideoFrame, float]]:
        with open_container(self.path) as container:
            stream = container.streams.video[0]
            count = discarded = 0
            first_s, time_s = np.inf, 0.0
            try:
                for packet in container.demux(stream):
                    discarded += packet.is_discard
                    for frame in packet.decode():
                        time_s = count * _step_s(container) if frame.time is None else frame.time
                        yield frame, count / self.fps if self.fps else time_s
                        first_s, count = min(first_s, time_s), count + 1
            except av.FFmpegError as error:
                self.fault = f"{self.path}: damaged after {count} frames ({error.strerror})"
                return
            if short := shortfall(container, count + discarded, first_s, time_s):
                self.fault = f"{self.path}: cut short after {count} frames, {short}"

    def _stills(self) -> Iterator[tuple[np.ndarray, float]]:
        try:
            stills = photos.read_folder(self.path) if self.path.is_dir() else photos.read_pages(self.path)
            for number, photo in enumerate(stills):
                yield photo, number / self.fps if self.fps else np.nan
        except InputError as error:
            self.fault = str(error)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and not path.is_dir()


def timestamps_path(video: Path) -> Path:
    return video.with_name(f"{video.stem}_timestamps.npy")


def open_container(path: Path) -> av.container.InputContainer:
    try:
        if not path.stat().st_size:
            raise InputError(f"{path}: the file is empty")
        container = av.open(str(path.absolute()), options={"format_whitelist": DEMUXERS})
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"{path}: not a video that can be read, or one cut off early ({error.strerror})") from error
    codecs = [stream.codec_context for stream in container.streams.video]
    if not codecs or codecs[0] is None or codecs[0].width * codecs[0].height > photos.MAX_PIXELS:
        container.close()
        raise InputError(f"{path}: holds no video of a known codec and up to {photos.MAX_PIXELS // 10**6} megapixels")
    codecs[0].thread_count = 1  # threads hide decoding errors
    return container


def shortfall(container: av.container.InputContainer, count: int, first_s: float, last_s: float) -> str | None:
    """AVI counts dropped frames in its header and Matroska counts none, so both count and duration must be short."""
    stated_s, step_s = _stated_duration_s(container), _step_s(container)
    short = last_s + step_s - min(first_s, 0) < stated_s - max(0.25, 3 * step_s)
    complete = not short or 0 < container.streams.video[0].frames <= count
    return None if complete else f"{last_s + step_s:.1f} s of {stated_s:.1f} s"


def _step_s(container: av.container.InputContainer) -> float:
    return 1 / float(container.streams.video[0].guessed_rate or 25)


def _stated_duration_s(container: av.container.InputContainer) -> float:
    stream = container.streams.video[0]
    if container.format.name == "avi" and stream.time_base:
        return float(stream.frames * stream.time_base)
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if clock := stream.metadata.get("DURATION"):
        return sum(float(part) * 60**power for power, part in enumerate(reversed(clock.split(":"))))
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0


def _plane(frame: av.VideoFrame, index: int) -> np.ndarray:
    plane = frame.planes[index]
    return np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width]


def to_image(picture: av.VideoFrame | np.ndarray) -> np.ndarray:
    """Grey frames, which most eye cameras store as colour, skip the colour conversion."""
    if isinstance(picture, np.ndarray):
        return picture
    name = picture.format.name
    if name in PLANAR_BYTES and (name == "gray" or all(_is_neutral(_plane(picture, index)) for index in (1, 2))):
        image = _full_range(_plane(picture, 0), picture)
    elif name.startswith("gray"):
        image = photos.Photo(picture.to_ndarray(format="gray16le")).as_bytes()
    else:
        image = picture.to_ndarray(format="rgb24")
    return np.ascontiguousarray(np.rot90(image, picture.rotation // 90)) if picture.rotation else image


def to_grey(picture: av.VideoFrame | np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Sampled at (width, height), without converting the whole frame."""
    if isinstance(picture, np.ndarray) or picture.format.name not in PLANAR_BYTES or picture.rotation:
        return photos.grey(cv2.resize(to_image(picture), size))
    return _full_range(cv2.resize(_plane(picture, 0), size), picture)


def _full_range(luma: np.ndarray, frame: av.VideoFrame) -> np.ndarray:
    if frame.color_range == FULL_RANGE or frame.format.name == "gray":
        return luma
    return cv2.addWeighted(luma, 255 / 219, luma, 0, -16 * 255 / 219)


def _is_neutral(chroma: np.ndarray) -> bool:
    low, high, _, _ = cv2.minMaxLoc(chroma[::8])
    return max(128 - low, high - 128) <= MAX_GREY_CHROMA
