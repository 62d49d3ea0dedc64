"""What one pass over a bag tells of a camera, while decoding as few of its frames as it can."""

import heapq
import math
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.bit_depth import BitDepth
from weather_i2i_ros.images.nal_units import StreamParser
from weather_i2i_ros.images.video_packets import Picture, VideoDecoder, codec_of, is_video, video_format
from weather_i2i_ros.recordings.bags.records import Record, Topic
from weather_i2i_ros.recordings.sequence_bit_depth import SequenceBitDepth

GAP_INTERVALS = 2.5  # A gap is this many usual intervals.
_BIN_RATIO = 1.02  # Intervals are counted in bins this far apart, so that memory does not grow with the bag.
_MAX_REORDERED = 16


def measurement_time(message: Any, record: Record) -> float:
    """When a message was measured, in seconds: its stamp, unless that is unset or on another clock."""
    stamp = messages.stamp_ns(message)
    return (stamp if stamp and abs(stamp - record.time_ns) < 2e9 else record.time_ns) / 1e9


def _format(image: Any) -> str:
    if image.__msgtype__ == messages.IMAGE:
        return f"{image.encoding} {image.width}×{image.height}"
    return image.format or "compressed"


class VideoScan:
    """Parses every packet, and decodes only until each new SPS has given a picture."""

    def __init__(self) -> None:
        self.decoder = VideoDecoder()
        self.idr_records: list[int] = []
        self.shown: set[bytes] = set()
        self.has_losses = False
        self._parser: StreamParser | None = None

    def read(self, message: Any, number: int) -> tuple[bool, list[Picture]]:
        """Whether the packet stands for a frame, and any pictures, each tagged with its format and SPS."""
        codec, is_frame = codec_of(message), True
        if codec and (self._parser is None or self._parser.codec != codec):
            self._parser = StreamParser(codec)
        if codec and self._parser:
            with suppress(FrameError):  # The decoder says why.
                coded = self._parser.read(bytes(message.data)) if message.data.size else None
                is_frame = coded is not None
                self.has_losses |= bool(self.shown and coded and not coded.follows)
                self.idr_records += [number] * bool(coded and coded.idr)
        sequence = self._parser.sequence_set if self._parser else b""
        return is_frame, self.decoder.decode(message, (video_format(message), sequence), sequence not in self.shown)


@dataclass
class CameraSummary:
    topic: Topic
    frames: int = 0
    size_bytes: int = 0
    pixels: int = 0
    """In all frames, taking each to be as large as the last one that was decoded."""
    formats: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Each encoding and size that decodes, with its shape."""
    frame_id: str = ""
    decode_error: str = "it has no frames"
    backward_stamps: int = 0
    intervals: Counter[int] = field(default_factory=Counter)
    longest: list[tuple[float, float]] = field(default_factory=list)
    """The longest intervals, and when each began."""
    times: dict[int, float] | None = None
    """Each frame's, by its record's number and in the order they are shown, if they were asked for."""
    bit_depth: SequenceBitDepth | None = None
    """If it was asked for."""
    video: VideoScan | None = None
    span: tuple[int, int] = 0, 0
    """Where its first and last records are among all the bag's."""
    _records: int = 0
    _interval_sums: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
    _frame_pixels: int = 0
    _pixels_start: int = 0
    _last_time: float | None = None
    _last_stamp: int = 0
    _held: list[tuple[int, int]] = field(default_factory=list)  # Stamps and numbers: B-frames come out of order.
    _held_times: list[float] = field(default_factory=list)

    def add(self, record: Record, position: int) -> None:
        self.span = self.span[0] if self._records else position, position
        number, self._records = self._records, self._records + 1
        self.size_bytes += record.size
        seconds, stamp, is_frame = record.time_ns / 1e9, 0, True
        try:
            message = self._message(record)
            seconds, stamp = measurement_time(message, record), messages.stamp_ns(message)
            self.frame_id = message.header.frame_id
            if is_video(message):
                self.video = self.video or VideoScan()
                is_frame, pictures = self.video.read(message, number)
                self._add_pictures(self.video, pictures)
            else:
                self._add_image(message)
        except FrameError as error:
            self.decode_error = str(error)
        if not is_frame:
            return
        self.frames += 1
        self.pixels += self._frame_pixels
        if stamp < self._last_stamp:  # Further back than a B-frame is.
            self._settle(0)
        heapq.heappush(self._held, (stamp, number))
        heapq.heappush(self._held_times, seconds)
        self._settle(_MAX_REORDERED if self.video else 0)

    def finish(self) -> None:
        self._settle(0)
        if self.video:
            self._add_pictures(self.video, self.video.decoder.flush())
            if self.video.has_losses:
                self.decode_error = "packets were lost, and with each the frames up to the next key frame"

    def _message(self, record: Record) -> Any:
        """A skimmed image comes without its pixels, if it is laid out like one before and none are needed."""
        if not record.unread:
            return messages.deserialise(record.data, record.topic.msgtype)
        if self._pixels_start and not (self.bit_depth and self.bit_depth.wants_frames):
            with suppress(FrameError):
                empty = messages.deserialise(bytes(record.data[: self._pixels_start - 4]) + bytes(4), messages.IMAGE)
                if _format(empty) in self.formats:
                    return empty
        message = messages.deserialise(record.unread.read(), messages.IMAGE)
        self._pixels_start = (record.size - message.data.size) // 4 * 4  # CDR may pad the message's end.
        return message

    def _add_image(self, message: Any) -> None:
        form = _format(message)
        if self.bit_depth and self.bit_depth.wants_frames:
            self.formats.setdefault(form, self.bit_depth.observe(partial(messages.decode, message)).shape)
        elif form not in self.formats:
            self.formats[form] = messages.decode(message, BitDepth()).shape
        self._frame_pixels = math.prod(self.formats[form])

    def _add_pictures(self, video: VideoScan, pictures: list[Picture]) -> None:
        for picture in pictures:
            if picture.decoded is None:
                self.decode_error = picture.fault
                continue
            (form, sequence), height, width = picture.tag, picture.decoded.height, picture.decoded.width
            self.formats[f"{form} {width}×{height}"], self._frame_pixels = (height, width), height * width
            video.shown.add(sequence)

    def _settle(self, held: int) -> None:
        while len(self._held) > held:
            (self._last_stamp, number), seconds = heapq.heappop(self._held), heapq.heappop(self._held_times)
            before, self._last_time = self._last_time, seconds
            if self.times is not None:
                self.times[number] = seconds
            if before is not None and seconds > before:
                self.intervals[step := round(math.log(seconds - before, _BIN_RATIO))] += 1
                self._interval_sums[step] += seconds - before
                push = heapq.heappush if len(self.longest) < 3 else heapq.heappushpop
                push(self.longest, (seconds - before, before))
            elif before is not None:
                self.backward_stamps += 1

    @property
    def interval(self) -> float | None:
        """The median time between frames, to within 1%."""
        seen = 0
        for step, count in sorted(self.intervals.items()):
            if (seen := seen + count) * 2 >= self.intervals.total():
                return self._interval_sums[step] / count
        return None

    @property
    def gaps(self) -> int:
        usual = self.interval or 0.0
        return sum(count for step, count in self.intervals.items() if _BIN_RATIO**step > GAP_INTERVALS * usual)
