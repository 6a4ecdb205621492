"""Fixed-width vectors. This is what they do in plain Python, and compiled code does the same."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

MAX_LANES = 1024
OPERATORS: dict[Callable[..., Any], str] = {
    operator.add: "iuf",
    operator.sub: "iuf",
    operator.mul: "iuf",
    operator.truediv: "f",
    operator.and_: "iu",
    operator.or_: "iu",
    operator.xor: "iu",
}
"""Each binary operator, and the kinds of element that have it."""


@dataclass(frozen=True)
class VectorType:
    """What `Vector[f32, 8]` gives."""

    dtype: np.dtype[Any]
    lanes: int

    def __repr__(self) -> str:
        return f"Vector[{self.dtype}, {self.lanes}]"

    def splat(self, number: Any) -> Vector:
        """A vector with this number in every lane."""
        return Vector(np.full(self.lanes, self.dtype.type(number)))

    def load(self, array: Any, *index: Any) -> Vector:
        """The elements from `array[index]` on, along the last axis."""
        return Vector(_lanes_of(array, index, self).copy())


class Vector:
    """`Vector[f32, 8]` is a type of SIMD value, with `load(array, *index)` and `splat(number)`."""

    __array_ufunc__ = None

    def __class_getitem__(cls, items: tuple[Any, int]) -> VectorType:
        element, lanes = items
        dtype = np.dtype(element)
        if dtype.kind not in "iuf" or dtype == np.float16 or dtype.itemsize > 8:
            raise TypeError(f"a vector holds integers, f32 or f64, not {dtype}")
        if not 1 <= operator.index(lanes) <= MAX_LANES:
            raise TypeError(f"a vector has 1 to {MAX_LANES} lanes, not {lanes}")
        return VectorType(dtype, lanes)

    def __init__(self, elements: np.ndarray[Any, Any]) -> None:
        self._elements = elements
        self._type = VectorType(elements.dtype, len(elements))

    def __repr__(self) -> str:
        return f"{self._type}({self._elements.tolist()})"

    def __len__(self) -> int:
        return len(self._elements)

    def __getitem__(self, lane: int) -> Any:
        return self._elements[operator.index(lane)]

    def __neg__(self) -> Vector:
        return Vector(-self._elements)

    def store(self, array: Any, *index: Any) -> None:
        """Write the lanes from `array[index]` on, along the last axis."""
        _lanes_of(array, index, self._type)[...] = self._elements

    def fma(self, factor: Any, addend: Any) -> Vector:
        """`self * factor + addend`, rounded once."""
        from fractions import Fraction  # slow to import

        a, b, c = self._elements, self._operand(factor), self._operand(addend)
        result = a * b + c
        if a.dtype.kind == "f":
            for lane in np.flatnonzero(np.isfinite(a) & np.isfinite(b) & np.isfinite(c)):
                x, y, z = (Fraction(float(operand[lane])) for operand in (a, b, c))
                if exact := x * y + z:
                    result[lane] = _rounded(exact, a.dtype)
        return Vector(result)

    def sum(self) -> Any:
        """The lanes added from first to last."""
        return functools.reduce(operator.add, self._elements)

    def min(self) -> Any:
        return self._elements.min()

    def max(self) -> Any:
        return self._elements.max()

    def _operand(self, other: Any) -> np.ndarray[Any, Any]:
        vector = other if isinstance(other, Vector) else self._type.splat(other)
        if vector._type != self._type:
            raise TypeError(f"cannot combine {self._type} with {vector._type}")
        return vector._elements

    def _combine(self, other: Any, function: Callable[..., Any], reflected: bool) -> Vector:
        if self._type.dtype.kind not in OPERATORS[function]:
            raise TypeError(f"{self._type} has no {function.__name__.rstrip('_')}")
        operands = self._elements, self._operand(other)
        return Vector(function(*(operands[::-1] if reflected else operands)))


for _function in OPERATORS:
    for _prefix in ("", "r"):
        _method = functools.partialmethod(
            Vector._combine, function=_function, reflected=_prefix == "r"
        )
        setattr(Vector, f"__{_prefix}{_function.__name__.rstrip('_')}__", _method)


def _lanes_of(array: Any, index: tuple[Any, ...], type: VectorType) -> np.ndarray[Any, Any]:
    if array.dtype != type.dtype or len(index) != array.ndim or not index:
        raise TypeError(f"{type} needs a {type.dtype} array, and one index for each of its axes")
    row, start = array[index[:-1]], operator.index(index[-1])
    if not 0 <= start <= len(row) - type.lanes:
        raise IndexError(f"{type.lanes} lanes at {start} do not fit an axis of size {len(row)}")
    return row[start : start + type.lanes]  # type: ignore[no-any-return]


def _rounded(exact: Any, dtype: np.dtype[Any]) -> float:
    """The float of a dtype nearest to a `Fraction`, without rounding to float64 on the way."""
    from fractions import Fraction

    limits = np.finfo(dtype)
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    unit = Fraction(2) ** (max(exponent, int(limits.minexp)) - int(limits.nmant))
    nearest = abs(round(exact / unit) * unit)
    size = float(nearest) if nearest <= Fraction(float(limits.max)) else float("inf")
    return size if exact > 0 else -size
