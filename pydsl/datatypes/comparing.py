"""Sequences compared an item at a time, in the DSL, where comparing has effects or can fail."""

from __future__ import annotations

from typing import Any


def is_equal(item: Any, wanted: Any) -> Any:
    """`==` as containers apply it: an object is equal to itself."""
    return (item,) == (wanted,)


def are_equal(first: Any, second: Any) -> Any:
    if len(first) != len(second):
        return False
    return all(is_equal(a, b) for a, b in zip(first, second, strict=False))


def compare(first: Any, second: Any, relation: Any) -> Any:
    """The order of the first items that differ. Later ones need not even be comparable."""
    for a, b in zip(first, second, strict=False):
        if not is_equal(a, b):
            return relation(a, b)
    return relation(len(first), len(second))


def contains(items: Any, wanted: Any) -> Any:
    return any(is_equal(item, wanted) for item in items)
