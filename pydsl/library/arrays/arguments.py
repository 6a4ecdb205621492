"""What NumPy's functions accept as an array, a dtype, a shape or an option."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from dialects.shaped.extents import MAX_EXTENT
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call
from pydsl.frontend.numbers import DType, as_index, as_numpy_scalar, cast
from pydsl.frontend.outside import capture
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import method, primitive
from pydsl.frontend.values import (
    ArrayValue,
    Extent,
    Record,
    class_of,
    describe,
    is_known,
    is_number,
    scalar_type,
)
from pydsl.language.types import DTYPES
from pydsl.library.arrays import storage, windows
from pydsl.library.arrays.axes import as_sequence
from pydsl.library.arrays.broadcasting import elementwise, insist, require_equal
from pydsl.library.arrays.extents import Shape, divide, less, maximum
from pydsl.library.scalars import stored

F = TypeVar("F", bound=Callable[..., Any])

_NESTED = (tuple, list, range)
RAGGED = "setting an array element with a sequence: the array would have an inhomogeneous shape"


def is_array(*arguments: Any) -> bool:
    """Whether the first argument is an array."""
    return bool(arguments) and isinstance(arguments[0], ArrayValue)


def is_array_like(value: Any) -> bool:
    return isinstance(value, (ArrayValue, *_NESTED)) or class_of(value) is range


def any_array_like(*arguments: Any) -> bool:
    return any(map(is_array_like, arguments))


def methods(*functions: Callable[..., Any]) -> None:
    """Make each function a method of arrays too, under its own name."""
    for function in functions:
        method(ArrayValue, function.__name__, function)


def method_only(name: str) -> Callable[[F], F]:
    """Make a rule that is a method of arrays, and that NumPy has no such function for."""

    def register(function: F) -> F:
        function.__qualname__ = f"ndarray.{name}"
        method(ArrayValue, name, primitive(function))
        return function

    return register


def known(value: Any, name: str) -> Any:
    """An argument that decides the type of the result."""
    if not is_known(value):
        raise CompileError(
            f"`{name}` must be known at compile time, since the type of the result depends on it",
            help="write it as a literal, or annotate the parameter it comes from as `Const[...]`",
        )
    return value


def one_of(value: Any, name: str, *choices: Any) -> Any:
    if known(value, name) not in choices:
        spelled = " or ".join(map(repr, choices))
        raise CompileError(f"`{name}={value!r}` is not supported", help=f"use {spelled}")
    return value


def any_order(order: Any) -> None:
    """Accept any `order`: new arrays are row-major regardless."""
    one_of(order, "order", "C", "F", "A", "K", None)


def as_dtype(value: Any, default: Any = np.float64) -> DType:
    if type(value).__module__ == "numba.core.types.scalars":
        value = capture("attribute", value, "name")
    try:
        dtype: DType = np.dtype(default if known(value, "dtype") is None else value)
    except TypeError as error:
        fail(TypeError, str(error))
    if dtype not in DTYPES.values():
        raise CompileError(
            f"arrays of dtype {dtype} cannot be compiled",
            help="use bool, or an integer, float or complex type of at most 64 bits a component",
        )
    return np.dtype(dtype.str)


def as_extent(value: Any, complaint: str = "negative dimensions are not allowed") -> Extent:
    index = as_index(value)
    insist(less(-1, index), ValueError, complaint)
    return maximum(index, 0)


def integers_of(value: Any) -> Sequence[Any]:
    """The items of a shape or of a list of axes, which may be given as one integer."""
    if not isinstance(value, ArrayValue) or value.ndim == 0:
        return as_sequence(value)
    length = known(facts.as_int(facts.canonical(value.shape[0])), "the length of a shape")
    return [call(operator.getitem, value, position) for position in range(length)]


def as_shape(value: Any) -> Shape:
    shape = tuple(map(as_extent, integers_of(value)))
    if math.prod(n for n in shape if isinstance(n, int) and n) >= MAX_EXTENT // 16:
        fail(ValueError, "array is too big")
    return shape


def require_countable(shape: Shape) -> None:
    """Check that a shape's size does not overflow, where no allocation would notice."""
    room: Extent = MAX_EXTENT // 16
    for extent in shape:
        room = divide(room, maximum(extent, 1))
    insist(less(0, room), ValueError, "array is too big")


def converted(array: ArrayValue, dtype: DType) -> ArrayValue:
    """The array itself if it has this dtype, and otherwise a converted copy."""
    if array.dtype == dtype:
        return array
    return elementwise([array], dtype, lambda x: cast(x.value, array.dtype, dtype))


def fresh(array: ArrayValue, dtype: DType) -> ArrayValue:
    """A copy with this dtype."""
    return storage.copy(array) if array.dtype == dtype else converted(array, dtype)


def as_array(value: Any, dtype: DType | None = None) -> ArrayValue:
    """`np.asarray`: an array, a number, or nested tuples and lists of them."""
    if isinstance(value, ArrayValue):
        return value if dtype is None else converted(value, dtype)
    if isinstance(value, Record) and value.cls is range:
        numbers: ArrayValue = call(np.array, value, dtype)
        return numbers
    leaves = list(leaves_of(value))
    if dtype is None:
        dtypes = {dtype_of(leaf) for _, leaf in leaves}
        dtype = as_dtype(np.result_type(*dtypes) if dtypes else None)
    shape = _shape_of(value)
    array = storage.allocate(shape, dtype)
    for place, leaf in leaves:
        if isinstance(leaf, ArrayValue):
            spans = [windows.AxisSlice(index, 1, dropped=True) for index in place]
            spans += windows.whole(array)[len(place) :]
            array = windows.insert_window(array, spans, converted(leaf, dtype))
        else:
            array = storage.store(array, place, stored(leaf, dtype))
    return array


def as_operand(value: Any) -> Any:
    """A number as it is, since Python's are weakly typed, and anything else as an array."""
    if (number := plain_number(value)) is not value:
        return as_numpy_scalar(number)
    return value if is_number(value) else as_array(value)


def plain_number(value: Any) -> Any:
    """The int or float that a member of a numeric enum is. Anything else, as it is."""
    cls = class_of(value)
    if is_number(value) or not issubclass(cls, int | float):
        return value
    return call(int if issubclass(cls, int) else float, value)


def leaves_of(value: Any, place: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Any]]:
    if isinstance(value, _NESTED):
        for index, item in enumerate(value):
            yield from leaves_of(item, (*place, index))
    elif is_number(value := plain_number(value)) or isinstance(value, ArrayValue):
        yield place, value
    else:
        raise CompileError(
            f"cannot make an array from {describe(value)}",
            help="give an array, a number, or tuples or lists of them",
        )


def dtype_of(leaf: Any) -> DType:
    """The dtype of `np.asarray(leaf)`, for a number or an array."""
    if isinstance(leaf, int):
        return np.asarray(leaf).dtype
    dtype: DType = (scalar_type(leaf) or leaf).dtype
    return dtype


def _shape_of(value: Any) -> Shape:
    if not isinstance(value, _NESTED):
        return value.shape if isinstance(value, ArrayValue) else ()
    first, *others = [_shape_of(item) for item in value] or [()]
    for other in others:
        require_equal(first, other, ValueError, RAGGED)
    return (len(value), *first)
