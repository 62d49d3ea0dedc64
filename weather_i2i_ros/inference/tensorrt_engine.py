"""The TensorRT back end: the whole frame path in one engine, replayed as one CUDA graph."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorrt as trt

from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.inference import backend, engine_build
from weather_i2i_ros.inference.cuda_stream import Buffer, CudaStream, gpu_name, use_gpu
from weather_i2i_ros.inference.engine_cache import CachedEngine
from weather_i2i_ros.inference.host_pass import HostPass
from weather_i2i_ros.inference.model import Model
from weather_i2i_ros.inference.tensorrt_graph import cast_before_shape

logger = logging.getLogger(__name__)


def require_gpu() -> None:
    if engine_build.version(trt) < engine_build.OLDEST_VERSION:
        raise BackendError(f"TensorRT {trt.__version__} is older than 10.3")
    gpu_name()


def cache_entry(model: Model, shape: tuple[int, int]) -> CachedEngine:
    return CachedEngine(
        model.digest, trt.__version__, gpu_name(), "fp16", shape if model.frame_path else model.card.shape
    )


def tensorrt_backend(model: Model, shape: tuple[int, int]) -> backend.Backend:
    """Serves one frame size. A generator from elsewhere has only its network in the engine."""
    if not model.frame_path:
        network = _Engine(cache_entry(model, shape), model.network, (1, 3, *model.card.shape))
        return HostPass(model.card, lambda values: [output.copy() for output in network(values)])
    engine = _Engine(
        cache_entry(model, shape),
        model.frame_path,
        (1, *shape, 3),
        backend.FRAME_PATH_INPUTS + backend.FRAME_PATH_OUTPUTS,
    )

    def run(frame: Frame, state: Array, keep: float, strength: float) -> backend.Result:
        return backend.frame_path_result(frame, *engine(backend.frame_path_inputs(frame, state, keep, strength)))

    return run


class _Engine:
    def __init__(self, entry: CachedEngine, graph: bytes, shape: tuple[int, ...], names: Sequence[str] = ()) -> None:
        """`shape` is the first input's, and `names` gives the order of the inputs and of the outputs."""
        use_gpu()
        try:
            self._runtime = trt.Runtime(engine_build.trt_logger(trt))
            self._engine = engine = self._load(entry, graph, shape)
        except (RuntimeError, TypeError) as error:  # The bindings raise TypeError when CUDA will not start.
            raise BackendError(f"TensorRT failed: {error}") from error
        self._context = engine.create_execution_context()
        _require(self._context is not None, "create an execution context")
        found = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        _require(not names or sorted(names) == sorted(found), f"find {names} among {found}")
        inputs = [name for name in names or found if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT]
        _require(self._context.set_input_shape(inputs[0], shape), "take the frame size")

        self._stream = CudaStream()
        self._inputs = [self._bind(name) for name in inputs]
        self._outputs = [self._bind(name) for name in names or found if name not in inputs]
        self._stream.capture(self._enqueue)

    def _load(self, entry: CachedEngine, graph: bytes, shape: tuple[int, ...]) -> Any:
        plan = entry.load()
        engine = self._runtime.deserialize_cuda_engine(plan) if plan else None
        if engine is None:
            logger.info("building a TensorRT engine for %d×%d; this can take minutes", *entry.shape[::-1])
            strong = engine_build.version(trt) >= engine_build.STRONG_TYPING_VERSION
            plan = engine_build.build_engine(trt, cast_before_shape(graph), shape, strongly_typed=strong)
            engine = self._runtime.deserialize_cuda_engine(plan)
            _require(engine is not None, "load the engine it has just built")
            entry.store(plan)
        return engine

    def _bind(self, name: str) -> Buffer:
        shape, kind = tuple(self._context.get_tensor_shape(name)), self._engine.get_tensor_dtype(name)
        known = kind in (trt.DataType.UINT8, trt.DataType.FLOAT) and min(shape, default=0) > 0
        _require(known, f"bind {name}, which is {kind} of shape {shape}")
        buffer = self._stream.allocate(shape, np.uint8 if kind == trt.DataType.UINT8 else np.float32)
        _require(self._context.set_tensor_address(name, buffer.device), f"bind {name}")
        return buffer

    def _enqueue(self) -> None:
        for buffer in self._inputs:
            self._stream.upload(buffer)
        _require(self._context.execute_async_v3(self._stream.handle), "run the engine")
        for buffer in self._outputs:
            self._stream.download(buffer)

    def __call__(self, values: list[Array]) -> list[Array]:
        """The outputs, in buffers that the next call reuses."""
        use_gpu()
        for buffer, value in zip(self._inputs, values, strict=True):
            np.copyto(buffer.host, value)
        # This comes down last. If it does not, the NaN stops the previous frame going out.
        self._outputs[-1].host.flat[-1] = np.nan
        self._stream.replay()
        return [buffer.host for buffer in self._outputs]


def _require(succeeded: bool, action: str) -> None:
    if not succeeded:
        raise BackendError(f"TensorRT could not {action}")
