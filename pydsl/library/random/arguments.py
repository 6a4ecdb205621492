"""The tables of methods, and what NumPy's share: `size`, and arguments that are array-like."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from pydsl.frontend.context import call
from pydsl.frontend.values import ArrayValue, class_of, scalar_type
from pydsl.language.types import ArrayType, Scalar, Type
from pydsl.library.arrays.arguments import as_shape
from pydsl.library.arrays.extents import Shape

F = TypeVar("F", bound=Callable[..., Any])

NEW, LEGACY, STANDARD = np.random.Generator, np.random.RandomState, random.Random
METHODS: dict[tuple[type, str], Callable[..., Any]] = {}
"""Each is given the `Stream`, and then the method's own arguments."""


def method(names: str, *classes: type) -> Callable[[F], F]:
    def register(rule: F) -> F:
        METHODS.update({(cls, name): rule for cls in classes for name in names.split()})
        return rule

    return register


def as_data(value: Any) -> Any:
    """A sequence as an array, and anything else as it is."""
    return call(np.array, value) if class_of(value) in (tuple, list, range) else value


def shape_of(value: Any) -> Shape:
    return value.shape if isinstance(value, ArrayValue) else ()


def are_numbers(kinds: str, *values: Any) -> bool:
    """Whether each is a number of one of these kinds that an int64 or a float64 can hold."""

    def fits(value: Any) -> bool:
        scalar = scalar_type(value)
        is_huge = type(value) is int and not -(1 << 63) <= value < 1 << 63
        return bool(scalar and scalar.kind in kinds and scalar.dtype != np.uint64 and not is_huge)

    return all(map(fits, values))


def result_of(scalar: Scalar, size: Any, *parameters: Any, core: Shape = ()) -> Type:
    """The shape is `size`, or else that of the parameters broadcast, and then `core`."""
    rank = max((len(shape_of(each)) for each in parameters), default=0)
    shape = (*((None,) * rank if size is None else as_shape(size)), *core)
    is_number = size is None and not shape
    return scalar if is_number else ArrayType(scalar.dtype, shape)
