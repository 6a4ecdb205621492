"""Choosing the types in which a ufunc computes, and applying it to one element."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dialects.arith.intervals import Interval
from pydsl.errors import CompileError
from pydsl.frontend.numbers import DType, convert, limits
from pydsl.frontend.raising import fail
from pydsl.frontend.values import Number, scalar_type
from pydsl.language.types import DTYPES, INT, Scalar
from pydsl.language.vectors import COMPARISONS
from pydsl.library.ufuncs.table import UFUNCS
from pydsl.library.ufuncs.terms import BOOL, I64, Term


class LoopTypes(NamedTuple):
    """The types that a ufunc loop converts its operands to, and those of its results."""

    inputs: tuple[DType, ...]
    outputs: tuple[DType, ...]


def type_of(number: Any) -> Scalar:
    type = scalar_type(number)
    assert type is not None, number
    return type


def term(number: Any, dtype: DType | None = None) -> Term:
    """A front-end number, converted as an operand is."""
    dtype = type_of(number).dtype if dtype is None else dtype
    return Term(convert(number, dtype), dtype)


def resolve(ufunc: np.ufunc, types: Sequence[Scalar], dtype: DType | None = None) -> LoopTypes:
    """The loop that NumPy picks. Where it has none, the kernel raises `TypeError` too."""
    try:
        return _resolve(ufunc, tuple(types), dtype is not None and np.dtype(dtype).str)
    except TypeError as error:
        fail(TypeError, str(error))


@functools.cache
def _resolve(ufunc: np.ufunc, types: tuple[Scalar, ...], dtype: str | bool) -> LoopTypes:
    is_weak = dtype or not all(type.python for type in types)
    operands = [t.cls if is_weak and t.python and t.kind != "b" else t.dtype for t in types]
    options: dict[str, Any] = {}
    if isinstance(dtype, str):
        options["signature"] = (None,) * ufunc.nin + (np.dtype(dtype),) * ufunc.nout
    dtypes = ufunc.resolve_dtypes((*operands, *[None] * ufunc.nout), **options)
    if unknown := [each for each in dtypes if each not in DTYPES.values()]:
        raise CompileError(
            f"np.{ufunc.__name__} would compute in {unknown[0]}, which cannot compile"
        )
    return LoopTypes(dtypes[: ufunc.nin], dtypes[ufunc.nin :])


def _is_unbounded(ufunc: np.ufunc, number: Any, dtype: DType) -> bool:
    """Whether this is a Python int that a comparison takes though it may not fit `dtype`."""
    if ufunc not in COMPARISONS or dtype.kind not in "iu" or type_of(number) != INT:
        return False
    return not bounds_of(number).within(limits(dtype))


def bounds_of(number: Any) -> Interval:
    """The values of an integer. A constant may lie beyond 64 bits."""
    return Interval(number, number) if isinstance(number, int) else term(number).bounds


def operand(ufunc: np.ufunc, number: Any, dtype: DType) -> Any:
    """A scalar, checked and converted to its type in the loop ahead of `apply`."""
    if not _is_unbounded(ufunc, number, dtype):
        return term(number, dtype).number()
    return term(number, I64).number() if isinstance(number, Number) else number


def apply(
    ufunc: np.ufunc, numbers: Sequence[Any], dtype: DType | None = None
) -> tuple[Number, ...]:
    """Emit a ufunc of numbers, and give each of its results."""
    loop = resolve(ufunc, [type_of(number) for number in numbers], dtype)
    pairs = list(zip(numbers, loop.inputs, strict=True))
    if any(_is_unbounded(ufunc, *pair) for pair in pairs):
        if Scalar(BOOL) in map(type_of, numbers):
            fail(OverflowError, "Python int too large to convert to C long")
        return _compare_unbounded(ufunc, [operand(ufunc, *pair) for pair in pairs])
    results = UFUNCS[ufunc](*[term(*pair) for pair in pairs])
    return tuple(x.to(output).number() for x, output in zip(results, loop.outputs, strict=True))


def _compare_unbounded(ufunc: np.ufunc, operands: list[Any]) -> tuple[Number, ...]:
    if all(isinstance(each, Number) for each in operands):
        return apply(ufunc, operands)
    left, right = map(bounds_of, operands)
    answer = left.compare(COMPARISONS[ufunc].__name__, right)
    return (Term(bool(answer), BOOL).number(),)


def power_shortcut(dtype: DType, exponent: Any) -> np.ufunc | None:
    """The ufunc that NumPy applies to an array in place of `array ** exponent`, if any."""
    shortcuts: dict[tuple[type, float], np.ufunc] = {(int, 2): np.square}
    if dtype.kind in "fc":
        shortcuts |= {(int, -1): np.reciprocal, (float, 0.5): np.sqrt}
    return shortcuts.get((type(exponent), exponent))
