"""Memory next to a page that cannot be touched, so that a load or store past its end faults."""

import ctypes
import mmap

import numpy as np

_protect = ctypes.CDLL(None).mprotect
_protect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
_NO_ACCESS = 0


def _between_guards(size):
    inner = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, inner + 2 * mmap.PAGESIZE), np.uint8)
    for guard in (pages, pages[-mmap.PAGESIZE :]):
        assert _protect(guard.ctypes.data, mmap.PAGESIZE, _NO_ACCESS) == 0
    return pages[mmap.PAGESIZE : -mmap.PAGESIZE]


def after_a_guard(size, address):
    return _between_guards(size)[:size]


def before_a_guard(size, address):
    room = _between_guards(size)
    return room[len(room) - size :]


GUARDED = (after_a_guard, before_a_guard)
"""Allocators for `pydsl.comparison.Copies`."""
