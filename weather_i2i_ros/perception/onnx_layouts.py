"""The forms in which exported detectors give their boxes.

Decoding uses only what NumPy's arrays and PyTorch's tensors have in common, so gradients can pass through it.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from weather_i2i_ros.images.frame import Array

LAYOUTS = "named", "end_to_end", "yolov5", "yolov8", "yolox", "yolox_decoded"
STRIDES = 8, 16, 32
_YOLOV5_ANCHORS = 3  # To a cell.
_BOX, _OBJECTNESS = 4, 1  # Columns before the classes.


class Candidates(NamedTuple):
    top_left: Any
    """(N, 2) in pixels of the network's input."""
    bottom_right: Any
    scores: Any
    """(N, C), one for each class; or (N,) beside `labels`."""
    labels: Any = None
    """(N,), from a detector that has suppressed its overlapping boxes itself."""


def layout_of(outputs: Mapping[str, Array], shape: tuple[int, int], classes: int) -> str | None:
    """From a detector's outputs for an input of that shape. `classes` is their number, or 0 if it is unknown."""
    if {"boxes", "scores", "labels"} <= outputs.keys():
        return "named"
    first = next(iter(outputs.values()))
    if first.ndim not in (2, 3) or math.prod(first.shape[:-2]) != 1:
        return None
    rows, columns = first.shape[-2:]
    cells = [len(grid_cells(shape, strides)) for strides in (STRIDES, (*STRIDES, 64))]  # Large models add a stride.
    if columns > _BOX + _OBJECTNESS and classes in (0, columns - _BOX - _OBJECTNESS):
        if rows / _YOLOV5_ANCHORS in cells:
            return "yolov5"
        if rows == cells[0]:  # Undecoded, a box's centre is counted in strides from its own cell.
            return "yolox_decoded" if np.median(first[..., :2]) > min(STRIDES) else "yolox"
    if rows == _BOX + classes > _BOX or (rows > _BOX and columns in cells):
        return "yolov8"
    return "end_to_end" if columns == 6 else None


def decode(
    layout: str, outputs: Mapping[str, Any], shape: tuple[int, int], constant: Callable[[Array], Any] = np.asarray
) -> Candidates:
    """`constant` makes an array of the outputs' own sort."""
    if layout == "named":
        corners = outputs["boxes"].reshape(-1, _BOX)
        return Candidates(corners[:, :2], corners[:, 2:], outputs["scores"].ravel(), outputs["labels"].ravel())
    first = next(iter(outputs.values()))
    rows = first[0] if first.ndim == 3 else first
    if layout == "end_to_end":
        return Candidates(rows[:, :2], rows[:, 2:4], rows[:, 4], rows[:, 5].round())
    rows = rows.T if layout == "yolov8" else rows
    _, *others = outputs.values()
    if layout == "yolov8" and len(others) == 1 and others[0].ndim == 4:  # A segmenter's masks, and their weights.
        rows = rows[:, : -others[0].shape[1]]
    centres, sizes, scores = rows[:, :2], rows[:, 2:_BOX], rows[:, _BOX:]
    if layout != "yolov8":
        scores = scores[:, :_OBJECTNESS] * scores[:, _OBJECTNESS:]
    if layout == "yolox":
        cells = constant(grid_cells(shape, STRIDES))
        corners, strides = cells[:, :2], cells[:, 2:]
        centres, sizes = (centres + corners) * strides, math.e**sizes * strides
    return Candidates(centres - sizes / 2, centres + sizes / 2, scores)


def grid_cells(shape: tuple[int, int], strides: tuple[int, ...]) -> Array:
    """The column, row and stride of each cell, in the order of a network's rows."""
    cells = []
    for stride in strides:
        rows, columns = np.indices([math.ceil(side / stride) for side in shape]).reshape(2, -1)
        cells.append(np.c_[columns, rows, np.full_like(rows, stride)])
    return np.vstack(cells).astype(np.float32)
