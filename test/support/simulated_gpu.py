"""Stand-ins for TensorRT and the CUDA runtime, so that the code around them runs without a GPU.

"Device" memory is host memory, and an "engine" is the real whole-frame graph under ONNX Runtime.
This checks buffers, ordering, the cache and error handling. It says nothing about TensorRT itself.
"""

import ctypes
import threading
from types import SimpleNamespace

import numpy as np
from cuda.bindings import runtime

from weather_i2i_ros.inference.onnx_cpu import cpu_session

OK = runtime.cudaError_t.cudaSuccess


class SimulatedGpu:
    def __init__(self):
        self.memory, self.builds, self.name = {}, [], b"Simulated"
        self.failing = set()  # CUDA calls that report an error.
        self.launches_nothing = self.wrong_picture = False
        self.may_build = threading.Event()
        self.may_build.set()
        self._recording = None
        self.tensorrt = SimpleNamespace(
            __version__="11.1.0",
            Runtime=lambda _: SimpleNamespace(deserialize_cuda_engine=lambda plan: _Engine(self, plan)),
            TensorIOMode=SimpleNamespace(INPUT="input"),
            DataType=SimpleNamespace(UINT8="tensor(uint8)", FLOAT="tensor(float)"),
        )

    def build_engine(self, _trt, graph, shape, strongly_typed):
        self.may_build.wait()
        self.builds.append((shape, strongly_typed))
        return graph

    def enqueue(self, work):
        work() if self._recording is None else self._recording.append(work)

    def __getattr__(self, name):
        real = getattr(runtime, name)  # A misspelt call fails here as it would there.
        if isinstance(real, type) or not callable(real):
            return real

        def call(*arguments):
            if name in self.failing:
                return (runtime.cudaError_t.cudaErrorLaunchFailure,)
            return OK, self._perform(name, *arguments)

        call.__name__ = name
        return call

    def _perform(self, name, *arguments):
        if name in ("cudaMalloc", "cudaMallocHost"):
            block = ctypes.create_string_buffer(arguments[0])
            self.memory[ctypes.addressof(block)] = block
            return ctypes.addressof(block)
        if name in ("cudaFree", "cudaFreeHost"):
            del self.memory[arguments[0]]
        elif name == "cudaMemcpyAsync":
            self.enqueue(lambda: ctypes.memmove(*arguments[:3]))
        elif name == "cudaStreamBeginCapture":
            self._recording = []
        elif name == "cudaStreamEndCapture":
            graph, self._recording = self._recording, None
            return graph
        elif name == "cudaGraphInstantiate":
            return arguments[0]
        elif name == "cudaGraphLaunch" and not self.launches_nothing:
            for work in arguments[0]:
                work()
        elif name == "cudaGetDeviceProperties":
            return SimpleNamespace(name=self.name, major=8, minor=7, multiProcessorCount=16)
        return 1


class _Engine:
    """Its own execution context too."""

    def __init__(self, gpu, plan):
        self._gpu, self._session, self._addresses = gpu, cpu_session(plan, 1), {}
        self._tensors = {t.name: t for t in (*self._session.get_inputs(), *self._session.get_outputs())}

    def create_execution_context(self):
        return self

    @property
    def num_io_tensors(self):
        return len(self._tensors)

    def get_tensor_name(self, index):
        return sorted(self._tensors)[index]

    def get_tensor_mode(self, name):
        return "input" if name in (tensor.name for tensor in self._session.get_inputs()) else "output"

    def set_input_shape(self, _name, shape):
        self._frame = shape
        return True

    def get_tensor_shape(self, name):
        shape = self._tensors[name].shape
        return self._frame if len(shape) == 4 else shape

    def get_tensor_dtype(self, name):
        return self._tensors[name].type

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return True

    def execute_async_v3(self, _stream):
        self._gpu.enqueue(self._run)
        return True

    def _view(self, name):
        dtype = np.uint8 if "uint8" in self.get_tensor_dtype(name) else np.float32
        return np.frombuffer(self._gpu.memory[self._addresses[name]], dtype).reshape(self.get_tensor_shape(name))

    def _run(self):
        results = self._session.run(None, {t.name: self._view(t.name) for t in self._session.get_inputs()})
        if self._gpu.wrong_picture:
            results[0] = results[0] // 2
        for tensor, result in zip(self._session.get_outputs(), results, strict=True):
            self._view(tensor.name)[:] = result
