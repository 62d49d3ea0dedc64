"""An image, or a folder of them."""

import shutil
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from weather_i2i_ros.atomic import staged
from weather_i2i_ros.errors import FrameError, RecordingError
from weather_i2i_ros.images.compressed import encode_image, read_image
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.images.raw import BitDepth
from weather_i2i_ros.recordings.pose_table import find_table, read_places
from weather_i2i_ros.recordings.shots import Shot, Skipped, natural_order
from weather_i2i_ros.recordings.track import Places
from weather_i2i_ros.threads import ordered_map

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm")
# Pictures that cannot be read here. They are reported as skipped, not passed over in silence.
_OTHER_PICTURES = (".heic", ".heif", ".avif", ".gif", ".dng", ".exr", ".pgm", ".jp2", ".jxl")
SEQUENCE_HZ = 10.0


def list_images(folder: Path) -> list[str]:
    """Paths inside the folder and its subfolders, in natural order, without hidden files."""
    inside = (path.relative_to(folder) for path in folder.rglob("*"))
    return sorted(
        (
            path.as_posix()
            for path in inside
            if path.suffix.lower() in IMAGE_SUFFIXES + _OTHER_PICTURES
            and not any(part.startswith(".") for part in path.parts)
        ),
        key=natural_order,
    )


class Stills:
    topic: str | None = None

    def __init__(self, path: Path, sequence: bool = False, names: list[str] | None = None, bit_depth: int = 0) -> None:
        self._bit_depth = bit_depth
        self.path, self.skipped, self._sequence = path, Skipped(), sequence
        self.folder = path if path.is_dir() else path.parent
        self.names = names or (list_images(path) if path.is_dir() else [path.name])
        self.length: int | None = len(self.names)
        if not self.names:
            raise RecordingError(f"{path} holds no images ({', '.join(IMAGE_SUFFIXES)}) and no bag")

    def read(self, name: str) -> Frame:
        if Path(name).suffix.lower() in _OTHER_PICTURES:
            raise FrameError("this format is not supported; convert it to PNG or JPEG")
        return read_image(self.folder / name, BitDepth(self._bit_depth))

    def listing(self) -> dict[str, float | None]:
        return {name: number / SEQUENCE_HZ if self._sequence else None for number, name in enumerate(self.names)}

    def places(self) -> Places | None:
        table = find_table(self.path) if self.path.is_dir() else None
        return read_places(table, self.names) if table else None

    def shots(self, wanted: Container[str] | None = None) -> Iterator[Shot]:
        def attempt(name: str) -> Frame | FrameError:
            try:
                return self.read(name)
            except FrameError as error:
                return error

        listing = {name: stamp for name, stamp in self.listing().items() if wanted is None or name in wanted}
        for (name, stamp), frame in zip(listing.items(), ordered_map(attempt, listing), strict=True):
            if isinstance(frame, FrameError):
                self.skipped.add(name, frame)
            else:
                yield Shot(name, stamp, frame)

    def write(self, out: Path, results: Iterable[tuple[Shot, Frame]]) -> None:
        single = not self.path.is_dir()
        if single and out.suffix.lower() not in IMAGE_SUFFIXES:
            raise RecordingError(f"{out} must end in one of {', '.join(IMAGE_SUFFIXES)}")
        with staged(out, merge=True) as draft:

            def save(result: tuple[Shot, Frame]) -> None:
                shot, frame = result
                source, target = self.folder / shot.name, draft if single else draft / shot.name
                target.parent.mkdir(parents=True, exist_ok=True)
                if frame is shot.frame and source.suffix == target.suffix and _is_jpeg(source):
                    shutil.copyfile(source, target)  # Encoding it again would change it.
                else:
                    target.write_bytes(encode_image(frame, target.suffix))

            for _ in ordered_map(save, results):
                pass


def _is_jpeg(path: Path) -> bool:
    return path.suffix.lower() in (".jpg", ".jpeg")
