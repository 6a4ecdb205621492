"""Parallel loops, and the number of threads."""

from __future__ import annotations

from typing import SupportsIndex

from pydsl.runtime import pool


def prange(*bounds: SupportsIndex) -> range:
    """A `range` whose iterations compiled code may run on several threads at once."""
    return range(*bounds)


def set_num_threads(count: int) -> None:
    """Set how many threads a kernel uses, unless it was compiled with `threads=`."""
    pool.shared().threads = pool.checked_count(count)
