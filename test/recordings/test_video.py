import os
from fractions import Fraction

import av
import numpy as np
import pytest

from weather_i2i_ros.recordings.paths import open_recording

from support.videos import write_clip

RAMP = [np.full((48, 64, 3), 60 + 4 * number, np.uint8) for number in range(10)]
NOISE = list(np.random.default_rng(0).integers(256, size=(20, 48, 64, 3), dtype=np.uint8))


def copied(source, out):
    video = open_recording(source)
    video.write(out, ((stamped, stamped.frame) for stamped in video.frames()))
    return video.skipped


def assert_ramps(path, count):
    frames = list(open_recording(path).frames())
    assert [stamped.stamp for stamped in frames] == pytest.approx(np.arange(10 * count) / 10)
    assert [stamped.frame.pixels.mean() for stamped in frames] == pytest.approx(
        [rgb.mean() for rgb in RAMP] * count, abs=3
    )


@pytest.mark.parametrize("name", ["a.h264", "a.h265", "a.avi", "a.ts"])
def test_raw_and_reordered_streams_keep_their_pace(tmp_path, name):
    copied(write_clip(tmp_path / name, RAMP, "libx265" if "265" in name else "libx264"), tmp_path / "out.mp4")
    assert_ramps(tmp_path / "out.mp4", 1)


@pytest.mark.parametrize("offset", ["0", "3600"])
def test_joined_segments_follow_each_other(tmp_path, offset):
    first, second = (
        write_clip(tmp_path / "a.ts", RAMP),
        write_clip(tmp_path / "b.ts", RAMP, muxing={"output_ts_offset": offset}),
    )
    (tmp_path / "joined.ts").write_bytes(first.read_bytes() + second.read_bytes())
    skipped = copied(tmp_path / "joined.ts", tmp_path / "out.mp4")
    assert_ramps(tmp_path / "out.mp4", 2)
    assert (skipped.count, "jumps at frame 10" in skipped.losses[0]) == (0, True)


@pytest.mark.parametrize(
    ("frames", "muxing", "text"),
    [
        ([rgb[:32] for rgb in RAMP], {}, "64×32 frames are resized"),
        (RAMP, {"mpegts_start_pid": "300"}, "passed over stream 1"),
    ],
)
def test_a_segment_of_another_size_or_stream_is_reported(tmp_path, frames, muxing, text):
    first, second = write_clip(tmp_path / "a.ts", RAMP), write_clip(tmp_path / "b.ts", frames, muxing=muxing)
    (tmp_path / "joined.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert text in " ".join(copied(tmp_path / "joined.ts", tmp_path / "out.mp4").losses)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mkv", {}),
        ("live.mkv", {"muxing": {"live": "1"}}),
        ("a.avi", {}),
        ("jpeg.avi", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
        ("a.ts", {}),
        ("a.flv", {}),
        ("a.h264", {}),
        ("a.mp4", {"muxing": {"movflags": "faststart"}}),
    ],
)
def test_a_cut_end_is_reported_and_gives_no_wrong_frame(tmp_path, name, options):
    def read():
        video = open_recording(tmp_path / name)
        frames = [stamped.frame.pixels.tobytes() for stamped in video.frames()]
        return frames, video.skipped.count or "cut short" in " ".join(video.skipped.losses)

    size = write_clip(tmp_path / name, NOISE, **options).stat().st_size
    whole, reported = read()
    assert (len(whole), reported) == (len(NOISE), False)
    for share in (0.83, 0.61, 0.4):
        os.truncate(tmp_path / name, int(share * size))
        frames, reported = read()
        assert reported
        assert set() < set(frames) < set(whole)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
@pytest.mark.parametrize(("rotation", "expected"), [(0, Fraction(4, 3)), (90, Fraction(3, 4))])
def test_pixels_keep_their_shape(tmp_path, suffix, rotation, expected):
    source = write_clip(tmp_path / "a.mp4", RAMP, rotation=rotation, sample_aspect_ratio=Fraction(4, 3))
    copied(source, tmp_path / f"out{suffix}")
    with av.open(str(tmp_path / f"out{suffix}")) as container:
        assert container.streams.video[0].sample_aspect_ratio == expected


@pytest.mark.parametrize(
    ("transfer", "white", "red"),
    [(18, 0.75, (0.708, 0.266, 0.130)), (16, 0.58, (0.533, 0.327, 0.220))],
    ids=["HLG", "PQ"],
)
def test_high_dynamic_range_is_tone_mapped(tmp_path, transfer, white, red):
    """Black, a grey card at 26 nits, diffuse white at 203, the peak, and BT.709's red."""

    def flat(r, g, b):
        luma, frame = 0.2627 * r + 0.678 * g + 0.0593 * b, av.VideoFrame(64, 48, "yuv420p10le")
        levels = 64 + 876 * luma, 512 + 896 * (b - luma) / 1.8814, 512 + 896 * (r - luma) / 1.4746
        for plane, level in zip(frame.planes, levels, strict=True):
            plane.update(np.full(plane.buffer_size // 2, round(level), "<u2").tobytes())
        return frame

    frames = [*(flat(level, level, level) for level in (0, 0.38, white, 1)), flat(*red)]
    tags = {"color_trc": transfer, "color_primaries": 9, "colorspace": 9}
    video = open_recording(write_clip(tmp_path / "a.mkv", frames, "ffv1", "yuv420p10le", **tags))
    *greys, (r, g, b) = (stamped.frame.pixels[24, 32] for stamped in video.frames())
    assert np.ravel(greys) == pytest.approx(np.repeat([0, 108, 226, 251], 3), abs=5)
    assert r > 210 > 30 > max(g, b)
    assert "tone-mapped" in video.skipped.losses[0]
