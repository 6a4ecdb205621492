"""`FloatingPointError`, for a call under an `np.errstate` that raises.

The processor's flags would not do: vector code sets them for lanes and branches that are thrown
away, and folding sets none. So such a call gets a version that tells faults from their results.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from pydsl.frontend import registry, syntax
from pydsl.frontend.context import call, current
from pydsl.frontend.frames import innermost
from pydsl.frontend.numbers import opposite, truth
from pydsl.frontend.raising import require
from pydsl.frontend.values import ArrayValue, class_of, is_number, parts, scalar_type
from pydsl.language.types import SCALARS
from pydsl.library import ufuncs

_WORDS = {"divide": "divide by zero", "over": "overflow", "under": "underflow"}
_QUOTIENTS = (np.divide, np.floor_divide, np.remainder, np.fmod, np.divmod)
_POLES = (np.log, np.log2, np.log10, np.log1p, np.arctanh, np.reciprocal)
_POWERS = (np.power, np.float_power)
_WRAPPING = (np.add, np.subtract, np.multiply, np.negative, np.absolute)
_UFUNCS = (
    *(*_QUOTIENTS, *_POLES, *_POWERS, *_WRAPPING, np.square, np.sqrt, np.hypot, np.ldexp),
    *(np.exp, np.exp2, np.expm1, np.sinh, np.cosh, np.sin, np.cos, np.tan, np.degrees, np.rad2deg),
    *(np.arcsin, np.arccos, np.arccosh),
)
_DIVIDING = (np.var, np.std, np.cov, np.corrcoef, np.gradient)
_COMPOUND = (
    *(np.sum, np.prod, np.cumsum, np.cumprod, np.nansum, np.nanprod, np.mean, np.average, np.ptp),
    *(
        operator.matmul,
        operator.imatmul,
        np.matmul,
        np.dot,
        np.inner,
        np.outer,
        np.vecdot,
        np.tensordot,
        np.kron,
    ),
    *(np.trace, np.diff, np.cross, np.polyval, np.trapezoid, np.logspace, np.linalg.norm),
    *(
        getattr(u, name)
        for u in (np.add, np.multiply)
        for name in ("reduce", "accumulate", "outer")
    ),
    *_DIVIDING,
)

Compute = Callable[[], Any]
Faults = dict[str, Any]
"""For each kind of fault, whether it has happened, or an array that says where."""


def _checked(name: str, compute: Compute, with_faults: Callable[[], tuple[Faults, Any]]) -> Any:
    """The result of `compute`, or of `with_faults` if one of those may have to raise.

    As in NumPy, an operation in place writes its result before it raises.
    """
    context, frame = current(), innermost.get()
    if not (frame.has_unions and context.options.checks) or context.checked_frame is frame:
        return compute()
    context.captures.note_errstate()
    if not context.options.raises:
        return compute()
    context.checked_frame, outer = frame, context.checked_frame
    try:
        faults, result = with_faults()
    finally:
        context.checked_frame = outer
    for kind in context.options.raises:
        message = f"{_WORDS.get(kind, 'invalid value')} encountered in {name}"
        require(opposite(truth(faults.get(kind, False))), FloatingPointError, message)
    return result


def _reduced(masks: Any, where: Any = True) -> Faults:
    """Whether each of a compiled dict of masks is true anywhere."""
    chosen = [kind for kind in current().options.raises if kind in masks.fields]
    return {k: call(_anywhere, call(operator.and_, masks.fields[k], where)) for k in chosen}


def _dtype(value: Any) -> Any:
    return (
        value.dtype if isinstance(value, ArrayValue) else getattr(scalar_type(value), "dtype", None)
    )


def _are_numeric(operands: Any) -> bool:
    return all(is_number(part) or isinstance(part, ArrayValue) for part in parts(operands))


def _is_numpy(value: Any) -> bool:
    return issubclass(class_of(value), np.ndarray | np.generic)


@registry.around(*_UFUNCS, *(f for f, ufunc in ufuncs.OPERATORS.items() if ufunc in _UFUNCS))
@registry.around(
    *(f for f, plain in syntax.WITHOUT_ASSIGNMENT.items() if ufuncs.OPERATORS.get(plain) in _UFUNCS)
)
def _elementwise(function: Any, args: Any, kwargs: dict[str, Any], compute: Compute) -> Any:
    function = syntax.WITHOUT_ASSIGNMENT.get(function, function)
    ufunc = ufuncs.OPERATORS.get(function, function)
    operands, is_operator = args[: ufunc.nin], ufunc is not function
    is_pythons = is_operator and not any(map(_is_numpy, operands))
    if is_pythons or len(operands) < ufunc.nin or not _are_numeric(operands):
        return compute()
    is_scalar = is_operator and all(map(is_number, operands))

    def find() -> Faults:
        chosen = {key: value for key, value in kwargs.items() if key == "dtype"}
        results = call(function, *operands, **chosen)
        result = results[0] if ufunc is np.divmod else results
        if not _is_numpy(result) or _dtype(result).kind == "b":
            return {}
        if _is_inexact(result):
            masks = call(_inexact_faults, ufunc, operands, result)
        else:
            masks = call(_integer_faults, ufunc, operands, result, is_scalar)
        return _reduced(masks, kwargs.get("where", True))

    return _checked("scalar " * is_scalar + ufunc.__name__, compute, lambda: (find(), compute()))


@registry.around(*_COMPOUND)
def _compound(function: Any, args: Any, kwargs: dict[str, Any], compute: Compute) -> Any:
    """Only the result is looked at, so a fault that leaves no trace in it goes unnoticed."""

    def has(test: np.ufunc, values: Any) -> Any:
        return call(_has, test, tuple(filter(_is_inexact, parts(values))))

    def with_faults() -> tuple[Faults, Any]:
        inputs = [*args, *(value for key, value in kwargs.items() if key != "out")]
        before = has(np.isinf, inputs), has(np.isnan, inputs)
        result = compute()
        faults = call(
            _compound_faults, *before, has(np.isinf, result), has(np.isnan, result)
        ).fields
        return faults | {"divide": faults["over"] if function in _DIVIDING else False}, result

    return _checked(function.__name__, compute, with_faults)


def _is_inexact(value: Any) -> bool:
    return _dtype(value) is not None and _dtype(value).kind in "fc"


@registry.around(np.astype, np.array, np.asarray, np.float16, np.float32, operator.setitem)
def _cast(function: Any, args: Any, kwargs: dict[str, Any], compute: Compute) -> Any:
    if function is operator.setitem:
        source, target = args[2], _dtype(args[0])
    else:
        source = args[0] if args else None
        target = (
            function if isinstance(function, type) else kwargs.get("dtype", (*args, None, None)[1])
        )
    is_dtype = isinstance(target, np.dtype) or (isinstance(target, type) and target in SCALARS)
    if not is_dtype or not _is_inexact(source) or _dtype(source).kind == "c":
        return compute()
    target = np.dtype(target)
    narrows = target.kind == "f" and target.itemsize < _dtype(source).itemsize
    if not (narrows or (target.kind in "iu" and isinstance(source, ArrayValue))):
        return compute()
    return _checked(
        "cast", compute, lambda: (_reduced(call(_cast_faults, source, target)), compute())
    )


# The rest is compiled.


def _anywhere(mask: Any) -> Any:
    return mask.any() if isinstance(mask, np.ndarray) else mask


def _inexact_faults(ufunc: np.ufunc, operands: Any, result: Any) -> Faults:
    x, y = np.multiply(operands[0], 1.0), np.multiply(operands[-1], 1.0)
    are_finite = np.isfinite(x) & np.isfinite(y)
    is_pole = y == 0 if ufunc in _QUOTIENTS else x == 0 if ufunc in _POWERS else ufunc in _POLES
    if ufunc is np.reciprocal:
        is_pole = x == 0
    is_lost: Any = False
    if ufunc in (np.multiply, np.square):
        is_lost = (x != 0) & (y != 0) & (result / y != x)
    elif ufunc is np.divide:
        is_lost = result * y != x
    elif ufunc in (np.exp, np.exp2, np.ldexp, *_POWERS):
        is_lost = (x != 0) & ((result == 0) | (ufunc is np.exp))
    return {
        "divide": np.isinf(result) & are_finite & is_pole,
        "over": np.isinf(result) & are_finite & np.logical_not(is_pole),
        "under": (np.abs(result) < np.finfo(result.dtype).tiny) & are_finite & is_lost,
        "invalid": np.isnan(result) & ~np.isnan(x) & ~np.isnan(y),
    }


def _integer_faults(ufunc: Any, operands: Any, result: Any, is_scalar: bool) -> Faults:
    if ufunc in _QUOTIENTS:
        return {"divide": np.equal(operands[1], np.zeros_like(result))}
    if is_scalar and ufunc in _WRAPPING:
        # A result that has wrapped is off by the type's whole range, far more than any rounding.
        exact = ufunc(*map(np.float64, operands))
        return {"over": abs(exact - np.float64(result)) > np.iinfo(result.dtype).max / 2}
    return {}


def _compound_faults(had_inf: bool, had_nan: bool, has_inf: bool, has_nan: bool) -> Faults:
    return {"over": has_inf and not (had_inf or had_nan), "invalid": has_nan and not had_nan}


def _has(test: np.ufunc, values: Any) -> bool:
    return any(_anywhere(test(value)) for value in values)


def _cast_faults(source: Any, target: Any) -> Faults:
    if target.kind in "iu":
        return {"invalid": ~(np.abs(source.astype(np.float64)) < 2.0**64)}
    result = source.astype(target) if isinstance(source, np.ndarray) else target.type(source)
    return {"over": np.isinf(result) & np.isfinite(source)}
