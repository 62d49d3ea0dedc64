"""The process at the other end of a `RenderClient`."""

import ctypes
import logging
import os
import pickle
import queue
import signal
import socket
import sys
from contextlib import suppress
from logging.handlers import QueueHandler
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import cv2

from weather_i2i_ros.errors import BackendError, SettingError, WeatherError
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.inference.backend import Result
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.node.render_settings import RenderSettings
from weather_i2i_ros.node.supervisor import Supervisor
from weather_i2i_ros.occlusions import kinds_of
from weather_i2i_ros.occlusions.ramp import Ramp
from weather_i2i_ros.processing.pipeline import Status

if TYPE_CHECKING:
    from weather_i2i_ros.occlusions.stack import Stack

_PR_SET_PDEATHSIG = 1


class RenderServer:
    def __init__(self) -> None:
        self._occlusions: dict[str, Stack] = {}
        self._ramp: Ramp | None = None
        self._weather: Translator | None = None
        self._supervisor = Supervisor()

    def configure(self, settings: RenderSettings, reload_weather: bool) -> None:
        """Changes nothing unless every value is good."""
        ramp = self._ramp  # It runs on while other settings change.
        if not ramp or (str(ramp), ramp.start) != (settings.ramp, settings.ramp_start):
            ramp = Ramp.parse([settings.ramp], settings.ramp_start) if settings.ramp else None
        occlusions, weather = _occlusions(settings, ramp), self._weather
        if reload_weather:
            weather = Translator(settings.weather_model, backend=settings.backend) if settings.weather_model else None
        if weather:
            weather.style = settings.weather_style
        self._occlusions, self._ramp, self._weather = occlusions, ramp, weather

    def occlude(self, kind: str, *arguments: Any, **options: Any) -> SimpleNamespace:
        result = self._occlusions[kind].process(*arguments, **options)
        return SimpleNamespace(frame=result.frame, mask=result.mask)  # To unpickle its own class would import PyTorch.

    def add_weather(self, frame: Frame) -> Result:
        weather = self._weather
        assert weather
        served = self._supervisor.run(weather, frame.shape, lambda choice: weather.run(frame, choice=choice))
        if isinstance(served, Status):
            raise BackendError(f"the weather model: {served.reason}")
        return served.result


def _occlusions(settings: RenderSettings, ramp: Ramp | None) -> dict[str, "Stack"]:
    if not settings.named_kinds:
        return {}
    try:
        import torch
    except ImportError as error:
        raise SettingError("occlusions need PyTorch: `pip install '.[occlusions]'`") from error
    from weather_i2i_ros.occlusions.occlusion import Occlusion
    from weather_i2i_ros.occlusions.parameters import read_values
    from weather_i2i_ros.occlusions.stack import Stack

    torch.set_num_threads(1)  # Its idle threads spin, and would take a core from DDS.
    values = {
        kind: read_values(kind, settings.files[kind], settings.assignments[kind]) for kind in settings.named_kinds
    }
    for kind, own in values.items():  # Those that are off are checked too.
        Occlusion.from_values(kind, settings.severity, settings.seed, own)
    severity = ramp or settings.severity
    return {
        stream: Stack.from_values(severity, settings.seed, {kind: values[kind] for kind in kinds_of(stream)})
        for stream in settings.kinds
    }


def _end_with(node_pid: int) -> None:
    """Has the kernel kill this process when the node dies. A closed socket is noticed only between calls."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != node_pid:  # It died first.
        os._exit(0)


def serve(descriptor: int, node_pid: int) -> None:
    """Answers each call on this socket with its result or error, and what was logged, until the node has gone."""
    _end_with(node_pid)
    keep_freed_frames()
    cv2.setNumThreads(max(1, cv2.getNumThreads() // 2))  # ONNX Runtime follows it. The other cores are the node's.
    records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    library = logging.getLogger("weather_i2i_ros")
    library.addHandler(QueueHandler(records))
    library.setLevel(logging.INFO)
    server, channel = RenderServer(), socket.socket(fileno=descriptor).makefile("rwb")
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        while True:
            method, arguments, options = pickle.load(channel)
            try:
                answer = getattr(server, method)(*arguments, **options)
            except WeatherError as error:
                answer = error
            except Exception as error:  # A library's own class might not unpickle in the node.
                answer = RuntimeError(str(error) or repr(error))
            pickle.dump((answer, [records.get() for _ in range(records.qsize())]), channel, protocol=5)
            channel.flush()
    os._exit(0)  # A normal exit would wait for a weather model that hangs.
