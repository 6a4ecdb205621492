"""Printing and raising text that shows unions and variants. Each member has its own spelling."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pydsl.frontend import text
from pydsl.frontend.text import Interpolation, Text, Thrown
from pydsl.frontend.unions import splitting
from pydsl.frontend.unions.model import converted
from pydsl.frontend.values import UnionValue, Variant
from pydsl.language.unions import scalar_of

_CASES_IN_ONE_WRITE = 16


def write(line: str | Text) -> None:
    """Emit a write to `sys.stdout`. With many unions, it takes several."""
    pieces = line.pieces if isinstance(line, Text) else ()
    if len(pieces) > 1 and splitting.count_cases(_undecided([line])) > _CASES_IN_ONE_WRITE:
        write(Text(pieces[: len(pieces) // 2]))
        write(Text(pieces[len(pieces) // 2 :]))
    else:
        _for_each_case([line], text.write)


def throw(exception: Thrown) -> None:
    if splitting.count_cases(_undecided(exception.arguments)) > splitting.MAX_CASES:
        raise splitting.too_many_cases()
    _for_each_case(exception.arguments, lambda *given: text.throw(Thrown(exception.cls, given)))


def _for_each_case(values: Sequence[Any], emit: Callable[..., None]) -> None:
    if not (found := _undecided(values)):
        emit(*values)
        return

    def use(member: Any) -> None:
        _for_each_case([_given(value, found[0], member) for value in values], emit)

    splitting.split(found[0], use)


def _undecided(values: Sequence[Any]) -> list[UnionValue | Variant]:
    return list(dict.fromkeys(found for value in values for found in _shown(value)))


def _shown(value: Any) -> Iterator[UnionValue | Variant]:
    if isinstance(value, UnionValue | Variant):
        yield value
    for field in value.held() if isinstance(value, Text) else ():
        yield from () if _is_spelled_alike(field) else _shown(field.value)
        yield from _shown(field.spec)


def _is_spelled_alike(field: Interpolation) -> bool:
    """Whether the field shows a union whose converted number gives the text of every member."""
    number, conversion, spec = field
    if not (isinstance(number, UnionValue) and number.union.is_lossless and isinstance(spec, str)):
        return False
    types = [scalar_of(member) for member in number.union.members]
    if not conversion and spec.endswith(tuple("efg%")):
        return number.type.kind != "c"
    is_integer = all(type.kind in "iu" for type in types)
    is_double = all(type.dtype == float for type in types)
    return conversion in ("", "s") and (is_integer or is_double)


def _given(value: Any, chosen: UnionValue | Variant, member: Any) -> Any:
    """A value, or its text, once it is known which member one of its parts is."""
    if not isinstance(value, Text):
        return member if value is chosen else value

    def spelled(field: Interpolation) -> str | Text:
        own = converted(field.value) if _is_spelled_alike(field) else field.value
        own, spec = (_given(part, chosen, member) for part in (own, field.spec))
        return text.formatted_at_once(own, field.conversion, spec)

    return text.concatenate([p if isinstance(p, str) else spelled(p) for p in value.pieces])
