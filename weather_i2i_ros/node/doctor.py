"""Checks of the machine that the node will run on. None of them starts DDS."""

import importlib
import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from weather_i2i_ros.errors import BackendError, WeatherError
from weather_i2i_ros.node import transport

SHARED_MEMORY_BYTES = 256 << 20  # A 64 MB segment each for a driver, the node and two consumers.
UDP_BUFFER_BYTES = 16 << 20
_LIBRARIES = ("numpy", "numba", "cv2", "onnxruntime", "PIL", "yaml", "rosbags")


class Finding(NamedTuple):
    verdict: str
    """ok, note (it works, with a limit) or FAIL."""
    subject: str
    text: str
    fix: tuple[str, ...] = ()


def examine(model: str) -> Iterator[Finding]:
    yield (interpreter := _interpreter())
    yield from _middleware()
    yield from _buffers()
    if interpreter.verdict == "ok":
        yield _model(model)
        yield from _gpu()


def _interpreter() -> Finding:
    text = f"Python {sys.version.split()[0]} at {sys.executable}"
    for name in _LIBRARIES:
        try:
            importlib.import_module(name)
        except ImportError as error:
            fix = "activate the venv that holds the dependencies, or in the package's folder: pip install ."
            return Finding("FAIL", "interpreter", f"{text} cannot import {name}: {error}", (fix,))
    return Finding("ok", "interpreter", text)


def _middleware() -> Iterator[Finding]:
    try:
        importlib.import_module("sensor_msgs.msg")
        middleware = importlib.import_module("rclpy.utilities").get_rmw_implementation_identifier()
    except (ImportError, RuntimeError) as error:
        sourced = "ROS_DISTRO" in os.environ
        fix = (
            "make the venv with ROS's own Python: /usr/bin/python3 -m venv --system-site-packages .venv"
            if sourced
            else "for the node: source /opt/ros/DISTRO/setup.bash, or without ROS, pip install '.[ros]'"
        )
        yield Finding("FAIL" if sourced else "note", "middleware", f"rclpy is not usable: {error}", (fix,))
        return
    yield Finding("ok", "middleware", middleware)
    if "fastrtps" not in middleware:
        yield Finding("note", "profile", "the shipped profile is for Fast DDS; set up your own for large frames")
    elif own := transport.users_profile(os.environ):
        if own.endswith(".xml") and not os.path.isfile(own):
            yield Finding("FAIL", "profile", f"{own} does not exist", (f"use {transport.LARGE_FRAMES}",))
        else:
            yield Finding("ok", "profile", f"yours is used ({own}); the camera driver needs it too")
    else:
        exports = tuple(f"export {k}={shlex.quote(v)}" for k, v in transport.profile_settings(os.environ).items())
        text = "the node sets one itself, but large frames are lost unless the camera driver and consumers start with"
        yield Finding("note", "profile", text if exports else "none is set; set up one for large frames", exports)


def _buffers() -> Iterator[Finding]:
    if os.path.isdir("/dev/shm"):
        free = shutil.disk_usage("/dev/shm").free
        text = f"{free >> 20} MB free in /dev/shm"
        fix = "in Docker, run with --ipc=host or --shm-size=1g; `fastdds shm clean` frees dead segments"
        yield (
            Finding("ok", "shared memory", text)
            if free >= SHARED_MEMORY_BYTES
            else Finding("FAIL", "shared memory", f"{text}, and each process needs 64", (fix,))
        )
    setting = Path("/proc/sys/net/core/rmem_default")
    if setting.exists():
        size = int(setting.read_text())
        fix = f"sudo sysctl -w net.core.rmem_max={UDP_BUFFER_BYTES} net.core.rmem_default={UDP_BUFFER_BYTES}"
        yield (
            Finding("ok", "UDP buffer", f"{size >> 20} MB")
            if size >= UDP_BUFFER_BYTES
            else Finding("note", "UDP buffer", f"{size >> 10} kB is too small for frames from another host", (fix,))
        )


def _model(path: str) -> Finding:
    from weather_i2i_ros.inference.translator import Translator

    try:
        card = Translator(path, backend="cpu").model.card
    except WeatherError as error:
        return Finding("FAIL", "model", str(error))
    return Finding("ok", "model", f"{card.name} reproduces its probe on the CPU")


def _gpu() -> Iterator[Finding]:
    from weather_i2i_ros.inference.selection import GPU_BACKENDS, gpu_backend, require_driver

    try:
        require_driver()
    except BackendError as error:
        fix = "for TensorRT: install the NVIDIA driver (in Docker, run with --gpus all), then pip install '.[tensorrt]'"
        yield Finding("note", "GPU", f"{error}, so the CPU serves", (fix,))
        return
    yield Finding("ok", "GPU", "the NVIDIA driver finds one")
    for name in GPU_BACKENDS:
        try:
            gpu_backend(name)
        except BackendError as error:
            yield Finding("note", name, str(error))
        else:
            ahead = ("build engines ahead of time: weather-i2i build-engine --size 1920x1080",)
            yield Finding("ok", name, "usable", ahead if name == "tensorrt" else ())
