"""Whether two arrays at different addresses are the same bytes of a mapped file."""

from __future__ import annotations

import contextlib
import weakref
from typing import Any

import numpy as np

_origins: weakref.WeakKeyDictionary[Any, tuple[int, object, int]] = weakref.WeakKeyDictionary()
"""For each `mmap`, its length, its file, and the address that the file's first byte would have."""


def share_bytes(first: Any, first_map: Any, second: Any, second_map: Any) -> bool:
    """Each array lies in the `mmap` after it. Where the system does not tell, they may."""
    pairs = (first, first_map), (second, second_map)
    (file, low, high), (other, other_low, other_high) = (_span(*pair) for pair in pairs)
    if file is None or other is None:
        return True
    return file == other and low < other_high and other_low < high


def _span(array: Any, mapping: Any) -> tuple[object, int, int]:
    low, high = np.lib.array_utils.byte_bounds(array)
    # Only `resize` moves a map.
    if (known := _origins.get(mapping)) is None or known[0] != len(mapping):
        known = _origins[mapping] = (len(mapping), *_origin(low))
    _, file, start = known
    return file, low - start, high - start


def _origin(address: int) -> tuple[object, int]:
    with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as regions:
        for region in regions:
            bounds, _, offset, device, inode, *_ = region.split()
            start, end = (int(bound, 16) for bound in bounds.split(b"-"))
            if start <= address < end:
                # Memory without a file has inode 0, and is shared with no other region.
                return (device, int(inode) or -start), start - int(offset, 16)
    return None, 0
