"""The TensorRT back end: the whole frame path in one engine, replayed as one CUDA graph."""

import logging
from typing import Any

import numpy as np
import tensorrt as trt

from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.inference import backend, engine_build
from weather_i2i_ros.inference.cuda_stream import CudaStream, gpu_name, use_gpu
from weather_i2i_ros.inference.engine_cache import CachedEngine
from weather_i2i_ros.inference.model import Model

logger = logging.getLogger(__name__)


def require_gpu() -> None:
    if engine_build.version(trt) < engine_build.OLDEST_VERSION:
        raise BackendError(f"TensorRT {trt.__version__} is older than 10.3")
    gpu_name()


def cache_entry(model: Model, shape: tuple[int, int]) -> CachedEngine:
    return CachedEngine(model.digest, trt.__version__, gpu_name(), "fp16", shape)


class TensorRTEngine:
    """Serves one frame size."""

    def __init__(self, model: Model, shape: tuple[int, int]) -> None:
        use_gpu()
        try:
            self._runtime = trt.Runtime(engine_build.trt_logger(trt))
            self._engine = self._load(model, shape)
        except (RuntimeError, TypeError) as error:  # The bindings raise TypeError when CUDA will not start.
            raise BackendError(f"TensorRT failed: {error}") from error
        self._context = self._engine.create_execution_context()
        _require(self._context is not None, "create an execution context")
        frame, state = (1, *shape, 3), (1, model.card.state_size)
        _require(self._context.set_input_shape(backend.FRAME_PATH_INPUTS[0], frame), "take the frame size")

        self._stream = CudaStream()
        self._inputs, self._outputs = (
            [self._bind(*tensor) for tensor in zip(names, shapes, (np.uint8, np.float32, np.float32), strict=True)]
            for names, shapes in (
                (backend.FRAME_PATH_INPUTS, (frame, state, (3,))),
                (backend.FRAME_PATH_OUTPUTS, (frame, state, (1, 1))),
            )
        )
        self._stream.capture(self._enqueue)

    def _load(self, model: Model, shape: tuple[int, int]) -> Any:
        entry = cache_entry(model, shape)
        plan = entry.load()
        engine = self._runtime.deserialize_cuda_engine(plan) if plan else None
        if engine is None:
            logger.info("building a TensorRT engine for %d×%d; this can take minutes", *shape[::-1])
            strong = engine_build.version(trt) >= engine_build.STRONG_TYPING_VERSION
            plan = engine_build.build_engine(trt, model.frame_path, (1, *shape, 3), strongly_typed=strong)
            engine = self._runtime.deserialize_cuda_engine(plan)
            _require(engine is not None, "load the engine it has just built")
            entry.store(plan)
        return engine

    def _bind(self, name: str, shape: tuple[int, ...], dtype: type) -> Any:
        # The engine would write past a buffer of any other size.
        expected = trt.DataType.UINT8 if dtype is np.uint8 else trt.DataType.FLOAT
        found = tuple(self._context.get_tensor_shape(name)), self._engine.get_tensor_dtype(name)
        _require(found == (shape, expected), f"bind {name}, which is {found} and not {shape, expected}")
        buffer = self._stream.allocate(shape, dtype)
        _require(self._context.set_tensor_address(name, buffer.device), f"bind {name}")
        return buffer

    def _enqueue(self) -> None:
        for buffer in self._inputs:
            self._stream.upload(buffer)
        _require(self._context.execute_async_v3(self._stream.handle), "run the engine")
        for buffer in self._outputs:
            self._stream.download(buffer)

    def __call__(self, frame: Frame, state: Array, keep: float, strength: float) -> backend.Result:
        use_gpu()
        values = backend.frame_path_inputs(frame, state, keep, strength)
        for buffer, value in zip(self._inputs, values, strict=True):
            np.copyto(buffer.host, value)
        # The amount comes down last. If it does not, this NaN stops the previous frame going out.
        self._outputs[-1].host.fill(np.nan)
        self._stream.replay()
        return backend.frame_path_result(frame, *(buffer.host for buffer in self._outputs))


def _require(succeeded: bool, action: str) -> None:
    if not succeeded:
        raise BackendError(f"TensorRT could not {action}")
