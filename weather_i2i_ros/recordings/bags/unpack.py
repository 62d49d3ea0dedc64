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
_PIECE = 1 << 20


def zstd_reader(file: IO[bytes]) -> Any:
    return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)


def pieces(stream: Any, size: int) -> Iterator[bytes]:
    """Up to `size` bytes, a piece at a time, so that a damaged length allocates nothing."""
    while size > 0 and (piece := stream.read(min(size, 16 * _PIECE))):
        size -= len(piece)
        yield piece


def read_up_to(stream: Any, size: int) -> bytes:
    if size > MAX_RECORD_BYTES:
        raise ValueError(f"a record claims {size:,} bytes, over the limit of {MAX_RECORD_BYTES:,}")
    return b"".join(pieces(stream, size))


def decompress(data: bytes | memoryview, codec: str) -> bytes | memoryview:
    if codec in ("", "none"):
        return data
    if codec == "zstd":
        return read_up_to(zstd_reader(io.BytesIO(data)), MAX_RECORD_BYTES)
    if codec == "bz2":
        return bz2.BZ2Decompressor().decompress(data, MAX_RECORD_BYTES)
    if codec == "lz4":
        stream, parts = lz4.frame.LZ4FrameDecompressor(), [b""]
        parts[0] = stream.decompress(bytes(data), 16 * _PIECE)
        while not stream.eof and not stream.needs_input and len(parts) * 16 * _PIECE < MAX_RECORD_BYTES:
            parts.append(stream.decompress(b"", 16 * _PIECE))
        return b"".join(parts)
    raise ValueError(f"compression {codec!r:.20} is not supported")
