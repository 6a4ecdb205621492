"""Converting a number by calling a class, or by storing it in an array."""

from __future__ import annotations

import functools
import operator
from typing import Any

from ir.core import Value
from pydsl.frontend.facts import INT_MAX
from pydsl.frontend.numbers import DType, limits
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import foldable, rule
from pydsl.frontend.unions.model import converted
from pydsl.frontend.unions.splitting import split
from pydsl.frontend.values import Number, UnionValue
from pydsl.language.types import COMPLEX, SCALARS, Scalar
from pydsl.language.unions import UnionType, holds, scalar_of
from pydsl.library.scalars.ints import check_fits
from pydsl.library.scalars.operators import are_numbers, check_types
from pydsl.library.ufuncs.loops import term, type_of
from pydsl.library.ufuncs.terms import C128, F64, I64, U64, Term, branch, check, isnan, make_complex

foldable(operator.index, *SCALARS)


def real(number: Any) -> Term:
    """`float(number)`. Of NumPy's complex numbers, that is the real part."""
    if type_of(number) == COMPLEX:
        fail(TypeError, "must be real number, not complex")
    return term(number, F64)


def integer(number: Any) -> Term:
    """`operator.index(number)`."""
    check_types(operator.index, number)
    return _truncated(number, I64)


def whole(x: Term, dtype: DType = I64) -> Term:
    """A float64 without its fraction, as an integer type that it must fit."""
    if dtype.kind != "i":
        return _checked_whole(x, dtype)
    # One comparison passes nearly every number, where telling the errors apart takes three.
    fits = abs(x) < limits(dtype)[1] + 1
    return branch(fits, lambda: x.to(dtype), lambda: _checked_whole(x, dtype), likely=True)


def _checked_whole(x: Term, dtype: DType) -> Term:
    least, greatest = limits(dtype)
    check(~isnan(x), ValueError, "cannot convert float NaN to integer")
    is_above = x >= least if least - 1.0 == least else x > least - 1
    message = f"cannot convert float to integer: it is infinite or out of bounds for {dtype}"
    check(is_above & (x < greatest + 1), OverflowError, message)
    return x.to(dtype)


def _truncated(number: Any, dtype: DType) -> Term:
    """`int(number)`, as an integer type that it must fit."""
    type = type_of(number)
    if type.kind in "fc":
        return whole(real(number), dtype)
    if type.python or limits(type.dtype).within(limits(dtype)):
        return term(number, dtype)
    if type.dtype == U64:
        check_fits(term(number) <= INT_MAX)
    return term(term(number, I64).number(python=True), dtype)


def stored(number: Any, dtype: DType) -> Value:
    """What `array[i] = number` stores.

    NumPy casts its own scalars without a check, except to signed integers, for which it takes
    `int(number)` as it does of Python's numbers.
    """
    if isinstance(number, UnionValue) and not is_stored_alike(number.union, Scalar(dtype)):
        element: Number = split(number, lambda each: Number(stored(each, dtype), Scalar(dtype)))
        return element.value
    number = converted(number)
    is_python = type_of(number).python
    if dtype.kind == "i" or (dtype.kind == "u" and is_python):
        return _truncated(number, dtype).value
    if dtype.kind == "f" and type_of(number) == COMPLEX:
        real(number)
    return term(number, dtype).value


def is_stored_alike(union: UnionType, type: Scalar) -> bool:
    """Whether an array's element, or a NumPy scalar, can be made from the converted number.

    NumPy checks a Python number, and rounds a Python int to float64 first, but casts its own.
    """
    carrier = union.carrier
    if carrier.dtype == type.dtype and (carrier.kind in "fc" or union.is_lossless):
        return True
    if not union.is_lossless or (carrier.kind == "c" and type.kind != "c"):
        return False
    inexact = [m for m in union.members if not holds(type, [m])]
    if type.kind in "fcb":
        return all(scalar_of(m).kind in "fc" for m in inexact)
    return all(scalar_of(m) == carrier for m in inexact)


def _construct(dtype: DType, number: Any = 0, /) -> Number:
    if type_of(number).python:
        return Term(stored(number, dtype), dtype).number()
    return term(number, dtype).number()


for _class, _type in SCALARS.items():
    if not _type.python:
        rule(_class, when=are_numbers)(functools.partial(_construct, _type.dtype))


@rule(operator.index, when=are_numbers)
def index(number: Any, /) -> Number:
    return integer(number).number(python=True)


@rule(int, when=are_numbers)
def to_int(number: Any, /) -> Number:
    return _truncated(number, I64).number(python=True)


@rule(float, when=are_numbers)
def to_float(number: Any, /) -> Number:
    return real(number).number(python=True)


@rule(complex)
def to_complex(real: Any = 0, imag: Any = None) -> Any:
    if imag is None:
        return term(real, C128).number(python=True) if are_numbers(real) else NotImplemented
    if not are_numbers(real, imag):
        return NotImplemented
    first, second = (term(x, C128 if type_of(x).kind == "c" else F64) for x in (real, imag))
    x = first.real - second.imag if second.kind == "c" else first.real
    y = second.real + first.imag if first.kind == "c" else second.real
    return make_complex(x, y).number(python=True)
