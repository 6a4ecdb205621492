"""The `py.try` region, and the variables as they stand when an exception leaves it.

A variable that the region assigns and a handler may read has a *slot*, which each assignment
updates. So the code in the region keeps its shape: a counted loop stays one. The slot's type is the
join of all that is assigned, so its updates are put in once the region has been compiled.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, NamedTuple

from dialects import py, scf, ub
from dialects.py.exceptions import Yield
from ir import builder
from ir.core import Block, Op, Region, Value
from ir.types import i1
from pydsl.frontend import flow, lattice, models
from pydsl.frontend.context import current, inside
from pydsl.frontend.exceptions.caught import Caught
from pydsl.frontend.flow import Code, Outcome, Path, Types
from pydsl.frontend.frames import Cell, Frame, Variables
from pydsl.frontend.values import UNBOUND, type_of


class _Assignment(NamedTuple):
    key: Hashable
    value: Any
    mark: Op
    """A placeholder at the point where it happens."""


def protect(
    frame: Frame,
    body: Code,
    on_failure: Callable[[Caught], Outcome],
    on_success: Callable[[Outcome], Outcome] = lambda outcome: outcome,
    needed: Collection[Hashable] = (),
    handling: Caught | None = None,
) -> Outcome:
    """Compile `body` so that an exception in it leads to `on_failure`, which may read `needed`.

    If `body` handles an exception, that becomes the context of any that it raises.
    """
    entry, block = dict(frame.variables), Block()
    outcome, assignments = _watching(frame, body, block, needed)
    if not any(map(py.may_fail, block)):
        flow.splice(block)
        return on_success(outcome)
    join = flow.Join(frame, [outcome], {})
    with inside(block):
        yielded = Yield(join.send(outcome)).values
    types, slots = _make_slots(frame, entry, assignments)
    previous = None if handling is None else py.Handle(handling.value).result
    op = py.Try([i1, py.EXCEPTION, *(value.type for value in yielded)], Region([block]))
    if previous is not None:
        py.Handle(previous)
    # Emptying a slot, on either path, ends its hold on a buffer.
    kept = _exchange(slots, models.undefined(*types.values()))

    def failed() -> Outcome:
        frame.variables = entry | flow.rebuild(types, iter(kept))
        return on_failure(Caught(op.exception))

    frame.variables = entry
    has_failed = op.failed if outcome else True
    return flow.branch(frame, has_failed, failed, lambda: on_success(join.receive(iter(op.values))))


def _watching(
    frame: Frame, body: Code, block: Block, needed: Collection[Hashable]
) -> tuple[Outcome, list[_Assignment]]:
    """Compile code into a block, and find the assignments that an exception may follow."""
    found: list[_Assignment] = []

    def watch(assigner: Frame, key: Hashable, value: Any) -> None:
        if key in needed and (assigner is frame or isinstance(key, Cell)):
            found.append(_Assignment(key, value, ub.Poison(i1)))

    current().watchers.append(watch)
    try:
        with inside(block):
            outcome = flow.attempt(body)
    finally:
        current().watchers.pop()
    # The others are in drafts that were thrown away.
    ops = set(block.walk()) if found else ()
    seen = []
    for each in (each for each in found if each.mark in ops):
        if _is_final(each.mark):
            each.mark.erase()
        else:
            seen.append(each)
    return outcome, seen


def _is_final(mark: Op) -> bool:
    """Whether nothing can fail from here to the end of the region."""
    for place in (mark, *mark.ancestors()):
        if place is not mark and not isinstance(place, scf.If):
            return False
        op = place.next
        while op is not None:
            if py.may_fail(op):
                return False
            op = op.next
    return True


def _make_slots(
    frame: Frame, entry: Variables, assignments: Sequence[_Assignment]
) -> tuple[Types, list[Value]]:
    """Give each of the variables' leaves a slot, with its value at first and after each change."""
    types: Types = {}
    slots: list[Value] = []
    for key in dict.fromkeys(each.key for each in assignments):
        own = [each for each in assignments if each.key == key]
        values = [entry.get(key, UNBOUND), *(each.value for each in own)]
        joined = functools.reduce(lattice.join, map(type_of, values))
        type = types[key] = lattice.leaving(lattice.settled(frame, joined))
        initial = Path(entry).flatten({key: type})
        places = [py.Slot().result for _ in initial]
        for place in places:
            flow.name_value(place, key, ".slot")
        _exchange(places, initial)
        for each in own:
            with builder.before(each.mark):
                _exchange(places, models.flatten(each.value, type))
            each.mark.erase()
        slots += places
    return types, slots


def _exchange(slots: Sequence[Value], values: Sequence[Value]) -> list[Value]:
    return [py.Exchange(slot, value).old for slot, value in zip(slots, values, strict=True)]
