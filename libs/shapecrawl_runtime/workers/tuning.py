"""Tuning a process's memory: glibc's allocator and Python's garbage collector."""

import ctypes
import gc
import platform

# From malloc.h.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def share_one_heap() -> None:
    """Or glibc lets each thread keep the most that it ever needed. Call it before the threads start."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_ARENA_MAX, 1)
        # Left alone, these rise with the largest block so far, and such blocks then leave holes in the heap.
        libc.mallopt(_MMAP_THRESHOLD, 2**20)
        libc.mallopt(_TRIM_THRESHOLD, 4 * 2**20)


def collect_less_often() -> None:
    """For a process that makes many objects and few cycles."""
    gc.set_threshold(20_000, 10, 10)
