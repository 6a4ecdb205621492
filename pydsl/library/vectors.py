"""`Vector` values, as ops of the vector dialect, which is imported only when a rule needs it."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from dialects import memref
from ir import types as mlir
from ir.core import Value
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call, pure
from pydsl.frontend.facts import Bounded
from pydsl.frontend.mlir_types import element_type
from pydsl.frontend.numbers import as_index, convert
from pydsl.frontend.raising import fail, require
from pydsl.frontend.registry import attribute, method, rule
from pydsl.frontend.values import ArrayValue, Number, Opaque, is_number
from pydsl.language.types import Scalar
from pydsl.language.vectors import OPERATORS, Vector, VectorType
from pydsl.library.arrays.assignment import require_writable
from pydsl.library.containers import checked_position

_REDUCTIONS = {
    Vector.sum: {"i": "add", "u": "add", "f": "add"},
    Vector.min: {"i": "minsi", "u": "minui", "f": "minimumf"},
    Vector.max: {"i": "maxsi", "u": "maxui", "f": "maximumf"},
}


def _is_vector(value: Any, *_: Any) -> bool:
    return isinstance(value, Opaque) and value.cls is Vector


def _mlir_type(type: VectorType) -> mlir.VectorType:
    return mlir.VectorType((type.lanes,), element_type(type.dtype))


def _wrap(value: Value, type: VectorType) -> Opaque:
    return Opaque(value, Vector, type)


rule(operator.getitem, when=lambda cls, _: cls is Vector)(lambda cls, items: cls[items])
attribute(VectorType, "lanes")(operator.attrgetter("lanes"))
attribute(VectorType, "dtype")(operator.attrgetter("dtype"))
rule(len, when=_is_vector)(lambda lanes: lanes.detail.lanes)
for _cls, _names in ((VectorType, "splat load"), (Vector, "store fma sum min max")):
    for _name in _names.split():
        method(_cls, _name, getattr(_cls, _name))


@rule(VectorType.splat)
def _splat(type: VectorType, number: Any) -> Opaque:
    from dialects import vector

    element = convert(call(type.dtype.type, number), type.dtype)
    return _wrap(pure(vector.Broadcast(element, _mlir_type(type))), type)


def _operand(value: Any, type: VectorType) -> Value:
    given = value if _is_vector(value) else _splat(type, value)
    if given.detail != type:
        fail(TypeError, f"cannot combine {type} with {given.detail}")
    return given.value


def _combine(function: Callable[..., Any], left: Any, right: Any) -> Opaque:
    type = (left if _is_vector(left) else right).detail
    if type.dtype.kind not in OPERATORS[function]:
        fail(TypeError, f"{type} has no {function.__name__.rstrip('_')}")
    return _wrap(function(Bounded(_operand(left, type)), _operand(right, type)).value, type)


def _are_operands(*operands: Any) -> bool:
    return any(map(_is_vector, operands)) and all(_is_vector(x) or is_number(x) for x in operands)


for _function in OPERATORS:
    rule(_function, when=_are_operands)(functools.partial(_combine, _function))


@rule(operator.neg, when=_is_vector)
def _negate(lanes: Opaque) -> Opaque:
    return _wrap((-Bounded(lanes.value)).value, lanes.detail)


@rule(Vector.fma)
def _fma(lanes: Opaque, factor: Any, addend: Any) -> Opaque:
    from dialects import vector

    type = lanes.detail
    if type.dtype.kind != "f":
        return _combine(operator.add, _combine(operator.mul, lanes, factor), addend)
    return _wrap(pure(vector.Fma(*(_operand(x, type) for x in (lanes, factor, addend)))), type)


def _reduce(kinds: dict[str, str], lanes: Opaque) -> Number:
    from dialects import vector

    dtype = lanes.detail.dtype
    return Number(pure(vector.Reduction(kinds[dtype.kind], lanes.value)), Scalar(dtype))


for _reduction, _kinds in _REDUCTIONS.items():
    rule(_reduction)(functools.partial(_reduce, _kinds))


@rule(operator.getitem, when=_is_vector)
def _lane(lanes: Opaque, lane: Any) -> Number:
    from dialects import vector

    count = facts.index_value(lanes.detail.lanes)
    position = checked_position(facts.index_value(as_index(lane)), count, "no such lane")
    # The remainder changes nothing that passed the check, and keeps a failing constant valid.
    element = vector.extract(lanes.value, Bounded(position).urem(count).value)
    return Number(element, Scalar(lanes.detail.dtype))


def _locate(array: Any, index: tuple[Any, ...], type: VectorType) -> tuple[ArrayValue, Value]:
    """The row that holds the lanes, and where they start in it."""
    has_dtype = isinstance(array, ArrayValue) and array.dtype == type.dtype
    if not has_dtype or not 0 < array.ndim == len(index):
        fail(TypeError, f"{type} needs a {type.dtype} array, and one index for each of its axes")
    if array.is_tensor:
        raise CompileError("vectors cannot be used on a `Tensor`", help="annotate it `Array`")
    row = call(operator.getitem, array, index[:-1]) if index[1:] else array
    start, length = facts.index_value(as_index(index[-1])), facts.index_value(row.shape[0])
    message = f"{type.lanes} lanes at {{}} do not fit an axis of size {{}}"
    for ok in (Bounded(start) >= 0, Bounded(start) <= Bounded(length) - type.lanes):
        require(ok.value, IndexError, message, start, length)
    return row, start


def _is_contiguous(row: ArrayValue) -> bool:
    return memref.type_of(row.value).strides_and_offset()[0] == (1,)


def _each_position(start: Value, type: VectorType) -> list[Value]:
    return [(Bounded(start) + lane).value for lane in range(type.lanes)]


@rule(VectorType.load)
def _load(type: VectorType, array: Any, *index: Any) -> Opaque:
    from dialects import vector

    row, start = _locate(array, index, type)
    if _is_contiguous(row):
        return _wrap(vector.Load(row.value, [start], _mlir_type(type)).result, type)
    elements = [memref.Load(row.value, [at]).result for at in _each_position(start, type)]
    return _wrap(vector.FromElements(elements, _mlir_type(type)).result, type)


@rule(Vector.store)
def _store(lanes: Opaque, array: Any, *index: Any) -> None:
    from dialects import vector

    row, start = _locate(array, index, lanes.detail)
    require_writable(row)
    if _is_contiguous(row):
        vector.Store(lanes.value, row.value, [start])
        return
    for lane, position in enumerate(_each_position(start, lanes.detail)):
        memref.Store(vector.extract(lanes.value, lane), row.value, [position])
