"""Boxes in YOLO's text files, one file an image, with the class names in `data.yaml`."""

import math
import os
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterator, MutableSequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.perception.class_map import USUAL_CLASSES, ClassMap
from weather_i2i_ros.perception.label_names import Frames, match_labels, naming_hint
from weather_i2i_ros.perception.labels import LabelledImage, Labels, Row
from weather_i2i_ros.recordings.folders import list_files
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.suffixes import IMAGE_SUFFIXES
from weather_i2i_ros.settings import read_yaml, require

YAML_SUFFIXES = ".yaml", ".yml"
MAX_TEXT_BYTES = 16 << 20
MAX_OVERHANG = 0.5  # Of the image. A box may leave it a little; one in pixels leaves it by far.
_SPLITS = "train", "val", "test"
_NAME_LISTS = "classes.txt", "obj.names", "classes.names", "_darknet.labels"
_NOT_LABELS = re.compile(r"(classes|train|val|valid|test|readme.*|licen[cs]e.*)\.txt", re.IGNORECASE)


def is_yolo(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in YAML_SUFFIXES


def class_names(names: Any) -> dict[str, str]:
    """By id, from `names` in either of Ultralytics' forms."""
    require(isinstance(names, list | dict) and bool(names), "`names` must list the classes")
    pairs = list(names.items() if isinstance(names, dict) else enumerate(names))
    for number, name in pairs:
        require(name is not None, f"class {number} has no name")
    return {str(number): str(name) for number, name in pairs}


def text_file_of(image: Path) -> Path:
    """As Ultralytics finds it: the last `images` in its path becomes `labels`."""
    return _swapped(image.parent, "images", "labels") / f"{image.stem}.txt"


def _swapped(folder: Path, old: str, new: str) -> Path:
    before, found, after = f"{folder}/".rpartition(f"/{old}/")
    return Path(f"{before}/{new}/{after}") if found else folder


def _key(path: Path) -> str:
    return unicodedata.normalize("NFC", str(path))


class YoloFiles:
    """The files of a data set, from its `data.yaml` or from a folder of its text files."""

    def __init__(self, path: Path) -> None:
        path = Path(os.path.abspath(path))
        self.names_file = _find_names(path) if path.is_dir() else path
        self.settings = _read_settings(self.names_file) if self.names_file else {}
        folders = [path] if path.is_dir() else list(self._split_folders(path)) or [path.parent]
        folders += [_swapped(folder, "images", "labels") for folder in folders]
        folders += [_swapped(folder, "labels", "images") for folder in folders]
        folders = [folder for folder in dict.fromkeys(folders) if folder.is_dir()]
        self.root = Path(os.path.commonpath(folders))
        files = sorted({folder / name for folder in folders for name in list_files(folder)[0]})
        self.texts = [file for file in files if file.suffix.lower() == ".txt" and not _NOT_LABELS.fullmatch(file.name)]
        self.images = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]

    def _split_folders(self, file: Path) -> Iterator[Path]:
        """A data set is often moved, or its paths are another machine's; then it is looked for beside the file."""
        given = Path(str(self.settings.get("path") or ".").replace("\\", "/")).expanduser()
        roots = file.parent / given, file.parent, file.parent / given.name
        for split in _SPLITS:
            entries = self.settings.get(split) or []
            for entry in entries if isinstance(entries, list) else [entries]:
                text = str(entry).replace("\\", "/")
                places = (root / own for own in (text, text.removeprefix("../")) for root in roots)
                if place := next((Path(os.path.abspath(place)) for place in places if os.path.exists(place)), None):
                    yield place if place.is_dir() else place.parent


def _find_names(folder: Path) -> Path | None:
    """In the folder, or above it as far as the data set's own."""
    for place in (folder, *folder.parents[:2]):
        for file in (place / "data.yaml", *(place / name for name in _NAME_LISTS)):
            if file.is_file():
                return file
        for file in sorted(file for suffix in YAML_SUFFIXES for file in place.glob(f"*{suffix}")):
            with suppress(SettingError):
                if "names" in (values := read_yaml(file)) and values.keys() & _SPLITS:
                    return file
    return None


def _read_settings(file: Path) -> dict[str, Any]:
    if file.suffix.lower() not in YAML_SUFFIXES:
        return {"names": [line.strip() for line in _lines(file) if line.strip()]}
    settings = read_yaml(file)
    require(bool(settings.keys() & {"names", "nc"}), f"{file} is not a YOLO data set's: it has no `names`")
    return settings


def _lines(file: Path) -> list[str]:
    require(file.stat().st_size <= MAX_TEXT_BYTES, f"{file} is over the limit of {MAX_TEXT_BYTES:,} bytes")
    try:
        return file.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeError:
        raise SettingError(f"{file} is not UTF-8 text; save it as that") from None


class YoloLabels(Labels):
    def __init__(self, path: Path, frames: Frames, class_map: ClassMap = USUAL_CLASSES) -> None:
        files = YoloFiles(path)
        require(bool(files.texts), f"{path} leads to no YOLO text file; COCO labels are given as their .json file")
        self._names_file, self._keypoints = files.names_file, "kpt_shape" in files.settings
        try:
            self._names = class_names(files.settings["names"]) if "names" in files.settings else {}
        except SettingError as error:
            raise SettingError(f"{files.names_file}: {error}") from error
        matched = _text_files(files, frames)
        labelled = {name: file for name, file in matched.items() if file}
        require(
            bool(labelled),
            f"no text file of {path} is named after a frame of the recording (its first is {files.texts[0].name!r}); "
            + naming_hint(frames),
        )
        # To YOLO, an image with no text file shows nothing. Where most have none, the labelling is unfinished.
        without = len(matched) - len(labelled)
        unfinished = without > len(labelled)
        images = {
            name: LabelledImage(self._read(file) if file else {}, (1, 1))
            for name, file in (labelled if unfinished else matched).items()
        }
        super().__init__(images, self._names, class_map)
        if without:
            taken = "not judged, since they are most of them" if unfinished else "taken to show no object, as YOLO does"
            self.notes.append(f"{without:,} of {len(matched):,} images have no text file, and are {taken}")

    def _read(self, file: Path) -> dict[str, MutableSequence[float]]:
        rows: dict[str, dict[Row, None]] = defaultdict(dict)
        for number, line in enumerate(_lines(file), 1):
            if text := line.partition("#")[0].strip():
                try:
                    category, row = self._parse(text)
                except ValueError as error:
                    raise SettingError(f"{file}, line {number}: {error}, in {text!r:.60}") from error
                rows[category][row] = None  # Ultralytics drops repeats too.
        return {category: array("d", chain(*own)) for category, own in rows.items()}

    def _parse(self, line: str) -> tuple[str, Row]:
        """A box, one with a score or keypoints after it, or an outline."""
        words = line.split()
        words = [word.strip(",;").replace(",", ".") for word in words] if words[4:] else re.split("[,;]", line)
        form = "expected a class number, then the centre's x and y, the width and the height"
        try:
            category, *values = map(float, words)
        except ValueError:
            raise ValueError(form) from None
        is_box = len(values) in (4, 5) or (self._keypoints and len(values) > 5)
        is_outline = len(values) >= 6 and len(values) % 2 == 0
        if not (is_box or is_outline) or not category.is_integer() or category < 0 or not math.isfinite(sum(values)):
            raise ValueError(form)
        if self._names and str(int(category)) not in self._names:
            raise ValueError(f"class {category:.0f} is not among the {len(self._names)} names in {self._names_file}")
        if is_box:
            x, y, width, height = values[:4]
            corners = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        else:
            corners = min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
        left, top, right, bottom = corners
        if min(corners) < -MAX_OVERHANG or max(corners) > 1 + MAX_OVERHANG or right < left or bottom < top:
            raise ValueError("YOLO's boxes run from 0 to 1, as shares of the image's width and height, not in pixels")
        return str(int(category)), (left, top, right, bottom, 0)


def _text_files(files: YoloFiles, frames: Frames) -> dict[str, Path | None]:
    """By frame, its text file, or None if the data set has its image and no text file."""
    texts = {_key(file.with_suffix(".txt")): file for file in files.texts}

    def own_text(image: Path) -> Path | None:
        return texts.get(_key(text_file_of(image))) or texts.get(_key(image.with_suffix(".txt")))

    if isinstance(frames, ImageFiles):  # Names repeat between splits, so the data set's own images go by their place.
        inside = {name: own_text(Path(os.path.abspath(frames.folder / name))) for name in frames.names}
        if any(inside.values()):
            return inside
    entries: dict[Path, Path | None] = {image: None for image in files.images if not own_text(image)}
    entries |= {file: file for file in files.texts}
    by_name = {str(path.relative_to(files.root.parent)): text for path, text in entries.items()}
    return {name: by_name[other] for name, other in match_labels(frames, by_name).items()}
