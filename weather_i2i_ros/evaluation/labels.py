"""Ground truth: COCO boxes, and folders of class or depth images."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.evaluation.boxes import Boxes, ByClass, class_of
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.settings import require

MAX_LABEL_BYTES = 2 << 30


def match_names(ours: Iterable[str], theirs: Iterable[str]) -> dict[str, str]:
    """Pairs files by their path without its suffix, or by the longest ending of it that is unique."""

    def endings(name: str) -> list[tuple[str, ...]]:
        path = PurePosixPath(name.replace("\\", "/"))
        parts = (*path.parent.parts, str(int(path.stem)) if path.stem.isdecimal() else path.stem)
        return [(*parts[:-1], path.name), *(parts[start:] for start in range(len(parts)))]

    def index(names: Iterable[str]) -> dict[tuple[str, ...], set[str]]:
        found = defaultdict(set)
        for name in names:
            for ending in endings(name):
                found[ending].add(name)
        return found

    ours = list(ours)
    here, there, pairs = index(ours), index(theirs), {}
    for name in ours:
        if unique := [there[key] for key in endings(name) if len(there.get(key, ())) == 1 and len(here[key]) == 1]:
            pairs[name] = min(unique[0])
    return pairs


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


class MapFolder:
    """One single-channel image or .npy file for each frame, under the frame's name."""

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self._folder = folder
        files = (p for p in folder.rglob("[!.]*") if p.suffix.lower() in (".png", ".tif", ".tiff", ".npy"))
        self._files = match_names(names, (path.relative_to(folder).as_posix() for path in files))
        require(bool(self._files), f"no PNG, TIFF or .npy file in {folder} is named after a frame")

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def read(self, name: str) -> Array:
        path = self._folder / self._files[name]
        try:  # Pillow, because it gives a palette image's indices and not its colours.
            values = np.load(path) if path.suffix == ".npy" else np.asarray(Image.open(path))
        except (OSError, ValueError, EOFError, Image.DecompressionBombError) as error:
            raise SettingError(f"cannot read {path}: {error}") from error
        require(values.ndim == 2, f"{path} must have one channel, not the shape {values.shape}")
        return np.asarray(values)
