"""An image, or a folder of them."""

import shutil
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path

from PIL import Image

from weather_i2i_ros.atomic import staged
from weather_i2i_ros.errors import FrameError, RecordingError
from weather_i2i_ros.images.compressed import encode_image, read_image
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.images.raw import BitDepth
from weather_i2i_ros.recordings.folders import list_files
from weather_i2i_ros.recordings.ownership import mark_image, staged_folder
from weather_i2i_ros.recordings.pose_table import find_table, read_places
from weather_i2i_ros.recordings.recording import Skipped, StampedFrame, natural_order
from weather_i2i_ros.recordings.sequence_bit_depth import SequenceBitDepth
from weather_i2i_ros.recordings.suffixes import IMAGE_SUFFIXES, JPEG_SUFFIXES, OTHER_PICTURES, file_type
from weather_i2i_ros.recordings.track import Places
from weather_i2i_ros.threads import ordered_map

SEQUENCE_HZ = 10.0


def list_images(folder: Path, skipped: Skipped | None = None) -> list[str]:
    """Paths inside the folder and its subfolders, in natural order. `skipped` is told what is passed over."""
    names, passed_over = list_files(folder)
    images = []
    for name in names:
        if (suffix_type := file_type(Path(name))) == "image":
            images.append(name)
        elif suffix_type:
            passed_over.append(f"{name}: a {suffix_type} is a recording of its own")
        elif not (folder / name).exists():
            passed_over.append(f"{name}: its link leads nowhere")
    if skipped:
        for text in passed_over:
            skipped.note(f"passed over {text}")
    return sorted(images, key=natural_order)


class ImageFiles:
    topic: str | None = None

    def __init__(self, path: Path, sequence: bool = False, names: list[str] | None = None, bit_depth: int = 0) -> None:
        self.path, self.skipped, self._sequence = path, Skipped(), sequence
        self.folder = path if path.is_dir() else path.parent
        self.names = names or (list_images(path, self.skipped) if path.is_dir() else [path.name])
        self.length: int | None = len(self.names)
        if not self.names:
            cause = f"{path} holds no images ({', '.join(IMAGE_SUFFIXES)}) and no bag"
            raise RecordingError("\n  ".join([cause, *map(ascii, self.skipped.losses[:5])]))
        self._bit_depth = SequenceBitDepth(bit_depth)
        for name in takewhile(lambda _: sequence and self._bit_depth.wants_frames, self.names):
            with suppress(FrameError):
                self._bit_depth.observe(partial(self._read, name))

    def read(self, name: str) -> Frame:
        return self._read(name, self._bit_depth.for_frame())

    def _read(self, name: str, bit_depth: BitDepth) -> Frame:
        if Path(name).suffix.lower() in OTHER_PICTURES:
            raise FrameError("this format is not supported; convert it to PNG or JPEG")
        return read_image(self.folder / name, bit_depth)

    def listing(self) -> dict[str, float | None]:
        return {name: number / SEQUENCE_HZ if self._sequence else None for number, name in enumerate(self.names)}

    def places(self) -> Places | None:
        table = find_table(self.path) if self.path.is_dir() else None
        return read_places(table, self.names) if table else None

    def frames(self, wanted: Container[str] | None = None) -> Iterator[StampedFrame]:
        def attempt(name: str) -> Frame | FrameError:
            try:
                return self.read(name)
            except FrameError as error:
                return error

        listing = {name: stamp for name, stamp in self.listing().items() if wanted is None or name in wanted}
        for (name, stamp), frame in zip(listing.items(), ordered_map(attempt, listing), strict=True):
            if isinstance(frame, FrameError):
                self.skipped.add(name, frame)
                continue
            if _has_pages(self.folder / name):
                self.skipped.note(f"passed over all but the first page of {name}; save each page as a file")
            yield StampedFrame(name, stamp, frame)

    def write(self, out: Path, results: Iterable[tuple[StampedFrame, Frame]]) -> None:
        single = not self.path.is_dir()
        if single and out.suffix.lower() not in IMAGE_SUFFIXES:
            raise RecordingError(f"{out} must end in one of {', '.join(IMAGE_SUFFIXES)}")
        with staged(out) if single else staged_folder(out) as draft:

            def save(result: tuple[StampedFrame, Frame]) -> None:
                stamped, frame = result
                source, target = self.folder / stamped.name, draft if single else draft / stamped.name
                target.parent.mkdir(parents=True, exist_ok=True)
                if frame is stamped.frame and _is_jpeg(source) and _is_jpeg(target):
                    shutil.copyfile(source, target)  # Encoding it again would change it.
                else:
                    target.write_bytes(encode_image(frame, ".jpg" if _is_jpeg(target) else target.suffix))

            for _ in ordered_map(save, results):
                pass
            if single:
                mark_image(draft)


def _is_jpeg(path: Path) -> bool:
    return path.suffix.lower() in JPEG_SUFFIXES


def _has_pages(path: Path) -> bool:
    """Whether it is a TIFF of several pages, or an animation. A JPEG's further images are previews."""
    with suppress(OSError, ValueError):
        if not _is_jpeg(path):
            with Image.open(path) as image:
                return bool(getattr(image, "is_animated", False))
    return False
