"""Process-wide memory settings, for the programs of this package and never its library."""

import ctypes
import mmap
import platform

_M_TRIM_THRESHOLD = -1
_M_TOP_PAD = -2
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8
_HUGE_HEAP_BYTES = 1 << 30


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


def use_huge_pages() -> None:
    """Have the heap's next gigabyte come in 2 MB pages, where the kernel gives those only on request.

    The middleware's frame buffers are then a sixth faster to copy. Memory is still taken only as it is touched.
    """
    if platform.system() == "Linux":
        libc = ctypes.CDLL(None)
        libc.sbrk.restype = libc.malloc.restype = ctypes.c_void_p
        start = libc.sbrk(ctypes.c_ssize_t(0)) // mmap.PAGESIZE * mmap.PAGESIZE
        libc.mallopt(_M_TOP_PAD, _HUGE_HEAP_BYTES)
        libc.free(ctypes.c_void_p(libc.malloc(ctypes.c_size_t(16 << 20))))  # The heap grows, and by its padding too.
        size = libc.sbrk(ctypes.c_ssize_t(0)) - start
        libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), mmap.MADV_HUGEPAGE)
