"""NumPy's functions on unions whose class does not matter, which need no branch."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from pydsl.errors import CompileError
from pydsl.frontend import registry, syntax
from pydsl.frontend.context import call
from pydsl.frontend.lattice import collapse
from pydsl.frontend.numbers import DType, promote
from pydsl.frontend.raising import Unreachable
from pydsl.frontend.registry import shortcut
from pydsl.frontend.unions.calls import each_member
from pydsl.frontend.unions.model import converted
from pydsl.frontend.unions.splitting import Arguments, Keywords, found_in, replaced, with_each
from pydsl.frontend.values import UnionValue, is_number, parts
from pydsl.language.types import SCALARS, Scalar
from pydsl.language.unions import holds, scalar_of
from pydsl.library import ufuncs
from pydsl.library.arrays.arguments import is_array
from pydsl.library.arrays.operators import element_type_of
from pydsl.library.scalars.conversions import is_stored_alike

_COUNTS = {"shape", "num", "N", "M", "n", "k", "repeats", "reps", "shift", "minlength", "kth"}
"""NumPy's names for parameters of which it takes only the integer value."""
_SEEING_CLASSES = (np.real, np.imag, np.can_cast, *SCALARS)


def _kinds(number: UnionValue) -> set[str]:
    return {scalar_of(member).kind for member in number.union.members}


def _is_integer(number: Any) -> bool:
    """Whether it is a union whose converted number is the integer that each member is."""
    is_union = isinstance(number, UnionValue)
    return is_union and number.union.is_lossless and _kinds(number) <= {"i", "u"}


def _by_value(value: Any) -> Any:
    return replaced(value, lambda each: converted(each) if _is_integer(each) else each)


@shortcut
def _subscript(function: Any, args: Arguments, kwargs: Keywords, unions: list[UnionValue]) -> Any:
    if function not in (operator.getitem, operator.setitem) or not is_array(*args):
        return NotImplemented
    array, key, *value = args
    if indices := found_in(key := _by_value(key), UnionValue):
        return each_member(function, args, kwargs, indices[0])
    # Lists of numbers are converted item by item.
    if value and isinstance(value[0], UnionValue):
        if not is_stored_alike(value[0].union, Scalar(array.dtype)):
            return each_member(function, (array, key, *value), kwargs, value[0])
        value = [converted(value[0])]
    elif value and found_in(value, UnionValue):
        value = [call(np.array, value[0], array.dtype)]
    return call(function, array, key, *value)


@shortcut
def _elementwise(function: Any, args: Arguments, kwargs: Keywords, unions: list[UnionValue]) -> Any:
    """Convert the numbers beside an array, if all their members give one loop."""
    plain = syntax.WITHOUT_ASSIGNMENT.get(function, function)
    ufunc = plain if isinstance(plain, np.ufunc) else ufuncs.OPERATORS.get(plain)
    if ufunc is not None and set(kwargs) <= {"out"}:
        places = range(ufunc.nin)
    elif function in (np.where, np.clip) and len(args) == 3 and set(kwargs) <= {"out"}:
        places = range(1 if function is np.where else 0, 3)
    else:
        return NotImplemented
    operands = args[places.start : places.stop]
    is_simple = all(is_number(x) or is_array(x) for x in operands) and len(operands) == len(places)
    if not is_simple or len(found_in(operands, UnionValue)) < len(unions):
        return NotImplemented
    if not any(map(is_array, args)) or (function is np.clip and not is_array(*args)):
        return NotImplemented
    loops = {_loop(ufunc, case) for case in itertools.product(*map(_types_of, operands))}
    if len(loops) > 1 or (loop := loops.pop()) is None:
        return NotImplemented
    given = list(args)
    for place, operand, dtype in zip(places, operands, loop, strict=False):
        if isinstance(operand, UnionValue):
            # A comparison, `where` and `clip` take a Python int that does not fit.
            always_checks = ufunc is not None and loop[-1].kind != "b"
            fits = dtype.kind not in "iu" or holds(Scalar(dtype), operand.union.members)
            if not (fits or always_checks) or (ufunc is np.power and dtype.kind in "iu"):
                return NotImplemented
            given[place] = collapse(operand, Scalar(dtype))
    if _loop(ufunc, [element_type_of(given[place]) for place in places]) != loop:
        return NotImplemented
    return call(function, *given, **kwargs)


def _types_of(operand: Any) -> set[Scalar]:
    if isinstance(operand, UnionValue):
        return set(map(scalar_of, operand.union.members))
    return {element_type_of(operand)}


def _loop(ufunc: np.ufunc | None, types: Sequence[Scalar]) -> tuple[DType, ...] | None:
    """The dtypes of the operands, and then of the results. Without a ufunc, they are promoted."""
    if ufunc is None:
        return (promote(*types).dtype,) * len(types)
    with contextlib.suppress(Unreachable, CompileError):
        inputs, outputs = ufuncs.resolve(ufunc, types)
        return (*inputs, *outputs)
    return None


@shortcut
def _counts(function: Any, args: Arguments, kwargs: Keywords, unions: list[UnionValue]) -> Any:
    if not any(map(_is_integer, unions)) or not (registry.is_numpy(function) or is_array(*args)):
        return NotImplemented
    try:
        bound = inspect.signature(registry.lookup(function)[0].function).bind(*args, **kwargs)
    except (TypeError, IndexError):
        return NotImplemented
    counts = {name: value for name, value in bound.arguments.items() if name in _COUNTS}
    if not any(map(_is_integer, found_in(list(counts.values()), UnionValue))):
        return NotImplemented
    bound.arguments.update({name: _by_value(value) for name, value in counts.items()})
    return call(function, *bound.args, **bound.kwargs)


@shortcut
def _one_dtype(function: Any, args: Arguments, kwargs: Keywords, unions: list[UnionValue]) -> Any:
    """A `float` is as good as a `float64`, unless it meets a type to which it would give way."""
    if function in _SEEING_CLASSES or not registry.is_numpy(function):
        return NotImplemented
    others = [type for part in parts((args, *kwargs.values())) for type in _dtypes_named(part)]

    def is_alike(number: UnionValue) -> bool:
        types = _types_of(number)
        return len({type.dtype for type in types}) == 1 and all(
            other.kind != "u" and len({promote(type, other).dtype for type in types}) == 1
            for other in others
        )

    if not (alike := [number for number in unions if is_alike(number)]):
        return NotImplemented
    return with_each(
        lambda x: converted(x) if any(x is each for each in alike) else x, function, args, kwargs
    )


@shortcut
def _stacked(function: Any, args: Arguments, kwargs: Keywords, unions: list[UnionValue]) -> Any:
    """Make the array first: each union in the list would double the branches."""
    if (
        function in syntax.STACKING
        and args
        and found_in(args[0], UnionValue)
        and not is_number(args[0])
    ):
        return call(function, call(np.array, args[0]), *args[1:], **kwargs)
    return NotImplemented


def _dtypes_named(value: Any) -> set[Scalar]:
    """The types of a number or of an array's elements, or the one that a `dtype=` stands for."""
    if is_number(value) or is_array(value):
        return _types_of(value)
    if isinstance(value, type | np.dtype | str):
        with contextlib.suppress(TypeError, ValueError):
            return {Scalar(dtype)} if (dtype := np.dtype(value)).kind in "biufc" else set()
    return set()
