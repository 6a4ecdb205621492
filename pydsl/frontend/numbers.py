"""Promotion and conversion of numbers: one table, for scalars and for arrays' elements."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from dialects import arith
from dialects import complex as complex_
from dialects.arith.intervals import Interval
from ir.core import Value
from ir.types import IntegerType, f32, i64
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call, constant, pure
from pydsl.frontend.facts import Bounded
from pydsl.frontend.mlir_types import element_type
from pydsl.frontend.raising import fail, require
from pydsl.frontend.values import Extent, Number, UnionValue, class_of, is_number, scalar_type
from pydsl.language.types import BOOL, COMPLEX, FLOAT, INT, Scalar

DType = np.dtype[Any]
Condition = bool | Value
_PYTHON_ORDER = (BOOL, INT, FLOAT, COMPLEX)


def promote(*types: Scalar) -> Scalar:
    """The type in which numbers meet: NumPy 2's result type, with Python scalars weak."""
    return _promote(frozenset(types))


@functools.cache
def _promote(types: frozenset[Scalar]) -> Scalar:
    if all(type.python for type in types):
        return _PYTHON_ORDER[max(map(_PYTHON_ORDER.index, types))]
    return Scalar(np.result_type(*(type.cls() if type.python else type.dtype for type in types)))


@functools.cache
def limits(dtype: DType) -> Interval:
    """The values of an integer or boolean type."""
    return Interval.full(1 if dtype.kind == "b" else 8 * dtype.itemsize, dtype.kind == "i")


def literal(number: Any, dtype: DType) -> Value:
    """A compile-time number as a constant of `dtype`, which it must fit if that is an integer."""
    if dtype.kind in "iu":
        if not limits(dtype).low <= int(number) <= limits(dtype).high:
            fail(OverflowError, f"Python integer {number} out of bounds for {dtype}")
        return constant(int(number), element_type(dtype))
    try:
        with np.errstate(all="ignore"):
            exact = dtype.type(number).item()
    except OverflowError as error:
        fail(OverflowError, str(error))
    if dtype.kind == "c":
        part = element_type(part_dtype(dtype))
        parts = constant(exact.real, part), constant(exact.imag, part)
        return pure(complex_.Create(*parts))
    return constant(exact, element_type(dtype))


def materialize(number: Any) -> Number:
    """A number as a run-time value of its own type."""
    if isinstance(number, Number):
        return number
    type = scalar_type(number)
    assert type is not None, number
    return Number(literal(number, type.dtype), type)


def as_numpy_scalar(number: Any) -> Any:
    """`np.asarray(number)[()]`: the number with a type that is not weak."""
    if isinstance(number, Number):
        return Number(number.value, Scalar(number.type.dtype))
    return np.asarray(number)[()]


def convert(number: Any, dtype: DType) -> Value:
    """A number as `dtype`, the way NumPy takes an operand: a Python int must fit."""
    if not isinstance(number, Number):
        if isinstance(number, np.generic) or (dtype.kind in "iu" and not isinstance(number, int)):
            number = materialize(number)
        else:
            return literal(number.real if dtype.kind == "f" else number, dtype)
    if number.type == INT and dtype.kind in "iu" and dtype != INT.dtype:
        _require_fit(number, dtype)
    elif number.type == INT and dtype.kind in "fc":
        # NumPy takes `float(number)`, and so may round twice.
        number = Number(cast(number.value, INT.dtype, FLOAT.dtype), FLOAT)
    return cast(number.value, number.type.dtype, dtype)


def _require_fit(number: Number, dtype: DType) -> None:
    whole, allowed = Bounded(number.value), limits(dtype).intersection(limits(INT.dtype))
    if not whole.bounds.within(allowed):
        ok = ((whole >= allowed.low) & (whole <= allowed.high)).value
        require(ok, OverflowError, f"Python integer {{}} out of bounds for {dtype}", number)


def part_dtype(dtype: DType) -> DType:
    """The dtype of a complex number's real part."""
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def cast(value: Value, source: DType, target: DType) -> Value:
    """What `astype` does to one element. It never raises."""
    if source == target:
        return value
    if target.kind == "b":
        return nonzero(value, source)
    if source.kind == "c" or target.kind == "c":
        return _cast_complex(value, source, target)
    to = element_type(target)
    if source.kind == "f" and target.kind == "f":
        return pure((arith.ExtF if target.itemsize > source.itemsize else arith.TruncF)(value, to))
    if source.kind == "f":
        return _float_to_integer(value, source, target)
    if target.kind == "f":
        return pure((arith.SIToFP if source.kind == "i" else arith.UIToFP)(value, to))
    if value.type is to:
        return value
    if source.itemsize > target.itemsize:
        return pure(arith.TruncI(value, to))
    wide = pure((arith.ExtSI if source.kind == "i" else arith.ExtUI)(value, to))
    return facts.set_bounds(wide, *limits(source)) if to is i64 else wide


def _float_to_integer(value: Value, source: DType, target: DType) -> Value:
    """Truncate, then wrap, as NumPy does in practice. The back end makes any input harmless."""
    if source.itemsize == 2:
        value = pure(arith.ExtF(value, f32))
    carrier = IntegerType(32 if target.itemsize < 4 or target == np.int32 else 64)
    whole = pure(arith.FPToSI(value, carrier))
    if target == np.uint64:
        return (Bounded(value) >= 2.0**63).select(pure(arith.FPToUI(value, i64)), whole).value
    to = element_type(target)
    return whole if to is carrier else pure(arith.TruncI(whole, to))


def _cast_complex(value: Value, source: DType, target: DType) -> Value:
    old, new = part_dtype(source), part_dtype(target)
    real = cast(pure(complex_.Re(value)) if source.kind == "c" else value, old, new)
    if target.kind != "c":
        return real
    imaginary = cast(pure(complex_.Im(value)), old, new) if source.kind == "c" else literal(0, new)
    return pure(complex_.Create(real, imaginary))


def nonzero(value: Value, dtype: DType) -> Value:
    if dtype.kind == "b":
        return value
    if dtype.kind == "c":
        parts = (Bounded(pure(op(value))) for op in (complex_.Re, complex_.Im))
        return Bounded.any(part != 0 for part in parts).value
    return (Bounded(value) != 0).value


def truth(value: Any) -> bool | Value:
    """`bool(value)`, as an i1 unless it is known at compile time."""
    is_rounded = isinstance(value, UnionValue) and not value.union.is_lossless
    if isinstance(value, Number) and not is_rounded:
        condition = nonzero(value.value, value.type.dtype)
    else:
        answer = value if isinstance(value, bool) else call(operator.truth, value)
        if not isinstance(answer, Number):
            return bool(answer)
        condition = answer.value
    known = arith.constant_value(condition)
    return condition if known is None else bool(known)


def negate(condition: Value) -> Value:
    return (~Bounded(condition)).value


def as_hashed(value: Any) -> Any:
    """A set compares hashes first, so `np.float32(0.1)` is not `0.1` there."""
    if not is_number(value):
        return value
    if class_of(value) in (np.float16, np.float32):
        return call(float, value)
    return call(complex, value) if class_of(value) is np.complex64 else value


def every(conditions: Iterable[Condition]) -> Condition:
    return Bounded.all(conditions).folded


def some(conditions: Iterable[Condition]) -> Condition:
    return Bounded.any(conditions).folded


def opposite(condition: Condition) -> Condition:
    return not condition if isinstance(condition, bool) else negate(condition)


def as_bool(condition: bool | Value) -> bool | Number:
    return condition if isinstance(condition, bool) else Number(condition, BOOL)


def as_index(value: Any) -> Extent:
    """`operator.index(value)`, as an index value unless it is known at compile time."""
    if not isinstance(value, int) and not (isinstance(value, Number) and value.type == INT):
        value = call(operator.index, value)
    if isinstance(value, Number):
        return facts.recast(cast(value.value, value.type.dtype, INT.dtype))
    if not facts.INT_MIN <= value <= facts.INT_MAX:
        raise CompileError(f"{value} does not fit the 64 bits that an int has here")
    return int(value)
