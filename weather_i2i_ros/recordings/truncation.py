"""Whether a video file ends before its container says that it does. FFmpeg just stops there."""

from pathlib import Path
from typing import BinaryIO

_TS_PACKET_BYTES = 188, 192, 204


def is_cut_short(path: Path, format_name: str) -> bool:
    size = path.stat().st_size
    if format_name == "mpegts":
        return all(size % packet for packet in _TS_PACKET_BYTES)
    with path.open("rb") as file:
        if format_name == "avi":
            return _riff_is_cut(file, size)
        return format_name.startswith("matroska") and _ebml_is_cut(file, size)


def _riff_is_cut(file: BinaryIO, size: int) -> bool:
    """A recorder fills in each part's length when it closes the part."""
    while (head := file.read(8))[:4] == b"RIFF":
        length = int.from_bytes(head[4:], "little")
        if not length or file.seek(length, 1) > size:
            return True
        file.seek(length % 2, 1)
    return False


def _ebml_is_cut(file: BinaryIO, size: int) -> bool:
    """Steps over each element, or into it where a live recording left its length open."""
    while (head := file.read(12)) and head[0]:
        id_bytes = 9 - head[0].bit_length()
        length_bytes = 9 - head[id_bytes].bit_length() if id_bytes < len(head) else 1
        field, unknown = head[id_bytes : id_bytes + length_bytes], (1 << 7 * length_bytes) - 1
        length = int.from_bytes(field, "big") & unknown
        end = file.tell() - len(head) + id_bytes + length_bytes + (0 if length == unknown else length)
        if end > size:
            return True
        file.seek(end)
    return False
