"""Decompression that gives what it can of cut data, and is bounded."""

import bz2
import io
from collections.abc import Iterator
from typing import IO, Any

import lz4.frame
import zstandard

from weather_i2i_ros.recordings.bags.records import MAX_RECORD_BYTES

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
DAMAGE = (zstandard.ZstdError, RuntimeError, EOFError, OSError, ValueError)
_PIECE = 16 << 20
_TRUSTED_BYTES = 64 << 20


def zstd_reader(file: IO[bytes]) -> Any:
    return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)


def pieces(stream: Any, size: int) -> Iterator[bytes]:
    """Up to `size` bytes, a piece at a time, so that a damaged length allocates nothing."""
    while size > 0 and (piece := stream.read(min(size, _PIECE))):
        size -= len(piece)
        yield piece


def _check_size(size: int) -> None:
    if size > MAX_RECORD_BYTES:
        raise ValueError(f"a record claims {size:,} bytes, over the limit of {MAX_RECORD_BYTES:,}")


def read_up_to(stream: Any, size: int) -> bytes:
    _check_size(size)
    return b"".join(pieces(stream, size))


def decompress(data: bytes | memoryview, codec: str, size: int = 0) -> bytes | memoryview:
    """`size` is what the container declares, or 0. A large result is measured before any of it is kept."""
    if codec in ("", "none"):
        return data
    _check_size(size)
    if codec == "zstd" and data[:4] == ZSTD_MAGIC:
        _check_size(zstandard.frame_content_size(data))
    limit, total, parts = size or MAX_RECORD_BYTES, 0, []
    for piece in _unpacked(data, codec):
        if (total := total + len(piece)) > limit:
            raise ValueError(f"it unpacks to more than {'its declared' if size else 'the limit of'} {limit:,} bytes")
        if total <= _TRUSTED_BYTES:
            parts.append(piece)
    if total <= _TRUSTED_BYTES:
        return b"".join(parts)
    whole = io.BytesIO()
    whole.writelines(_unpacked(data, codec))
    return whole.getvalue()


def _unpacked(data: bytes | memoryview, codec: str) -> Iterator[bytes]:
    if codec == "zstd":
        yield from pieces(zstd_reader(io.BytesIO(data)), MAX_RECORD_BYTES + 1)
        return
    if codec not in ("bz2", "lz4"):
        raise ValueError(f"compression {codec!r:.20} is not supported")
    stream = bz2.BZ2Decompressor() if codec == "bz2" else lz4.frame.LZ4FrameDecompressor()
    yield stream.decompress(bytes(data), _PIECE)
    while not stream.eof and not stream.needs_input:
        yield stream.decompress(b"", _PIECE)
