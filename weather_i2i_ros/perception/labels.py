"""Ground truth: each labelled frame's boxes, and reading them from COCO's JSON."""

import json
import math
import sys
from array import array
from collections import defaultdict
from collections.abc import Mapping, MutableSequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.perception.boxes import Boxes, ByClass
from weather_i2i_ros.perception.class_map import IGNORE, USUAL_CLASSES, ClassMap
from weather_i2i_ros.perception.label_names import Frames, match_labels, naming_hint
from weather_i2i_ros.settings import require

MAX_LABEL_BYTES = 2 << 30

Row = tuple[float, float, float, float, int]
"""Left, top, right, bottom, and whether it is a crowd."""
_COLUMNS = 5
_ANNOTATION = "image_id", "category_id", "bbox"


class LabelledImage(NamedTuple):
    rows: dict[str, MutableSequence[float]]
    """By category id, its Rows end to end. A long drive has too many to keep an object for each."""
    size: tuple[float, float]
    """Its width and height in the boxes' unit, or 0 where that is the frame's pixel."""


class Labels:
    def __init__(self, images: dict[str, LabelledImage], categories: dict[str, str], class_map: ClassMap) -> None:
        """`images` is by frame, and `categories` names the ids."""
        self._images, self._class_map = images, class_map
        self.notes: list[str] = []
        """What a reader of the results should know about them."""
        self.name_categories(categories)

    def name_categories(self, categories: Mapping[str, str]) -> None:
        """An id without a name is a class of that number."""
        self.categories = dict(categories)
        used = {category for image in self._images.values() for category in image.rows}
        self._classes = {category: self._class_map(categories.get(category, category)) for category in used}
        self.classes = sorted(set(self._classes.values()) - {IGNORE})

    def __contains__(self, name: str) -> bool:
        return name in self._images

    def size(self, name: str) -> tuple[float, float]:
        return self._images[name].size

    def boxes(self, name: str, shape: tuple[int, ...]) -> ByClass:
        """Scaled to the frame, if it was labelled at another size."""
        image, by_class = self._images[name], defaultdict[str, list[float]](list)
        width, height = image.size
        scale = np.tile([shape[1] / (width or shape[1]), shape[0] / (height or shape[0])], 2)
        for category, rows in image.rows.items():
            by_class[self._classes[category]] += rows
        tables = {kind: np.reshape(rows, (-1, _COLUMNS)) for kind, rows in by_class.items() if kind != IGNORE}
        return {kind: Boxes.of(rows[:, :4] * scale, crowd=rows[:, 4]) for kind, rows in tables.items()}


class CocoLabels(Labels):
    def __init__(self, path: Path, frames: Frames, class_map: ClassMap = USUAL_CLASSES) -> None:
        require(path.stat().st_size <= MAX_LABEL_BYTES, f"{path} is over the limit of {MAX_LABEL_BYTES:,} bytes")
        try:
            categories, images = _read_coco(path)
        except KeyError as error:
            raise SettingError(f"{path} is not COCO labels: {error} is missing") from error
        except (ValueError, TypeError, AttributeError, RecursionError, OverflowError) as error:
            raise SettingError(f"{path} is not COCO labels: {error}") from error
        matched = {name: images[other] for name, other in match_labels(frames, images).items()}
        require(
            bool(matched),
            f"no file_name in {path} names a frame of the recording (its first is {next(iter(images), None)!r}); "
            + naming_hint(frames),
        )
        largest = (max(rows) for image in matched.values() if image.size != (1, 1) for rows in image.rows.values())
        require(
            max(largest, default=math.inf) > 2,
            f"the boxes in {path} run from 0 to 1, and COCO's are in pixels; multiply them by each image's width and "
            "height, or give them as YOLO text files",
        )
        super().__init__(matched, categories, class_map)


def _compact(entry: dict[str, Any]) -> Any:
    """An annotation is cut down as soon as it is parsed, since its outline and keys are most of a file's memory."""
    if not all(key in entry for key in _ANNOTATION):
        return entry
    return entry["image_id"], entry["category_id"], entry.get("iscrowd"), array("d", map(float, entry["bbox"]))


def _read_coco(path: Path) -> tuple[dict[str, str], dict[str, LabelledImage]]:
    """The categories by id, and the images by file name."""
    document = json.loads(path.read_bytes(), object_hook=_compact)
    categories = {str(entry["id"]): str(entry["name"]) for entry in document["categories"]}
    by_id, by_name = {}, {}
    for entry in document["images"]:
        size = float(entry.get("width") or 0), float(entry.get("height") or 0)
        by_id[str(entry["id"])] = by_name[str(entry["file_name"])] = LabelledImage({}, size)
    require(len(by_id) == len(by_name) == len(document["images"]), "two images share an id or a file_name")
    for entry in document["annotations"]:
        if isinstance(entry, dict):
            raise KeyError(next(key for key in _ANNOTATION if key not in entry))
        image_id, category, crowd, values = entry
        category = sys.intern(str(category))
        require(category in categories, f"category_id {category} is not among its categories")
        left, top, width, height = box = [float(value) for value in values]
        require(math.isfinite(sum(box)) and min(width, height) >= 0, f"{box} is not x, y, width, height")
        if image := by_id.get(str(image_id)):
            image.rows.setdefault(category, array("d")).extend((left, top, left + width, top + height, int(crowd or 0)))
    return categories, by_name
