"""The lattice of types: which one a variable has where paths meet."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from dialects import arith
from ir.core import Value
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import current, is_visible, pure
from pydsl.frontend.frames import Frame, innermost
from pydsl.frontend.members import collapsed, members_of, run_time, unite
from pydsl.frontend.models import flatten, leaf_types, unflatten
from pydsl.frontend.numbers import negate
from pydsl.frontend.values import (
    UNBOUND,
    Bound,
    Conflict,
    MaybeType,
    Number,
    Symbolic,
    UnionValue,
    active_heap,
    class_of,
    describe,
    is_known,
    is_made_function,
    is_number,
    parts,
    type_of,
)
from pydsl.language.captures import is_instance
from pydsl.language.strings import STRINGS, StringType
from pydsl.language.types import (
    ANY,
    ArrayType,
    BoxType,
    Bundle,
    Constant,
    Lattice,
    OptionalType,
    Scalar,
    Type,
    datatype_of,
)
from pydsl.language.unions import VariantType

T = TypeVar("T")
MAY_DIFFER = "only numbers, None and a few kinds of array or object may stand in for each other"
MAX_MEMBERS = 4
"""Of a variant. It also stops a rank that grows with every pass of a loop."""
MAX_CLASSES = 16
"""Of a variant, if all but a few are boxes."""
_BOX = -2
SAME: Any = object()
"""An extent that equals whichever it is joined with."""


def map_extents(type: Type, change: Callable[[Any], Any]) -> Type:
    def reshape(part: Type) -> Type:
        if not isinstance(part, ArrayType):
            return part
        return dataclasses.replace(part, shape=tuple(map(change, part.shape)))

    return type.map(reshape)


def widen(type: Type) -> Type:
    """The type with run-time values in place of the constants that can be."""
    return type.map(lambda part: part if _is_huge(part) else _run_time_type(part))


def _is_huge(type: Type) -> bool:
    value = type.value if isinstance(type, Constant) else None
    return isinstance(value, int) and not facts.INT_MIN <= value <= facts.INT_MAX


def _run_time_type(given: Type) -> Type:
    if not isinstance(given, Constant):
        return given
    value = given.value
    if datatype := datatype_of(type(value)):
        return datatype.of(value)
    return run_time(given) if is_number(value) else given


def forget(extent: Any) -> Any:
    """Generalise an extent: keep only whether it may be 1."""
    if isinstance(extent, int | Value):
        return ANY if facts.may_be_one(extent) else None
    return ANY if extent is SAME or (extent or "").startswith(ANY) else None


def leaving(type: Type) -> Type:
    """The type of a value once it is out of the block that has just been closed."""

    def outside(part: Type) -> Type:
        if isinstance(part, Constant) and not stays_valid(part.value):
            return Conflict(part, Constant(UNBOUND))
        return part

    type = map_extents(
        type, lambda e: forget(e) if isinstance(e, Value) and not is_visible(e) else e
    )
    return type.map(outside)


def stays_valid(value: Any) -> bool:
    """Whether a value is made only of what is visible at the insertion point."""
    held = (each for part in parts(value) if isinstance(part, Symbolic) for each in part.held())
    return all(is_visible(each) if isinstance(each, Value) else stays_valid(each) for each in held)


def join(first: Type, second: Type) -> Type:
    """The type of a variable that two paths give these types."""
    joined = _join(first, second)
    if isinstance(joined, Conflict) and (heap := active_heap.get()):
        boxed = heap.joinable(first, second)
        return joined if boxed == (first, second) else _join(*boxed)
    return joined


def _join(first: Type, second: Type) -> Type:
    if isinstance(first, Conflict) or isinstance(second, Conflict):
        return first if isinstance(first, Conflict) else second
    if isinstance(first, Constant) and first == second:
        return first
    if inner := _join_present((first, second), MaybeType, UNBOUND):
        return inner if isinstance(inner, Conflict) else MaybeType(inner)
    if (these := members_of(first)) and (those := members_of(second)):
        return unite((*these, *those)) or Conflict(first, second)
    if variant := _join_variants(first, second):
        return variant
    a, b = (_run_time_type(_range_in_parts(type)) for type in (first, second))
    if inner := _join_present((a, b), OptionalType, None):
        inner = widen(inner)
        is_value = leaf_types(inner) or _function_name(inner) or inner.children()
        return OptionalType(inner) if is_value else Conflict(first, second)
    return (type(a) is type(b) and a.join(b, _LATTICE)) or Conflict(first, second)


def _range_in_parts(type: Type) -> Type:
    """A constant range as the record that one with run-time bounds is."""
    if not (isinstance(type, Constant) and isinstance(type.value, range)):
        return type
    names = "start", "stop", "step"
    return Bundle(tuple(Constant(getattr(type.value, name)) for name in names), range, names)


def _join_variants(first: Type, second: Type) -> Type | None:
    """The join of arrays, numbers and boxes that are not all of one kind."""
    by_kind: dict[Any, list[Type]] = {}
    for type in (first, second):
        for member in type.members if isinstance(type, VariantType) else [type]:
            by_kind.setdefault(_kind(member), []).append(member)
    if None in by_kind or not 1 < len(by_kind) <= MAX_CLASSES:
        return None
    if sum(rank != _BOX for rank, _ in by_kind) > MAX_MEMBERS:
        return None
    members = [widen(functools.reduce(join, by_kind[kind])) for kind in sorted(by_kind)]
    return None if Conflict in map(class_of, members) else VariantType(tuple(members))


def _kind(type: Type) -> tuple[int, str] | None:
    """What tells the members of a variant apart. None for a type that cannot be one."""
    if isinstance(type, ArrayType):
        return type.ndim, type.dtype.str
    if isinstance(type, BoxType | StringType):
        return _BOX, f"{type.cls.__module__}.{type.cls.__qualname__}"
    if name := _function_name(type):
        return _BOX, name
    return (-1, "") if members_of(type) else None


def _function_name(type: Type) -> str | None:
    """Without boxes, functions stay apart, so that what chooses among them becomes a constant."""
    if active_heap.get() is None:
        return None
    if is_made_function(type):
        lengths = [len(each.children()) for each in type.items[1:] if type.cls is not Bound]
        first = type.items[0]
        inner = _named(first.value) if isinstance(first, Constant) else _function_name(first)
        return f"{type.cls.__name__} {inner} {lengths}"
    value = type.value if isinstance(type, Constant) else None
    return _named(value) if callable(value) and not is_instance(value) else None


def _named(function: Any) -> str:
    """The name comes first, so that the order of a variant's members is the same in each run."""
    return f"{getattr(function, '__qualname__', None) or function!r} {id(function)}"


def positions_in(variant: VariantType, members: Sequence[Type]) -> list[int]:
    """Where the members of another variant, or one type, are in a wider one."""
    kinds = list(map(_kind, variant.members))
    if list(map(_kind, members)) == kinds:
        return list(range(len(kinds)))
    return [kinds.index(_kind(_as_member(each))) for each in members]


def _as_member(given: Type) -> Type:
    if isinstance(given, Constant):
        return STRINGS.get(type(given.value), given)
    return BoxType(tuple, 0) if isinstance(given, Bundle) and given.cls is tuple else given


def differ_in_kind(first: Type, second: Type) -> bool:
    """Whether two types have other classes of number, or arrays of other dtypes or ranks."""

    def kinds(type: Type) -> list[object]:
        leaves = widen(collapsed(type)).leaves()
        return [_kind(leaf) if isinstance(leaf, ArrayType) else leaf for leaf in leaves]

    is_wrapped = any(isinstance(type, MaybeType | OptionalType) for type in (first, second))
    if is_wrapped or first == second:
        return False
    these, those = kinds(first), kinds(second)
    return bool(these and those) and these != those


def _join_present(types: Sequence[Any], wrapper: type[Any], absent: object) -> Type | None:
    """If either type may be the constant `absent`, the join of all else that they may be."""
    present = [t for t in types if not (isinstance(t, Constant) and t.value is absent)]
    if len(present) == 2 and wrapper not in map(type, present):
        return None
    inner: list[Type] = [t.inner if isinstance(t, wrapper) else t for t in present]
    return functools.reduce(join, inner)


def _join_items(a: Type, b: Type) -> Type | None:
    return None if isinstance(joined := join(a, b), Conflict) else joined


def _join_extents(a: Any, b: Any) -> Any:
    if a is SAME or b is SAME:
        return b if a is SAME else a
    if a == b or (isinstance(a, Value) and isinstance(b, Value) and facts.same_extent(a, b)):
        return a
    return forget(a) or forget(b)


_LATTICE = Lattice(_join_items, _join_extents)


def _without_variants(type: Type) -> Type:
    """A conflict, if any part of the type is a variant."""
    variants = (part for part in type.walk() if isinstance(part, VariantType))
    return next((Conflict(v.members[0], v.members[1]) for v in variants), type)


def settled(frame: Frame, type: Type) -> Type:
    """The type that a join has in this frame."""
    return type if frame.has_unions else collapsed(_without_variants(type))


def collapse(number: Any, type: Scalar | None = None) -> Any:
    """A union as one type, by default its members' common one. A Python int must fit it."""
    if not isinstance(number, UnionValue):
        return number
    target: Any = type or collapsed(number.union)
    return Number(flatten(number, target)[0], target)


def single(joined: T) -> T:
    """The value, or the type, of an expression whose paths have met, unless they conflict."""
    if isinstance(joined, Conflict):
        raise CompileError(
            f"this is either {spell(joined.first)} or {spell(joined.second)}",
            help=f"{MAY_DIFFER}, so make both sides alike",
        )
    return joined


def select(condition: bool | Value, chosen: Any, otherwise: Any) -> Any:
    """One of two values that are both computed already, in their joined type."""
    if isinstance(condition, bool):
        return chosen if condition else otherwise
    type = single(settled(innermost.get(), join(type_of(chosen), type_of(otherwise))))
    if differ_in_kind(type_of(chosen), type_of(otherwise)):
        current().numbers.need_known(condition)
    pairs = zip(
        flatten(chosen, type, condition), flatten(otherwise, type, negate(condition)), strict=True
    )
    return unflatten(type, iter([pure(arith.Select(condition, a, b)) for a, b in pairs]))


def pick(items: Sequence[Any], position: Value) -> Any:
    """The item at a run-time position, in the joined type of all the items."""
    if isinstance(known := arith.constant_value(position), int) and 0 <= known < len(items):
        return items[known]
    if isinstance(functools.reduce(join, map(type_of, items)), Conflict):
        raise CompileError(
            f"the items of {describe(tuple(items))} have no common type, "
            "so which one is taken must be known at compile time",
            help="use a constant index, or loop over the tuple itself",
        )
    chosen = items[-1]
    for place in reversed(range(len(items) - 1)):
        here = pure(arith.CmpI("eq", position, facts.index_value(place)))
        chosen = select(here, items[place], chosen)
    return chosen


def spell(type: Type) -> str:
    """A type in the words of an error message."""
    if isinstance(type, MaybeType):
        return spell(type.inner)
    if isinstance(type, Constant) and not is_known(type.value):
        return describe(type.value)
    if isinstance(type, Constant) and type.value is UNBOUND:
        return "unassigned"
    return str(map_extents(type, lambda extent: None))
