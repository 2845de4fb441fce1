"""Requests to glibc's allocator, whose habits cost training time and serving memory."""

import ctypes
import platform
from functools import cache

M_MXFAST, M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = 1, -1, -3, -8  # from malloc.h


def keep_freed_memory() -> None:
    """Otherwise each training step's tensors go back to the kernel, to be faulted in again."""
    if libc := _glibc():
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, 256 << 20)


def keep_the_heap_small() -> None:
    """Otherwise each thread has a heap of its own, and the largest arrays leave holes in them."""
    if libc := _glibc():
        libc.mallopt(M_MMAP_THRESHOLD, 3 << 19)  # any lower, and most steps fault their logits in
        libc.mallopt(M_TRIM_THRESHOLD, 3 << 20)
        libc.mallopt(M_ARENA_MAX, 1)
        libc.mallopt(M_MXFAST, 0)  # or each tensor's allocation stops to merge small free blocks


def return_freed_memory() -> None:
    """Loading a model takes several times what it keeps, and serving leaves holes in the heap."""
    if libc := _glibc():
        libc.malloc_trim(0)


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
