"""Videos as cameras and other programs write them."""

from fractions import Fraction

import av
import cv2
import numpy as np

from weather_i2i_ros.images import messages
from weather_i2i_ros.images.video_packets import COMPRESSED_VIDEO, FFMPEG_PACKET


def write_clip(path, frames, codec="libx264", pix_fmt="yuv420p", muxing=None, rotation=0, **settings):
    """At 10 Hz. `frames` are RGB arrays, or FFmpeg's own frames; `settings` are the codec's."""
    frames = [f if isinstance(f, av.VideoFrame) else av.VideoFrame.from_ndarray(f, format="rgb24") for f in frames]
    with av.open(str(path), "w", options=muxing or {}) as container:
        stream = container.add_stream(codec, 10, {"x265-params": "log-level=none"} if codec == "libx265" else {})
        settings |= {"width": frames[0].width, "height": frames[0].height, "pix_fmt": pix_fmt}
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in (*frames, None):
            container.mux(stream.encode(frame))
    return path


def moving_frames(count, shape=(96, 128), seed=0):
    """RGB frames of a texture that pans, so that any wrong reference shows."""
    height, width = shape
    coarse = np.random.default_rng(seed).integers(40, 216, (height // 16, (width + 3 * count) // 16 + 1, 3), np.uint8)
    texture = cv2.resize(coarse, (width + 3 * count, height), interpolation=cv2.INTER_CUBIC)
    return [np.ascontiguousarray(texture[:, 3 * n : 3 * n + width]) for n in range(count)]


def encode_packets(frames, codec="h264", gop=10, b_frames=0, params="", pix_fmt="yuv420p", **settings):
    """Each packet's frame number and Annex B bytes, in the order an encoder sends them."""
    encoder = av.CodecContext.create("libx264" if codec == "h264" else "libx265", "w")
    encoder.height, encoder.width = frames[0].shape[:2]
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = pix_fmt, Fraction(1, 10), 1
    for name, value in settings.items():
        setattr(encoder, name, value)
    common = f"keyint={gop}:min-keyint={gop}:scenecut=0:bframes={b_frames}:b-adapt=0:repeat-headers=1"
    own = "" if codec == "h264" else ":log-level=none:pools=none:frame-threads=1"
    key = "x264-params" if codec == "h264" else "x265-params"
    encoder.options = {"crf": "18", "preset": "veryfast", key: common + own + (f":{params}" if params else "")}
    packets = []
    for number, rgb in enumerate(frames):
        picture = av.VideoFrame.from_ndarray(rgb, format="rgb24").reformat(
            format=pix_fmt, dst_colorspace=settings.get("colorspace"), dst_color_range=settings.get("color_range")
        )
        picture.pts = number
        packets += encoder.encode(picture)
    return [(packet.pts, bytes(packet)) for packet in packets + encoder.encode(None)]


def packet_message(data, stamp_ns, codec="h264", msgtype=COMPRESSED_VIDEO):
    header, fields = messages.header(stamp_ns, "lens"), {"data": np.frombuffer(data, np.uint8)}
    if msgtype == COMPRESSED_VIDEO:
        fields |= {"timestamp": header.stamp, "frame_id": header.frame_id, "format": codec}
    elif msgtype == FFMPEG_PACKET:
        fields |= {"header": header, "width": 0, "height": 0, "pts": 0, "flags": 0, "is_bigendian": False}
        fields |= {"encoding": {"h264": "libx264", "h265": "hevc_nvenc"}.get(codec, codec)}
    else:
        fields |= {"header": header, "format": codec}
    return messages.deserialise(messages.serialise(messages.new(msgtype, **fields)), msgtype)
