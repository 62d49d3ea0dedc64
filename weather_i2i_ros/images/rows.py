"""The rows in a sensor_msgs/Image's bytes, where its header accounts for them."""

from typing import Any

import numpy as np

from weather_i2i_ros.errors import FrameError
from weather_i2i_ros.images.frame import Array

MAX_TRAILER_SHARE = 0.05  # Some cameras put a little metadata after the picture.
_SAMPLED_ROWS = 16


def read_rows(image: Any, channels: int, dtype: np.dtype[Any], planar: bool = False) -> Array:
    """(rows, width × channels), without padding and in this machine's byte order.

    Spare bytes that are not blank may be the picture itself under a wrong encoding or size, so much of them is refused.
    """
    rows, pixel_bytes = image.height * 3 // 2 if planar else image.height, channels * dtype.itemsize
    data, step, row_bytes = np.frombuffer(image.data, np.uint8), image.step, image.width * pixel_bytes
    described = f"{image.width}×{image.height} {image.encoding}"
    if step < row_bytes:  # Some drivers leave it 0, or count pixels; the length still tells.
        if data.size % rows or data.size < rows * row_bytes:
            raise FrameError(f"step {step} and {data.size:,} bytes do not fit {described}")
        step = data.size // rows
    needed = rows * step
    if data.size < needed:
        raise FrameError(f"{described} with step {step} needs {needed:,} bytes, got {data.size:,}")
    trailer = data[needed:]
    # Where a padded luma plane ends, no field says. Chroma is never 0, so only zeros prove that none lies further on.
    if trailer.any() if planar else trailer.size > MAX_TRAILER_SHARE * needed and not _blank(trailer):
        cause = "its planes are padded" if planar else "its size or encoding is wrong"
        raise FrameError(f"{described} with step {step} needs {needed:,} bytes, got {data.size:,}: {cause}")
    table = data[:needed].reshape(rows, step)
    if step > row_bytes:
        sampled, room = table[:: max(1, rows // _SAMPLED_ROWS)], step // image.width
        doubtful = room > pixel_bytes or step != image.step
        spare = sampled[:, row_bytes : room * image.width if room > pixel_bytes else step]
        if doubtful and not (_blank(spare) or (channels >= 3 and _repeats(sampled[:, :row_bytes], pixel_bytes, room))):
            raise FrameError(
                f"{described} has rows of {step:,} bytes, not {row_bytes:,}: its width or encoding is wrong"
            )
    table = table[:, :row_bytes]
    if dtype.itemsize == 1:
        return table
    return np.require(
        np.ascontiguousarray(table).view(dtype.newbyteorder(">" if image.is_bigendian else "<")), dtype, "A"
    )


def _blank(spare: Array) -> bool:
    return bool(spare.min() == spare.max())


def _repeats(rows: Array, period: int, rival: int) -> bool:
    """Whether bytes `period` apart are clearly more alike than those `rival` apart, as in pixels of that size."""
    if rows.shape[1] <= rival:
        return False
    ours, theirs = (np.abs(rows[:, lag:].astype(np.int16) - rows[:, :-lag]).mean() for lag in (period, rival))
    return bool(ours < 0.8 * theirs)
