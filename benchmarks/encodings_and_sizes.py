"""A frame from its serialised message to the serialised result, by encoding and size, against rgb8."""

import cv2
import numpy as np
from common import foggy_frames, median_ms, parser, print_machine

from weather_i2i_ros import Translator
from weather_i2i_ros.images import messages
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.processing.pipeline import Pipeline
from weather_i2i_ros.processing.setup import Setup
from weather_i2i_ros.recordings.topics import SUNNY_TYPES, CameraTopics

SHAPES = (240, 320), (376, 1242), (1080, 1920), (2160, 3840)


def mosaic(rgb: np.ndarray) -> np.ndarray:
    rows, columns = np.indices(rgb.shape[:2])
    return rgb[rows, columns, rows % 2 + columns % 2]


ENCODERS = {
    "rgb8": lambda rgb: rgb,
    "bgra8": lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA),
    "mono8": lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY),
    "bayer_rggb8": mosaic,
    "bayer_rggb16": lambda rgb: mosaic(rgb).astype(np.uint16) * 16,
    "yuv422": lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_UYVY),
    "nv12": lambda rgb: np.vstack([rgb[..., 1], np.full_like(rgb[::2, :, 1], 128)]),
    "jpeg": lambda rgb: cv2.imencode(".jpg", rgb[..., ::-1])[1],
}

source = parser(__doc__).parse_args().frames
keep_freed_frames()
print_machine()
setup = Setup(Translator())
for shape in SHAPES:
    frames, times = foggy_frames(source, shape, 6), {}
    for encoding, encode in ENCODERS.items():
        packed, pipeline = [], Pipeline(CameraTopics("/cam/image_raw"))
        for number, frame in enumerate(frames):
            header, data = messages.header(number * 10**8), np.ascontiguousarray(encode(frame.pixels)).view(np.uint8)
            message = messages.new(messages.COMPRESSED_IMAGE, header=header, format="jpeg", data=data.ravel())
            if encoding != "jpeg":
                message = messages.image(header, frame)
                message.encoding, message.step, message.data = encoding, data[0].size, data.ravel()
            packed.append((bytes(messages.serialise(message)), message.__msgtype__))

        def serve(number: int, packed: list = packed, pipeline: Pipeline = pipeline) -> None:
            message = messages.deserialise(*packed[number % len(packed)])
            status, _ = pipeline.process(message, setup, SUNNY_TYPES, lambda _, out: bytes(messages.serialise(out)))
            assert status.state == "translated", status

        times[encoding] = median_ms(serve, 40)
    cells = (f"{name} {took:.1f} ms ({took / times['rgb8']:.1f})" for name, took in times.items())
    print(f"{shape[1]}x{shape[0]}: {', '.join(cells)}")
