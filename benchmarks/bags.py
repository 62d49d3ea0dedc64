"""`weather-i2i translate` on bags of two lengths, start-up included, against copying the same bag."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import cv2
from common import bonnet_mask, foggy_frames, parser, print_machine, timed_command, video_packets

from weather_i2i_ros.images import messages
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.recordings.bags.records import Record, Topic
from weather_i2i_ros.recordings.bags.writer import BagFormat, write_bag

SQLITE, MCAP = BagFormat("sqlite3"), BagFormat("mcap")
CASES = {
    "rgb8": ("rgb8", SQLITE, []),
    "rgb8-mcap": ("rgb8", MCAP, []),
    "rgb8-zstd": ("rgb8", BagFormat("mcap", "zstd"), []),
    "rgb8-replace": ("rgb8", MCAP, ["--replace"]),
    "rgb8-stereo": ("rgb8", MCAP, []),
    "rgb8-mask": ("rgb8", MCAP, ["--scene-mask", "{folder}/mask.png"]),
    "jpeg": ("jpeg", MCAP, []),
    "h264": ("h264", MCAP, []),
    "h264-replace": ("h264", MCAP, ["--replace"]),
    "h265": ("h265", MCAP, []),
    "h265-replace": ("h265", MCAP, ["--replace"]),
}


def camera_messages(encoding: str, frames: list[Frame]) -> Iterator[Any]:
    blank = messages.header(0)
    if encoding in ("h264", "h265"):
        fields = {"timestamp": blank.stamp, "frame_id": "", "format": encoding}
        packets = video_packets(frames, encoding, 4_000_000)
        return cycle([messages.new(messages.COMPRESSED_VIDEO, data=data, **fields) for data in packets])
    return cycle([(messages.image if encoding == "rgb8" else messages.compressed)(blank, frame) for frame in frames])


def write_source(path: Path, form: BagFormat, camera: Iterator[Any], count: int, topics: list[str]) -> None:
    with write_bag(path, form) as writer:
        for number, message in enumerate(islice(camera, count // len(topics)), 1):
            message.header = messages.header(stamp := number * 10**9 // 30)
            message.timestamp = message.header.stamp
            for topic in topics:
                writer.write(Record(Topic(topic, message.__msgtype__), stamp, messages.serialise(message)))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--case", action="append", choices=CASES, help="default: all")
    options.add_argument("--lengths", type=int, nargs="+", default=[100, 2000])
    options.add_argument("--height", type=int, default=720, help="of a 16:9 frame")
    arguments = options.parse_args()
    frames = foggy_frames(arguments.frames, (arguments.height, arguments.height * 16 // 9))
    print_machine()
    for name in arguments.case or CASES:
        encoding, form, words = CASES[name]
        topics = ["/left/image", "/right/image"] if "stereo" in name else ["/cam/image"]
        for count in arguments.lengths:
            with tempfile.TemporaryDirectory() as folder:
                write_source(source := Path(folder) / "in", form, camera_messages(encoding, frames), count, topics)
                cv2.imwrite(f"{folder}/mask.png", bonnet_mask(frames[0].shape))
                start = time.perf_counter()
                shutil.copytree(source, f"{folder}/copy")
                os.sync()
                copying = time.perf_counter() - start
                shutil.rmtree(f"{folder}/copy")
                took, peak = timed_command(
                    "translate", source, f"{folder}/out", *(word.format(folder=folder) for word in words)
                )
            print(
                f"{name}, {count} frames: {count / took:.0f} frames/s, {copying / took:.0%} of a copy's speed, "
                f"peak {peak:.0f} MB"
            )


if __name__ == "__main__":
    main()
