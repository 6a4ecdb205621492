"""Iterators that are kept: generators, `zip` and the like, suspended between their items."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pydsl.language.boxes import Family
from pydsl.language.types import INT

ITEM, STATE, RESUME, PHASE = "item", "_state", "_resume", "_phase"


class iterator(Iterator[Any]):
    """The class of them all, as messages name it."""


class Iterators(Family, of=[iterator]):
    """The latest item, where to go on, the function that does, and whether it has begun or ended.

    Its variables follow.
    """

    fields = {ITEM: None, STATE: INT, RESUME: INT, PHASE: INT}
    stays_inside = "a kernel cannot give an iterator to Python"
