"""Videos as cameras and other programs write them."""

import av


def write_clip(path, frames, codec="libx264", pix_fmt="yuv420p", muxing=None, rotation=0, **settings):
    """At 10 Hz. `frames` are RGB arrays, or FFmpeg's own frames; `settings` are the codec's."""
    frames = [f if isinstance(f, av.VideoFrame) else av.VideoFrame.from_ndarray(f, format="rgb24") for f in frames]
    with av.open(str(path), "w", options=muxing or {}) as container:
        stream = container.add_stream(codec, 10, {"x265-params": "log-level=none"} if codec == "libx265" else {})
        stream.width, stream.height, stream.pix_fmt = frames[0].width, frames[0].height, pix_fmt
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in (*frames, None):
            container.mux(stream.encode(frame))
    return path
