"""The pictures of a camera that publishes H.264 or H.265, one packet to a message."""

import re
import threading
from dataclasses import dataclass, replace
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images.bit_depth import BitDepth
from weather_i2i_ros.images.frame import MAX_PIXELS, Frame, check_size
from weather_i2i_ros.images.nal_units import H264, H265, CodedPicture, StreamParser
from weather_i2i_ros.images.raw import BAYER, develop
from weather_i2i_ros.images.video_cadence import Cadence

COMPRESSED_VIDEO = "foxglove_msgs/msg/CompressedVideo"
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
DEFINITIONS = {
    COMPRESSED_VIDEO: "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format",
    FFMPEG_PACKET: (
        "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\nuint8 flags\n"
        "bool is_bigendian\nuint8[] data"
    ),
}
AWAITING_KEY_FRAME = "waiting for the first key frame"
MAX_DELAY = 32
"""Packets after which a picture is given up. The standards let a decoder hold 16."""
MAX_UNJUDGED = 8

_CODEC_NAMES = {H264: re.compile(r"[hx]\.?264|avc"), H265: re.compile(r"[hx]\.?265|hevc|hvc1|hev1")}
_BT601, _FULL_RANGE = (2, 5, 6), 2  # As FFmpeg numbers them. A matrix of 2 is unspecified.
_converters = threading.local()  # Setting one up takes longer than using it.


def video_format(message: Any) -> str:
    return str(message.encoding if message.__msgtype__ == FFMPEG_PACKET else getattr(message, "format", ""))


def codec_of(message: Any) -> str | None:
    """From a codec's or an encoder's name: `h264`, `libx265`, `hevc_nvenc`, `h264;yuv420p;bgr8;rgb8`."""
    text = video_format(message).lower()
    return next((codec for codec, names in _CODEC_NAMES.items() if names.search(text)), None)


def is_video(message: Any) -> bool:
    """Whether a camera's message needs a `VideoDecoder`."""
    return message.__msgtype__ in DEFINITIONS or codec_of(message) is not None


@dataclass(frozen=True)
class Picture:
    """One frame of the camera, or why there is none. It is converted to BGR only when asked, on any thread."""

    header: Any
    tag: Any = None
    """What was passed to `decode` with the packet that had this header."""
    decoded: av.VideoFrame | None = None
    fault: str = ""
    mosaic: str = ""
    """The Bayer pattern, if the luma plane holds one."""

    def frame(self) -> Frame:
        if self.decoded is None:
            raise FrameError(self.fault)
        height, width = self.decoded.height, self.decoded.width
        check_size(height, width)
        if self.mosaic and self.decoded.format.components[0].bits == 8:
            luma: Any = self.decoded.planes[0]
            samples = np.frombuffer(luma, np.uint8).reshape(-1, luma.line_size)[:height, :width]
            return develop(samples, self.mosaic, BitDepth())
        if _is_plain_i420(self.decoded):  # Quicker than swscale, whose fast path is also a level too dark.
            return Frame(cv2.cvtColor(self.decoded.to_ndarray(), cv2.COLOR_YUV2BGR_I420), bgr=True)
        if not hasattr(_converters, "to_bgr"):
            _converters.to_bgr = VideoReformatter()
        converted = _converters.to_bgr.reformat(self.decoded, format="bgr24", threads=1)
        return Frame(np.ascontiguousarray(converted.to_ndarray()), bgr=True)


def _is_plain_i420(decoded: av.VideoFrame) -> bool:
    """BT.601 at limited range, which is what a stream that says nothing is taken for."""
    return decoded.format.name == "yuv420p" and decoded.colorspace in _BT601 and decoded.color_range != _FULL_RANGE


class VideoDecoder:
    """One camera's decoder. Give it every packet, in the order they came and from one thread at a time.

    Each packet with a picture in it comes back once as a `Picture`: at once, or with B-frames some packets later, in
    the order they are shown. A picture that would be smeared comes back as a fault, until the next key frame. After a
    long gap at the very start, packets wait until the next ones show the frame rate, and so whether any were lost.
    """

    def __init__(self) -> None:
        self._parser: StreamParser | None = None
        self._context: av.VideoCodecContext | None = None  # None while it waits for a key frame.
        self._fault = AWAITING_KEY_FRAME
        self._pending: dict[int, Picture] = {}  # By the packet's number.
        self._number = 0
        self._starting = self._leading = False
        self._cadence = Cadence()
        self._previous: tuple[int, bytes] | None = None
        self._unjudged: list[tuple[Any, Any, bool]] = []

    def decode(self, message: Any, tag: Any = None, needed: bool = True) -> list[Picture]:
        """The pictures that this packet completes. It raises nothing.

        A packet that is not `needed` is only parsed, and gives no picture. Decoding starts again at a key frame.
        """
        if not (self._unjudged or (self._context and self._cadence.cannot_judge(_stamp(message)))):
            return self._decode(message, tag, needed)
        self._unjudged.append((message, tag, needed))
        stamps = [_stamp(held) for held, _, _ in self._unjudged]
        return self._release() if self._cadence.is_steady(stamps) or len(stamps) == MAX_UNJUDGED else []

    def lost(self) -> list[Picture]:
        """Say that a packet went missing, where the transport can tell. Returns the pictures from before it."""
        return self._release() + self._lost()

    def flush(self) -> list[Picture]:
        """The pictures that are still held at the end of the stream."""
        return self._release() + self._flush()

    def _release(self) -> list[Picture]:
        packets, self._unjudged = self._unjudged, []
        self._cadence.foresee([_stamp(message) for message, _, _ in packets])
        return [picture for packet in packets for picture in self._decode(*packet)]

    def _decode(self, message: Any, tag: Any, needed: bool) -> list[Picture]:
        slot, data = Picture(message.header, tag, mosaic=_mosaic(message)), bytes(message.data)
        repeated, self._previous = (_stamp(slot), data) == self._previous, (_stamp(slot), data)
        done: list[Picture] = []
        try:
            if (codec := codec_of(message)) is None:
                raise FrameError(f"video format {video_format(message)!r:.60} is not supported, only H.264 and H.265")
            if self._parser is None or self._parser.codec != codec:
                done, self._parser = self._flush(), StreamParser(codec)
            coded = self._parser.read(data) if data else None
        except FrameError as error:
            return [*done, *self._stop(str(error)), replace(slot, fault=str(error))]
        if coded is None:
            return done
        if repeated and not coded.key:
            return [replace(slot, fault="the packet came twice")]
        if self._cadence.hides_loss(_stamp(slot), coded) or not coded.follows:
            done += self._lost()
        if not needed:
            return done + self._flush()
        if self._context is not None:
            self._leading &= coded.may_lead
        elif not coded.key:
            return [*done, replace(slot, fault=self._fault)]
        elif not self._parser.sequence_set:
            return [
                *done,
                replace(slot, fault="no SPS and PPS came before the key frame; have the encoder repeat them"),
            ]
        else:
            self._context = _open_decoder(codec, coded)
            self._starting, self._leading = True, not coded.idr
            coded = coded._replace(data=self._parser.parameter_sets() + coded.data)
        return done + self._send(self._context, coded, slot)

    def _lost(self) -> list[Picture]:
        return self._stop("a packet was lost") if self._context else []

    def _flush(self) -> list[Picture]:
        context, self._context = self._context, None
        done: list[Picture] = []
        try:
            done = self._pictures(context.decode(None), context.has_b_frames) if context else []
        except av.FFmpegError as error:
            self._fault = f"the video is damaged ({error.strerror})"
        return done + self._give_up(list(self._pending))

    def _stop(self, cause: str) -> list[Picture]:
        self._fault = f"{cause}; waiting for a key frame"
        return self._flush()

    def _send(self, context: av.VideoCodecContext, coded: CodedPicture, slot: Picture) -> list[Picture]:
        packet = av.Packet(len(coded.data))  # Its own buffer has the padding that the decoder reads into.
        packet.update(coded.data)
        packet.pts = self._number = self._number + 1
        done = []
        if self._leading and coded.may_lead:
            done.append(replace(slot, fault=self._fault))
        else:
            self._pending[self._number] = slot
        try:
            frames = context.decode(packet)
        except av.FFmpegError:
            failed = [self._pending.pop(self._number)] if self._number in self._pending else []
            done += self._stop("a packet is damaged, or follows a lost one")
            return done + [replace(picture, fault=self._fault) for picture in failed]
        done += self._pictures(frames, context.has_b_frames)
        return done + self._give_up([number for number in self._pending if number < self._number - MAX_DELAY])

    def _pictures(self, frames: list[av.VideoFrame], reorders: bool) -> list[Picture]:
        done: list[Picture] = []
        for frame in frames:
            if frame.is_corrupt:  # The decoder has painted over what it lacked, and later pictures build on that.
                self._context, self._fault = None, "a packet is damaged; waiting for a key frame"
                return done + self._give_up(list(self._pending))
            if frame.pts not in self._pending:
                continue
            if self._starting:  # Intra refresh withholds those before it.
                done += self._give_up([number for number in self._pending if number < frame.pts])
                self._starting = False
            if self._cadence.in_order and reorders:
                # The packets were stamped as they were sent, so the earliest stamp is this picture's.
                first = min(self._pending, key=lambda number: _stamp(self._pending[number]))
                self._pending[first], self._pending[frame.pts] = self._pending[frame.pts], self._pending[first]
            done.append(replace(self._pending.pop(frame.pts), decoded=frame))
        return done

    def _give_up(self, numbers: list[int]) -> list[Picture]:
        return [replace(self._pending.pop(number), fault=self._fault) for number in numbers]


def _open_decoder(codec: str, first: CodedPicture) -> av.VideoCodecContext:
    context = av.VideoCodecContext.create(codec, "r")
    assert isinstance(context, av.VideoCodecContext)
    context.thread_count = 1  # More would delay each picture.
    # An H.264 open GOP starts by releasing pictures that were never seen, which `explode` takes for damage.
    strict = first.idr or codec == H265
    context.options = {"max_pixels": str(MAX_PIXELS), "err_detect": "explode" if strict else "0"}
    return context


def _stamp(stamped: Any) -> int:
    return int(stamped.header.stamp.sec * 10**9 + stamped.header.stamp.nanosec)


def _mosaic(message: Any) -> str:
    """ffmpeg_image_transport writes `CODEC;PIXEL FORMAT;ENCODING GIVEN TO THE ENCODER;CAMERA'S ENCODING`."""
    given = "".join(video_format(message).split(";")[2:3]).removesuffix("8")
    return given if given in BAYER else ""
