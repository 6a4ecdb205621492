"""LLVM's instructions for memory."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self

from dialects.llvm import types
from dialects.llvm.attributes import ATOMIC_OPERATION, NO_FLAGS, NO_WRAP, ORDERING
from ir import kinds
from ir.constraints import AnyInt, Derived, Same
from ir.core import Op, Value
from ir.fields import flag, operand, operands, prop, result, result_type
from ir.interfaces import Access, Effect, MemoryEffects
from ir.text import directives
from ir.traits import PURE
from ir.types import Type, VectorType, element_type, i1

if TYPE_CHECKING:
    from ir.text.parser import Parser, Use
    from ir.text.printer import Printer

T = Same(types.Compatible)

#: In `rawConstantIndices`, this stands for the next of the indices that are operands.
DYNAMIC = -(1 << 31)

_SCOPE = "(`syncscope` `(` $syncscope^ `)`)?"


class Alloca(Op, name="llvm.alloca"):
    """Room on the stack for `count` elements, until the function returns."""

    count: Value = operand(AnyInt)
    element: Type = prop(kinds.TYPE, name="elem_type")
    type: Type = result_type(types.Pointer)
    alignment: int | None = prop(kinds.I64, default=None)
    inalloca: bool = flag(default=False)
    format = (
        "(`inalloca` $inalloca^)? $count `x` $element attr-dict `:` functional-type($count, $type)"
    )


class _MemoryAccess(Op):
    alignment: int | None = prop(kinds.I64, default=None, kw_only=True)
    volatile: bool = flag(default=False, name="volatile_", kw_only=True)
    syncscope: str | None = prop(kinds.STRING, default=None, kw_only=True)


class LoadOrStore(_MemoryAccess, MemoryEffects):
    ordering: str = prop(ORDERING, default="not_atomic", kw_only=True)
    nontemporal: bool = flag(default=False, kw_only=True)
    invariant_group: bool = flag(default=False, name="invariantGroup", kw_only=True)

    def verify(self) -> None:
        if self.ordering != "not_atomic" and self.alignment is None:
            raise self.error("expected alignment for atomic access")

    def effects(self) -> Iterable[Effect]:
        if self.volatile or self.ordering != "not_atomic":
            return [Effect(Access.READ), Effect(Access.WRITE)]
        return [Effect(Access.READ if self.results else Access.WRITE, self.operands[-1])]


class Load(LoadOrStore, name="llvm.load"):
    """Read a value from memory."""

    address: Value = operand(types.Pointer)
    type: Type = result_type(types.Compatible)
    invariant: bool = flag(default=False, kw_only=True)
    format = (
        f"(`volatile` $volatile^)? $address (`atomic` {_SCOPE} $ordering^)? "
        "(`invariant` $invariant^)? (`invariant_group` $invariant_group^)? "
        "attr-dict `:` type($address) `->` type($type)"
    )


class Store(LoadOrStore, name="llvm.store"):
    """Write a value to memory."""

    value: Value = operand(types.Compatible)
    address: Value = operand(types.Pointer)
    format = (
        f"(`volatile` $volatile^)? $value `,` $address (`atomic` {_SCOPE} $ordering^)? "
        "(`invariant_group` $invariant_group^)? attr-dict `:` type($value) `,` type($address)"
    )


class AtomicRMW(_MemoryAccess, name="llvm.atomicrmw"):
    """Combine a value into memory in one step, and give what was there."""

    operation: str = prop(ATOMIC_OPERATION, name="bin_op")
    address: Value = operand(types.Pointer)
    value: Value = operand(T)
    ordering: str = prop(ORDERING)
    out: Value = result(T)
    format = (
        f"(`volatile` $volatile^)? $operation $address `,` $value {_SCOPE} $ordering "
        "attr-dict `:` type($address) `,` type($value)"
    )


class CmpXchg(_MemoryAccess, name="llvm.cmpxchg"):
    """Store `new` if memory holds `expected`. Gives what was there, and whether it stored."""

    address: Value = operand(types.Pointer)
    expected: Value = operand(T)
    new: Value = operand(T)
    success_ordering: str = prop(ORDERING)
    failure_ordering: str = prop(ORDERING)
    weak: bool = flag(default=False)
    out: Value = result(Derived(T, lambda type: types.StructType((type, i1))))
    format = (
        f"(`weak` $weak^)? (`volatile` $volatile^)? $address `,` $expected `,` $new {_SCOPE} "
        "$success_ordering $failure_ordering attr-dict `:` type($address) `,` type($new)"
    )


class Fence(Op, name="llvm.fence"):
    """Order the accesses before and after it."""

    ordering: str = prop(ORDERING)
    syncscope: str | None = prop(kinds.STRING, default=None)
    format = f"{_SCOPE} $ordering attr-dict"


class GetElementPtr(Op, name="llvm.getelementptr", traits=PURE):
    """The address of an element, or of a member of one. Build it with `of`."""

    base: Value = operand(types.Pointers)
    dynamic_indices: Sequence[Value] = operands(types.Integers)
    static_indices: Sequence[int] = prop(kinds.I32_ARRAY, name="rawConstantIndices")
    element: Type = prop(kinds.TYPE, name="elem_type")
    type: Type = result_type(types.Pointers)
    no_wrap: frozenset[str] = prop(NO_WRAP, default=NO_FLAGS, name="noWrapFlags")
    format = (
        "($no_wrap^)? $base `` custom<ElementIndices>($dynamic_indices, $static_indices) attr-dict "
        "`:` functional-type(operands, results) `,` $element"
    )

    @classmethod
    def of(
        cls, base: Value, indices: Sequence[Value | int], element: Type, *, inbounds: bool = True
    ) -> Self:
        """An index that is an int must fit in 32 bits."""
        dynamic = [index for index in indices if isinstance(index, Value)]
        static = [DYNAMIC if isinstance(index, Value) else index for index in indices]
        type = base.type
        for index in dynamic:
            if isinstance(index.type, VectorType):
                type = index.type.with_element(element_type(base.type))
        return cls(base, dynamic, static, element, type, _INBOUNDS if inbounds else NO_FLAGS)

    @property
    def indices(self) -> list[Value | int]:
        dynamic = iter(self.dynamic_indices)
        return [next(dynamic) if index == DYNAMIC else index for index in self.static_indices]

    def verify(self) -> None:
        if self.static_indices.count(DYNAMIC) != len(self.dynamic_indices):
            raise self.error(
                "expected as many dynamic indices as specified in 'rawConstantIndices'"
            )


_INBOUNDS = frozenset({"inbounds"})


def _parse_indices(parser: Parser) -> tuple[list[Use], list[int]]:
    uses, numbers = directives.parse_index_list(parser)
    if any(n != directives.DYNAMIC and not DYNAMIC < n < -DYNAMIC for n in numbers):
        raise parser.error("a constant index must fit in 32 bits")
    return uses, [max(number, DYNAMIC) for number in numbers]


def _print_indices(printer: Printer, op: GetElementPtr, *_: object) -> None:
    printer.write("[", op.indices, "]")


directives.register_directive("ElementIndices", _parse_indices, _print_indices)
