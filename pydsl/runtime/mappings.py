"""Whether two arrays at different addresses are the same bytes of a mapped file."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np

from pydsl import system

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
        known = _origins[mapping] = (len(mapping), *(system.mapped_file(low) or (None, 0)))
    _, file, start = known
    return file, low - start, high - start
