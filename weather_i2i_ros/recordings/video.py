"""A video file."""

from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from weather_i2i_ros.atomic import staged
from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.images.frame import Frame, check_size
from weather_i2i_ros.recordings.shots import Shot, Skipped

VIDEO_SUFFIXES = (".mp4", ".mkv", ".mov", ".avi", ".m4v")
_READ_ONLY_SUFFIXES = (".webm", ".mpg", ".mpeg", ".ts", ".mts", ".wmv", ".flv")
READABLE_SUFFIXES = VIDEO_SUFFIXES + _READ_ONLY_SUFFIXES
_TICK = Fraction(1, 90_000)
_BT601 = 6  # FFmpeg converts RGB with this matrix; untagged, players would assume BT.709 for HD.


class Video:
    topic: str | None = None

    def __init__(self, path: Path) -> None:
        self.path, self.skipped = path, Skipped()
        with self._open() as container:
            stream = container.streams.video[0]
            check_size(stream.height, stream.width)
            self.length: int | None = stream.frames or None
            self.rate = Fraction(stream.guessed_rate or stream.average_rate or 30)

    def _open(self) -> Any:
        try:
            # A playlist with a video's suffix must not make FFmpeg open a connection.
            container = av.open(str(self.path.resolve()), options={"protocol_whitelist": "file"})
        except av.FFmpegError as error:
            raise RecordingError(f"cannot read the video {self.path}: {error.strerror}") from error
        if not container.streams.video:
            container.close()
            raise RecordingError(f"{self.path} has no video stream")
        return container

    def listing(self) -> dict[str, float | None]:
        count = 0
        with self._open() as container, suppress(av.FFmpegError):
            for packet in container.demux(video=0):
                count += packet.size > 0
        return {f"{number:06d}": float(number / self.rate) for number in range(count)}

    def places(self) -> None:
        return None

    def shots(self, wanted: Container[str] | None = None) -> Iterator[Shot]:
        number = packets = 0
        with self._open() as container:
            try:
                for packet in container.demux(video=0):
                    packets += packet.size > 0
                    try:
                        pictures = packet.decode()
                    except av.FFmpegError as error:
                        self.skipped.add(f"packet {packets}", error.strerror)
                        continue
                    for picture in pictures:
                        if wanted is None or f"{number:06d}" in wanted:
                            upright = np.rot90(picture.to_ndarray(format="rgb24"), round(picture.rotation / 90))
                            stamp = float(number / self.rate) if picture.pts is None else picture.time
                            yield Shot(f"{number:06d}", stamp, Frame(np.ascontiguousarray(upright), bgr=False))
                        number += 1
            except av.FFmpegError as error:
                self.skipped.add(f"after frame {number}", error.strerror)
            if self.length and container.format.name != "avi":  # AVI counts its empty filler frames.
                for missing in range(packets, self.length):
                    self.skipped.add(f"frame {missing}", "the file is cut short")

    def write(self, out: Path, results: Iterable[tuple[Shot, Frame]]) -> None:
        write_video(out, self.rate, ((shot.stamp or 0.0, frame) for shot, frame in results))


def write_video(out: Path, rate: Fraction, frames: Iterable[tuple[float, Frame]]) -> None:
    """H.264, near lossless, with each frame at its own time in seconds. All take the first one's size."""
    if out.suffix.lower() not in VIDEO_SUFFIXES:
        raise RecordingError(f"{out} must end in one of {', '.join(VIDEO_SUFFIXES)}")
    tick = 1 / rate if out.suffix.lower() == ".avi" else _TICK  # AVI has only a fixed rate.
    try:
        with staged(out) as draft, av.open(str(draft), "w") as container:
            stream = container.add_stream("libx264", rate, {"crf": "17", "preset": "superfast"})
            stream.codec_context.time_base, stream.codec_context.colorspace = tick, _BT601
            start, last = None, -1
            for stamp, frame in frames:
                if start is None:
                    start, (stream.height, stream.width) = stamp, frame.shape
                    stream.pix_fmt = "yuv444p" if stream.height % 2 or stream.width % 2 else "yuv420p"
                pixels = frame.pixels
                if frame.shape != (stream.height, stream.width):
                    pixels = cv2.resize(pixels, (stream.width, stream.height))
                picture = av.VideoFrame.from_ndarray(pixels, format="bgr24" if frame.bgr else "rgb24")
                picture.pts = last = max(last + 1, round((stamp - start) / tick))
                picture.time_base = tick
                container.mux(stream.encode(picture))
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise RecordingError(f"cannot write {out}: {error.strerror}") from error
