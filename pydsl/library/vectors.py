"""`Vector` values, as ops of the vector dialect, which is imported only when a rule needs it."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from dialects import arith, math, memref, scf
from dialects.arith.expr import Expr
from dialects.scf.builders import when
from ir import types as mlir
from ir.core import Value
from ir.elements import DenseElementsAttr
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call, current, pure
from pydsl.frontend.facts import Bounded
from pydsl.frontend.iterables import checked_position
from pydsl.frontend.mlir_types import element_type
from pydsl.frontend.numbers import as_index, convert
from pydsl.frontend.raising import fail, require
from pydsl.frontend.registry import attribute, method, rule
from pydsl.frontend.values import ArrayValue, Number, Opaque, is_number
from pydsl.language import vectors as plain
from pydsl.language.types import Scalar
from pydsl.language.vectors import Vector, VectorType
from pydsl.library.arrays.arguments import as_dtype
from pydsl.library.arrays.assignment import require_writable
from pydsl.library.ufuncs.loops import type_of
from pydsl.library.ufuncs.table import UFUNCS

_REDUCTIONS = {
    Vector.sum: {"i": "add", "u": "add", "f": "add"},
    Vector.min: {"b": "and", "i": "minsi", "u": "minui", "f": "minimumf"},
    Vector.max: {"b": "or", "i": "maxsi", "u": "maxui", "f": "maximumf"},
}
_OPERATORS = plain.ARITHMETIC | plain.COMPARISONS | plain.UNARY


def _is_vector(value: Any, *_: Any) -> bool:
    return isinstance(value, Opaque) and value.cls is Vector


def _mlir_type(type: VectorType) -> mlir.VectorType:
    return mlir.VectorType((type.lanes,), element_type(type.dtype))


def _wrap(value: Value, type: VectorType) -> Opaque:
    return Opaque(value, Vector, type)


def _checked(check: Callable[..., Any], *args: Any) -> Any:
    """Make a check of the plain class, and raise what it raises when the code gets here."""
    try:
        return check(*args)
    except (TypeError, IndexError) as error:
        fail(type(error), str(error))


rule(operator.getitem, when=lambda cls, _: cls is Vector)(lambda cls, items: cls[items])
attribute(VectorType, "lanes")(operator.attrgetter("lanes"))
attribute(VectorType, "dtype")(operator.attrgetter("dtype"))
rule(len, when=_is_vector)(lambda lanes: lanes.detail.lanes)
for _cls, _names in (
    (VectorType, "splat arange load"),
    (Vector, "store astype shuffle fma sum min max any all"),
):
    for _name in _names.split():
        method(_cls, _name, getattr(_cls, _name))


@rule(VectorType.splat)
def _splat(type: VectorType, number: Any) -> Opaque:
    from dialects import vector

    element = convert(call(type.dtype.type, number), type.dtype)
    return _wrap(pure(vector.Broadcast(element, _mlir_type(type))), type)


@rule(VectorType.arange)
def _arange(type: VectorType) -> Opaque:
    numbers = np.arange(type.lanes).astype(type.dtype).tolist()
    return _wrap(pure(arith.Constant(DenseElementsAttr.of(_mlir_type(type), numbers))), type)


def _operand(value: Any, type: VectorType, function: object = np.add) -> Expr:
    if _is_vector(value) or is_number(value):
        other = value.detail if _is_vector(value) else type_of(value).kind
        _checked(plain.check_operand, type, other, function)
    given = value if _is_vector(value) else _splat(type, value)
    return Expr(given.value, unsigned=type.dtype.kind == "u")


def _mask(mask: Any, type: VectorType) -> Expr:
    _checked(plain.check_mask, type, mask.detail if _is_vector(mask) else None)
    return Expr(mask.value)


def _apply(ufunc: np.ufunc, *operands: Any) -> Opaque:
    if len(operands) != ufunc.nin:
        raise CompileError(f"np.{ufunc.__name__} of vectors takes only its {ufunc.nin} operands")
    type = next(filter(_is_vector, operands)).detail
    _checked(plain.check_kind, type, plain.KINDS[ufunc], ufunc.__name__)
    x, *others = (_operand(each, type, ufunc) for each in operands)
    if ufunc is np.absolute:
        result = x if x.unsigned else x.apply(math.AbsF if x.is_float else math.AbsI)
    elif ufunc in plain.EXTREMA:
        wins = plain.EXTREMA[ufunc](x, *others)
        result = (wins | (x != x) if x.is_float else wins).select(x, *others)
    elif ufunc in _OPERATORS:
        result = _OPERATORS[ufunc](x, *others)
    else:
        result = x.apply(UFUNCS[ufunc].kernels["f"], *others)
    return _wrap(result.value, plain.mask_type(type) if ufunc in plain.COMPARISONS else type)


def _are_operands(*operands: Any) -> bool:
    return any(map(_is_vector, operands)) and all(_is_vector(x) or is_number(x) for x in operands)


for _ufunc in plain.KINDS:
    _spellings = {_ufunc, _OPERATORS.get(_ufunc, _ufunc), abs if _ufunc is np.absolute else _ufunc}
    rule(*_spellings, when=_are_operands)(functools.partial(_apply, _ufunc))


@rule(np.where, when=lambda *operands: len(operands) == 3 and _are_operands(*operands))
def _where(condition: Any, /, *choices: Any) -> Opaque:
    model = next(filter(_is_vector, choices), None)
    if model is None:
        fail(TypeError, plain.NO_CHOICE)
    type = model.detail
    sides = (_operand(each, type, np.where) for each in choices)
    return _wrap(_mask(condition, type).select(*sides).value, type)


@rule(Vector.astype)
def _astype(lanes: Opaque, dtype: Any) -> Opaque:
    source, x = lanes.detail.dtype, _operand(lanes, lanes.detail)
    type = _checked(Vector.__class_getitem__, (as_dtype(dtype), lanes.detail.lanes))
    target, element = type.dtype, element_type(type.dtype)
    if target == source:
        return lanes
    if target.kind == "b":
        x = x != 0
    elif source.kind == target.kind == "f":
        x = x.cast(arith.ExtF if target.itemsize > source.itemsize else arith.TruncF, element)
    elif target.kind == "f":
        x = x.cast(arith.UIToFP if x.unsigned else arith.SIToFP, element)
    elif source.kind == "f":
        x = _saturated(x, type)
    else:
        x = Expr(arith.resize(x.value, _mlir_type(type), signed=not x.unsigned))
    return _wrap(x.value, type)


def _saturated(x: Expr, type: VectorType) -> Expr:
    limits, cast = np.iinfo(type.dtype), arith.FPToUI if type.dtype.kind == "u" else arith.FPToSI
    # Both bounds are powers of two or zero, so any float holds them exactly.
    is_low, is_high = x <= float(limits.min), x >= float(limits.max + 1)
    whole = (is_low | is_high | (x != x)).select(0.0, x).cast(cast, element_type(type.dtype))
    return is_low.select(limits.min, is_high.select(limits.max, whole))


@rule(Vector.shuffle)
def _shuffle(lanes: Opaque, indices: Any, other: Any = None) -> Opaque:
    from dialects import vector

    if not isinstance(indices, tuple | list | range) or not all(
        isinstance(lane, int | np.integer) for lane in indices
    ):
        raise CompileError("a shuffle needs a tuple of indices that are known at compile time")
    second = _operand(lanes if other is None else other, lanes.detail)
    type = _checked(plain.shuffled_type, lanes.detail, indices, 1 + (other is not None))
    return _wrap(pure(vector.Shuffle(lanes.value, second.value, [*map(int, indices)])), type)


@rule(Vector.fma)
def _fma(lanes: Opaque, factor: Any, addend: Any) -> Opaque:
    from dialects import vector

    type = lanes.detail
    _checked(plain.check_kind, type, "iuf", "fma")
    a, b, c = (_operand(x, type) for x in (lanes, factor, addend))
    return _wrap(
        pure(vector.Fma(a.value, b.value, c.value)) if a.is_float else (a * b + c).value, type
    )


def _reduce(reduction: Any, lanes: Opaque) -> Number:
    from dialects import vector

    dtype, kinds = lanes.detail.dtype, _REDUCTIONS[reduction]
    _checked(plain.check_kind, lanes.detail, "".join(kinds), reduction.__name__)
    return Number(pure(vector.Reduction(kinds[dtype.kind], lanes.value)), Scalar(dtype))


for _reduction in _REDUCTIONS:
    rule(_reduction)(functools.partial(_reduce, _reduction))
rule(Vector.any)(lambda lanes: _reduce(Vector.max, _astype(lanes, bool)))
rule(Vector.all)(lambda lanes: _reduce(Vector.min, _astype(lanes, bool)))


@rule(operator.getitem, when=_is_vector)
def _lane(lanes: Opaque, lane: Any) -> Number:
    from dialects import vector

    count = facts.index_value(lanes.detail.lanes)
    position = checked_position(facts.index_value(as_index(lane)), count, "no such lane")
    # The remainder changes nothing that passed the check, and keeps a failing constant valid.
    element = vector.extract(lanes.value, Bounded(position).urem(count).value)
    return Number(element, Scalar(lanes.detail.dtype))


def _locate(
    array: Any, index: tuple[Any, ...], type: VectorType, mask: Any
) -> tuple[ArrayValue, Value, Value | None]:
    """The row that holds the lanes, where they start in it, and the mask if there is one."""
    has_dtype = isinstance(array, ArrayValue) and array.dtype == type.dtype
    if not has_dtype or not 0 < array.ndim == len(index):
        fail(TypeError, f"{type} needs a {type.dtype} array, and one index for each of its axes")
    if array.is_tensor:
        raise CompileError("vectors cannot be used on a `Tensor`", help="annotate it `Array`")
    flags = None if mask is None else _mask(mask, type)
    row = call(operator.getitem, array, index[:-1]) if index[1:] else array
    start, length = facts.index_value(as_index(index[-1])), facts.index_value(row.shape[0])

    def check(ok: Value) -> None:
        message = f"{type.lanes} lanes at {{}} do not fit an axis of size {{}}"
        require(ok, IndexError, message, start, length)

    check((Bounded(start) >= 0).value)
    if flags is None:
        check((Bounded(start) <= Bounded(length) - type.lanes).value)
        return row, start, None
    from dialects.transforms import simd

    first = Expr(start).min(length)
    inside = simd.first_lanes((Expr(length) - first).min(type.lanes), type.lanes)
    check(_reduce(Vector.min, _wrap((~flags | inside).value, mask.detail)).value)
    return row, first.value, flags.value


def _is_packed(row: ArrayValue) -> bool:
    """Whether memory holds the lanes as a vector does. A vector of bools has a bit for each."""
    if row.dtype.kind == "b" or current().on_tensors:
        return False
    return memref.type_of(row.value).strides_and_offset()[0] == (1,)


def _each_position(start: Value, type: VectorType) -> list[Value]:
    return [(Bounded(start) + lane).value for lane in range(type.lanes)]


@rule(VectorType.load)
def _load(type: VectorType, array: Any, *index: Any, mask: Any = None) -> Opaque:
    from dialects import vector
    from dialects.transforms import simd

    row, start, flags = _locate(array, index, type, mask)
    if _is_packed(row):
        return _wrap(simd.load(row.value, [Expr(start)], type.lanes, flags), type)

    def element(lane: int, at: Value) -> Value:
        load = functools.partial(memref.Load, row.value, [at])
        if flags is None:
            return load().result
        zero = arith.constant(0, element_type(type.dtype))
        return scf.if_else(vector.extract(flags, lane), load, lambda: zero)[0]

    elements = [element(*each) for each in enumerate(_each_position(start, type))]
    return _wrap(vector.FromElements(elements, _mlir_type(type)).result, type)


@rule(Vector.store)
def _store(lanes: Opaque, array: Any, *index: Any, mask: Any = None) -> None:
    from dialects import vector
    from dialects.transforms import simd

    row, start, flags = _locate(array, index, lanes.detail, mask)
    require_writable(row)
    if _is_packed(row):
        simd.store(lanes.value, row.value, [Expr(start)], flags)
        return
    for lane, position in enumerate(_each_position(start, lanes.detail)):
        with contextlib.nullcontext() if flags is None else when(vector.extract(flags, lane)):
            memref.Store(vector.extract(lanes.value, lane), row.value, [position])
