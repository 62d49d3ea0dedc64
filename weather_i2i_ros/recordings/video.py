"""A video file."""

from collections import deque
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from weather_i2i_ros.atomic import staged
from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.images.frame import Frame, check_size
from weather_i2i_ros.images.video_encoder import ROUNDED
from weather_i2i_ros.recordings.hdr import TRANSFERS, tone_map
from weather_i2i_ros.recordings.ownership import MARK
from weather_i2i_ros.recordings.recording import Skipped, StampedFrame
from weather_i2i_ros.recordings.suffixes import WRITABLE_VIDEOS
from weather_i2i_ros.recordings.truncation import is_cut_short

_TICK = Fraction(1, 90_000)
_BT601 = 6  # FFmpeg converts RGB with this matrix; untagged, players would assume BT.709 for HD.
_JOINABLE_FORMATS = "mpegts", "mpeg"  # Their files can be joined end to end, each with a clock of its own.
_MAX_GAP_S = 10.0
# Before 19, PyAV refuses a file whose tags are not UTF-8 unless told otherwise. From 19 on it has no such option.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def _open(path: Path) -> Any:
    try:
        # A playlist with a video's suffix must not make FFmpeg open a connection.
        container = av.open(str(path.resolve()), options={"protocol_whitelist": "file"}, **_ANY_METADATA)
    except av.FFmpegError as error:
        raise RecordingError(f"cannot read the video {path}: {error.strerror}") from error
    if not container.streams.video:
        container.close()
        raise RecordingError(f"{path} has no video stream")
    return container


def is_our_video(path: Path) -> bool:
    with suppress(RecordingError), _open(path) as container:
        return any(key.lower() == "comment" and text.startswith(MARK) for key, text in container.metadata.items())
    return False


class Video:
    topic: str | None = None

    def __init__(self, path: Path) -> None:
        self.path, self.skipped = path, Skipped()
        with _open(path) as container:
            stream, self._format = container.streams.video[0], container.format.name
            if stream.codec_context is None or not stream.codec_context.width:
                raise RecordingError(f"cannot read the video {path}: no picture in it can be decoded")
            check_size(stream.codec_context.height, stream.codec_context.width)
            self.length: int | None = stream.frames or None
            self.rate = Fraction(stream.guessed_rate or stream.average_rate or 30)
            self._pixel_aspect, self._turns = Fraction(stream.sample_aspect_ratio or 1), 0
            self._hdr = TRANSFERS.get(stream.codec_context.color_trc)
            for other in container.streams.video[1:]:
                if not other.disposition & other.disposition.attached_pic:
                    self.skipped.note(f"{path.name}: passed over stream {other.index}; only the first video is read")
        if self._hdr:
            self.skipped.note(f"{path.name}: its {self._hdr} high dynamic range is tone-mapped to 8-bit BT.709")
        if self._format in ("h264", "hevc"):
            self.skipped.note(f"{path.name}: a raw stream has no frame times; taking {float(self.rate):.4g} Hz")
        if is_cut_short(path, self._format):
            self.skipped.note(f"{path.name}: it is cut short, and its end is lost")

    def listing(self) -> dict[str, float | None]:
        count = 0
        with _open(self.path) as container, suppress(av.FFmpegError):
            for packet in container.demux(video=0):
                count += packet.size > 0
        return {f"{number:06d}": float(number / self.rate) for number in range(count)}

    def places(self) -> None:
        return None

    def frames(self, wanted: Container[str] | None = None) -> Iterator[StampedFrame]:
        interval, offset, last = float(1 / self.rate), 0.0, None
        for number, (picture, time) in enumerate(self._pictures()):
            stamp = float(number / self.rate) if time is None else time + offset
            if last is not None and self._format in _JOINABLE_FORMATS:
                if time is None:
                    stamp = last + interval
                elif not 0 < stamp - last <= _MAX_GAP_S:
                    self.skipped.note(f"{self.path.name}: its clock jumps at frame {number}; the times are joined up")
                    stamp, offset = last + interval, last + interval - time
            last, name = stamp, f"{number:06d}"
            if wanted is not None and name not in wanted:
                continue
            if picture.is_corrupt:  # The decoder has painted over what it lacked.
                self.skipped.add(f"frame {number}", "it is damaged")
            else:
                yield StampedFrame(name, stamp, self._frame(picture), video=True)

    def _pictures(self) -> Iterator[tuple[Any, float | None]]:
        """Each in the order it is shown, with its time by the file's clock."""
        packets, avi = 0, self._format == "avi"
        slots: deque[float] = deque()  # AVI times its packets. The pictures in them may come in another order.
        with _open(self.path) as container:
            try:
                for packet in container.demux(video=0):
                    packets += packet.size > 0
                    if packet.is_corrupt and self._format not in _JOINABLE_FORMATS:  # There, a join sets it too.
                        self.skipped.add(f"packet {packets}", "the file is cut short")
                        continue
                    try:
                        pictures = packet.decode()
                    except av.FFmpegError as error:
                        self.skipped.add(f"packet {packets}", error.strerror)
                        continue
                    if avi and packet.size and packet.dts is not None:
                        slots.append(float(packet.dts * packet.time_base))
                    for picture in pictures:
                        yield picture, slots.popleft() if slots else None if picture.pts is None else picture.time
            except av.FFmpegError as error:
                self.skipped.add(f"after packet {packets}", error.strerror)
        if self.length and not avi:  # AVI counts its empty filler frames.
            for missing in range(packets, self.length):
                self.skipped.add(f"frame {missing}", "the file is cut short")

    def _frame(self, picture: Any) -> Frame:
        rgb = picture.to_ndarray(format="rgb48le" if self._hdr else "rgb24")
        self._turns = round(picture.rotation / 90)
        upright = np.rot90(tone_map(rgb, self._hdr) if self._hdr else rgb, self._turns)
        return Frame(np.ascontiguousarray(upright), bgr=False)

    def write(self, out: Path, results: Iterable[tuple[StampedFrame, Frame]]) -> None:
        def frames() -> Iterator[tuple[float, Frame]]:
            for stamped, frame in chain(first, rest):
                if frame.shape != first[0][1].shape:
                    height, width = frame.shape
                    self.skipped.note(f"{self.path.name}: its {width}×{height} frames are resized to the first's size")
                yield stamped.stamp or 0.0, frame

        first = list(islice(rest := iter(results), 1))  # Only a decoded frame tells how the video is turned.
        write_video(out, self.rate, frames(), 1 / self._pixel_aspect if self._turns % 2 else self._pixel_aspect)


def write_video(
    out: Path, rate: Fraction, frames: Iterable[tuple[float, Frame]], pixel_aspect: Fraction = Fraction(1)
) -> None:
    """H.264, near lossless, with each frame at its own time in seconds. All take the first one's size."""
    if out.suffix.lower() not in WRITABLE_VIDEOS:
        raise RecordingError(f"{out} must end in one of {', '.join(WRITABLE_VIDEOS)}")
    tick = 1 / rate if out.suffix.lower() == ".avi" else _TICK  # AVI has only a fixed rate.
    try:
        with staged(out) as draft, av.open(str(draft), "w") as container:
            stream = container.add_stream("libx264", rate, {"crf": "17", "preset": "superfast"})
            encoder = stream.codec_context
            encoder.time_base, encoder.colorspace = tick, _BT601
            encoder.sample_aspect_ratio = pixel_aspect
            container.metadata["comment"] = MARK
            start, last, converter = None, -1, VideoReformatter()
            for stamp, frame in frames:
                if start is None:
                    start, (encoder.height, encoder.width) = stamp, frame.shape
                    encoder.pix_fmt = "yuv444p" if encoder.height % 2 or encoder.width % 2 else "yuv420p"
                pixels = frame.pixels
                if frame.shape != (encoder.height, encoder.width):
                    pixels = cv2.resize(pixels, (encoder.width, encoder.height))
                picture = av.VideoFrame.from_ndarray(pixels, format="bgr24" if frame.bgr else "rgb24")
                picture = converter.reformat(picture, format=encoder.pix_fmt, interpolation=ROUNDED)
                picture.pts = last = max(last + 1, round((stamp - start) / tick))
                picture.time_base = tick
                container.mux(stream.encode(picture))
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise RecordingError(f"cannot write {out}: {error.strerror}") from error
