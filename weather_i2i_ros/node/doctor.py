"""Checks of the machine that the node will run on. None of them starts DDS."""

import ctypes
import importlib
import importlib.metadata
import os
import platform
import re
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
CPU_TOPOLOGY = Path("/sys/devices/system/cpu")
JETPACK_RELEASE = Path("/etc/nv_tegra_release")
OFFLINE_CORES_ONNXRUNTIME = (1, 27)  # The first that allows for an Arm CPU with cores switched off.
_LIBRARIES = ("numpy", "scipy.linalg", "numba", "cv2", "onnxruntime", "PIL", "yaml", "rosbags")


class Finding(NamedTuple):
    verdict: str
    """ok, note (it works, with a limit) or FAIL."""
    subject: str
    text: str
    fix: tuple[str, ...] = ()


def examine(model: str) -> Iterator[Finding]:
    if cores := _offline_cores():
        yield cores
        return  # Importing ONNX Runtime may abort.
    yield (interpreter := _interpreter())
    yield from _middleware()
    yield from _buffers()
    if interpreter.verdict == "ok":
        yield _model(model)
        yield from _gpu()


def _offline_cores() -> Finding | None:
    if platform.machine() != "aarch64" or not (CPU_TOPOLOGY / "online").exists():
        return None
    online, present = ((CPU_TOPOLOGY / name).read_text().strip() for name in ("online", "present"))
    if online == present:
        return None
    for distribution in importlib.metadata.packages_distributions().get("onnxruntime", []):
        version = importlib.metadata.version(distribution)
        if tuple(int(part) for part in version.split(".")[:2]) < OFFLINE_CORES_ONNXRUNTIME:
            text = f"only {online} of {present} are online, and ONNX Runtime {version} then aborts or corrupts memory"
            fix = (
                "choose a power mode with every core online: sudo nvpmodel -m MODE (see /etc/nvpmodel.conf)",
                "or, on Python 3.11 or later: pip install 'onnxruntime>=1.27'",
            )
            return Finding("FAIL", "cores", text, fix)
    return None


def _interpreter() -> Finding:
    text = f"Python {sys.version.split()[0]} at {sys.executable}"
    for name in _LIBRARIES:
        try:
            importlib.import_module(name)
        except Exception as error:  # A library beside a too old one fails in any way.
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
        text = "the shipped profile is for Fast DDS; set up your own for large frames"
        yield Finding("note", "profile", text, ("for Cyclone DDS, see Other middleware in docs/deployment.md",))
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
        fix = "for TensorRT: install the NVIDIA driver (in Docker, run with --gpus all), then run this again"
        yield Finding("note", "GPU", f"{error}, so the CPU serves", (fix,))
        return
    cuda = _driver_cuda_version()
    yield Finding("ok", "GPU", f"the NVIDIA driver finds one, and runs CUDA up to {cuda[0]}.{cuda[1]}")
    for name in GPU_BACKENDS:
        try:
            gpu_backend(name)
        except BackendError as error:
            yield Finding("note", name, str(error), _how_to_install(name, cuda[0]))
        else:
            ahead = ("build engines ahead of time: weather-i2i build-engine --size 1920x1080",)
            yield Finding("ok", name, "usable", ahead if name == "tensorrt" else ())


def _driver_cuda_version() -> tuple[int, int]:
    version = ctypes.c_int()
    ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    return version.value // 1000, version.value % 1000 // 10


def _how_to_install(backend: str, cuda_major: int) -> tuple[str, ...]:
    if JETPACK_RELEASE.exists():
        return ("use JetPack's own libraries, not PyPI's: follow the Jetson recipe in docs/deployment.md",)
    if cuda_major < 12:
        return ("upgrade the NVIDIA driver to 525 or later, then run this again",)
    if backend == "torch":
        older = ("install a PyTorch that is built for CUDA 12 first, as pytorch.org shows",) if cuda_major == 12 else ()
        return (*older, "pip install '.[torch]'")
    extra, other = ("tensorrt-cu12", "cu13") if cuda_major == 12 else ("tensorrt", "cu12")
    # Both builds install the same modules, so pip would leave a mixture.
    wrong = sorted({d.name for d in importlib.metadata.distributions() if re.match(f"tensorrt.{other}", d.name or "")})
    return (*([f"pip uninstall tensorrt {' '.join(wrong)}"] if wrong else []), f"pip install '.[{extra}]'")
