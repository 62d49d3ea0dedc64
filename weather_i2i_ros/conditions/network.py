"""The network that names a frame's condition and maps its soiling. It is no part of any translation model."""

import functools
import os
from pathlib import Path

import numpy as np

from weather_i2i_ros.errors import ModelError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.onnx_cpu import cpu_session

PACKAGED = Path(__file__).parent / "model"
NETWORK = "conditions.onnx"
INPUTS, OUTPUTS = ["image"], ["condition", "soiling"]


class Network:
    """Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        if not (folder / NETWORK).is_file():
            raise ModelError(f"{folder} has no {NETWORK}; `weather-i2i train conditions` writes one in RUN/model")
        try:
            self._session = session = cpu_session((folder / NETWORK).read_bytes(), threads=1)
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise ModelError(f"cannot load {folder / NETWORK}: {error}") from error
        inputs, outputs = ([tensor.name for tensor in part] for part in (session.get_inputs(), session.get_outputs()))
        if (inputs, outputs) != (INPUTS, OUTPUTS):
            raise ModelError(f"{folder / NETWORK} takes {inputs} and gives {outputs}, not {INPUTS} and {OUTPUTS}")
        self.shape: tuple[int, int] = tuple(session.get_inputs()[0].shape[2:])
        self(np.zeros((3, *self.shape), np.uint8))  # The first run is slow, and no frame should wait for it.

    def __call__(self, planes: Array) -> tuple[Array, Array]:
        """3×H×W uint8 RGB in. Out come each condition's probability, and the share of each cell that is soiled."""
        condition, soiling = self._session.run(None, {INPUTS[0]: planes[None] * np.float32(1 / 255)})
        return condition[0], soiling[0]


@functools.cache
def _packaged() -> Network:
    return Network(PACKAGED)


def load_network(folder: str | os.PathLike[str] | None = None) -> Network:
    """Without a folder, the packaged one, which is loaded once."""
    return Network(Path(folder).expanduser()) if folder else _packaged()
