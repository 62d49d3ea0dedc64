"""A detector in an ONNX file, fed and read as its makers deploy it."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from weather_i2i_ros.errors import ModelError, SettingError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception import onnx_layouts
from weather_i2i_ros.perception.boxes import class_of
from weather_i2i_ros.perception.coco import COCO_NAMES
from weather_i2i_ros.perception.onnx_file import OnnxModel
from weather_i2i_ros.settings import build, read_yaml, require, require_one_of, require_within

MIN_SCORE, NMS_IOU = 0.005, 0.5
USUAL_SIZE = 640  # The long side for a YOLO that takes any size.
SIZE_STEP = max(onnx_layouts.STRIDES)
PADDING = 114


@dataclass(frozen=True)
class DetectorSettings:
    """What `MODEL.yaml`, beside `MODEL.onnx`, may say. What it leaves out is read from the file, or is the layout's."""

    layout: str | None = None
    names: list[str] = field(default_factory=list)
    size: int | None = None
    """The long side of the network's input."""
    resize: str | None = None
    channels: str | None = None
    white: float | None = None
    """The value of a white pixel in a float input."""

    def __post_init__(self) -> None:
        choices = {"layout": onnx_layouts.LAYOUTS, "resize": ("letterbox", "stretch"), "channels": ("rgb", "bgr")}
        for key, known in choices.items():
            if (value := getattr(self, key)) is not None:
                require_one_of(key, value, known)
        require_within(self, size=(SIZE_STEP, 4096), white=(1, 255))
        require((self.size or 0) % SIZE_STEP == 0, f"size must be a multiple of {SIZE_STEP}")


class Placement(NamedTuple):
    """Where a frame lies in the network's input. All are rows, then columns."""

    shape: tuple[int, int]
    before: tuple[int, int]
    after: tuple[int, int]

    @property
    def input_shape(self) -> tuple[int, int]:
        height, width = np.sum(self, axis=0).tolist()
        return height, width


class OnnxDetector:
    def __init__(self, path: Path) -> None:
        beside = path.with_suffix(".yaml")
        try:
            self._settings = settings = build(DetectorSettings, read_yaml(beside) if beside.exists() else {})
        except SettingError as error:
            raise ModelError(f"cannot use {beside}: {error}") from error
        self.model = model = OnnxModel(path, any_size=bool(settings.size))
        self.names = dict(enumerate(settings.names)) or model.names
        shape = model.input_shape((settings.size or USUAL_SIZE,) * 2)
        blank = model.run(np.full((*shape, 3), PADDING, np.uint8))
        layout = settings.layout or onnx_layouts.layout_of(blank, shape, len(self.names))
        if layout is None:
            found = {name: value.shape for name, value in blank.items()}
            raise ModelError(f"{path}: expected outputs boxes, scores and labels, or a YOLO's; got {found}")
        self.layout, self._is_yolox = layout, layout.startswith("yolox")
        self.bgr = settings.channels == "bgr" if settings.channels else self._is_yolox
        self.white = settings.white or (255 if self._is_yolox else 1)
        if layout != "named":
            candidates = onnx_layouts.decode(layout, blank, shape)
            count = candidates.scores.shape[1] if candidates.labels is None else len(self.names)
            self.names = self.names or dict(enumerate(COCO_NAMES if count == len(COCO_NAMES) else ()))
            if not self.names or sorted(self.names) != list(range(count)):
                raise ModelError(f"{path} does not name all its classes; list them as `names` in {beside}")
        self._columns: dict[str, list[int]] = defaultdict(list)
        for index, name in self.names.items():
            self._columns[class_of(name)].append(index)

    def placement(self, frame_shape: tuple[int, ...], long_side: int | None = None, tight: bool = False) -> Placement:
        """`tight` pads no more than a network of any size needs, whatever size the file declares."""
        settings, own = self._settings, np.array(frame_shape[:2])
        long_side = long_side or settings.size or (own.max() if self.layout == "named" else USUAL_SIZE)
        if settings.resize == "stretch" or (settings.resize is None and self.layout == "named"):
            shape = self.model.input_shape((settings.size,) * 2 if settings.size else frame_shape)
            return Placement(shape, (0, 0), (0, 0))
        scale = min(self.model.input_shape((long_side, long_side)) / own)
        shape = np.rint(own * scale).clip(1).astype(int)
        padded = shape + -shape % SIZE_STEP
        padding = (padded if tight else self.model.input_shape(padded)) - shape
        before = 0 * padding if self._is_yolox else padding // 2  # YOLOX pads at the right and bottom only.
        return Placement(*(tuple(pair.tolist()) for pair in (shape, before, padding - before)))

    def columns(self, name: str) -> list[int]:
        """The numbers of the detector's classes that count as this one."""
        return self._columns.get(name, [])

    def __call__(self, rgb: Array) -> tuple[Array, Array, list[Any]]:
        at = self.placement(rgb.shape)
        image = cv2.resize(rgb, at.shape[::-1], interpolation=cv2.INTER_AREA)
        image = np.pad(image, [*zip(at.before, at.after, strict=True), (0, 0)], constant_values=PADDING)
        outputs = self.model.run(image[..., ::-1] if self.bgr else image, self.white)
        found = onnx_layouts.decode(self.layout, outputs, at.input_shape)
        corners = np.hstack([found.top_left, found.bottom_right]) - np.tile(at.before[::-1], 2)
        corners = corners * np.tile(np.divide(rgb.shape[1::-1], at.shape[::-1]), 2)
        if found.labels is None:
            return self._suppressed(corners, found.scores)
        return corners, found.scores, [self.names.get(label, label) for label in found.labels.tolist()]

    def _suppressed(self, corners: Array, scores: Array) -> tuple[Array, Array, list[Any]]:
        """Classes that are judged as one, such as car and truck, suppress one another."""
        likely = scores.max(axis=1) >= MIN_SCORE
        grouped = np.stack([scores[:, columns][likely].max(axis=1) for columns in self._columns.values()], axis=1)
        rows, groups = np.nonzero(grouped >= MIN_SCORE)
        corners, scores = corners[likely][rows], grouped[rows, groups].astype(np.float32)
        xywh = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
        kept = np.array(cv2.dnn.NMSBoxesBatched(xywh.tolist(), scores.tolist(), groups.tolist(), 0, NMS_IOU), int)
        return corners[kept], scores[kept], np.array(list(self._columns))[groups[kept]].tolist()
