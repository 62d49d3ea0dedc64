"""A detector in an ONNX file, fed and read as its makers deploy it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from weather_i2i_ros.errors import ModelError, SettingError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception import onnx_layouts
from weather_i2i_ros.perception.class_map import USUAL_CLASSES, ClassMap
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
    names: Any = None
    """A list, or by number, as in a YOLO's data.yaml."""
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
        require(isinstance(self.names, list | dict | None), "names must list the classes")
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
    def __init__(
        self,
        path: Path,
        categories: Mapping[str, str] | None = None,
        class_map: ClassMap = USUAL_CLASSES,
        threads: int | None = None,
    ) -> None:
        """`categories` are the labels' names by id, which stand in if it has as many classes and names none."""
        if not path.is_file():
            raise ModelError(f"cannot load the detector {path}: there is no such file")
        beside = path.with_suffix(".yaml")
        try:
            self._settings = settings = build(DetectorSettings, read_yaml(beside) if beside.exists() else {})
        except SettingError as error:
            raise ModelError(f"cannot use {beside}: {error}") from error
        self.model = model = OnnxModel(path, bool(settings.size), threads)
        self.names = _numbered(settings.names or []) or model.names
        self._long_side = settings.size or model.exported_size
        shape = model.input_shape((self._long_side or USUAL_SIZE,) * 2)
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
            choices = [self.names] if self.names else [_numbered(categories or {}), _numbered(COCO_NAMES)]
            count = candidates.scores.shape[1] if candidates.labels is None else len(choices[0])
            self.names = next((names for names in choices if sorted(names) == list(range(count))), {})
            if not self.names:
                its = f"its {count}" if count else "its"
                raise ModelError(f"{path} does not name all {its} classes; list them as `names` in {beside}")
        self._columns: dict[str, list[int]] = defaultdict(list)
        for number, name in sorted(self.names.items()):
            self._columns[class_map(name)].append(number)
        self._groups = np.array([self._columns[class_map(name)][0] for _, name in sorted(self.names.items())], int)
        """For each class, the first that is judged as one with it."""

    def placement(self, frame_shape: tuple[int, ...], long_side: int | None = None, tight: bool = False) -> Placement:
        """`tight` pads no more than a network of any size needs, whatever size the file declares."""
        settings, own = self._settings, np.array(frame_shape[:2])
        long_side = long_side or self._long_side or (own.max() if self.layout == "named" else USUAL_SIZE)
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
        (top, left), (bottom, right) = at.before, at.after
        image = cv2.copyMakeBorder(image, top, bottom, left, right, cv2.BORDER_CONSTANT, value=(PADDING,) * 3)
        outputs = self.model.run(image[..., ::-1] if self.bgr else image, self.white)
        found = onnx_layouts.decode(self.layout, outputs, at.input_shape)
        corners = np.hstack([found.top_left, found.bottom_right]) - np.tile(at.before[::-1], 2)
        corners = corners * np.tile(np.divide(rgb.shape[1::-1], at.shape[::-1]), 2)
        if self.layout == "named":
            return corners, found.scores, [self.names.get(label, label) for label in found.labels.tolist()]
        if not self._is_yolox:  # As Ultralytics does.
            corners = corners.clip(0, np.tile(rgb.shape[1::-1], 2))
        if found.labels is None:
            rows, numbers = np.nonzero(found.scores >= MIN_SCORE)
            return self._suppressed(corners[rows], found.scores[rows, numbers], numbers)
        likely = found.scores >= MIN_SCORE  # The other rows are padding.
        return self._suppressed(corners[likely], found.scores[likely], found.labels[likely].astype(int))

    def _suppressed(self, corners: Array, scores: Array, numbers: Array) -> tuple[Array, Array, list[Any]]:
        """Classes that are judged as one, such as car and truck, suppress one another."""
        if unnamed := set(numbers.tolist()) - self.names.keys():
            raise ModelError(
                f"{self.model.path} gives class {min(unnamed)}, and {len(self.names)} are named; "
                f"list them all as `names` in {self.model.path.with_suffix('.yaml')}"
            )
        xywh, kept = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]), []
        groups = self._groups[numbers]
        for group in np.unique(groups):
            (rows,) = np.nonzero(groups == group)
            kept += [rows[n] for n in cv2.dnn.NMSBoxes(xywh[rows].tolist(), scores[rows].tolist(), 0, NMS_IOU)]
        return corners[kept], scores[kept], [self.names[number] for number in numbers[kept].tolist()]


def _numbered(names: Any) -> dict[int, str]:
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
    return {int(number): str(name) for number, name in pairs if str(number).isdecimal()}
