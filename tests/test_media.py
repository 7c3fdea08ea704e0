import struct
import zlib
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from eyes import save
from PIL import Image

import eyenet
from eyenet import InputError
from eyenet.media import segments
from eyenet.media.photos import read_photo, rgb
from eyenet.media.video import Recording
from eyenet.synthetic.recording import write_video

RAMP = np.tile(np.linspace(0, 255, 64).round().astype(np.uint8), (48, 1))


def encode(path, codec, pixels, stamps_ms, rotation=0):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, width=64, height=48, pix_fmt=pixels, time_base=Fraction(1, 1000))
        if rotation:
            stream.set_display_rotation(rotation)
        for stamp in stamps_ms:
            frame = av.VideoFrame.from_ndarray(rgb(RAMP), "rgb24")
            frame.pts, frame.time_base = stamp, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("codec", "pixels"), [("h264", "yuv420p"), ("mjpeg", "yuvj420p"), ("ffv1", "yuv420p10le"), ("ffv1", "gray16le")]
)
def test_videos_keep_their_levels_and_their_uneven_times(tmp_path, codec, pixels):
    frames = list(Recording(encode(tmp_path / "a.MKV", codec, pixels, [0, 40, 200, 240, 900])))
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.04, 0.2, 0.24, 0.9])
    assert np.abs(rgb(frames[2].image)[..., 1].astype(int) - RAMP).mean() < 2


def test_a_rotation_tag_is_applied_as_players_do(tmp_path):
    path = encode(tmp_path / "a.mp4", "h264", "yuv420p", [0, 40], rotation=90)
    played = cv2.VideoCapture(str(path)).read()[1][..., 0]
    assert played.shape == (64, 48)
    assert np.abs(next(iter(Recording(path))).image.astype(int) - played).mean() < 3


def test_photos_come_as_displayed(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    for path in (
        save(tmp_path / "turned.png", np.rot90(RAMP), exif=exif),
        save(tmp_path / "deep.tif", RAMP.astype(np.uint16) * 257),
        save(tmp_path / "twelve.tif", RAMP.astype(np.uint16) * 16),
        save(tmp_path / "alpha.png", np.dstack([RAMP] * 3 + [RAMP * 0 + 255])),
    ):
        assert np.abs(rgb(read_photo(path).as_bytes())[..., 0].astype(int) - RAMP).max() <= 1, path.name


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    content = bytearray(save(tmp_path / "a.png", RAMP).read_bytes())
    content[16:24] = struct.pack(">II", 50_000, 50_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match="160 megapixels"):
        read_photo(tmp_path / "a.png")


def test_a_truncated_video_keeps_its_good_frames(tmp_path, eyes):
    write_video(path := tmp_path / "cut.avi", (eye.image for eye in eyes[:90]), "mjpeg")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    outcome = eyenet.predict(path, tmp_path / "out", workers=1)
    assert 30 < len(outcome.frames("cut.avi")) < 60
    assert "cut.avi" in outcome.faults[0]


def test_timestamps_of_the_wrong_length_are_named(tmp_path):
    np.save(tmp_path / "a_timestamps.npy", np.arange(5.0))
    with pytest.raises(InputError, match="2 frames but 5 timestamps"):
        list(Recording(encode(tmp_path / "a.mp4", "h264", "yuv420p", [0, 40])))


def test_stacks_and_numbered_frames_are_recordings(tmp_path, eyes):
    chosen = eyes[:36:3]
    for number, eye in enumerate(chosen):
        save(tmp_path / f"in/trial/frame{number}.png", eye.image)
    pages = [Image.fromarray(eye.image) for eye in chosen]
    pages[0].save(tmp_path / "in/stack.tif", save_all=True, append_images=pages[1:])
    outcome = eyenet.predict(tmp_path / "in", tmp_path / "out", fps=10, workers=1)
    for name in ("trial", "stack.tif"):
        assert outcome.frames(name)["pupil_x_px"].to_list() == pytest.approx([eye.pupil.x for eye in chosen], abs=0.3)
        assert outcome.frames(name)["time_s"][-1] == pytest.approx(1.1)


def test_seeking_gives_the_frames_that_counting_does(video):
    every = [frame.image for frame in Recording(video)]
    assert all((image == every[number]).all() for number, image in segments.frames_of(video, [0, 7, 131, 239]))
