"""Boxes: the reference-counted objects behind lists, dicts, strings and instances.

A box is a record of *fields*. It may also have *items*, which are records of `stride` bytes each,
and then its first fields are `LENGTH`, `CAPACITY` and `ITEMS`. No box shares memory with an array.
A box, or a memref, that is stored in a box is kept alive by it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from dialects import func
from dialects.py.interfaces import MayRaise
from ir import kinds
from ir.core import Op, Value
from ir.elements import DenseElementsAttr
from ir.fields import flag, operand, optional_operand, prop, result, result_type
from ir.interfaces import Access, Effect, MemoryEffects
from ir.types import FunctionType, Type, i64, index

LENGTH, CAPACITY, ITEMS = 0, 8, 16
"""Offsets: of how many items there are, of how many there is room for, and of their address."""


class BoxType(Type, name="py.box"):
    """A reference to a box."""


box = BoxType()


class BoxOp(Op, MemoryEffects):
    """The base of the ops that use the memory of boxes, and that of no array."""

    def effects(self) -> Iterable[Effect]:
        return Effect(Access.READ), Effect(Access.WRITE)


class NewBox(BoxOp, MayRaise, name="py.new_box"):
    """Allocate a box whose fields are zeros, and that has room for `capacity` items.

    The lists have the offset of each box in the fields and in an item, and 1 more than that of
    each memref.
    """

    capacity: Value = operand(index)
    size: int = prop(kinds.I64)
    stride: int = prop(kinds.I64)
    in_fields: Sequence[int] = prop(kinds.I64_LIST)
    in_items: Sequence[int] = prop(kinds.I64_LIST)
    out: Value = result(box)
    format = "`fields` $size $in_fields `items` $capacity `x` $stride $in_items attr-dict"


class ConstantBox(BoxOp, name="py.constant_box"):
    """A box that lasts for ever, with these numbers as its items. It must not be changed."""

    items: DenseElementsAttr = prop(kinds.ELEMENTS)
    out: Value = result(box)
    format = "$items attr-dict"

    def effects(self) -> Iterable[Effect]:
        return ()


def digest_of(items: DenseElementsAttr) -> str:
    """A short name for the items of a constant box."""
    import hashlib

    return hashlib.sha256(str(items.type).encode() + items.data).hexdigest()[:24]


class BoxLoad(BoxOp, name="py.load"):
    """Read a field or, given a position, a part of an item. It is not checked.

    A reference that is `borrowed` is not counted, since the box keeps it for as long as it is used.
    """

    box: Value = operand(box)
    offset: int = prop(kinds.I64)
    type: Type = result_type()
    position: Value | None = optional_operand(index, default=None)
    stride: int = prop(kinds.I64, default=0, stored=False)
    borrowed: bool = flag(default=False)
    format = (
        "(`borrowed` $borrowed^)? $box (`[` $position^ `x` $stride `]`)? `at` $offset "
        "attr-dict `:` type($type)"
    )

    def effects(self) -> Iterable[Effect]:
        return (Effect(Access.READ),)


class BoxStore(BoxOp, name="py.store"):
    """Write what `py.load` reads. What was there is released, unless the place is `fresh`."""

    value: Value = operand()
    box: Value = operand(box)
    offset: int = prop(kinds.I64)
    position: Value | None = optional_operand(index, default=None)
    stride: int = prop(kinds.I64, default=0, stored=False)
    fresh: bool = flag(default=False)
    format = (
        "(`fresh` $fresh^)? $value `,` $box (`[` $position^ `x` $stride `]`)? `at` $offset "
        "attr-dict `:` type($value)"
    )


class Splice(BoxOp, MayRaise, name="py.splice"):
    """Replace `removed` items from a position on by `added` ones, which are zeros.

    At either end of the items this takes amortised constant time for each.
    """

    box: Value = operand(box)
    position: Value = operand(index)
    removed: Value = operand(index)
    added: Value = operand(index)
    stride: int = prop(kinds.I64)
    format = "$box `[` $position `x` $stride `]` `remove` $removed `add` $added attr-dict"


class BoxAddress(BoxOp, name="py.address"):
    """A number that no other live box has."""

    box: Value = operand(box)
    out: Value = result(i64)
    format = "$box attr-dict"

    def effects(self) -> Iterable[Effect]:
        """It must not move past an allocation, which may reuse the address."""
        return (Effect(Access.READ),)


class Release(BoxOp, name="py.release"):
    """Give up a reference to a box. With the last, the box releases all that it holds."""

    box: Value = operand(box)
    format = "$box attr-dict"


def is_box(value: Value) -> bool:
    return value.type is box


def _defined_by(op: Op) -> list[Value]:
    blocks = (block for region in op.regions for block in region.blocks)
    return [*op.results, *(argument for block in blocks for argument in block.arguments)]


def has_boxes(root: Op) -> bool:
    return any(value.type is box for op in root.walk() for value in _defined_by(op))


def retype(root: Op, old: Type, new: Type) -> set[Value]:
    """Give every value of one type another, in place. Gives those values."""

    def replaced(type: Any) -> Any:
        if isinstance(type, FunctionType):
            return FunctionType([*map(replaced, type.inputs)], [*map(replaced, type.results)])
        return new if type is old else type

    defined = [value for op in root.walk() for value in _defined_by(op)]
    values = {value for value in defined if value.type is old}
    for value in defined if values else ():
        value.type = replaced(value.type)
    for function in root.find(func.Func) if values else ():
        function.function_type = replaced(function.function_type)
    return values
