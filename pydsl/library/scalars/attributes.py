"""The attributes and methods of scalars, and NumPy's questions about types."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from dialects import complex as complex_
from dialects import math as math_
from pydsl.frontend.context import call
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import attribute, foldable, primitive, rule
from pydsl.frontend.values import ArrayValue, Bound, Number, is_known
from pydsl.language.types import BOOL, DTYPES
from pydsl.library.ufuncs import integers
from pydsl.library.ufuncs.loops import term
from pydsl.library.ufuncs.terms import I64, Term, isfinite


def _example(value: Any) -> Any:
    """A number or array of the same type, on which CPython can show what it does for that type."""
    if isinstance(value, ArrayValue):
        return np.ones((1,) * value.ndim, value.dtype)
    if type(value) in (tuple, list):
        return type(value)(map(_example, value))
    return value.type.cls(1) if isinstance(value, Number) else value


def _getter(*names: str) -> Callable[[Callable[[Number], Any]], Callable[[Number], Any]]:
    """Register an attribute for those classes of number that have it."""

    def register(getter: Callable[[Number], Any]) -> Callable[[Number], Any]:
        for name in names:
            attribute(Number, name)(functools.partial(get, name, getter))
        return getter

    def get(name: str, getter: Callable[[Number], Any], number: Number) -> Any:
        try:
            getattr(_example(number), name)
        except AttributeError as error:
            fail(AttributeError, str(error))
        return getter(number)

    return register


def _method(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        _getter(*names)(functools.partial(Bound, primitive(function)))
        return function

    return register


def _ask_example(name: str, number: Number) -> Any:
    return getattr(_example(number), name)


for _name in ("dtype", "ndim", "shape", "size", "itemsize", "nbytes", "denominator"):
    _getter(_name)(functools.partial(_ask_example, _name))


def _as_arithmetic(number: Number) -> Term:
    """Python's bool has the attributes of an int."""
    return term(number, I64 if number.type == BOOL else None)


@_getter("real", "numerator")
def real(number: Number) -> Number:
    return _as_arithmetic(number).real.number(number.type.python)


@_getter("imag")
def imag(number: Number) -> Number:
    return _as_arithmetic(number).imag.number(number.type.python)


@_getter("T")
@_method("copy")
def itself(number: Number) -> Number:
    return number


@_method("conjugate", "conj")
def conjugate(number: Number) -> Number:
    x = _as_arithmetic(number)
    return (x.apply(complex_.Conj) if x.kind == "c" else x).number(number.type.python)


@_method("item", "tolist")
def item(number: Number) -> Any:
    return call(type(_example(number).item()), number)


@_method("astype")
def astype(number: Number, dtype: Any, copy: bool = True) -> Any:
    if np.dtype(dtype) not in DTYPES.values():
        return NotImplemented
    return term(number).to(np.dtype(dtype)).number()


@_method("view")
def view(number: Number, dtype: Any) -> Any:
    source, target = number.type.dtype, np.dtype(dtype)
    if source.itemsize != target.itemsize:
        fail(ValueError, "a scalar can be viewed only as a type of the same size")
    if target not in DTYPES.values() or not {source.kind, target.kind} <= set("iuf"):
        return NotImplemented
    return term(number).bitcast(target).number()


for _name in ("all", "any", "clip", "max", "mean", "min", "prod", "round", "sum"):
    _getter(_name)(functools.partial(Bound, getattr(np, _name)))


@_method("bit_length")
def bit_length(number: Number) -> Number:
    return integers.bit_length(_as_arithmetic(number)).number(python=True)


@_method("bit_count")
def bit_count(number: Number) -> Number:
    return integers.bit_count(_as_arithmetic(number)).to(I64).number(python=True)


@_method("is_integer")
def is_integer(number: Number) -> Any:
    x = term(number)
    return x.kind != "f" or (isfinite(x) & (x.apply(math_.Floor) == x)).number(python=True)


def _about_types(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Ask NumPy at compile time, since the answer does not depend on the values."""
    examples = [_example(each) for each in arguments]
    if not is_known([*examples, *keywords.values()]):
        return NotImplemented
    try:
        return function(*examples, **keywords)
    except (TypeError, ValueError) as error:
        fail(TypeError if isinstance(error, TypeError) else ValueError, str(error))


foldable(np.dtype, np.promote_types, np.issubdtype, np.isdtype)
for _function in (
    np.finfo,
    np.iinfo,
    np.result_type,
    np.can_cast,
    np.isscalar,
    np.iscomplexobj,
    np.isrealobj,
):
    rule(_function)(functools.partial(_about_types, _function))
