"""Which sort of recording a path is, and whether an output may go at another."""

from pathlib import Path

from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.recordings.shots import Recording
from weather_i2i_ros.recordings.stills import IMAGE_SUFFIXES, Stills


def open_recording(path: Path, sequence: bool = False) -> Recording:
    if not path.exists():
        raise RecordingError(f"{path} does not exist")
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        return Stills(path, sequence)
    from weather_i2i_ros.recordings.video import READABLE_SUFFIXES, Video

    if path.suffix.lower() in READABLE_SUFFIXES:
        return Video(path)
    raise RecordingError(f"{path} is not a folder and does not end in {', '.join(IMAGE_SUFFIXES + READABLE_SUFFIXES)}")


def check_output(source: Path, out: Path, overwrite: bool, folder: bool) -> None:
    """Refuse an output that would touch the source, or replace something unasked."""
    inside, outside = source.resolve(), out.resolve()
    if outside.is_relative_to(inside) or inside.is_relative_to(outside):
        raise RecordingError(f"the output {out} overlaps the input {source}; choose another place")
    if not out.exists():
        return
    if out.is_dir() != folder:
        raise RecordingError(f"{out} is a {'file' if folder else 'folder'}, and the output is not")
    if not overwrite and (not folder or any(out.iterdir())):
        raise RecordingError(f"{out} exists; pass --overwrite to replace it")
