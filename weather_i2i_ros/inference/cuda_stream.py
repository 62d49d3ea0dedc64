"""A CUDA stream with pinned buffers and one graph, every call checked."""

import ctypes
import math
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from cuda.bindings import runtime as cudart

from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.images.frame import Array


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    status, *values = function(*arguments)
    if status == cudart.cudaError_t.cudaErrorInsufficientDriver:
        raise BackendError("the NVIDIA driver is too old for this CUDA; `weather-i2i doctor` names the extra that fits")
    if status != cudart.cudaError_t.cudaSuccess:
        raise BackendError(f"{function.__name__} failed with {status.name}")
    return values[0] if values else None


def gpu_name() -> str:
    """The GPU in use: the first one that CUDA_VISIBLE_DEVICES shows."""
    properties = call(cudart.cudaGetDeviceProperties, 0)
    name = properties.name.decode().rstrip("\0")
    return f"{name} (sm_{properties.major}{properties.minor}, {properties.multiProcessorCount} SMs)"


def use_gpu() -> None:
    """The current device belongs to a thread, and engines are built on one and run on another."""
    call(cudart.cudaSetDevice, 0)


class Buffer(NamedTuple):
    host: Array
    device: int


class CudaStream:
    def __init__(self) -> None:
        self._owned = ExitStack()
        weakref.finalize(self, self._owned.close)
        self._stream = call(cudart.cudaStreamCreateWithFlags, cudart.cudaStreamNonBlocking)
        self._owned.callback(cudart.cudaStreamDestroy, self._stream)

    @property
    def handle(self) -> int:
        return int(self._stream)

    def allocate(self, shape: tuple[int, ...], dtype: type) -> Buffer:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        host = call(cudart.cudaMallocHost, size)
        self._owned.callback(cudart.cudaFreeHost, host)
        device = call(cudart.cudaMalloc, size)
        self._owned.callback(cudart.cudaFree, device)
        array: Array = np.asarray((ctypes.c_ubyte * size).from_address(int(host))).view(dtype).reshape(shape)
        array.fill(0)
        return Buffer(array, int(device))

    def upload(self, buffer: Buffer) -> None:
        kind, host = cudart.cudaMemcpyKind.cudaMemcpyHostToDevice, buffer.host
        call(cudart.cudaMemcpyAsync, buffer.device, host.ctypes.data, host.nbytes, kind, self._stream)

    def download(self, buffer: Buffer) -> None:
        kind, host = cudart.cudaMemcpyKind.cudaMemcpyDeviceToHost, buffer.host
        call(cudart.cudaMemcpyAsync, host.ctypes.data, buffer.device, host.nbytes, kind, self._stream)

    def capture(self, enqueue: Callable[[], None]) -> None:
        """Record what `enqueue` puts on this stream, after a real run that lets it set itself up."""
        enqueue()
        call(cudart.cudaStreamSynchronize, self._stream)
        # Thread-local, because other cameras' engines run on other threads meanwhile.
        mode = cudart.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        call(cudart.cudaStreamBeginCapture, self._stream, mode)
        try:
            enqueue()
        finally:
            graph = call(cudart.cudaStreamEndCapture, self._stream)
            self._owned.callback(cudart.cudaGraphDestroy, graph)
        self._graph = call(cudart.cudaGraphInstantiate, graph, 0)
        self._owned.callback(cudart.cudaGraphExecDestroy, self._graph)

    def replay(self) -> None:
        call(cudart.cudaGraphLaunch, self._graph, self._stream)
        call(cudart.cudaStreamSynchronize, self._stream)
