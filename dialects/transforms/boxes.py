"""`pydsl-hoist-box-loads` and `pydsl-borrow-loads`: make the reading of boxes cheap."""

from __future__ import annotations

from collections.abc import Callable

from dialects import arith, func, py, scf, ub
from dialects.analysis.accesses import is_buffer
from dialects.analysis.boxes import BoxWrites, Place
from dialects.analysis.invariance import hoist_before, ops_to_hoist
from dialects.analysis.order import ancestor_in, in_order
from dialects.arith.expr import Expr
from dialects.py.boxes import LENGTH
from dialects.py.from_upstream import register_pass
from ir import builder
from ir.core import Op, Value
from ir.interfaces import RegionBranch
from ir.traits import NO_EFFECTS, TERMINATOR
from ir.types import i64, index


def _is_counted(value: Value) -> bool:
    return py.is_box(value) or is_buffer(value)


@register_pass("pydsl-hoist-box-loads")
def hoist_box_loads(module: Op) -> None:
    """Load fields, and the boxes among items, before the loops that cannot change them.

    With its length outside, a loop over a list is a counted one, whose checks can be hoisted.
    """
    writes = BoxWrites(module)
    hoisted: dict[tuple[object, ...], Value] = {}
    for load in module.find(py.BoxLoad):
        if load.position is not None and not _is_counted(load.result):
            continue
        target = None
        for loop in load.ancestors():
            if isinstance(loop, scf.For | scf.While):
                if ops_to_hoist(load.operands, loop) is None or writes.may_write(
                    [loop], Place.of(load)
                ):
                    break
                target = loop
            elif not isinstance(loop, scf.If):
                break
        if target is not None:
            hoist_before(target, load.operands)
            if (key := (target, load.offset, *load.operands)) not in hoisted:
                with builder.before(target, load.location):
                    hoisted[key] = _speculated(load)
            load.replace([hoisted[key]])


def _speculated(load: py.BoxLoad) -> Value:
    """A copy of a load that is safe where it would not have run: the box may be absent."""

    def guarded(is_safe: Expr, build: Callable[[], Value | Op]) -> Value:
        found: Value = scf.if_else(is_safe, build, lambda: ub.Poison(load.type))[0]
        return found

    def checked() -> Value:
        if load.position is None:
            return builder.insert(load.clone()).result
        length = py.BoxLoad(load.box, LENGTH, i64)
        length.attributes = load.attributes
        is_inside = Expr(load.position).compare("ult", arith.resize(length.result, index))
        return guarded(is_inside, lambda: builder.insert(load.clone()))

    if isinstance(load.box.owner, py.NewBox):
        return checked()
    return guarded(Expr(py.BoxAddress(load.box).out) != 0, checked)


@register_pass("pydsl-borrow-loads")
def borrow_loads(module: Op) -> None:
    """Count no reference that is loaded from a place that keeps it for as long as it is used."""
    writes = BoxWrites(module, replacing=True)
    functions = module.find(func.Func)
    # What is borrowed from a reference prolongs its use, so that is decided first.
    for load in reversed(module.find(py.BoxLoad)):
        if _is_counted(load.result):
            place = Place.of(load)
            if not writes.may_write(functions, place):
                load.borrowed = True
            elif (span := _ops_while_used(load)) is not None:
                load.borrowed = not writes.may_write(span, place)


def _ops_while_used(load: py.BoxLoad) -> list[Op] | None:
    """The ops from a load to the last use of its value. None if control flow passes that on."""
    users: set[Op] = set()
    pending = [load.result]
    while pending:
        for user in pending.pop().users:
            if user.traits & TERMINATOR or RegionBranch.of(user):
                return None
            if user not in users and (user.traits & NO_EFFECTS or getattr(user, "borrowed", False)):
                pending += filter(_is_counted, user.results)
            users.add(user)
    ends = [ancestor_in(load.parent, user) for user in users]
    if not ends or None in ends:
        return None
    last, span = in_order(filter(None, ends))[-1], [load.next]
    while span[-1] is not last:
        assert span[-1] is not None
        span.append(span[-1].next)
    # A store counts its value before it releases anything.
    is_handed_over = isinstance(last, py.BoxStore) and last.value is load.result is not last.box
    return [op for op in span[: len(span) - is_handed_over] if op is not None]
