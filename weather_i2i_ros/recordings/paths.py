"""Which sort of recording a path is, and opening it."""

from pathlib import Path

from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.recording import Recording, natural_order
from weather_i2i_ros.recordings.suffixes import BAG_STORAGE, IMAGE_SUFFIXES, READABLE_VIDEOS
from weather_i2i_ros.recordings.suffixes import bag_storage as bag_storage
from weather_i2i_ros.recordings.video import Video

METADATA = "metadata.yaml"


def bag_files(path: Path) -> list[Path]:
    """A bag's splits, in the order of their numbers."""
    files = [file for file in path.iterdir() if not file.name.startswith(".")] if path.is_dir() else [path]
    return sorted((file for file in files if bag_storage(file) and file.is_file()), key=natural_order)


def is_bag(path: Path) -> bool:
    if not path.exists():
        raise RecordingError(f"{path} does not exist")
    return path.name == METADATA or bool(bag_files(path))


def open_recording(
    path: Path, sequence: bool = False, camera: str | None = None, any_camera: bool = False, bit_depth: int = 0
) -> Recording:
    """With `any_camera`, a bag that lacks `camera` gives its only one instead."""
    if is_bag(path):
        from weather_i2i_ros.recordings.bags.camera import BagCamera  # Which imports this module.

        return BagCamera(path, camera, any_camera, bit_depth)
    return open_media(path, sequence, bit_depth)


def open_media(path: Path, sequence: bool, bit_depth: int = 0) -> ImageFiles | Video:
    """Media is any recording but a bag: an image, a folder of them, or a video."""
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        return ImageFiles(path, sequence, bit_depth=bit_depth)
    if path.suffix.lower() in READABLE_VIDEOS:
        return Video(path)
    known = ", ".join((*BAG_STORAGE, *IMAGE_SUFFIXES, *READABLE_VIDEOS))
    raise RecordingError(f"{path} is not a folder and does not end in {known}")
