"""A detector and its labels, each of which may have to name the other's classes."""

from collections.abc import Iterator
from pathlib import Path

from weather_i2i_ros.perception.class_map import ClassMap
from weather_i2i_ros.perception.label_names import Frames
from weather_i2i_ros.perception.labels import CocoLabels, Labels
from weather_i2i_ros.perception.load import LoadedDetector, Source, load_detector
from weather_i2i_ros.perception.yolo_labels import YoloFiles, YoloLabels, is_yolo
from weather_i2i_ros.settings import require


def load_labelled(
    source: Source, path: Path, frames: Frames, class_map: ClassMap, threads: int | None = None
) -> tuple[LoadedDetector, Labels]:
    require(path.exists(), f"the labels {path} do not exist")
    require(
        is_yolo(path) or path.suffix.lower() not in (".txt", ".xml", ".csv", ".zip"),
        f"the labels must be COCO's JSON, a YOLO data.yaml or a folder of YOLO text files, and are {path}",
    )
    labels = (YoloLabels if is_yolo(path) else CocoLabels)(path, frames, class_map)
    detector = load_detector(source, labels.categories, class_map, threads)
    if not labels.categories and detector.names:
        labels.name_categories({key: name for key, name in detector.names.items() if key not in class_map})
        labels.notes.append("the labels come without class names, so their numbers are taken as the detector's")
    return detector, labels


def label_files(path: Path) -> Iterator[Path]:
    """Those that hold the labels."""
    if not is_yolo(path):
        yield path
        return
    files = YoloFiles(path)
    yield from dict.fromkeys(filter(None, [files.names_file, *files.texts]))
