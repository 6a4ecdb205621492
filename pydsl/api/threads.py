"""The size of the thread pool."""

from __future__ import annotations

from pydsl.runtime import pool


def set_num_threads(count: int) -> None:
    """Set how many threads a kernel uses, unless it was compiled with `threads=`."""
    pool.shared().threads = pool.checked_count(count)
