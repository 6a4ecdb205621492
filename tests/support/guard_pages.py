"""Memory next to a page that cannot be touched, so that a load or store past its end faults."""

import ctypes
import mmap
import sys

import numpy as np
from numpy.lib.array_utils import byte_bounds

_FILLER = 0xA5


def _forbid(page):
    start, size = ctypes.c_void_p(page), ctypes.c_size_t(mmap.PAGESIZE)
    if sys.platform == "win32":
        no_access, before = 1, ctypes.c_ulong()
        assert ctypes.windll.kernel32.VirtualProtect(start, size, no_access, ctypes.byref(before))
    else:
        assert ctypes.CDLL(None).mprotect(start, size, 0) == 0


def _between_guards(size):
    inner = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, inner + 2 * mmap.PAGESIZE), np.uint8)
    for guard in (pages, pages[-mmap.PAGESIZE :]):
        _forbid(guard.ctypes.data)
    return pages[mmap.PAGESIZE : -mmap.PAGESIZE]


def after_a_guard(size, address):
    return _between_guards(size)[:size]


def before_a_guard(size, address):
    room = _between_guards(size)
    return room[len(room) - size :]


GUARDED = (after_a_guard, before_a_guard)
"""Allocators: each gives so many bytes, to stand in for those at an address."""


def guarded_copies(values, allocate=after_a_guard):
    """The values, with each array copied next to a guard page, keeping strides and overlaps.

    A copy's `base` holds the gaps between its elements too, so a stray write shows there.
    """
    groups = []
    for array in sorted((v for v in values if isinstance(v, np.ndarray)), key=byte_bounds):
        start, stop = byte_bounds(array) if array.size else (0, 0)
        if array.size and groups and start < groups[-1][1]:
            start, end, others = groups.pop()
            groups.append((start, max(stop, end), [*others, array]))
        else:
            groups.insert(len(groups) if array.size else 0, (start, stop, [array]))
    copies = {}
    for start, stop, arrays in groups:
        room = allocate(stop - start, start)
        room.fill(_FILLER)
        # Through a memoryview, or else `base` would be the whole mapping, with its guard pages.
        base = np.frombuffer(memoryview(room), arrays[0].dtype)
        for array in arrays:
            offset = array.ctypes.data - start if array.size else 0
            copy = np.ndarray(array.shape, array.dtype, base, offset, array.strides)
            copy[...] = array
            copy.flags.writeable = array.flags.writeable
            copies[id(array)] = copy
    return tuple(copies.get(id(value), value) for value in values)
