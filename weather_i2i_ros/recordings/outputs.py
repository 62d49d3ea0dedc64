"""Whether a recording may be written at a path. All is checked before the first frame is worked on."""

from collections.abc import Iterable
from pathlib import Path

from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.recordings.bags.writer import is_our_bag
from weather_i2i_ros.recordings.image_files import ImageFiles, list_images
from weather_i2i_ros.recordings.ownership import is_our_image, not_ours, our_files, require_replaceable
from weather_i2i_ros.recordings.paths import METADATA, bag_files
from weather_i2i_ros.recordings.suffixes import file_type
from weather_i2i_ros.recordings.video import Video, is_our_video


def check_output(source: Path, out: Path, overwrite: bool, folder: bool) -> None:
    """Refuse an output that would touch the source, or replace something unasked."""
    inside, outside = (source.parent if source.name == METADATA else source).resolve(), out.resolve()
    if outside.is_relative_to(inside) or inside.is_relative_to(outside):
        raise RecordingError(f"the output {out} overlaps the input {source}; choose another path")
    if not out.exists():
        return
    if out.is_dir() != folder:
        raise RecordingError(f"{out} is a {'file' if folder else 'folder'}, and the output is not")
    if not overwrite and (not folder or any(out.iterdir())):
        raise RecordingError(f"{out} exists; pass --overwrite to replace it")


def is_one_file(source: Path, out: Path) -> bool:
    """Whether the output is an MCAP file with no folder around it."""
    return out.suffix.lower() == ".mcap" and not _keeps_folder_name(source, out)


def check_bag_output(source: Path, out: Path, overwrite: bool, storage: str = "") -> None:
    """A bag replaces its whole folder, so that folder must hold nothing but a bag of this program's."""
    if is_one_file(source, out) and storage != "sqlite3":
        check_output(source, out, overwrite, folder=False)
        if out.exists() and not is_our_bag(out):
            raise not_ours(out)
        return
    _check_folder_name(
        source, out, "a ROS 2 bag in sqlite3, which is a folder" if storage == "sqlite3" else "a ROS 2 bag"
    )
    check_output(source, out, overwrite, folder=True)
    if not out.exists() or not any(out.iterdir()):
        return
    if others := set(out.iterdir()) - {*bag_files(out), out / METADATA}:
        raise RecordingError(f"{out} holds {min(others).name}, which is no part of a bag; choose another path")
    if not is_our_bag(out):
        raise not_ours(out)


def check_media_output(recording: ImageFiles | Video, out: Path, overwrite: bool) -> None:
    if isinstance(recording, ImageFiles) and recording.path.is_dir():
        check_folder_output(recording, out, recording.names, overwrite)
        return
    check_output(recording.path, out, overwrite, folder=False)
    is_ours = is_our_video if file_type(out) == "video" else is_our_image
    if out.exists() and not (out.is_file() and (not out.stat().st_size or is_ours(out))):
        raise not_ours(out)


def check_folder_output(recording: ImageFiles | Video, out: Path, names: Iterable[str], overwrite: bool) -> None:
    """For a folder that gets these files."""
    _check_folder_name(recording.path, out, "a folder of images")
    check_output(recording.path, out, overwrite, folder=True)
    if not out.exists():
        return
    if bag_files(out):
        raise RecordingError(f"{out} is a bag, and the output is a folder of images; choose another path")
    if isinstance(recording, ImageFiles):
        for name in recording.names:
            if (link := recording.folder / name).exists() and link.resolve().is_relative_to(out.resolve()):
                raise RecordingError(f"the output {out} overlaps the input, since {link} leads into it")
    ours = our_files(out)
    require_replaceable(out, names, ours)
    if others := set(list_images(out)) - set(ours):
        recording.skipped.note(
            f"kept {len(others)} image(s) in {out} that are not this program's, such as {min(others)}"
        )


def _keeps_folder_name(source: Path, out: Path) -> bool:
    """A folder may keep a name such as `drive.bag` that its source has too."""
    folder = source.parent if source.name == METADATA else source
    return folder.is_dir() and out.name.endswith(folder.name or "/")


def _check_folder_name(source: Path, out: Path, what: str) -> None:
    if (file_type(out) or out.name == METADATA) and not _keeps_folder_name(source, out):
        raise RecordingError(f"{out} is named as a file, but the output is {what}; leave out the suffix")
