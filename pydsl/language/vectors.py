"""Fixed-width vectors. This is what they do in plain Python, and compiled code does the same."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pydsl.language.annotations import unaliased

MAX_LANES = 1024
NO_CHOICE = "np.where with a mask needs a vector as one of its choices"
ARITHMETIC: dict[np.ufunc, Callable[..., Any]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.bitwise_xor: operator.xor,
}
COMPARISONS: dict[np.ufunc, Callable[..., Any]] = {
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
}
UNARY: dict[np.ufunc, Callable[..., Any]] = {
    np.negative: operator.neg,
    np.invert: operator.invert,
    np.absolute: operator.abs,
}
EXTREMA = {np.minimum: operator.lt, np.maximum: operator.gt}
"""The left operand wins if this holds or it is a NaN. NumPy leaves open which of two zeros does."""
ELEMENTARY = (
    *(np.sqrt, np.cbrt, np.floor, np.ceil, np.trunc, np.rint, np.exp, np.exp2, np.expm1),
    *(np.log, np.log2, np.log10, np.log1p, np.sin, np.cos, np.tan, np.arcsin, np.arccos, np.arctan),
    *(np.arctan2, np.sinh, np.cosh, np.tanh, np.arcsinh, np.arccosh, np.arctanh),
)
KINDS: dict[Any, str] = {
    **dict.fromkeys((*ARITHMETIC, *UNARY, *EXTREMA), "iuf"),
    **dict.fromkeys(COMPARISONS, "biuf"),
    **dict.fromkeys((np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert), "biu"),
    **dict.fromkeys((np.divide, *ELEMENTARY), "f"),
}
"""Each ufunc that vectors have, and the kinds of element that it takes."""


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

    def arange(self) -> Vector:
        """A vector with each lane's number in it."""
        return Vector(np.arange(self.lanes).astype(self.dtype))

    def load(self, array: Any, *index: Any, mask: Vector | None = None) -> Vector:
        """The elements from `array[index]` on, along the last axis. Masked lanes are zero."""
        row, lanes = _lanes_of(array, index, self, mask)
        elements = np.zeros(self.lanes, self.dtype)
        elements[lanes] = row[lanes]
        return Vector(elements)


# The checks that compiled code shares. Each raises what the user is to see.


def mask_type(type: VectorType) -> VectorType:
    return VectorType(np.dtype(bool), type.lanes)


def check_kind(type: VectorType, kinds: str, name: str) -> None:
    if type.dtype.kind not in kinds:
        raise TypeError(f"{type} has no {name}")


def check_mask(type: VectorType, mask: VectorType | None) -> None:
    if mask != mask_type(type):
        raise TypeError(f"the mask of a {type} must be a {mask_type(type)}")


def check_operand(type: VectorType, other: VectorType | str, function: object) -> None:
    """`other` is the type of a vector, or the kind of a number."""
    if isinstance(other, VectorType) and other != type:
        raise TypeError(f"cannot combine {type} with {other}")
    if other == "f" and type.dtype.kind != "f" and function not in ARITHMETIC:
        raise TypeError(f"cannot combine {type} with a float; convert one of them")


def shuffled_type(type: VectorType, indices: Sequence[int], sources: int) -> VectorType:
    if not all(0 <= operator.index(lane) < sources * type.lanes for lane in indices):
        raise IndexError(f"a shuffle picks among lanes 0 to {sources * type.lanes - 1}")
    return Vector.__class_getitem__((type.dtype, len(indices)))


class Vector:
    """`Vector[f32, 8]` is a type of SIMD value, with `load(array, *index)` and `splat(number)`."""

    def __class_getitem__(cls, items: tuple[Any, int]) -> VectorType:
        element, lanes = items
        dtype = np.dtype(unaliased(element))
        if dtype.kind not in "biuf" or dtype == np.float16 or dtype.itemsize > 8:
            raise TypeError(f"a vector holds bools, integers, f32 or f64, not {dtype}")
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

    def __bool__(self) -> bool:
        if self._type.dtype.kind == "b":
            raise TypeError("a mask is neither true nor false; use `any()` or `all()`")
        return True

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if ufunc not in KINDS or method != "__call__" or options:
            return NotImplemented
        return _apply(ufunc, *inputs)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function is np.where and len(args) == 3:
            return _where(*args)
        return function._implementation(*args, **options)

    def store(self, array: Any, *index: Any, mask: Vector | None = None) -> None:
        """Write the lanes from `array[index]` on, along the last axis, but for masked ones."""
        row, lanes = _lanes_of(array, index, self._type, mask)
        row[lanes] = self._elements[lanes]

    def astype(self, dtype: Any) -> Vector:
        """Convert each lane. A float that an integer cannot hold saturates, and a NaN gives 0."""
        target = Vector.__class_getitem__((dtype, len(self))).dtype
        if self._type.dtype.kind != "f" or target.kind not in "iu":
            return Vector(self._elements.astype(target))
        limits = np.iinfo(target)
        numbers = (0 if x != x else x for x in self._elements.tolist())
        return Vector(np.array([int(min(max(x, limits.min), limits.max)) for x in numbers], target))

    def shuffle(self, indices: Sequence[int], other: Vector | None = None) -> Vector:
        """The lanes at these indices, of this vector followed by `other`."""
        parts = [self._elements] + ([] if other is None else [self._operand(other)])
        shuffled_type(self._type, indices, len(parts))
        return Vector(np.concatenate(parts)[[*map(operator.index, indices)]])

    def fma(self, factor: Any, addend: Any) -> Vector:
        """`self * factor + addend`, rounded once."""
        from fractions import Fraction  # slow to import

        check_kind(self._type, "iuf", "fma")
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
        check_kind(self._type, "iuf", "sum")
        return functools.reduce(operator.add, self._elements)

    def min(self) -> Any:
        return self._elements.min()

    def max(self) -> Any:
        return self._elements.max()

    def any(self) -> Any:
        return self._elements.any()

    def all(self) -> Any:
        return self._elements.all()

    def _operand(self, other: Any, function: object = np.add) -> np.ndarray[Any, Any]:
        if isinstance(other, Vector):
            check_operand(self._type, other._type, function)
            return other._elements
        check_operand(self._type, np.asarray(other).dtype.kind, function)
        return self._type.splat(other)._elements


def _apply(ufunc: np.ufunc, *inputs: Any) -> Vector:
    model = next(each for each in inputs if isinstance(each, Vector))
    check_kind(model._type, KINDS[ufunc], ufunc.__name__)
    operands = [model._operand(each, ufunc) for each in inputs]
    if ufunc in EXTREMA:
        a, b = operands
        return Vector(np.where(EXTREMA[ufunc](a, b) | (a != a), a, b))
    return Vector(ufunc(*operands))


def _where(mask: Any, *choices: Any) -> Vector:
    model = next((each for each in choices if isinstance(each, Vector)), None)
    if model is None:
        raise TypeError(NO_CHOICE)
    return Vector(
        np.where(_flags(mask, model._type), *(model._operand(x, np.where) for x in choices))
    )


def _define(ufunc: np.ufunc, function: Callable[..., Any]) -> None:
    def forward(*operands: Any) -> Any:
        is_foreign = not isinstance(operands[-1], Vector | int | float | np.generic)
        return NotImplemented if is_foreign and ufunc in COMPARISONS else _apply(ufunc, *operands)

    name = function.__name__.rstrip("_")
    setattr(Vector, f"__{name}__", forward)
    if ufunc in ARITHMETIC:
        setattr(Vector, f"__r{name}__", lambda self, other: _apply(ufunc, other, self))


for _ufunc, _function in (ARITHMETIC | COMPARISONS | UNARY).items():
    _define(_ufunc, _function)


def _flags(mask: Any, type: VectorType) -> np.ndarray[Any, Any]:
    check_mask(type, mask._type if isinstance(mask, Vector) else None)
    return mask._elements  # type: ignore[no-any-return]


def _lanes_of(array: Any, index: tuple[Any, ...], type: VectorType, mask: Any) -> tuple[Any, Any]:
    """The row from the first lane on, and the lanes that touch it."""
    if array.dtype != type.dtype or len(index) != array.ndim or not index:
        raise TypeError(f"{type} needs a {type.dtype} array, and one index for each of its axes")
    lanes = np.arange(type.lanes) if mask is None else np.flatnonzero(_flags(mask, type))
    row, start = array[index[:-1]], operator.index(index[-1])
    if start < 0 or (lanes >= len(row[start:])).any():
        raise IndexError(f"{type.lanes} lanes at {start} do not fit an axis of size {len(row)}")
    return row[start:], lanes


def _rounded(exact: Any, dtype: np.dtype[Any]) -> float:
    """The float of a dtype nearest to a `Fraction`, without rounding to float64 on the way."""
    from fractions import Fraction

    limits = np.finfo(dtype)
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    unit = Fraction(2) ** (max(exponent, int(limits.minexp)) - int(limits.nmant))
    nearest = abs(round(exact / unit) * unit)
    size = float(nearest) if nearest <= Fraction(float(limits.max)) else float("inf")
    return size if exact > 0 else -size
