"""Compiling a use once for each member of a union, a variant or an optional."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ir.core import Value
from pydsl.errors import CompileError
from pydsl.frontend import flow, lattice
from pydsl.frontend.context import call
from pydsl.frontend.frames import innermost
from pydsl.frontend.numbers import truth
from pydsl.frontend.text import Text, is_plain
from pydsl.frontend.unions.model import has_tag, member
from pydsl.frontend.values import (
    Bound,
    Conflict,
    Number,
    OrNone,
    UnionValue,
    Variant,
    active_heap,
    parts,
)
from pydsl.language.types import BOOL
from pydsl.language.unions import TAG

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]
MAX_CASES = 256


def found_in(value: Any, cls: Any) -> list[Any]:
    """The instances of a class in nested tuples, lists and slices, without repeats."""
    found = parts(value, lambda part: not isinstance(part, tuple | list | slice))
    return list(dict.fromkeys(part for part in found if isinstance(part, cls)))


def with_each(change: Callable[[Any], Any], function: Any, args: Any, kwargs: Keywords) -> Any:
    """Compile a call with `change` applied to all that `found_in` could find in its arguments."""
    keywords = {name: replaced(value, change) for name, value in kwargs.items()}
    return call(function, *replaced(args, change), **keywords)


def replaced(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, slice):
        return slice(*replaced((value.start, value.stop, value.step), change))
    if not isinstance(value, tuple | list):
        return change(value)
    items = [replaced(item, change) for item in value]
    if all(new is old for new, old in zip(items, value, strict=True)):
        return value
    if isinstance(value, tuple):
        return tuple.__new__(type(value), items)
    if (heap := active_heap.get()) and (origins := heap.origins_of(value)):
        heap.note(items, origins)  # If the call changes it, the original has to be a box.
    return items


def cases_of(value: UnionValue | Variant) -> Sequence[Any]:
    """What the value is for each of its tags."""
    if isinstance(value, Variant):
        return value.members
    return [member(value, position) for position in range(len(value.union.members))]


def split(value: UnionValue | Variant | OrNone, use: Callable[[Any], Any]) -> Any:
    """Branch on which member the value is, and join what `use` gives for each."""
    if isinstance(value, OrNone):
        sides = partial(use, value.value), partial(use, None)
        return flow.choose(innermost.get(), truth(value.is_present), *sides)
    tag = value.tag.value if isinstance(value, Variant) else value.tag
    return by_tag(tag, [partial(use, case) for case in cases_of(value)])


def by_tag(tag: Value, uses: Sequence[Callable[[], Any]]) -> Any:
    """Branch on a tag. Results that have no join, such as classes, stay apart as a variant."""
    results: dict[int, Any] = {}

    def run(position: int) -> Any:
        return results.setdefault(position, uses[position]())

    def from_position(first: int) -> Any:
        if first == len(uses) - 1:
            return run(first)
        sides = partial(run, first), partial(from_position, first + 1)
        return flow.either(innermost.get(), truth(Number(has_tag(tag, first), BOOL)), *sides)

    value = from_position(0)
    if isinstance(value, Conflict) and all(map(_outlives_branch, results.values())):
        unreached = next(iter(results.values()))
        return Variant(Number(tag, TAG), tuple(results.get(k, unreached) for k in range(len(uses))))
    return lattice.single(value)


def _outlives_branch(value: Any) -> bool:
    is_data = all(is_plain(part) or isinstance(part, Number | Text) for part in parts(value))
    return (is_data or isinstance(value, Bound)) and lattice.stays_valid(value)


def count_cases(values: Sequence[UnionValue | Variant]) -> int:
    count = 1
    for value in values:
        count *= len(cases_of(value))
    return count


def too_many_cases() -> CompileError:
    return CompileError(
        f"the types of these values depend on the path taken, in over {MAX_CASES} ways",
        help="convert some of them first, with `float(...)` or `int(...)`",
    )
