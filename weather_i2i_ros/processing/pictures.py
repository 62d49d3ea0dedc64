"""A recording written again with every frame changed."""

from collections.abc import Callable, Iterator
from pathlib import Path

from tqdm import tqdm

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.recordings.shots import Shot, require_frames
from weather_i2i_ros.recordings.stills import Stills
from weather_i2i_ros.recordings.video import Video


def rewrite(recording: Stills | Video, out: Path, change: Callable[[Shot], Frame]) -> int:
    """Returns the number of frames written. With none, it fails and leaves no output."""
    count = 0

    def results() -> Iterator[tuple[Shot, Frame]]:
        nonlocal count
        for shot in tqdm(recording.shots(), total=recording.length, unit="frame", disable=None):
            try:
                frame = change(shot)
            except FrameError as error:
                recording.skipped.add(shot.name, error)
                continue
            yield shot, frame
            count += 1
        require_frames(count, recording.path, recording.skipped)

    recording.write(out, results())
    return count
