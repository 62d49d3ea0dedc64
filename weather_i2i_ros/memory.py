"""Process-wide memory settings, for the programs of this package and never its library."""

import ctypes
import platform

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8


def keep_freed_frames() -> None:
    """Have glibc reuse freed frame buffers.

    By default it hands them back to the kernel, and faulting the next frame's pages in costs more
    than translating it.
    """
    if platform.system() == "Linux":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        libc.mallopt(_M_ARENA_MAX, 1)  # Or each thread keeps spare frames of its own.
