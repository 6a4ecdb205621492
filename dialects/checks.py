"""Checks that the verifiers of several dialects share."""

from __future__ import annotations

from collections.abc import Iterable

from ir.core import Op, Value
from ir.types import Type


def types_of(items: Iterable[Value | Type]) -> list[Type]:
    return [item.type if isinstance(item, Value) else item for item in items]


def require_types(
    op: Op, what: str, given: Iterable[Value | Type], wanted: Iterable[Value | Type], source: str
) -> None:
    """Raise unless the op's `what`, such as its operands, have the types that `source` wants."""
    found, expected = types_of(given), types_of(wanted)
    if found != expected:
        spelled = [", ".join(map(str, types)) for types in (found, expected)]
        raise op.error(f"has {what} of types ({spelled[0]}), but {source} needs ({spelled[1]})")
