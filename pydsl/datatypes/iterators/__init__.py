"""Iterators that are kept: generators, `zip` and the like, suspended between their items."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pydsl.language.boxes import Family
from pydsl.language.types import INT

ITEM, STATE, RESUME = "item", "_state", "_resume"


class iterator(Iterator[Any]):
    """The class of them all, as messages name it."""


class Iterators(Family, of=[iterator]):
    """The latest item, where to go on, and the function that does. Its variables follow."""

    fields = {ITEM: None, STATE: INT, RESUME: INT}
    stays_inside = "a kernel cannot give an iterator to Python"
