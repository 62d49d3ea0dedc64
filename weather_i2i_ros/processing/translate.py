"""A bag, a video, a folder or an image written again, sunny."""

from dataclasses import dataclass
from pathlib import Path

from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.processing.bag import rewrite_bag
from weather_i2i_ros.processing.media import rewrite
from weather_i2i_ros.processing.setup import Setup
from weather_i2i_ros.recordings import paths
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.outputs import check_bag_output, check_media_output
from weather_i2i_ros.recordings.recording import Recording, Skipped


@dataclass(frozen=True)
class TranslateOptions:
    model: str = ""
    strength: float = 1.0
    backend: str = "auto"
    style: int = 0
    sequence: bool = False
    cameras: tuple[str, ...] = ()
    """A bag's image topics. With none, all its cameras."""
    bit_depth: int = 0
    """Of 16-bit samples. With 0, it is estimated."""
    overwrite: bool = False

    def translator(self, recording: Recording | None = None) -> Translator:
        # Stills come in many sizes, and an engine for each would take longer than it saves.
        backend = "cpu" if self.backend == "auto" and isinstance(recording, ImageFiles) else self.backend
        return Translator(self.model, strength=self.strength, backend=backend, style=self.style)


def translate_recording(source: Path, out: Path, options: TranslateOptions) -> tuple[int, Skipped]:
    """Returns the number of frames written, and those skipped."""
    if paths.is_bag(source):
        check_bag_output(source, out, options.overwrite)
        setup = Setup(options.translator())
        return rewrite_bag(source, out, options.cameras, setup, setup.outputs, bit_depth=options.bit_depth)
    recording = paths.open_media(source, options.sequence, options.bit_depth)
    check_media_output(recording, out, options.overwrite)
    stream = options.translator(recording).stream()
    count = rewrite(recording, out, lambda stamped: stream.process(stamped.frame, stamped.stamp).frame)
    return count, recording.skipped
