"""LLVM's intrinsics: `llvm.intr.sqrt` stands for a call to `llvm.sqrt`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from dialects.llvm import types
from dialects.llvm.attributes import FASTMATH, NO_FLAGS
from ir import builder, kinds, registry
from ir.attributes import Attribute
from ir.constraints import Derived, Same, bool_like
from ir.core import Op, Value
from ir.definition import OpMeta
from ir.fields import (
    flag,
    operand,
    operands,
    optional_operand,
    optional_result_type,
    prop,
    result_type,
)
from ir.location import UNKNOWN
from ir.traits import PURE
from ir.types import Type

PREFIX = "llvm.intr."

V = Same(types.Vector)
Mask = Derived(V, bool_like)


class IntrinsicOp(Op):
    immediates: ClassVar[tuple[str, ...]] = ()
    """The properties that LLVM takes as constant arguments, after the operands."""


class _Plain(IntrinsicOp):
    arguments: Sequence[Value] = operands(types.Compatible)
    type: Type | None = optional_result_type(types.Compatible, default=None)
    arity: ClassVar[int]

    def verify(self) -> None:
        if len(self.operands) != self.arity:
            raise self.error(f"requires {self.arity} operands, but has {len(self.operands)}")


class _PureWithSyntax(_Plain, traits=PURE):
    format = "`(` $arguments `)` attr-dict `:` functional-type($arguments, $type)"


class _Pure(_Plain, traits=PURE):
    pass


class _FloatPure(_Pure):
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS, name="fastmathFlags")


class _FloatWithSyntax(_FloatPure, _PureWithSyntax):
    pass


def _declare(base: type[IntrinsicOp], arity: int, names: str, immediates: str = "") -> None:
    for name in names.split():
        members = {
            "__doc__": f"LLVM's intrinsic `llvm.{name}`.",
            "__module__": __name__,
            "arity": arity,
            "immediates": tuple(immediates.split()),
        }
        OpMeta(name, (base,), members, name=PREFIX + name)


_declare(_FloatWithSyntax, 1, "fabs sqrt ceil floor trunc round roundeven exp exp2 log log2 log10")
_declare(_FloatWithSyntax, 1, "sin cos tan asin acos atan sinh cosh tanh")
_declare(_FloatWithSyntax, 1, "vector.reduce.fmax vector.reduce.fmaximum")
_declare(_FloatWithSyntax, 1, "vector.reduce.fmin vector.reduce.fminimum")
_declare(_FloatWithSyntax, 2, "copysign pow powi atan2 maximum minimum maxnum minnum")
_declare(_FloatWithSyntax, 3, "fma fmuladd")
_declare(_FloatPure, 2, "vector.reduce.fadd vector.reduce.fmul")
_declare(_PureWithSyntax, 1, "ctpop")
_declare(_PureWithSyntax, 2, "smax smin umax umin")
_declare(_Pure, 1, "abs", "is_int_min_poison")
_declare(_Pure, 1, "ctlz cttz", "is_zero_poison")
_declare(_Pure, 1, "is.fpclass", "bit")
_declare(_Pure, 1, "vector.reduce.add vector.reduce.mul")
_declare(_Pure, 1, "vector.reduce.and vector.reduce.or vector.reduce.xor")
_declare(_Pure, 1, "vector.reduce.smax vector.reduce.smin vector.reduce.umax vector.reduce.umin")
_declare(_Pure, 2, "sadd.with.overflow ssub.with.overflow smul.with.overflow")
_declare(_Pure, 2, "uadd.with.overflow usub.with.overflow umul.with.overflow")
_declare(_Plain, 1, "prefetch", "rw hint cache")
_declare(_Plain, 3, "memcpy memmove memset", "isVolatile")
_declare(_Plain, 3, "masked.expandload masked.compressstore")


class StackSave(IntrinsicOp, name="llvm.intr.stacksave"):
    """The top of the stack."""

    type: Type = result_type(types.Pointer)
    format = "attr-dict `:` type($type)"


class StackRestore(IntrinsicOp, name="llvm.intr.stackrestore"):
    """Release what was allocated on the stack since a `stacksave`."""

    top: Value = operand(types.Pointer)
    format = "$top attr-dict `:` type($top)"


class Masked(IntrinsicOp):
    alignment: int = prop(kinds.I32, kw_only=True)


class _MaskedRead(Masked):
    address: Value = operand(types.Pointers)
    mask: Value = operand(types.Bools)
    otherwise: Value | None = optional_operand(V)
    type: Type = result_type(V)
    format = "operands attr-dict `:` functional-type(operands, results)"


class _MaskedWrite(Masked):
    value: Value = operand(V)
    address: Value = operand(types.Pointers)
    mask: Value = operand(Mask)
    format = (
        "$value `,` $address `,` $mask attr-dict `:` "
        "type($value) `,` type($mask) `into` type($address)"
    )


class MaskedLoad(_MaskedRead, name="llvm.intr.masked.load"):
    """Read the lanes that a mask enables from consecutive addresses."""

    nontemporal: bool = flag(default=False)


class Gather(_MaskedRead, name="llvm.intr.masked.gather"):
    """Read the lanes that a mask enables, each through its own pointer."""


class MaskedStore(_MaskedWrite, name="llvm.intr.masked.store"):
    """Write the lanes that a mask enables to consecutive addresses."""


class Scatter(_MaskedWrite, name="llvm.intr.masked.scatter"):
    """Write the lanes that a mask enables, each through its own pointer."""


def intrinsic(
    name: str, arguments: Sequence[Value], type: Type | None = None, **properties: Attribute
) -> Op:
    """Build the op for an intrinsic, such as `intrinsic("sqrt", [x], x.type)`."""
    point = builder.current.get()
    location = (point and point.location) or UNKNOWN
    results = () if type is None else (type,)
    cls = registry.ops[PREFIX + name]
    return builder.insert(cls.create(arguments, results, properties, location=location))
