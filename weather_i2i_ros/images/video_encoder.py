"""Changed frames as packets of their camera's own video stream."""

import dataclasses
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.images.nal_units import H264, H265
from weather_i2i_ros.images.reencode import to_samples
from weather_i2i_ros.images.video_packets import FFMPEG_PACKET, Picture, codec_of

# No B-frames and no look-ahead, so each frame gives one packet at once. Key frames come only when asked for.
_COMMON = {"crf": "17", "tune": "zerolatency", "forced-idr": "1"}
_PARAMETERS = "repeat-headers=1:scenecut=0:open-gop=0"
_ENCODERS = {
    H264: ("libx264", {"preset": "superfast", "x264-params": f"{_PARAMETERS}:keyint=infinite"}),
    # x265 takes twice as long at `superfast`, for 0.4 dB more.
    H265: ("libx265", {"preset": "ultrafast", "x265-params": f"{_PARAMETERS}:keyint=-1:info=0:log-level=none"}),
}
ROUNDED = 0x44002
"""swscale's bilinear, full_chroma_inp and accurate_rnd. Without the last, BGR comes out over a level too dark."""
_MAX_GOP = 250  # A camera with intra refresh sends no key frames to follow.
_COLOUR = "colorspace", "color_range", "color_primaries", "color_trc"


class VideoEncoder:
    """One camera's frames, in the order they are shown. Each key frame is an IDR behind its parameter sets."""

    def __init__(self) -> None:
        self._context: Any = None
        self._settings: tuple[object, ...] = ()
        self._converter = VideoReformatter()
        self._count = self._since_key = 0

    def encode(self, message: Any, source: Picture, frame: Frame) -> Any:
        """A message like the camera's, in the codec, pixel format and colour space of `source`."""
        like, codec = source.decoded, codec_of(message)
        assert like is not None and codec is not None
        settings = codec, like.width, like.height, like.format.name, *(getattr(like, name) for name in _COLOUR)
        try:
            if fresh := settings != self._settings:
                self._context, self._settings = _open_encoder(codec, like), settings
            picture = self._picture(frame, like, source.mosaic)
            self._since_key = 0 if fresh or like.key_frame else (self._since_key + 1) % _MAX_GOP
            picture.pict_type = PictureType.NONE if self._since_key else PictureType.I
            picture.pts, self._count = self._count, self._count + 1
            (packet,) = self._context.encode(picture)
        except (av.FFmpegError, ValueError) as error:
            raise RecordingError(
                f"cannot encode {like.width}×{like.height} {like.format.name} as {codec}: {error}"
            ) from error
        fields: dict[str, Any] = {"data": np.frombuffer(bytes(packet), np.uint8)}
        if message.__msgtype__ == FFMPEG_PACKET:  # Its subscribers find each picture's stamp by `pts`.
            fields |= {"pts": picture.pts, "flags": int(packet.is_keyframe)}
        return dataclasses.replace(message, **fields)

    def _picture(self, frame: Frame, like: av.VideoFrame, mosaic: str) -> av.VideoFrame:
        picture = av.VideoFrame.from_numpy_buffer(frame.pixels, format="bgr24" if frame.bgr else "rgb24")
        picture = self._converter.reformat(
            picture,
            format=like.format.name,
            dst_colorspace=_matrix(like),
            dst_color_range=like.color_range,
            interpolation=ROUNDED,
            threads=1,
        )
        if mosaic and like.format.components[0].bits == 8:
            planes: Any = picture.planes
            for plane in planes[1:]:
                np.frombuffer(plane, np.uint8)[:] = 128
            luma = np.frombuffer(planes[0], np.uint8).reshape(-1, planes[0].line_size)
            luma[: like.height, : like.width] = to_samples(frame, mosaic)
        return picture


def _matrix(like: av.VideoFrame) -> int:
    """swscale's number for the stream's matrix. Like a decoder, it takes BT.601 for one it does not know."""
    return like.colorspace if like.colorspace in (1, 4, 7, 9) else 5


def _open_encoder(codec: str, like: av.VideoFrame) -> Any:
    name, options = _ENCODERS[codec]
    context: Any = av.CodecContext.create(name, "w")
    context.width, context.height, context.pix_fmt = like.width, like.height, like.format.name
    context.time_base, context.framerate = Fraction(1, 30), Fraction(30)
    for key in _COLOUR:
        setattr(context, key, getattr(like, key))
    context.options = _COMMON | options
    return context
