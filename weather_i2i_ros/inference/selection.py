"""Which back end serves each frame size."""

import ctypes
import importlib
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from weather_i2i_ros.errors import BackendError, ModelError
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.inference import probe
from weather_i2i_ros.inference.backend import Backend
from weather_i2i_ros.inference.looks import LookBackend
from weather_i2i_ros.inference.model import Model
from weather_i2i_ros.inference.onnx_cpu import onnx_cpu
from weather_i2i_ros.settings import require_one_of

logger = logging.getLogger(__name__)

Shape = tuple[int, int]

# Name: module and function, fastest first. The name is also that of the pip extra.
GPU_BACKENDS = {"tensorrt": ("tensorrt_engine", "tensorrt_backend"), "torch": ("torch_cuda", "TorchCuda")}
BACKENDS = ("auto", *GPU_BACKENDS, "cpu")
MAX_GPU_SHAPES = 16


class Choice(NamedTuple):
    backend: Backend
    name: str
    reason: str


def require_driver() -> None:
    """Checked first, because importing PyTorch to learn the same takes seconds and 300 MB."""
    try:
        status = ctypes.CDLL("libcuda.so.1").cuInit(0)
    except OSError:
        raise BackendError("no NVIDIA driver is installed") from None
    if status:
        raise BackendError(f"the NVIDIA driver finds no usable GPU (CUDA error {status})")


def gpu_backend(name: str) -> Callable[[Model, Shape], Backend]:
    """What makes a GPU back end, or a BackendError that says what it lacks."""
    require_driver()
    module_name, maker = GPU_BACKENDS[name]
    try:
        module = importlib.import_module(f"weather_i2i_ros.inference.{module_name}")
    except (ImportError, OSError) as error:
        raise BackendError(f"{error}; install the [{name}] extra") from error
    module.require_gpu()
    backend: Callable[[Model, Shape], Backend] = getattr(module, maker)
    return backend


def _import_first_gpu_backend() -> None:
    """Now, because an import holds the GIL: beside a build, it would stop the frames that the CPU is serving."""
    for name in GPU_BACKENDS:
        with suppress(BackendError):  # Its reason is given once a frame size is chosen for.
            gpu_backend(name)
            return


class Selection:
    def __init__(self, model: Model, name: str) -> None:
        require_one_of("back end", name, BACKENDS)
        if model.look:  # It has no network, so a node that is set up for a GPU can still switch to it.
            name = "cpu"
        self._model, self._name = model, name
        self._choices: dict[Shape, Choice] = {}
        self._building = threading.Lock()
        try:
            self._cpu: Backend = LookBackend(model.look) if model.look else onnx_cpu(model)
            expected = model.expected or probe.run_still(self._cpu, model, model.probe).frame
            began = time.perf_counter()
            probe.check(self._cpu, model, model.probe, expected)
            self.check_s = time.perf_counter() - began
        except BackendError as error:
            raise ModelError(f"the model {model.card.name!r} cannot be served: {error}") from error

        reason = f"{model.look} has no network" if model.look else "asked for by name"
        self._for_any_shape = Choice(self._cpu, "cpu", reason) if name == "cpu" else None
        self.fallback = Choice(self._cpu, "cpu", "no engine is ready") if name == "auto" else None
        """What may serve a frame size that is not ready. A back end asked for by name has none."""
        try:
            if name == "auto":
                require_driver()
                _import_first_gpu_backend()
            elif name != "cpu":
                gpu_backend(name)
        except BackendError as error:
            if name != "auto":
                raise BackendError(f"the {name} back end cannot start: {error}") from error
            self._for_any_shape = Choice(self._cpu, "cpu", str(error))
            logger.info("back end: cpu (%s)", error)

    def ready(self, shape: Shape) -> Choice | None:
        """The choice for a frame size, if it needs no more set-up."""
        choice = self._for_any_shape or self._choices.get(shape)
        if choice is None and self.fallback and len(self._choices) >= MAX_GPU_SHAPES:
            return self.fallback._replace(reason=f"more than {MAX_GPU_SHAPES} frame sizes are in use")
        return choice

    def prepare(self, shape: Shape) -> Choice:
        """The choice for a frame size. On a GPU, the first call for each size may take minutes."""
        if choice := self.ready(shape):
            return choice
        with self._building:
            if choice := self.ready(shape):
                return choice
            if len(self._choices) >= MAX_GPU_SHAPES:
                del self._choices[next(iter(self._choices))]
            choice = self._choices[shape] = self._choose(shape)
        logger.info("back end for %d×%d: %s (%s)", *shape[::-1], choice.name, choice.reason)
        return choice

    def _choose(self, shape: Shape) -> Choice:
        model, cpu = self._model, self._cpu
        frame = probe.probe_at(model, shape)
        expected = probe.run_still(cpu, model, frame).frame
        reasons = []
        for name in GPU_BACKENDS if self._name == "auto" else [self._name]:
            try:
                backend = gpu_backend(name)(model, shape)
                probe.check(backend, model, frame, expected)
                if self._name != "auto":
                    return Choice(backend, name, "asked for by name")
                on_gpu, on_cpu = self._time(backend, frame), self._time(cpu, frame)
            except BackendError as error:
                if self._name != "auto":
                    raise BackendError(f"the {name} back end cannot serve: {error}") from error
                logger.warning("not using %s: %s", name, error)
                reasons.append(f"{name}: {error}")
                continue
            reasons.append(f"{name} takes {on_gpu:.1f} ms and the CPU {on_cpu:.1f} ms")
            if on_gpu < on_cpu:
                return Choice(backend, name, "; ".join(reasons))
        return Choice(self._cpu, "cpu", "; ".join(reasons))

    def _time(self, backend: Backend, frame: Frame) -> float:
        times = []
        for _ in range(5):
            start = time.perf_counter()
            probe.run_still(backend, self._model, frame)
            times.append(time.perf_counter() - start)
        return 1000 * min(times)
