"""What compiled code asks of the run-time library and of the C library."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dialects import memref
from dialects.py.boxes import box
from dialects.py.checks import TYPE_NAMES, verify_values
from dialects.py.interfaces import RaisingOp
from ir import kinds, traits
from ir.constraints import AnyMemRef
from ir.core import Op, Value
from ir.fields import flag, operand, operands, prop, result_type, result_types
from ir.interfaces import Access, Effect, MemoryEffects
from ir.types import Type, index


class Print(RaisingOp, name="py.print"):
    """Write a `str.format` template over some values to `sys.stdout`."""

    template: str = prop(kinds.STRING)
    values: Sequence[Value] = operands(default=())
    types: Sequence[str] = prop(TYPE_NAMES, default=(), stored=False)
    format = "$template (`(` $values^ `:` type($values) `)` `as` $types)? attr-dict"

    def verify(self) -> None:
        verify_values(self, self.values, self.types)


class Call(RaisingOp, name="py.call"):
    """Call a Python function, with the GIL. Its exception, or a result of a wrong type, is raised.

    `signature` numbers an entry in the kernel's table, which has the function, its constant
    arguments and Python's types. Unless it is `isolated`, the function may write to any memory
    that Python can reach, keep its arguments, and return views of them.
    """

    function: str = prop(kinds.STRING)
    signature: int = prop(kinds.I64)
    arguments: Sequence[Value] = operands()
    types: Sequence[Type] = result_types()
    isolated: bool = flag(default=False)
    format = (
        "(`isolated` $isolated^)? $function `[` $signature `]` `(` $arguments `)` attr-dict "
        "`:` functional-type($arguments, $types)"
    )

    def is_isolated(self) -> bool:
        return self.isolated

    def effects(self) -> Iterable[Effect]:
        return super().effects() if self.isolated else [Effect(Access.READ), Effect(Access.WRITE)]


class Poll(RaisingOp, name="py.poll"):
    """A safepoint poll, before about `cost` operations. It may release the GIL, or see Ctrl-C."""

    cost: Value = operand(index)
    format = "$cost attr-dict"


class CheckStack(RaisingOp, name="py.check_stack"):
    """Raise `RecursionError` if the stack is nearly full. It is also a poll."""

    format = "attr-dict"


class Retain(Op, MemoryEffects, name="py.retain"):
    """Count one more reference, which a `memref.dealloc` or a `py.release` takes away."""

    buffer: Value = operand(AnyMemRef | box)
    format = "$buffer attr-dict `:` type($buffer)"

    def effects(self) -> Iterable[Effect]:
        return [Effect(Access.ALLOCATE)]


class Clear(Op, MemoryEffects, name="py.clear"):
    """Fill a buffer that nothing has touched yet with zeros, which its allocation sees to."""

    zero: Value = operand()
    buffer: Value = operand(AnyMemRef)
    format = "$zero `,` $buffer attr-dict `:` type($zero) `,` type($buffer)"

    def verify(self) -> None:
        if not isinstance(self.buffer.owner, memref.Alloc):
            raise self.error("needs the result of a memref.alloc")

    def effects(self) -> Iterable[Effect]:
        return [Effect(Access.WRITE, self.buffer)]


class Libm(Op, name="py.libm", traits=traits.NO_EFFECTS):
    """Call a function of the C library for which the math dialect has no op."""

    function: str = prop(kinds.STRING)
    arguments: Sequence[Value] = operands()
    type: Type = result_type()
    format = "$function `(` $arguments `)` attr-dict `:` functional-type($arguments, $type)"
