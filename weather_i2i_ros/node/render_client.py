"""Weather and occlusions, rendered by a process that runs only while they are set.

A thread is not enough: importing PyTorch holds the GIL for a second at a time, and a crash would end the node.
"""

import logging
import os
import pickle
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any, NamedTuple

from weather_i2i_ros.errors import BackendError, WeatherError
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.inference.backend import Result
from weather_i2i_ros.node.render_settings import RenderSettings

logger = logging.getLogger(__name__)

ANSWER_TIMEOUT_S = 120.0
RESTART_INTERVAL_S = 2.0

# Ctrl-C reaches the whole process group, so it is ignored before the slow imports: the node ends this process.
_PROGRAM = """
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
_, descriptor, node_pid, *sys.path[:] = sys.argv
from weather_i2i_ros.node.render_server import serve
serve(int(descriptor), int(node_pid))
"""


class SupersededError(WeatherError):
    """The settings changed while a frame was waiting to be rendered."""


class _Process:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.settimeout(ANSWER_TIMEOUT_S)
            command = [sys.executable, "-c", _PROGRAM, str(theirs.fileno()), str(os.getpid()), *sys.path]
            self._child = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
            self._channel = ours.makefile("rwb")

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def call(self, method: str, *arguments: Any, **options: Any) -> Any:
        """Calls a method of its `RenderServer`."""
        try:
            pickle.dump((method, arguments, options), self._channel, protocol=5)  # Protocol 5 copies no frame.
            self._channel.flush()
            answer, records = pickle.load(self._channel)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self.kill()
            if isinstance(error, TimeoutError):
                raise BackendError(f"the render process gave no answer in {ANSWER_TIMEOUT_S:.0f} s") from error
            raise BackendError(f"the render process ended with status {self._child.returncode}") from error
        for record in records:
            logger.handle(record)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def close(self) -> None:
        self.kill()
        with suppress(OSError):  # Part of a request may be left unsent.
            self._channel.close()


class RenderClient:
    """One thread configures it, and another renders."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: _Process | None = None
        self._settings: RenderSettings | None = None
        self._restart_at = 0.0
        self._stopped = False

    def configure(self, settings: RenderSettings, reload_weather: bool) -> None:
        """Returns once the settings are in force. If it raises, the old ones still are."""
        with self._lock:
            if not (settings.named_kinds or settings.weather_model):
                self._close()
            elif self._process and self._process.alive:
                self._process.call("configure", settings, reload_weather)
            else:
                self._start(settings)
            self._settings = settings

    def render(self, settings: RenderSettings, method: str, *arguments: Any, **options: Any) -> Any:
        with self._lock:
            if settings is not self._settings or self._stopped:
                raise SupersededError
            process = self._process
            if not (process and process.alive):
                if time.monotonic() < self._restart_at:
                    raise BackendError("the render process has ended, and will be started again")
                logger.warning("the render process has ended; starting it again")
                try:
                    process = self._start(settings)
                finally:
                    self._restart_at = time.monotonic() + RESTART_INTERVAL_S
            return process.call(method, *arguments, **options)

    def stop(self) -> None:
        """Any call in progress fails at once."""
        self._stopped = True
        if process := self._process:
            process.kill()
        with self._lock:
            self._close()

    def _start(self, settings: RenderSettings) -> _Process:
        self._close()
        self._process = process = _Process()
        try:
            if self._stopped:
                raise SupersededError("the node is stopping")
            process.call("configure", settings, True)
        except Exception:
            self._close()
            raise
        return process

    def _close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None


class RemoteOcclusion(NamedTuple):
    client: RenderClient
    settings: RenderSettings
    kind: str

    def process(self, frame: Frame, stamp: float | None, camera: str, **options: Any) -> Any:
        return self.client.render(self.settings, "occlude", self.kind, frame, stamp, camera, **options)


class RemoteWeather(NamedTuple):
    client: RenderClient
    settings: RenderSettings

    def run(self, frame: Frame) -> Result:
        result: Result = self.client.render(self.settings, "add_weather", frame)
        return result
