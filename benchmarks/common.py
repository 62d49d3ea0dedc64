"""Shared by the benchmarks."""

import argparse
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from weather_i2i_ros import Monitor, Translator
from weather_i2i_ros.demo.drive import Drive
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.recordings.paths import open_recording

# The peak is read by the child itself: the kernel's count for a child starts from its parent's.
_COMMAND = """
import atexit, sys
from weather_i2i_ros.cli.main import main
atexit.register(lambda: print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]))
sys.exit(main())
"""


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--frames", type=Path, help="a recording to use in place of rendered fog")
    return result


def as_served(translator: Translator) -> Callable[[Array], Array]:
    """Translates a still as the node and the commands do, with a soiled lens not sharpened."""
    monitor = Monitor()

    def translate(rgb: Array) -> Array:
        watch = monitor.stream()
        watch(rgb)
        return watch.unsharpened(rgb, translator(rgb))

    return translate


def foggy_frames(source: Path | None, shape: tuple[int, int], count: int = 30) -> list[Frame]:
    """RGB frames that the model works on. Daylight would skip the full-frame pass and flatter it."""
    if source is None:
        drive = Drive(shape)
        return [drive.frame(number / 30, fog=1.0) for number in range(count)]
    frames = islice(open_recording(source).frames(), count)
    return [Frame(cv2.resize(stamped.frame.to_rgb(), shape[::-1]), bgr=False) for stamped in frames]


def bonnet_mask(shape: tuple[int, int]) -> Array:
    """It hides the lowest fifth of the frame."""
    scene = np.zeros(shape, np.uint8)
    scene[: shape[0] * 4 // 5] = 255
    return scene


def video_packets(frames: list[Frame], codec: str, bit_rate: int) -> list[Array]:
    """One GOP of `h264` or `h265` at 30 Hz, which may be sent again and again."""
    encoder = av.CodecContext.create(f"libx{codec[1:]}", "w")
    encoder.height, encoder.width = frames[0].shape
    encoder.pix_fmt, encoder.time_base, encoder.bit_rate = "yuv420p", Fraction(1, 30), bit_rate
    encoder.options = {"preset": "veryfast", "tune": "zerolatency"}
    encoder.options |= {"x265-params": "log-level=none:repeat-headers=1"} if codec == "h265" else {}
    packets = []
    for number, frame in enumerate(frames):
        picture = av.VideoFrame.from_ndarray(frame.to_rgb(), format="rgb24").reformat(format="yuv420p")
        picture.pts = number
        packets += encoder.encode(picture)
    return [np.frombuffer(bytes(packet), np.uint8) for packet in packets]


def median_ms(job: Callable[[int], object], repeats: int) -> float:
    job(0)
    times = []
    for number in range(repeats):
        start = time.perf_counter()
        job(number)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def timed_command(*words: object) -> tuple[float, float]:
    """Seconds and peak megabytes of `weather-i2i`, start-up included."""
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", _COMMAND, *map(str, words)], text=True)
    return time.perf_counter() - start, int(printed.split()[-1]) / 1000


def print_machine() -> None:
    print(f"{platform.machine()}, {cv2.getNumberOfCPUs()} cores, Python {platform.python_version()}")
