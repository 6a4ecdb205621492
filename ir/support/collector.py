"""Keeping Python's cycle collector from rescanning a large module again and again."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def collector_paused(keep: bool = False) -> Iterator[None]:
    """For work that allocates much and frees no cycles, which collections would only slow down.

    With `keep`, the new objects are long-lived, and join the oldest generation without a scan.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # Unfreezing would also release whatever the program itself has frozen.
        if keep and not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()
