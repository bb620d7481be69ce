"""Keeping freed memory for reuse, since faulting in a block's pages costs more than filling it."""

from __future__ import annotations

import ctypes
import platform

# From glibc's malloc.h.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4


def keep_freed_memory(total: int = 2**31 - 1, largest: int | None = None) -> None:
    """Have malloc, if it is glibc's, keep `total` bytes, in blocks up to `largest` or any size."""
    if platform.libc_ver()[0] != "glibc":
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_TRIM_THRESHOLD, total)
    if largest is None:
        mallopt(M_MMAP_MAX, 0)
    else:
        mallopt(M_MMAP_THRESHOLD, largest)
