"""Liveness of loop-carried values."""

from __future__ import annotations

from collections.abc import Iterator

from dialects.scf.common import Yield
from dialects.scf.loops import Condition, For, While
from ir import traits
from ir.core import Op, Value


def is_observed(loop: Op, *values: Value) -> bool:
    """Whether a side effect, or a use of the loop's results, depends on any of these values."""
    seen, pending = set(values), list(values)
    while pending:
        value = pending.pop()
        if value.owner is loop and value.is_used:
            return True
        for user in value.users:
            for receiver in _receivers(user, value):
                if receiver is None:
                    return True
                if receiver not in seen:
                    seen.add(receiver)
                    pending.append(receiver)
    return False


def _receivers(user: Op, value: Value) -> Iterator[Value | None]:
    """The values that a use passes `value` to or computes from it; None if it does more."""
    if not user.regions and not user.traits & traits.TERMINATOR:
        yield from user.results if user.traits & traits.NO_EFFECTS else [None]
        return
    holder = user.parent_op if isinstance(user, Yield | Condition) else user
    first = 3 if isinstance(user, For) else 1 if isinstance(user, Condition) else 0
    for position, operand in enumerate(user.operands, -first):
        if operand is not value:
            continue
        if position < 0 or holder is None:
            yield None
        elif isinstance(holder, For):
            yield holder.carried[position]
            yield holder.results[position]
        elif isinstance(holder, While):
            if isinstance(user, Condition):
                yield holder.results[position]
            region = holder.after if isinstance(user, Condition) else holder.before
            yield region.entry.arguments[position]
        else:
            yield holder.results[position] if isinstance(user, Yield) else None
