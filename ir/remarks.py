"""Optimisation remarks: what a pass did, or why it did not."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import NamedTuple

from ir.location import Location


class Remark(NamedTuple):
    location: Location
    topic: str
    """One word, such as `fusion` or `buffers`."""
    sentence: str
    """The message, in terms of the user's source."""


_collected: ContextVar[list[Remark] | None] = ContextVar("remarks", default=None)


def remark(location: Location, topic: str, sentence: str) -> None:
    collected = _collected.get()
    if collected is not None and (new := Remark(location, topic, sentence)) not in collected:
        collected.append(new)


@contextlib.contextmanager
def collecting() -> Iterator[list[Remark]]:
    """Collect in a list the remarks of the passes that run inside the `with` block."""
    collected: list[Remark] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)
