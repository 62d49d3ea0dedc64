"""`weather-i2i translate` on 720p bags of two lengths, start-up included, against copying the same bag."""

import os
import shutil
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from common import foggy_frames, parser, print_machine, timed_command

from weather_i2i_ros.images import messages
from weather_i2i_ros.images.compressed import encode_image
from weather_i2i_ros.recordings.bags.records import Record, Topic
from weather_i2i_ros.recordings.bags.writer import write_bag


def main() -> None:
    frames = foggy_frames(parser(__doc__).parse_args().frames, (720, 1280))
    print_machine()
    jpegs = [np.frombuffer(encode_image(frame, ".jpg"), np.uint8) for frame in frames]
    cameras = {
        "rgb8": (frames, messages.image),
        "JPEG": (
            jpegs,
            lambda header, data: messages.new(messages.COMPRESSED_IMAGE, header=header, format="jpeg", data=data),
        ),
    }
    for name, (items, make) in cameras.items():
        for count in (100, 1000):
            with tempfile.TemporaryDirectory() as folder:
                source = Path(folder) / "in"
                with write_bag(source) as writer:
                    for number, item in enumerate(islice(cycle(items), count), 1):
                        message = make(messages.header(stamp := number * 10**9 // 30), item)
                        writer.write(
                            Record(Topic("/cam/image", message.__msgtype__), stamp, messages.serialise(message))
                        )
                start = time.perf_counter()
                shutil.copytree(source, f"{folder}/copy")
                os.sync()
                copied = time.perf_counter()
                took, peak = timed_command("translate", source, f"{folder}/out")
            print(
                f"{name}, {count} frames: {count / took:.0f} frames/s, {took / (copied - start):.1f} times a copy, "
                f"peak {peak:.0f} MB"
            )


if __name__ == "__main__":
    main()
