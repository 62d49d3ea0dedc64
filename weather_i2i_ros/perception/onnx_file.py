"""A downstream model in an ONNX file."""

import ast
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weather_i2i_ros.errors import ModelError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.onnx_cpu import cpu_session


class OnnxModel:
    """It takes one image, as floats or as uint8, channels first or last, with or without a batch."""

    def __init__(self, path: Path, any_size: bool = False, threads: int | None = None) -> None:
        """`any_size` frees the input from the size that the file declares."""
        self.path, threads = path, threads or cv2.getNumThreads()
        self._session = cpu_session(str(path), threads)
        self.input, *others = self._session.get_inputs()
        if others or len(self.input.shape) not in (3, 4):
            inputs = {each.name: each.shape for each in (self.input, *others)}
            raise ModelError(f"{path} must take one image, and takes {inputs}; call it from a FILE.py:FUNCTION")
        if len(self.input.shape) == 4 and isinstance(batch := self.input.shape[0], int) and batch > 1:
            raise ModelError(f"{path} takes {batch} images at once; export it with a batch of 1")
        self._channels_first = self.input.shape[-3] == 3
        axes = (-2, -1) if self._channels_first else (-3, -2)
        self._sides = [None if any_size else self.input.shape[axis] for axis in axes]
        if any_size:
            self._session = cpu_session(_with_free_axes(path, axes), threads)
        self.output_names = [output.name for output in self._session.get_outputs()]
        # As Ultralytics and YOLOv5 write it.
        metadata = self._session.get_modelmeta().custom_metadata_map
        names = ast.literal_eval(metadata.get("names", "{}"))
        self.names = {int(n): str(name) for n, name in (names.items() if isinstance(names, dict) else enumerate(names))}
        self.exported_size = int(np.max(ast.literal_eval(metadata.get("imgsz", "0"))))
        """The long side that it was exported for, or 0."""

    def input_shape(self, wanted: Any) -> tuple[int, int]:
        """The height and width that are wanted, unless the file fixes them."""
        height, width = (
            side if isinstance(side, int) else int(own) for side, own in zip(self._sides, wanted, strict=False)
        )
        return height, width

    def arranged(self, image: Any) -> Any:
        """An H×W×3 array or tensor, with its axes as the input has them."""
        image = image.swapaxes(1, 2).swapaxes(0, 1) if self._channels_first else image
        return image[None] if len(self.input.shape) == 4 else image

    def run(self, image: Array, white: float = 1.0) -> dict[str, Array]:
        """The outputs for H×W×3 uint8 of the input's size."""
        image = np.ascontiguousarray(self.arranged(image))  # Bytes are quicker to reorder than floats.
        if "uint8" not in self.input.type:
            image = image * np.float32(white / 255)
        if "float16" in self.input.type:
            image = image.astype(np.float16)
        results = self._session.run(None, {self.input.name: image})
        results = [result.astype(np.float32) if result.dtype == np.float16 else result for result in results]
        return dict(zip(self.output_names, results, strict=True))

    def first_output(self, rgb: Array) -> Array:
        """For a frame that is stretched to the input's size."""
        image = cv2.resize(rgb, self.input_shape(rgb.shape)[::-1], interpolation=cv2.INTER_AREA)
        return next(iter(self.run(image).values()))


def _with_free_axes(path: Path, axes: tuple[int, int]) -> bytes:
    import onnx

    model = onnx.load(path)
    for axis in axes:
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"axis {axis}"
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    return model.SerializeToString()
