"""An image, a folder or a video written again with every frame changed."""

from collections.abc import Callable, Iterator
from pathlib import Path

from tqdm import tqdm

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.recording import StampedFrame, require_frames
from weather_i2i_ros.recordings.video import Video


def rewrite(recording: ImageFiles | Video, out: Path, change: Callable[[StampedFrame], Frame]) -> int:
    """Returns the number of frames written. With none, it fails and leaves no output."""
    count = 0

    def results() -> Iterator[tuple[StampedFrame, Frame]]:
        nonlocal count
        for stamped in tqdm(recording.frames(), total=recording.length, unit="frame", disable=None):
            try:
                frame = change(stamped)
            except FrameError as error:
                recording.skipped.add(stamped.name, error)
                continue
            yield stamped, frame
            count += 1
        require_frames(count, recording.path, recording.skipped)

    recording.write(out, results())
    return count
