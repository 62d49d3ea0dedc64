"""What a file's name says that it is."""

from pathlib import Path

BAG_STORAGE = {
    ".mcap": "mcap",
    ".mcap.zstd": "mcap",
    ".db3": "sqlite3",
    ".db3.zstd": "sqlite3",
    ".bag": "ros1",
    ".bag.active": "ros1",
}
JPEG_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".jpe")
IMAGE_SUFFIXES = (*JPEG_SUFFIXES, ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pnm")
# Pictures that cannot be read here. They are reported as skipped, not passed over in silence.
OTHER_PICTURES = (
    *(".heic", ".heif", ".avif", ".gif", ".apng", ".exr", ".hdr", ".pgm", ".pbm", ".jp2", ".jxl", ".tga"),
    *(".dng", ".cr2", ".cr3", ".nef", ".arw"),
)
WRITABLE_VIDEOS = (".mp4", ".mkv", ".mov", ".avi", ".m4v")
READABLE_VIDEOS = (
    *WRITABLE_VIDEOS,
    *(".webm", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv", ".flv"),
    *(".h264", ".264", ".h265", ".265", ".hevc"),
)


def bag_storage(file: Path) -> str | None:
    return next((storage for ending, storage in BAG_STORAGE.items() if file.name.lower().endswith(ending)), None)


def file_type(file: Path) -> str | None:
    """image, video or bag."""
    suffix = file.suffix.lower()
    if suffix in IMAGE_SUFFIXES or suffix in OTHER_PICTURES:
        return "image"
    return "video" if suffix in READABLE_VIDEOS else "bag" if bag_storage(file) else None
