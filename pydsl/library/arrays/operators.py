"""Ufuncs and operators on arrays, and the other elementwise functions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dialects import arith
from ir.core import Value
from pydsl.errors import CompileError
from pydsl.frontend.context import call, pure
from pydsl.frontend.numbers import DType, cast, convert, materialize, promote
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import rule
from pydsl.frontend.values import ArrayValue, Number, is_number, scalar_type
from pydsl.language.types import INT, Scalar
from pydsl.library import ufuncs
from pydsl.library.arrays.arguments import (
    any_array_like,
    as_array,
    as_dtype,
    as_operand,
    is_array,
    is_array_like,
    method_only,
    methods,
    one_of,
)
from pydsl.library.arrays.assignment import deliver, output_array, require_cast
from pydsl.library.arrays.broadcasting import (
    map_anew,
    require_broadcast,
    shape_of_result,
)
from pydsl.library.arrays.storage import BOOLEAN

_CANNOT_GROW = "an operand of shape {} cannot be broadcast to the output's shape {}"


def element_type_of(operand: Any) -> Scalar:
    return scalar_type(operand) or Scalar(operand.dtype)


def apply_ufunc(
    ufunc: np.ufunc,
    arguments: Sequence[Any],
    outs: Sequence[Any] = (),
    dtype: DType | None = None,
    casting: str = "same_kind",
    where: Any = True,
) -> Any:
    """One linalg op into new arrays, which are then copied to those of `outs` that are given."""
    operands = [as_operand(argument) for argument in arguments]
    loop = ufuncs.resolve(ufunc, [element_type_of(operand) for operand in operands], dtype)
    targets = [None if out is None else output_array(out) for out in outs] or [None] * ufunc.nout
    dtypes = list(loop.outputs)
    for number, target in enumerate(targets):
        if target is not None:
            require_cast(dtypes[number], target.dtype, casting, f"ufunc '{ufunc.__name__}' output")
            dtypes[number] = target.dtype
    operands = [
        operand if is_array(operand) else ufuncs.operand(ufunc, operand, type)
        for operand, type in zip(operands, loop.inputs, strict=True)
    ]

    def body(*elements: Any) -> list[Value]:
        results = zip(ufuncs.apply(ufunc, elements, dtype), dtypes, strict=True)
        return [cast(result.value, result.type.dtype, type) for result, type in results]

    mask = [] if where is True else [as_array(where)]
    shape = _output_shape([*operands, *mask], [t for t in targets if t is not None])
    results = map_anew(shape, dtypes, operands, body)
    answers = [_finish(*pair, *mask) for pair in zip(results, targets, strict=True)]
    return answers[0] if ufunc.nout == 1 else tuple(answers)


def _output_shape(operands: Sequence[Any], targets: Sequence[ArrayValue]) -> Any:
    if not targets:
        return shape_of_result(operands)
    for operand in filter(is_array, operands):
        require_broadcast(operand.shape, targets[0].shape, _CANNOT_GROW)
    return targets[0].shape


def _finish(result: ArrayValue, target: ArrayValue | None, mask: ArrayValue | None = None) -> Any:
    if target is not None and mask is not None:
        require_cast(mask.dtype, BOOLEAN, "safe")
        result = where(mask, result, target)
    return deliver(result, target)


def _ufunc_rule(ufunc: np.ufunc) -> Callable[..., Any]:
    def compute(
        *arguments: Any,
        out: Any = None,
        dtype: Any = None,
        casting: Any = "same_kind",
        where: Any = True,
    ) -> Any:
        if not any_array_like(*arguments, out):
            return NotImplemented
        outs = arguments[ufunc.nin :] or (out if isinstance(out, tuple) else (out,) * ufunc.nout)
        if len(arguments) < ufunc.nin or len(outs) != ufunc.nout:
            raise CompileError(
                f"np.{ufunc.__name__} takes {ufunc.nin} operands, and {ufunc.nout} outputs or none"
            )
        one_of(casting, "casting", "same_kind", *(["unsafe"] if dtype is None else []))
        dtype = None if dtype is None else as_dtype(dtype)
        return apply_ufunc(ufunc, arguments[: ufunc.nin], outs, dtype, casting, where)

    return compute


def _are_operands(*arguments: Any) -> bool:
    is_numeric = all(is_number(item) or is_array_like(item) for item in arguments)
    return is_numeric and any(map(is_array, arguments))


def _operate(ufunc: np.ufunc, operands: Sequence[Any], outs: Sequence[Any] = ()) -> Any:
    if ufunc is np.power and is_array(*operands) and isinstance(operands[1], int | float):
        shortcut = ufuncs.power_shortcut(operands[0].dtype, operands[1])
        if shortcut is not None:
            return apply_ufunc(shortcut, operands[:1], outs)
    return apply_ufunc(ufunc, operands, outs)


def _register_operator(function: Any, ufunc: np.ufunc) -> None:
    @rule(function, when=_are_operands)
    def operate(*operands: Any) -> Any:
        return _operate(ufunc, operands)

    in_place = getattr(operator, f"i{function.__name__.rstrip('_')}", None)
    if in_place is not None:

        @rule(in_place, when=lambda *operands: is_array(*operands) and _are_operands(*operands))
        def update(target: ArrayValue, other: Any) -> Any:
            return _operate(ufunc, [target, other], [target])


for _ufunc in ufuncs.UFUNCS:
    rule(_ufunc)(_ufunc_rule(_ufunc))
for _function, _ufunc in ufuncs.OPERATORS.items():
    _register_operator(_function, _ufunc)


def _converted(operand: Any, dtype: DType) -> Any:
    """A scalar converted once, ahead of the loop. An array's elements are converted inside it."""
    return operand if is_array(operand) else Number(convert(operand, dtype), Scalar(dtype))


def _strong(value: Any) -> Any:
    """An operand that NumPy makes an array of, so that a Python number is not weakly typed."""
    operand = as_operand(value)
    return _converted(operand, element_type_of(operand).dtype)


def _mapped(operands: Sequence[Any], dtype: DType, body: Callable[..., Value]) -> ArrayValue:
    return map_anew(shape_of_result(operands), [dtype], operands, body)[0]


def _compute(operands: Sequence[Any], dtype: DType, body: Callable[..., Value], out: Any) -> Any:
    if any(map(is_array, operands)):
        return deliver(_mapped(operands, dtype, body), out, "same_kind")
    return deliver(Number(body(*operands), Scalar(dtype)), out, "same_kind")


def _where_wraps() -> bool:
    """Unlike a ufunc, `where` wraps a Python int that does not fit, until NumPy 2.5."""
    try:
        np.where(True, np.uint8(0), -1)
    except OverflowError:
        return False
    return True


@rule(np.where)
def where(condition: Any, /, *choices: Any) -> Any:
    if not choices:
        return call(np.nonzero, condition)
    if len(choices) != 2:
        fail(ValueError, "either both or neither of x and y should be given")
    operands = [as_operand(choice) for choice in choices]
    dtype = promote(*map(element_type_of, operands)).dtype

    def wrapped(operand: Any) -> Any:
        if scalar_type(operand) != INT or not _where_wraps():
            return operand
        if dtype == np.uint64 and isinstance(operand, int) and operand >= 0:
            return operand
        return Number(materialize(operand).value, Scalar(INT.dtype))

    def body(is_first: Any, first: Number, second: Number) -> Value:
        return pure(
            arith.Select(convert(is_first, BOOLEAN), convert(first, dtype), convert(second, dtype))
        )

    operands = [_converted(wrapped(operand), dtype) for operand in operands]
    return _mapped([as_operand(condition), *operands], dtype, body)


@rule(np.clip)
def clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    array = _strong(a)
    own = element_type_of(array).dtype
    given = {
        np.maximum: min if a_min is None else a_min,
        np.minimum: max if a_max is None else a_max,
    }
    limits = {
        ufunc: _within(as_operand(limit), own, ufunc)
        for ufunc, limit in given.items()
        if limit is not None
    }
    dtype = promote(*map(element_type_of, [array, *limits.values()])).dtype

    # Between two numbers, NumPy leaves a zero its sign.
    keeps_zeros = dtype.kind == "f" and [*map(is_number, limits.values())] == [True, True]
    keeping = [f for f, n in limits.items() if keeps_zeros and (isinstance(n, Number) or n == 0)]

    def body(x: Number, *bounds: Number) -> Value:
        x = Number(convert(x, dtype), Scalar(dtype))
        for ufunc, bound in zip(limits, bounds, strict=True):
            (clipped,) = ufuncs.apply(ufunc, [x, bound])
            if ufunc in keeping:
                (is_tie,) = ufuncs.apply(np.equal, [x, bound])
                clipped = Number(pure(arith.Select(is_tie.value, x.value, clipped.value)), x.type)
            x = clipped
        return x.value

    operands = [array, *(_converted(limit, dtype) for limit in limits.values())]
    return _compute(operands, dtype, body, out)


def _within(limit: Any, dtype: DType, ufunc: np.ufunc) -> Any:
    """A Python int beyond all values of an integer type clips nothing."""
    if scalar_type(limit) != INT or dtype.kind not in "iu":
        return limit
    if ufunc is np.maximum:
        return call(max, limit, int(np.iinfo(dtype).min))
    if dtype == np.uint64 and isinstance(limit, Number):
        return limit
    return call(min, limit, int(np.iinfo(dtype).max))


@rule(np.round, np.around)
def around(a: Any, decimals: Any = 0, out: Any = None) -> Any:
    operand = _strong(a)
    own = element_type_of(operand).dtype
    dtype = np.dtype(np.float16) if own == BOOLEAN else own
    return _compute([operand], dtype, lambda x: ufuncs.around(x, decimals).value, out)


@method_only("conj")
@method_only("conjugate")
def _conjugate(array: ArrayValue) -> Any:
    return apply_ufunc(np.conjugate, [array]) if array.dtype.kind == "c" else array


methods(np.clip, np.round)
