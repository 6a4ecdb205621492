"""The faults that NumPy reports for an operation, found from its operands and results.

All of this is compiled, and also runs as plain Python. Each function gives the faults that are
certain, and those that cannot be ruled out.
"""

from __future__ import annotations

from typing import Any

import numpy as np

Faults = dict[str, Any]
"""For each kind of fault, whether it has happened, or an array that says where."""
Verdict = tuple[Faults, Faults]

QUOTIENTS = (np.divide, np.floor_divide, np.remainder, np.fmod, np.divmod)
_FLOORED = (np.floor_divide, np.divmod)
_POLES = (np.log, np.log2, np.log10, np.log1p, np.arctanh)
_POWERS = (np.power, np.float_power)
_EXPONENTIALS = (np.exp, np.exp2)
_PRODUCTS = (np.multiply, np.square)
_SUMS = (np.add, np.subtract)
_WRAPPING = (*_SUMS, np.multiply, np.negative, np.absolute)
_LOG_SUMS = (np.logaddexp, np.logaddexp2)
_STEPS = (np.nextafter, np.spacing)
_SERIES = (
    *(np.sin, np.cos, np.tan, np.arcsin, np.arctan, np.sinh, np.tanh, np.arcsinh, np.arctanh),
    *(np.expm1, np.log1p),
)
"""Near zero, some platforms underflow in a term of these that the result does not show."""
_SCALING = (np.degrees, np.rad2deg, np.radians, np.deg2rad, np.hypot, np.arctan2)
_ORDERS = (np.less, np.less_equal, np.greater, np.greater_equal)
FALLIBLE = (
    *(*QUOTIENTS, *_POLES, *_POWERS, *_WRAPPING, *_LOG_SUMS, *_STEPS, *_SERIES, *_SCALING),
    *(np.square, np.reciprocal, np.sqrt, np.ldexp, np.cosh, np.arccos, np.arccosh),
    *_EXPONENTIALS,
)
"""The ufuncs that may fault on real numbers."""


def anywhere(mask: Any) -> Any:
    return mask.any() if isinstance(mask, np.ndarray) else mask


def converted(x: Any, dtype: Any) -> Any:
    return x.astype(dtype, copy=False) if isinstance(x, np.ndarray) else dtype.type(x)


def _all_kinds(mask: Any) -> Faults:
    return {"divide": mask, "over": mask, "under": mask, "invalid": mask}


def _components(x: Any) -> Any:
    return (x.real, x.imag) if np.iscomplexobj(x) else (x,)


def _is_below(x: Any, limit: Any) -> Any:
    return (x != 0) & (np.abs(x) < limit)


def of_ufunc(ufunc: Any, operands: Any, result: Any, is_scalar: bool) -> Verdict:
    """The operands have the dtypes of the ufunc's loop. `is_scalar` is for operators on scalars."""
    x, y = operands[0], operands[-1]
    if x.dtype.kind == "c":
        return _of_complex(ufunc, x, y, result)
    if ufunc not in FALLIBLE or x.dtype.kind == "b":
        return {}, {}
    if x.dtype.kind == "f":
        return _of_real(ufunc, x, y, result)
    return _of_integers(ufunc, operands, result, is_scalar)


def _of_integers(ufunc: Any, operands: Any, result: Any, is_scalar: bool) -> Verdict:
    x, y, limits = operands[0], operands[-1], np.iinfo(result.dtype)
    if ufunc in QUOTIENTS:
        is_zero = np.equal(y, np.zeros_like(result))
        return {"divide": is_zero, "over": (x == limits.min) & (y == -1) & (ufunc in _FLOORED)}, {}
    if ufunc is np.reciprocal:
        return {"divide": x == 0}, {"invalid": x == 0}
    if is_scalar and ufunc in _WRAPPING:
        # A result that has wrapped is off by the type's whole range, far more than any rounding.
        exact = ufunc(*map(np.float64, operands))
        is_negated = ufunc is np.negative and limits.min == 0 and x != 0
        return {"over": is_negated or abs(exact - np.float64(result)) > limits.max / 2}, {}
    return {}, {}


def _is_pole(ufunc: Any, x: Any, y: Any) -> Any:
    if ufunc in QUOTIENTS:
        return y == 0
    return x == 0 if ufunc in (*_POWERS, np.reciprocal) else ufunc in _POLES


def _of_real(ufunc: Any, x: Any, y: Any, result: Any) -> Verdict:
    are_finite, is_pole = np.isfinite(x) & np.isfinite(y), _is_pole(ufunc, x, y)
    is_infinite = np.isinf(result) & are_finite
    overflows = is_infinite & np.logical_not(is_pole)
    is_invalid = np.isnan(result) & ~np.isnan(x) & ~np.isnan(y)
    if ufunc is np.divmod:
        is_invalid = is_invalid | (is_pole & ~np.isnan(x))
    underflows, may_underflow = _underflows(ufunc, x, y, result)
    possible = {"under": may_underflow & are_finite}
    if ufunc in _STEPS:
        is_tiny = np.abs(result) < np.finfo(x.dtype).tiny
        leaves = ~np.isfinite(result)
        return {}, {"under": is_tiny, "over": leaves, "invalid": leaves}
    if ufunc in _LOG_SUMS:
        over = np.isinf(x - y) & are_finite
        return {}, {**possible, "over": over, "invalid": np.isnan(result)}
    certain = {
        "divide": is_infinite & is_pole,
        "over": overflows,
        "under": underflows & are_finite,
        "invalid": is_invalid,
    }
    if ufunc in _FLOORED:
        return certain, {**possible, "invalid": overflows | np.isinf(x)}
    if ufunc in _POWERS:
        is_limit = np.isinf(result) & np.isinf(y)
        return certain, {**possible, "divide": is_limit & (x == 0), "over": is_limit}
    return certain, possible


def _underflows(ufunc: Any, x: Any, y: Any, result: Any) -> Any:
    """Where a result is certain to be both tiny and inexact, and where it may be."""
    tiny = np.finfo(x.dtype).tiny
    is_tiny, is_near = np.abs(result) < tiny, (np.abs(result) <= tiny) & (x != 0)
    if ufunc in _PRODUCTS:
        are_fractions = (np.floor(x) != x) & (np.floor(y) != y)
        return is_tiny & are_fractions & (result / y != x), is_near & are_fractions
    if ufunc is np.divide:
        return is_tiny & (result * y != x), is_near & (np.abs(y) != 1)
    if ufunc in _FLOORED:
        return False, (np.abs(x / y) <= tiny) & (x != 0)
    if ufunc in _LOG_SUMS:
        return False, (np.exp(-np.abs(x - y)) < 4 * tiny) | (np.abs(result) < tiny)
    if ufunc in (*_POWERS, np.ldexp, np.reciprocal):
        return is_near & (result == 0), is_near
    if ufunc in _SERIES:
        return False, is_near | _is_below(x, tiny if x.dtype == np.float16 else np.sqrt(tiny) * 16)
    if ufunc in _EXPONENTIALS:
        return result == 0, is_near | _is_below(x, tiny)
    if ufunc is np.hypot:
        return False, is_near & (y != 0)
    return False, is_near if ufunc in _SCALING else False


def _of_complex(ufunc: Any, x: Any, y: Any, result: Any) -> Verdict:
    """Libraries take different steps, so little is certain beyond sums."""
    if ufunc in _SUMS:
        real = _of_real(ufunc, x.real, y.real, result.real)[0]
        imag = _of_real(ufunc, x.imag, y.imag, result.imag)[0]
        return {
            "over": real["over"] | imag["over"],
            "invalid": real["invalid"] | imag["invalid"],
        }, {}
    if ufunc in _ORDERS:
        return {}, {"invalid": np.isnan(x) | np.isnan(y)}
    if ufunc is np.negative or ufunc not in (*FALLIBLE, np.sign):
        return {}, {}
    limits = np.finfo(x.dtype)
    is_small: Any = False
    is_large: Any = False
    for part in (x.real, x.imag, y.real, y.imag, *_components(result)):
        is_small = is_small | _is_below(part, limits.tiny**0.45)
        is_large = is_large | ~(np.abs(part) < limits.max**0.45)
    if ufunc not in (*_PRODUCTS, np.divide, np.reciprocal, np.absolute, np.sqrt, *_POLES):
        is_small = is_small | ((result == 0) & (x != 0))
    if ufunc in (np.tan, np.tanh, np.expm1):
        is_small = is_small | (np.abs(x) > np.log(limits.max) / 4)
    are_finite, is_pole = np.isfinite(x) & np.isfinite(y), _is_pole(ufunc, x, y)
    is_infinite = np.isinf(result) & are_finite
    certain = {
        "divide": (x == 0) & (ufunc in (np.log, np.log2, np.log10)),
        "over": is_infinite & (ufunc in (*_PRODUCTS, np.exp)),
    }
    if ufunc is np.divide:
        certain = {"divide": is_infinite & is_pole, "invalid": (x == 0) & is_pole}
    return certain, {**_all_kinds(is_large), "under": is_small | is_large}


def of_cast(source: Any, target: Any) -> Verdict:
    if target.kind in "iu":
        # Narrow integers are converted by way of `int32`.
        x, limits = np.trunc(converted(source.real, np.dtype(np.float64))), np.iinfo(target)
        low, high = (limits.min, limits.max + 1) if target.itemsize > 2 else (-(2**31), 2**31)
        return {"invalid": ~(np.abs(x) <= 2.0**64)}, {
            "invalid": (x < min(float(low), -(2.0**31))) | (x >= float(high))
        }
    part = np.finfo(target).dtype
    over: Any = False
    under: Any = False
    edge: Any = False
    for x in _components(source) if target.kind == "c" else (source.real,):
        result = converted(x, part)
        over = over | (np.isinf(result) & np.isfinite(x))
        if isinstance(source, np.ndarray | np.generic):
            under = under | ((np.abs(result) < np.finfo(part).tiny) & (result != x))
            edge = edge | ((np.abs(result) == np.finfo(part).tiny) & (result != x))
    return {"over": over, "under": under}, {"under": edge}


def measure(operands: Any) -> Any:
    """Of the operands of a sum: whether they have an infinity or a NaN, a bound on any partial
    sum of the finite ones, and a lower bound on the spacing of floats around each."""
    has_inf, has_nan, total, grain = False, False, np.float64(0), np.float64(np.inf)
    for operand in operands:
        for part in _components(np.asarray(operand)):
            sizes = np.abs(np.atleast_1d(part).astype(np.float64))
            has_inf = has_inf or anywhere(np.isinf(sizes))
            has_nan = has_nan or anywhere(np.isnan(sizes))
            total += np.where(sizes < np.inf, sizes, 0.0).sum()
            least = np.where(sizes > 0, sizes, np.inf).min(initial=np.inf)
            if part.dtype.kind == "f":
                limits = np.finfo(part.dtype)
                least = np.maximum(least * float(limits.eps) / 2, float(limits.smallest_subnormal))
            grain = np.minimum(grain, least)
    return has_inf, has_nan, total, grain


def of_sum(factors: Any, results: Any, is_plain: bool) -> Verdict:
    """For a sum of products, given the `measure` of each factor.

    An overflow or an invalid value shows in the result, unless an operand's infinity or NaN
    hides it. `is_plain` says that there is no other arithmetic, so that a trace is proof.
    """
    had_inf, had_nan, bound, grain = False, False, np.float64(1), np.float64(1)
    for has_inf, has_nan, total, divisor in factors:
        had_inf, had_nan = had_inf or has_inf, had_nan or has_nan
        bound, grain = bound * np.maximum(total, 1.0), grain * divisor
    is_lost = any(anywhere(~np.isfinite(result)) for result in results)
    is_nan = any(anywhere(np.isnan(result)) for result in results)
    limits = np.finfo(results[0].dtype)
    is_large, is_new = bound > float(limits.max) / 2, is_lost and not (had_inf or had_nan)
    may_underflow = grain < float(limits.smallest_subnormal)
    if limits.dtype == np.float16 and is_plain:
        # These are summed in single precision.
        may_underflow = may_underflow and anywhere(np.abs(results[0]) <= limits.tiny)
    possible = {
        "divide": is_new and not is_plain,
        "over": is_new or (is_lost and is_large),
        "under": may_underflow,
        "invalid": is_lost and (is_large or is_new or (had_inf and (is_nan or not is_plain))),
    }
    if not is_plain:
        return {}, possible
    return {"over": is_new, "invalid": is_nan and not had_nan}, {
        **possible,
        "invalid": is_nan and (had_inf or is_large),
    }


def measure_product(a: Any, axis: Any) -> Any:
    """Like `measure`, with bounds on any partial product, and whether there is a zero."""
    sizes = np.abs(np.asarray(a)).astype(np.float64)
    most = np.prod(np.where((sizes > 1) & (sizes < np.inf), sizes, 1.0), axis)
    least = np.prod(np.where((sizes < 1) & (sizes > 0), sizes, 1.0), axis)
    has_inf, has_nan, _, grain = measure((a,))
    least = np.min(least, initial=1.0)
    if np.iscomplexobj(a):
        least *= np.minimum(grain, 1.0) ** 2
    return has_inf, has_nan, np.max(most, initial=1.0), least, np.any(sizes == 0)


def of_product(measured: Any, initial: Any, result: Any) -> Verdict:
    had_inf, had_nan, most, least, had_zero = measured
    size, limits = np.float64(abs(initial)), np.finfo(result.dtype)
    had_inf, had_nan = had_inf or np.isinf(size), had_nan or np.isnan(size)
    is_lost, is_nan = anywhere(~np.isfinite(result)), anywhere(np.isnan(result))
    is_large = most * np.maximum(size, 1.0) > float(limits.max) / 2
    certain = {
        "over": is_lost and not (had_inf or had_nan),
        "under": anywhere(result == 0) and not (had_zero or size == 0),
        "invalid": is_nan and not had_nan,
    }
    return certain, {
        "over": is_lost and is_large,
        "under": size != 0 and least * np.minimum(size, 1.0) < 2 * float(limits.tiny),
        "invalid": is_nan and (had_inf or is_large),
    }


def of_factors(matrix: Any) -> Verdict:
    """Elimination is safe while a matrix, and then its factors, keep to moderate magnitudes."""
    has_inf, has_nan, total, grain = measure((matrix,))
    is_extreme = has_inf or has_nan or total > 1e140 or grain < 1e-300
    return {}, {**_all_kinds(is_extreme), "under": is_extreme or grain < 1e-160}


def of_fold(ufunc: Any, operands: Any, result: Any) -> Verdict:
    """For `reduce`, `accumulate` and `at` of the ufuncs that are neither sums nor products."""
    if result.dtype.kind not in "fc":
        return {}, {"divide": True, "over": True}
    # With these, an infinity or a NaN stays in the accumulator.
    keeps_traces = ufunc in (np.multiply, np.divide, np.hypot, *_LOG_SUMS)
    tiny = float(np.finfo(result.dtype).tiny)
    may_underflow: Any = True
    if ufunc is np.hypot:
        may_underflow = measure(operands)[3] < tiny
    elif ufunc in _LOG_SUMS and len(operands) == 1:
        x = np.atleast_1d(operands[0]).astype(np.float64)
        spread = x.max(initial=-np.inf) - np.where(x > -np.inf, x, np.inf).min(initial=np.inf)
        may_underflow = not np.exp(-spread) > 4 * tiny * x.size
    return {}, {**_all_kinds(~np.isfinite(result) | (not keeps_traces)), "under": may_underflow}
