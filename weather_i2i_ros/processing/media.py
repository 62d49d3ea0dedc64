"""An image, a folder or a video written again with every frame changed."""

from collections.abc import Callable, Iterator
from pathlib import Path

from tqdm import tqdm

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.recording import StampedFrame, require_frames
from weather_i2i_ros.recordings.video import Video
from weather_i2i_ros.threads import ordered_map


def rewrite(
    recording: ImageFiles | Video, out: Path, change: Callable[[StampedFrame], Frame], side_by_side: bool = False
) -> int:
    """Returns the number of frames written. With none, it fails and leaves no output.

    With `side_by_side`, `change` is called from several threads at once.
    """
    count = 0

    def attempt(stamped: StampedFrame) -> tuple[StampedFrame, Frame | FrameError]:
        try:
            return stamped, change(stamped)
        except FrameError as error:
            return stamped, error

    def results() -> Iterator[tuple[StampedFrame, Frame]]:
        nonlocal count
        attempts = ordered_map(attempt, recording.frames()) if side_by_side else map(attempt, recording.frames())
        for stamped, result in tqdm(attempts, total=recording.length, unit="frame", disable=None):
            if isinstance(result, FrameError):
                recording.skipped.add(stamped.name, result)
                continue
            yield stamped, result
            count += 1
        require_frames(count, recording.path, recording.skipped)

    recording.write(out, results())
    return count
