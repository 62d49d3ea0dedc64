"""Ground truth: each labelled frame's boxes, and reading them from COCO's JSON."""

import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.perception.boxes import Boxes, ByClass
from weather_i2i_ros.perception.class_map import IGNORE, USUAL_CLASSES, ClassMap
from weather_i2i_ros.perception.label_names import Frames, match_labels
from weather_i2i_ros.settings import require

MAX_LABEL_BYTES = 2 << 30
FRAME_NAMES = "a frame of a bag or a video is named by its number from 0, such as 000042.jpg, or by its stamp"

Row = tuple[float, float, float, float, int]
"""Left, top, right, bottom, and whether it is a crowd."""


class LabelledImage(NamedTuple):
    rows: dict[str, list[Row]]
    """By category id."""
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
        image, by_class = self._images[name], defaultdict[str, list[Row]](list)
        width, height = image.size
        scale = np.tile([shape[1] / (width or shape[1]), shape[0] / (height or shape[0])], 2)
        for category, rows in image.rows.items():
            by_class[self._classes[category]] += rows
        tables = {kind: np.array(rows) for kind, rows in by_class.items() if kind != IGNORE}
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
            + FRAME_NAMES,
        )
        sides = [
            max(row[2] - row[0], row[3] - row[1], row[0], row[1])
            for image in matched.values()
            if image.size != (1, 1)
            for rows in image.rows.values()
            for row in rows
        ]
        require(
            max(sides, default=2) > 1.1,
            f"the boxes in {path} run from 0 to 1, and COCO's are in pixels; multiply them by each image's width and "
            "height, or give them as YOLO text files",
        )
        super().__init__(matched, categories, class_map)


def _read_coco(path: Path) -> tuple[dict[str, str], dict[str, LabelledImage]]:
    """The categories by id, and the images by file name."""
    document = json.loads(path.read_bytes())
    categories = {str(entry["id"]): str(entry["name"]) for entry in document["categories"]}
    by_id, by_name = {}, {}
    for entry in document["images"]:
        size = float(entry.get("width") or 0), float(entry.get("height") or 0)
        by_id[str(entry["id"])] = by_name[str(entry["file_name"])] = LabelledImage(defaultdict(list), size)
    require(len(by_id) == len(by_name) == len(document["images"]), "two images share an id or a file_name")
    for entry in document["annotations"]:
        category = str(entry["category_id"])
        require(category in categories, f"category_id {category} is not among its categories")
        left, top, width, height = box = [float(value) for value in entry["bbox"]]
        require(bool(np.isfinite(box).all()) and min(width, height) >= 0, f"{box} is not x, y, width, height")
        if image := by_id.get(str(entry["image_id"])):
            image.rows[category].append((left, top, left + width, top + height, int(entry.get("iscrowd") or 0)))
    return categories, by_name
