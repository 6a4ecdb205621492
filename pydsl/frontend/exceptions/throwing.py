"""The forms of `raise` that involve an exception which was caught."""

from __future__ import annotations

from typing import Any

from dialects import py, ub
from dialects.py.exceptions import Yield
from ir.core import Block, Region, Value
from ir.types import i1
from pydsl.frontend.context import inside
from pydsl.frontend.exceptions.caught import Caught
from pydsl.frontend.unions.output import throw
from pydsl.frontend.unions.splitting import split
from pydsl.frontend.values import UNBOUND, is_optional


def raise_chained(exception: Any, cause: Any) -> None:
    """`raise exception from cause`. Without a `from`, the cause is `UNBOUND`."""
    if is_optional(cause):
        split(cause, lambda member: raise_chained(exception, member))
        return
    record = _record(exception)
    reason = None if cause is None or cause is UNBOUND else _cause(cause)
    py.Chain(record, reason, has_from=cause is not UNBOUND)
    py.Reraise(record)


def _cause(exception: Any) -> Value:
    """One that is made for the purpose is never raised in Python, so it has no context."""
    if isinstance(exception, Caught):
        return exception.value
    previous = py.Handle(ub.Poison(py.EXCEPTION).result).result
    record = _record(exception)
    py.Handle(previous)
    return record


def _record(exception: Any) -> Value:
    """An exception that has not been raised yet comes to exist by being raised and caught."""
    if isinstance(exception, Caught):
        return exception.value
    with inside(Block()) as block:
        throw(exception)
        Yield()
    return py.Try([i1, py.EXCEPTION], Region([block])).exception
