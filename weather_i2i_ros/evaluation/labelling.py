"""A recording's frames as image files, named so that `--labels` finds each one again."""

import math
from pathlib import Path

from tqdm import tqdm

from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.evaluation.verdicts import elapsed
from weather_i2i_ros.images.compressed import encode_image
from weather_i2i_ros.recordings.cameras import BagCameras, topic_of
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.outputs import check_output
from weather_i2i_ros.recordings.ownership import our_files, require_replaceable, staged_folder
from weather_i2i_ros.recordings.recording import Recording, StampedFrame, require_frames
from weather_i2i_ros.threads import ordered_map

_JITTER_S = 1e-3


def export_frames(recording: Recording, out: Path, every_s: float | None, overwrite: bool) -> int:
    """Returns how many were written. Labels that lie in `out` stay there."""
    if isinstance(recording, ImageFiles):
        raise RecordingError(
            f"{recording.path} holds image files already; label those. `frames` takes a bag or a video"
        )
    files = {name: _file_name(recording, name) for name in _spaced(recording, every_s)}
    check_output(recording.path, out, overwrite, folder=True)
    require_replaceable(out, files.values(), our_files(out))
    with staged_folder(out) as draft:

        def save(stamped: StampedFrame) -> None:
            (draft / files[stamped.name]).write_bytes(encode_image(stamped.frame, ".jpg"))

        saved = tqdm(ordered_map(save, recording.frames(files)), total=len(files), unit="frame", disable=None)
        count = sum(1 for _ in saved)
        require_frames(count, recording.path, recording.skipped)
    return count


def _spaced(recording: Recording, every_s: float | None) -> list[str]:
    """Of each camera, the first frame in every interval."""
    stamps = recording.listing()
    if every_s is None:
        return list(stamps)
    chosen: dict[tuple[str | None, int], str] = {}
    for topic in dict.fromkeys(topic_of(recording, name) for name in stamps):
        names = [name for name in stamps if topic_of(recording, name) == topic]
        for name, seconds in zip(names, elapsed([stamps[name] for name in names]).tolist(), strict=True):
            chosen.setdefault((topic, math.floor((seconds + _JITTER_S) / every_s)), name)
    return list(chosen.values())


def _file_name(recording: Recording, name: str) -> str:
    """In a bag of several cameras, it says which, even if only one is exported."""
    if isinstance(recording, BagCameras) and recording.topic and len(recording.in_bag) > 1:
        return f"{recording.camera_of(name)}_{name}.jpg"
    return f"{name}.jpg"
