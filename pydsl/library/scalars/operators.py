"""Operators and ufuncs on scalars: Python's rules among Python's numbers, and otherwise NumPy's."""

from __future__ import annotations

import contextlib
import functools
import operator
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dialects import math as math_
from pydsl.errors import CompileError
from pydsl.frontend.context import is_defined_after
from pydsl.frontend.numbers import promote
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import foldable, rule
from pydsl.frontend.values import Number, is_number
from pydsl.language.types import COMPLEX, Scalar
from pydsl.library import ufuncs
from pydsl.library.scalars import annex_g, inexact, ints
from pydsl.library.ufuncs import floats
from pydsl.library.ufuncs.loops import bounds_of, term, type_of
from pydsl.library.ufuncs.table import Ufunc
from pydsl.library.ufuncs.terms import BOOL, F64, I64, Term, branch, select

_BITWISE = (operator.and_, operator.or_, operator.xor)
_EQUALITIES = (operator.eq, operator.ne)
_REFLECTED = {
    operator.lt: operator.gt,
    operator.le: operator.ge,
    operator.gt: operator.lt,
    operator.ge: operator.le,
}


def _like_numpy(ufunc: np.ufunc, of_ints: Callable[..., Term]) -> Ufunc:
    kernels = ufuncs.UFUNCS[ufunc].kernels
    return Ufunc(i=of_ints, f=kernels["f"], c=kernels["c"])


_PYTHON: dict[Any, Ufunc] = {
    operator.add: _like_numpy(np.add, ints.add),
    operator.sub: _like_numpy(np.subtract, ints.subtract),
    operator.mul: _like_numpy(np.multiply, ints.multiply),
    operator.neg: _like_numpy(np.negative, ints.negative),
    operator.pos: ufuncs.UFUNCS[np.positive],
    operator.truediv: Ufunc(i=ints.true_divide, f=inexact.divide, c=inexact.complex_divide),
    operator.floordiv: Ufunc(i=ints.floor_divide, f=inexact.floor_divide),
    operator.mod: Ufunc(i=ints.remainder, f=inexact.remainder),
    operator.pow: Ufunc(i=ints.power, f=inexact.power, c=inexact.complex_power),
    operator.lshift: Ufunc(i=ints.left_shift),
    operator.rshift: Ufunc(i=ints.right_shift),
    operator.invert: Ufunc(i=operator.invert),
    **{bitwise: Ufunc(bi=bitwise) for bitwise in _BITWISE},
    **dict.fromkeys((abs, operator.abs), Ufunc(i=ints.absolute, f=abs, c=inexact.complex_absolute)),
    divmod: Ufunc(
        i=lambda x, y: (ints.floor_divide(x, y), ints.remainder(x, y)),
        f=lambda x, y: (inexact.floor_divide(x, y), inexact.remainder(x, y)),
    ),
}
"""What the operators, comparisons aside, do to Python's numbers once they have one type."""

if annex_g.APPLIES:
    for _function, _kernel in annex_g.KERNELS.items():
        _PYTHON[_function].kernels["c"] = _kernel


def are_numbers(*arguments: Any) -> bool:
    return all(map(is_number, arguments))


def check_types(function: Callable[..., Any], *numbers: Any) -> None:
    """Raise the `TypeError` that Python has for numbers of these classes, if it has one."""
    if message := _type_error(function, *[type_of(number).cls for number in numbers]):
        fail(TypeError, message)


@functools.cache
def _type_error(function: Callable[..., Any], *classes: type) -> str | None:
    try:
        # A ValueError says only that 1 lies outside the function's domain.
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(ValueError):
            function(*[cls(1) for cls in classes])
    except TypeError as error:
        return str(error)
    return None


def _one_or_all(results: tuple[Number, ...]) -> Any:
    return results[0] if len(results) == 1 else results


def follows_python(function: Any, types: Sequence[Scalar]) -> bool:
    """Whether it is Python's operator that takes numbers of these types, and not NumPy's."""
    # float64 is a subclass of float, so a complex on its left takes it for one.
    is_complex_first = list(types) == [COMPLEX, Scalar(F64)] and (
        function in _EQUALITIES or (function in _PYTHON and "c" in _PYTHON[function].kernels)
    )
    return is_complex_first or all(type.python for type in types)


def is_numpys_kernel(function: Any, kind: str) -> bool:
    """Whether Python's operator does to a kind of number exactly what NumPy's does."""
    kernel = _PYTHON[function].kernels.get(kind) if function in _PYTHON else None
    return bool(kernel) and kernel is ufuncs.UFUNCS[ufuncs.OPERATORS[function]].kernels.get(kind)


def _operate(function: Any, *numbers: Any) -> Any:
    if follows_python(function, [type_of(number) for number in numbers]):
        check_types(function, *numbers)
        return _one_or_all(tuple(x.number(python=True) for x in _in_python(function, numbers)))
    return _one_or_all(_in_numpy(function, numbers))


def _in_numpy(function: Any, numbers: tuple[Any, ...]) -> tuple[Number, ...]:
    """The operator's ufunc, except where NumPy's scalars differ from its arrays."""
    common = promote(*map(type_of, numbers))
    needs_promotion = common not in map(type_of, numbers) or type_of(numbers[0]) == Scalar(BOOL)
    if common.kind == "f" and function is operator.pow and not needs_promotion:
        return (floats.in_single(floats.pow, *[term(x, common.dtype) for x in numbers]).number(),)
    if common.kind == "c" and function in _REFLECTED and not needs_promotion:
        z, w = (term(x, common.dtype) for x in numbers)
        by_imaginary, by_real = function(z.imag, w.imag), function(z.real, w.real)
        return (select(z.real == w.real, by_imaginary, by_real).number(),)
    return ufuncs.apply(ufuncs.OPERATORS[function], numbers)


def _in_python(function: Any, numbers: tuple[Any, ...]) -> tuple[Term, ...]:
    if function not in _PYTHON:
        return (_compare(function, *numbers),)
    dtype = promote(*map(type_of, numbers)).dtype
    if dtype == BOOL and function not in _BITWISE:
        dtype = I64
    if dtype == I64 and function is operator.pow and type(numbers[1]) is int and numbers[1] < 0:
        dtype = F64
    if dtype == I64 and any(map(ints.is_big, numbers)):
        return (ints.with_big_constant(function, *numbers),)
    if annex_g.APPLIES and dtype.kind == "c" and function in (*annex_g.KERNELS, operator.truediv):
        terms = [term(x, dtype if type_of(x).kind == "c" else F64) for x in numbers]
        return (_PYTHON[function].kernels["c"](*terms),)
    return _PYTHON[function](*[term(number, dtype) for number in numbers])


def _compare(compare: Any, left: Any, right: Any) -> Term:
    """A comparison of exact values, whatever the types."""
    kinds = type_of(left).kind + type_of(right).kind
    if kinds in ("fi", "ci"):
        return _compare(_REFLECTED.get(compare, compare), right, left)
    if kinds == "if":
        return _compare_with_float(compare, left, term(right))
    if kinds == "ic":
        z = term(right)
        is_equal = _compare_with_float(operator.eq, left, z.real) & (z.imag == 0)
        return is_equal if compare is operator.eq else ~is_equal
    if ints.is_big(left) or ints.is_big(right):
        answer = bounds_of(left).compare(compare.__name__, bounds_of(right))
        return Term(bool(answer), BOOL)
    dtype = promote(type_of(left), type_of(right)).dtype
    result: Term = compare(term(left, dtype), term(right, dtype))
    return result


def _compare_with_float(compare: Callable[[Any, Any], Any], integer: Any, x: Term) -> Term:
    """Rounding keeps order, so the exact values matter only if the int rounds to the float."""
    if isinstance(integer, int):
        nearest = float(min(max(integer, -sys.float_info.max), sys.float_info.max))
        answer: Term = compare(x.like(nearest), x)
        return (
            answer
            if nearest == integer
            else select(x == nearest, compare(integer, nearest), answer)
        )
    n = term(integer)
    is_small = abs(n) <= ints.EXACT_AS_FLOAT
    # Convert the one that is defined first, which is the one that a loop may leave unchanged.
    if x.known is not None or (is_small.known is None and is_defined_after(n.value, x.value)):
        return _compare_as_ints(compare, n, x)
    return branch(
        is_small,
        lambda: compare(n.to(F64), x),
        lambda: _compare_as_ints(compare, n, x),
        likely=True,
    )


def _compare_as_ints(compare: Callable[[Any, Any], Any], n: Term, x: Term) -> Term:
    """If no int can stand for the float, then it compares with every int as it does with 0."""
    whole = x.apply(math_.Ceil if compare in (operator.lt, operator.ge) else math_.Floor)
    fits = (whole >= -(2.0**63)) & (whole < 2.0**63)
    if compare in _EQUALITIES:
        fits &= whole == x
    return select(fits, compare(n, select(fits, whole, 0).to(I64)), compare(x.like(0), x))


def _call_ufunc(ufunc: np.ufunc, *numbers: Any, dtype: Any = None, **others: Any) -> Any:
    if others.pop("out", None) is not None:
        return NotImplemented
    if others:
        raise CompileError(f"`{min(others)}=` is not supported for a ufunc of scalars")
    if len(numbers) != ufunc.nin:
        fail(TypeError, f"{ufunc.__name__}() takes {ufunc.nin} numbers, not {len(numbers)}")
    return _one_or_all(ufuncs.apply(ufunc, numbers, None if dtype is None else np.dtype(dtype)))


for _function in ufuncs.OPERATORS:
    rule(_function, when=are_numbers)(functools.partial(_operate, _function))
for _ufunc in ufuncs.UFUNCS:
    rule(_ufunc, when=are_numbers)(functools.partial(_call_ufunc, _ufunc))
foldable(*ufuncs.OPERATORS, *ufuncs.UFUNCS, operator.truth, operator.not_)


@rule(operator.truth, bool, when=are_numbers)
def truth(number: Any = False, /) -> Number:
    return term(number, BOOL).number(python=True)


@rule(operator.not_, when=are_numbers)
def not_(number: Any, /) -> Number:
    return (~term(number, BOOL)).number(python=True)
