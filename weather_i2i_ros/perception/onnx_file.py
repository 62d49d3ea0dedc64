"""A downstream model in an ONNX file."""

import ast
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.onnx_cpu import cpu_session

MIN_SCORE = 0.01
NMS_IOU = 0.7


class OnnxModel:
    """It takes RGB, as floats from 0 to 1 or as uint8, channels first or last, with or without a batch."""

    def __init__(self, path: Path) -> None:
        self._session = cpu_session(str(path), cv2.getNumThreads())
        (self._input,) = self._session.get_inputs()
        self._channels_first = self._input.shape[-3] == 3
        self._sides = self._input.shape[-2:] if self._channels_first else self._input.shape[-3:-1]
        # As Ultralytics writes it.
        names = ast.literal_eval(self._session.get_modelmeta().custom_metadata_map.get("names", "{}"))
        self._names = names if isinstance(names, dict) else dict(enumerate(names))

    def _run(self, rgb: Array) -> tuple[dict[str, Array], Array]:
        """The outputs, and the factors from the input's pixels to the frame's."""
        height, width = (
            side if isinstance(side, int) else own for side, own in zip(self._sides, rgb.shape, strict=False)
        )
        image: Array = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
        if "uint8" not in self._input.type:
            image = (image / 255).astype(np.float16 if "float16" in self._input.type else np.float32)
        image = image.transpose(2, 0, 1) if self._channels_first else image
        results = self._session.run(None, {self._input.name: image[None] if len(self._input.shape) == 4 else image})
        outputs = {output.name: result for output, result in zip(self._session.get_outputs(), results, strict=True)}
        return outputs, np.tile([rgb.shape[1] / width, rgb.shape[0] / height], 2)

    def first_output(self, rgb: Array) -> Array:
        return next(iter(self._run(rgb)[0].values()))

    def detect(self, rgb: Array) -> tuple[Array, Array, list[Any]]:
        outputs, scale = self._run(rgb)
        first = next(iter(outputs.values()))
        if {"boxes", "scores", "labels"} <= outputs.keys():
            corners, scores, labels = outputs["boxes"].reshape(-1, 4), outputs["scores"], outputs["labels"]
        elif self._names and first.ndim == 3 and first.shape[1] == 4 + len(self._names):
            corners, scores, labels = _from_yolo(first[0].T.astype(np.float32))
        else:
            found = {name: value.shape for name, value in outputs.items()}
            raise ValueError(f"expected outputs boxes, scores and labels, or YOLOv8's with its names; got {found}")
        return corners * scale, scores, [self._names.get(label, label) for label in labels.ravel().tolist()]


def _from_yolo(rows: Array) -> tuple[Array, Array, Array]:
    rows = rows[rows[:, 4:].max(axis=1) >= MIN_SCORE]
    scores, labels = rows[:, 4:].max(axis=1), rows[:, 4:].argmax(axis=1)
    starts, sizes = rows[:, :2] - rows[:, 2:4] / 2, rows[:, 2:4]
    xywh = np.hstack([starts, sizes]).tolist()
    kept = np.array(cv2.dnn.NMSBoxesBatched(xywh, scores.tolist(), labels.tolist(), MIN_SCORE, NMS_IOU), int)
    return np.hstack([starts, starts + sizes])[kept], scores[kept], labels[kept]
