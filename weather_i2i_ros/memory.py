"""Process-wide memory settings, for the programs of this package and never its library."""

import ctypes
import mmap
import platform
from pathlib import Path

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


def page_out_compiler() -> None:
    """Let go of LLVM's machine code, which is not run again once Numba has loaded the frame pass.

    The pages are read-only copies of a file, so the kernel would bring back any that were needed.
    """
    if platform.system() == "Linux":
        for line in Path("/proc/self/maps").read_text().splitlines():
            addresses, permissions = line.split()[:2]
            if permissions == "r-xp" and line.endswith("libllvmlite.so"):
                start, end = (int(address, 16) for address in addresses.split("-"))
                ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
