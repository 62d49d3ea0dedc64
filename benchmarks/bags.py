"""`weather-i2i translate` on 720p bags of two lengths, start-up included, against copying the same bag."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from common import foggy_frames, parser, print_machine, timed_command

from weather_i2i_ros.images import messages
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.recordings.bags.records import Record, Topic
from weather_i2i_ros.recordings.bags.writer import BagFormat, write_bag

CASES = {
    "rgb8": ("rgb8", "sqlite3", []),
    "rgb8-mcap": ("rgb8", "mcap", []),
    "rgb8-replace": ("rgb8", "mcap", ["--replace"]),
    "jpeg": ("jpeg", "mcap", []),
    "h264": ("h264", "mcap", []),
    "h264-replace": ("h264", "mcap", ["--replace"]),
}


def h264_packets(frames: list[Frame]) -> list[np.ndarray]:
    """One GOP, at 4 Mbit/s."""
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width = frames[0].shape
    encoder.pix_fmt, encoder.time_base, encoder.bit_rate = "yuv420p", Fraction(1, 30), 4_000_000
    encoder.options = {"preset": "veryfast", "tune": "zerolatency"}
    pictures = (av.VideoFrame.from_ndarray(frame.to_rgb(), format="rgb24") for frame in frames)
    return [np.frombuffer(bytes(packet), np.uint8) for picture in pictures for packet in encoder.encode(picture)]


def camera_messages(encoding: str, frames: list[Frame]) -> Iterator[Any]:
    blank = messages.header(0)
    if encoding == "h264":
        fields = {"timestamp": blank.stamp, "frame_id": "", "format": "h264"}
        return cycle([messages.new(messages.COMPRESSED_VIDEO, data=data, **fields) for data in h264_packets(frames)])
    return cycle([(messages.image if encoding == "rgb8" else messages.compressed)(blank, frame) for frame in frames])


def write_source(path: Path, storage: str, camera: Iterator[Any], count: int) -> None:
    with write_bag(path, BagFormat(storage)) as writer:
        for number, message in enumerate(islice(camera, count), 1):
            message.header = messages.header(stamp := number * 10**9 // 30)
            message.timestamp = message.header.stamp
            writer.write(Record(Topic("/cam/image", message.__msgtype__), stamp, messages.serialise(message)))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--case", action="append", choices=CASES, help="default: all")
    options.add_argument("--lengths", type=int, nargs="+", default=[100, 2000])
    arguments = options.parse_args()
    frames = foggy_frames(arguments.frames, (720, 1280))
    print_machine()
    for name in arguments.case or CASES:
        encoding, storage, words = CASES[name]
        for count in arguments.lengths:
            with tempfile.TemporaryDirectory() as folder:
                write_source(source := Path(folder) / "in", storage, camera_messages(encoding, frames), count)
                start = time.perf_counter()
                shutil.copytree(source, f"{folder}/copy")
                os.sync()
                copying = time.perf_counter() - start
                shutil.rmtree(f"{folder}/copy")
                took, peak = timed_command("translate", source, f"{folder}/out", *words)
            print(
                f"{name}, {count} frames: {count / took:.0f} frames/s, {copying / took:.0%} of a copy's speed, "
                f"peak {peak:.0f} MB"
            )


if __name__ == "__main__":
    main()
