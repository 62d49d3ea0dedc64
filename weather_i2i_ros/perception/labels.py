"""Ground truth: boxes in COCO's JSON."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.perception.boxes import Boxes, ByClass, class_of
from weather_i2i_ros.recordings.sidecars import match_names
from weather_i2i_ros.settings import require

MAX_LABEL_BYTES = 2 << 30


class CocoLabels:
    def __init__(self, path: Path, names: Iterable[str]) -> None:
        require(path.stat().st_size <= MAX_LABEL_BYTES, f"{path} is over the limit of {MAX_LABEL_BYTES:,} bytes")
        try:
            document = json.loads(path.read_bytes())
            self.categories = {str(entry["id"]): str(entry["name"]) for entry in document["categories"]}
            images = {entry["file_name"]: entry for entry in document["images"]}
            self._images = {name: images[other] for name, other in match_names(names, images).items()}
            self._rows: dict[str, dict[str, list[Any]]] = {str(e["id"]): defaultdict(list) for e in images.values()}
            require(len(self._rows) == len(document["images"]), "two images share an id or a file_name")
            for entry in document["annotations"]:
                category = str(entry["category_id"])
                require(category in self.categories, f"category_id {category} is not among its categories")
                left, top, width, height = box = [float(value) for value in entry["bbox"]]
                require(bool(np.isfinite(box).all()) and min(width, height) >= 0, f"{box} is not x, y, width, height")
                if (rows := self._rows.get(str(entry["image_id"]))) is not None:
                    row = left, top, left + width, top + height, int(entry.get("iscrowd") or 0)
                    rows[class_of(self.categories[category])].append(row)
            sizes = {n: (float(e.get("width") or 0), float(e.get("height") or 0)) for n, e in self._images.items()}
        except KeyError as error:
            raise SettingError(f"{path} is not COCO labels: {error} is missing") from error
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise SettingError(f"{path} is not COCO labels: {error}") from error
        self._sizes = sizes
        require(
            bool(self._images),
            f"no file_name in {path} names a frame of the recording (its first is {next(iter(images), None)!r}); "
            "frames of a bag or a video are named by their number, from 0",
        )
        self.classes = sorted({name for rows in self._rows.values() for name in rows})

    def __contains__(self, name: str) -> bool:
        return name in self._images

    def boxes(self, name: str, shape: tuple[int, ...]) -> ByClass:
        """Scaled to the frame, if it was labelled at another size."""
        width, height = self._sizes[name]
        scale = np.tile([shape[1] / (width or shape[1]), shape[0] / (height or shape[0])], 2)
        tables = {kind: np.array(rows) for kind, rows in self._rows[str(self._images[name]["id"])].items()}
        return {kind: Boxes.of(rows[:, :4] * scale, crowd=rows[:, 4]) for kind, rows in tables.items()}
