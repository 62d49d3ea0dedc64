"""The PyTorch back end, for CUDA GPUs without TensorRT."""

import numpy as np
import torch
from torch import Tensor

from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.inference.backend import Result, frame_path_inputs, frame_path_result
from weather_i2i_ros.inference.frame_path import FramePath
from weather_i2i_ros.inference.model import Model
from weather_i2i_ros.inference.onnx_in_torch import OnnxInTorch

_UNKNOWN_FORM = AttributeError, LookupError, TypeError, ValueError  # Of an operator that export does not write so.


def require_gpu() -> None:
    if not torch.cuda.is_available():
        raise BackendError(f"PyTorch {torch.__version__} finds no CUDA GPU")


class TorchCuda:
    """Serves one frame size. With `device="cpu"` it runs the same path, for checks without a GPU."""

    def __init__(self, model: Model, shape: tuple[int, int], device: str = "cuda") -> None:
        where = torch.device(device)
        self._graph: torch.cuda.CUDAGraph | None = None
        try:
            self._path = FramePath(OnnxInTorch(model.network, where), model.card)
            self._inputs = [
                torch.zeros(1, *shape, 3, dtype=torch.uint8, device=where),
                torch.zeros(1, model.card.state_size, device=where),
                torch.zeros(3, device=where),
            ]
            self._outputs = self._capture() if where.type == "cuda" else self._path(*self._inputs)
            self._host_inputs, self._host_outputs = (
                [torch.empty(t.shape, dtype=t.dtype, pin_memory=t.is_cuda) for t in tensors]
                for tensors in (self._inputs, self._outputs)
            )
        except (RuntimeError, *_UNKNOWN_FORM) as error:
            raise BackendError(f"PyTorch cannot set up the model: {error}") from error

    def _capture(self) -> tuple[Tensor, ...]:
        self._stream = torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            for _ in range(3):  # cuDNN picks its kernels on the first calls, which a graph cannot hold.
                self._path(*self._inputs)
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
            return tuple(output.contiguous() for output in self._path(*self._inputs))

    def __call__(self, frame: Frame, state: Array, keep: float, strength: float) -> Result:
        values = frame_path_inputs(frame, state, keep, strength)
        for host, value in zip(self._host_inputs, values, strict=True):
            np.copyto(host.numpy(), value)
        try:
            if self._graph is None:
                _copy(self._host_inputs, self._inputs)
                _copy(self._path(*self._inputs), self._host_outputs)
            else:
                with torch.cuda.stream(self._stream):
                    _copy(self._host_inputs, self._inputs)
                    self._graph.replay()
                    _copy(self._outputs, self._host_outputs)
                self._stream.synchronize()
        except RuntimeError as error:
            raise BackendError(f"PyTorch failed: {error}") from error
        return frame_path_result(frame, *(host.numpy() for host in self._host_outputs))


def _copy(sources: list[Tensor] | tuple[Tensor, ...], targets: list[Tensor]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.copy_(source, non_blocking=True)
