"""Lists to arrays and back. Wherever NumPy is given a list that is a box, it gets an array."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from pydsl.datatypes.lists import ITEM
from pydsl.errors import CompileError
from pydsl.frontend import facts, flow, registry, syntax
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.context import call, current
from pydsl.frontend.frames import innermost
from pydsl.frontend.iterables import LazyList
from pydsl.frontend.numbers import as_index, truth
from pydsl.frontend.unions.splitting import Arguments, Keywords, found_in, replaced
from pydsl.frontend.values import ArrayValue, BoxValue, Variant, describe, is_optional
from pydsl.language.types import Scalar
from pydsl.library.arrays.axes import with_axis

_MAKERS = (np.array, np.asarray, np.asanyarray)
_OF_SEQUENCES = (np.hstack, np.vstack, np.dstack, np.column_stack, np.fromiter)
"""These go through their first argument themselves."""
_SUBSCRIPTS = (operator.getitem, operator.setitem)
_MISMATCH = "all the input array dimensions except for the concatenation axis must match exactly"


def _is_sequence(value: Any) -> bool:
    return isinstance(value, BoxValue) and tuple(value.shape.family.columns) == (ITEM,)


def _lazily(value: Any) -> Any:
    """Nested lists, as those that NumPy's rules fill an array from."""
    if is_optional(value):
        raise CompileError(f"cannot make an array from {describe(value)}", help="leave out None")
    if not _is_sequence(value):
        return value
    if value.shape.held_in(ITEM) is None:
        return []

    def item(position: Any) -> Any:
        found = box.get(value, ITEM, position)
        return _lazily(found) if _is_sequence(found) else replaced(found, _as_array)

    return LazyList(0, facts.new_extent(facts.index_value(as_index(box.length(value)))), item)


def _array_of(make: Any, items: BoxValue, *args: Any, **kwargs: Any) -> Any:
    """An empty list gives one axis of floats, whatever it might have held."""

    def full() -> Any:
        return call(make, _lazily(items), *args, **kwargs)

    held = items.shape.held_in(ITEM)
    has_dtype = (args[0] if args else kwargs.get("dtype")) is not None
    is_alike = isinstance(held, Scalar) and (has_dtype or held.dtype == np.float64)
    if is_alike or held is None or current().takes_common_types:
        return full()
    return flow.choose(innermost.get(), truth(items), full, lambda: call(make, [], *args, **kwargs))


def _as_array(value: Any) -> Any:
    return _array_of(np.array, value) if _is_sequence(value) else value


def as_indices(value: Any) -> Any:
    """An empty list indexes as one of integers would."""
    if not _is_sequence(value):
        return value
    if value.cls is tuple:
        raise CompileError("a subscript cannot be a tuple whose length varies", help="unpack it")
    held = value.shape.held_in(ITEM)
    if held is None or (isinstance(held, Scalar) and held.kind in "iu"):
        return _array_of(np.array, value, np.intp)
    if isinstance(held, Scalar) and held.kind == "b":
        return _array_of(np.array, value, bool)
    return _as_array(value)


def with_arrays(callee: Any, args: Arguments, kwargs: Keywords) -> Any:
    """Compile a call of NumPy with arrays in place of its lists, if it has any."""
    if not any(map(_is_sequence, found_in((args, list(kwargs.values())), BoxValue))):
        return NotImplemented
    first = args[0] if args else None
    if isinstance(first, ArrayValue) and any(callee is each for each in _SUBSCRIPTS):
        return call(callee, first, replaced(args[1], as_indices), *replaced(args[2:], _as_array))
    if _is_sequence(first):
        if any(callee is each for each in _MAKERS):
            return _array_of(callee, *args, **kwargs)
        if callee is np.concatenate:
            return call(concatenate, *args, **kwargs)
        if any(callee is each for each in _OF_SEQUENCES):
            return NotImplemented
    if not _is_numpys(callee, args):
        return NotImplemented
    keywords = {name: replaced(value, _as_array) for name, value in kwargs.items()}
    return call(callee, *replaced(args, _as_array), **keywords)


def _is_numpys(callee: Any, args: Arguments) -> bool:
    if registry.is_numpy(callee) or registry.name_of(callee).startswith("ndarray."):
        return not registry.name_of(callee).startswith("np.random")
    operands = (
        args[:1] if callee in syntax.WITHOUT_ASSIGNMENT or callee is operator.contains else args
    )
    is_operator = any(callee is each for op in syntax.OPERATORS.values() for each in op[1:])
    is_identity = callee is operator.is_ or callee is operator.is_not
    return is_operator and not is_identity and any(isinstance(x, ArrayValue) for x in operands)


@box.step
def _one_kind(array: Any) -> Any:
    if isinstance(array, Variant):
        raise CompileError(
            f"these arrays are {describe(array)}, so they cannot be joined",
            help="give them one dtype and rank",
        )
    return array


def _piece(item: Any) -> Any:
    return _one_kind(np.asarray(item))


def concatenate(
    arrays: Any, /, axis: Any = 0, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    if not arrays:
        raise ValueError("need at least one array to concatenate")
    if axis is None:
        return concatenate([_piece(item).ravel() for item in arrays], dtype=dtype, casting=casting)
    first = _piece(arrays[0])
    if first.ndim == 0:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    return _on_axis(axis, first.ndim, lambda known: _joined(arrays, first, known, dtype, casting))


@box.step
def _on_axis(axis: Any, ndim: int, function: Any) -> Any:
    return with_axis(axis, ndim, lambda known: call(function, known))


def _joined(arrays: Any, first: Any, axis: Any, dtype: Any, casting: Any) -> Any:
    before, after, total = first.shape[:axis], first.shape[axis + 1 :], 0
    for item in arrays:
        shape = _piece(item).shape
        if (shape[:axis], shape[axis + 1 :]) != (before, after):
            raise ValueError(_MISMATCH)
        total += shape[axis]
    made, start = np.empty((*before, total, *after), first.dtype if dtype is None else dtype), 0
    for item in arrays:
        piece = _piece(item)
        window = (slice(None),) * axis + (slice(start, start + piece.shape[axis]),)
        np.copyto(made[window], piece, casting=casting)
        start += piece.shape[axis]
    return made


@registry.keeps_classes
def tolist(array: Any) -> Any:
    if array.ndim == 0:
        return array.item()
    return [item.tolist() for item in array]


registry.adapters.append(with_arrays)
registry.method(ArrayValue, "tolist", tolist)
