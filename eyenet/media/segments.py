"""A video's index, which lets several cores decode its parts, and lets single frames be fetched."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from eyenet.errors import InputError
from eyenet.media import photos, video

MIN_SEGMENT_FRAMES = 768


class IndexMismatchError(Exception):
    """The frames are not where the index says, so the video has to be decoded from its start."""


class Segment(NamedTuple):
    first: int  # a key frame
    stamps: np.ndarray  # the presentation stamp of each frame
    times_s: np.ndarray


class Index(NamedTuple):
    path: Path
    stamps: np.ndarray  # ascending
    times_s: np.ndarray
    keys: np.ndarray  # the numbers of the key frames

    def segments(self) -> list[Segment]:
        """These depend on the video alone, so results do not change with the number of cores."""
        bounds = [0]
        for key in self.keys.tolist():
            if key - bounds[-1] >= MIN_SEGMENT_FRAMES and len(self.stamps) - key >= MIN_SEGMENT_FRAMES / 2:
                bounds.append(key)
        return [self._part(*pair) for pair in pairwise([*bounds, len(self.stamps)])]

    def _part(self, first: int, end: int) -> Segment:
        return Segment(first, self.stamps[first:end], self.times_s[first:end])

    def pick(self, numbers: list[int]) -> Iterator[tuple[int, np.ndarray]]:
        numbers = sorted(numbers)
        starts = self.keys[np.searchsorted(self.keys, numbers, "right") - 1].tolist()
        with video.open_container(self.path) as container:
            for start in sorted(set(starts)):
                wanted = [number for number, own in zip(numbers, starts, strict=True) if own == start]
                frames = _frames(container, self.stamps[start], self.stamps[wanted])
                yield from zip(wanted, map(video.to_image, frames), strict=True)


def read_index(recording: video.Recording) -> Index | None:
    """None for a recording that is damaged, cut short or without usable stamps."""
    if not video.is_video(recording.path):
        return None
    with video.open_container(recording.path) as container:
        stream = container.streams.video[0]
        try:
            packets = (packet for packet in container.demux(stream) if packet.size and not packet.is_discard)
            found = np.fromiter(((packet.pts, packet.is_keyframe, packet.is_corrupt) for packet in packets), (int, 3))
        except av.FFmpegError, TypeError:
            return None
        if not len(found) or not stream.time_base or found[:, 2].any():
            return None
        stamps, is_key, _ = found[np.argsort(found[:, 0])].T
        times_s = stamps * stream.time_base.numerator / stream.time_base.denominator
        if not is_key[0] or not np.diff(stamps).all() or video.shortfall(container, len(stamps), *times_s[[0, -1]]):
            return None
    if (stored := recording.timestamps()) is not None:
        recording.expect_count(stored, len(stamps))
        times_s = stored
    elif recording.fps:
        times_s = np.arange(len(stamps)) / recording.fps
    return Index(recording.path, stamps.copy(), times_s, np.flatnonzero(is_key))


def decode(path: Path, segment: Segment) -> Iterator[tuple[av.VideoFrame, float]]:
    with video.open_container(path) as container:
        yield from zip(_frames(container, segment.stamps[0], segment.stamps), segment.times_s.tolist(), strict=True)


def frames_of(path: Path, numbers: list[int]) -> Iterator[tuple[int, np.ndarray]]:
    """From a photo or a recording."""
    if photos.is_photo(path) and numbers == [0]:
        return iter([(0, photos.read_photo(path).as_bytes())])
    return _pick(video.Recording(path), numbers)


def _pick(recording: video.Recording, numbers: list[int]) -> Iterator[tuple[int, np.ndarray]]:
    """These frames, in order: by seeking where that is exact, else by counting from the start."""
    missing, index = set(numbers), read_index(recording)
    try:
        for number, image in index.pick(list(missing)) if index and max(missing) < len(index.stamps) else ():
            missing.remove(number)
            yield number, image
    except IndexMismatchError:
        pass
    for number, (picture, _) in enumerate(recording.decode() if missing else ()):
        if number in missing:
            missing.remove(number)
            yield number, video.to_image(picture)
        if not missing:
            break
    if missing:
        raise InputError(f"{recording.path}: has no frame {min(missing)}")


def _frames(container: av.container.InputContainer, key: int, stamps: np.ndarray) -> Iterator[av.VideoFrame]:
    """The frames with these stamps, decoded from the key frame before them."""
    stream, wanted, done = container.streams.video[0], stamps.tolist(), 0
    needed, started = set(wanted), False
    try:
        container.seek(int(key), stream=stream)
        for packet in container.demux(stream):
            stream.codec_context.skip_frame = "DEFAULT" if packet.pts in needed else "NONREF"
            started = started or packet.pts == key
            for frame in packet.decode():
                if frame.pts is None or frame.pts > wanted[done]:
                    raise IndexMismatchError
                if frame.pts == wanted[done] and started:
                    yield frame
                    if (done := done + 1) == len(wanted):
                        return
    except av.FFmpegError as error:
        raise IndexMismatchError from error
    raise IndexMismatchError
