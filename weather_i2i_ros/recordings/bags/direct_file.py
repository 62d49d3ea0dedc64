"""A new file that is written past the page cache, where the file system allows it.

Filling the cache with a bag's frames takes more CPU time than translating them, and evicts the bag that is being read.
"""

import errno
import fcntl
import mmap
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from weather_i2i_ros.images.frame import Array

_BUFFER_BYTES = 4 << 20


class DirectFile:
    """One buffer is filled while the other goes to the disk."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb", buffering=0)
        # O_DIRECT wants whole pages, as mmap gives them. NumPy copies without the GIL.
        self._buffer, self._spare = np.frombuffer(mmap.mmap(-1, 2 * _BUFFER_BYTES, mmap.MAP_PRIVATE), np.uint8).reshape(
            2, -1
        )
        self._disk = ThreadPoolExecutor(1, "disk")
        self._writing = self._disk.submit(lambda: None)
        self._written = self._filled = 0
        self._cached = fcntl.fcntl(self._file, fcntl.F_GETFL)
        with suppress(OSError):
            fcntl.fcntl(self._file, fcntl.F_SETFL, self._cached | getattr(os, "O_DIRECT", 0))

    def tell(self) -> int:
        return self._written + self._filled

    def write(self, data: bytes | memoryview) -> int:
        rest = np.frombuffer(data, np.uint8)
        while rest.size:
            count = min(rest.size, _BUFFER_BYTES - self._filled)
            self._buffer[self._filled : self._filled + count] = rest[:count]
            self._filled, rest = self._filled + count, rest[count:]
            if self._filled == _BUFFER_BYTES:
                self._hand_over()
        return len(data)

    def writelines(self, parts: Iterable[bytes | memoryview]) -> None:
        for part in parts:
            self.write(part)

    def flush(self) -> None:
        self._hand_over()
        self._writing.result()

    def close(self) -> None:
        """What has not been flushed is lost."""
        self._disk.shutdown()
        self._file.close()

    def _hand_over(self) -> None:
        self._writing.result()
        self._writing = self._disk.submit(self._store, self._buffer[: self._filled])
        self._buffer, self._spare, self._written, self._filled = self._spare, self._buffer, self.tell(), 0

    def _store(self, rest: Array) -> None:
        while rest.size:
            try:
                count = os.write(self._file.fileno(), rest.data)
            except OSError as error:
                if error.errno != errno.EINVAL:
                    raise
                # The file's end is no whole block, or this file system takes the flag but not the writes.
                fcntl.fcntl(self._file, fcntl.F_SETFL, self._cached)
                count = os.write(self._file.fileno(), rest.data)
            rest = rest[count:]
