"""The types of the values that kernels take, compute and return.

A value crosses into native code as its *leaves*: a scalar, an array or an enum member is one, a
bundle has those of its items in order, and a constant has none.
"""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

# One to a line, or a type checker would not take them for types.
i8 = np.int8
i16 = np.int16
i32 = np.int32
i64 = np.int64
u8 = np.uint8
u16 = np.uint16
u32 = np.uint32
u64 = np.uint64
f16 = np.float16
f32 = np.float32
f64 = np.float64
c64 = np.complex64
c128 = np.complex128

DTYPES: dict[str, np.dtype[Any]] = {
    "bool": np.dtype(bool),
    **{f"{kind}{8 * size}": np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)},
    **{f"f{8 * size}": np.dtype(f"f{size}") for size in (2, 4, 8)},
    **{f"c{8 * size}": np.dtype(f"c{size}") for size in (8, 16)},
}
"""The element types that compile, by their short names."""


class Type:
    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Scalar(Type):
    """A NumPy scalar or, with `python`, a bool, int, float or complex, which promotes weakly."""

    dtype: np.dtype[Any]
    python: bool = False
    literals: tuple[int, int] | None = field(default=None, compare=False, repr=False)
    """The least and greatest of the int constants that met in this value, if any did."""

    @property
    def kind(self) -> str:
        """NumPy's letter: b, i, u, f or c."""
        return self.dtype.kind

    @property
    def cls(self) -> type:
        return _PYTHON_CLASSES[self.kind] if self.python else self.dtype.type

    def __str__(self) -> str:
        if self.python:
            return self.cls.__name__
        return "np.bool" if self.kind == "b" else self.dtype.name


_PYTHON_CLASSES: dict[str, type] = {"b": bool, "i": int, "f": float, "c": complex}
BOOL, INT, FLOAT, COMPLEX = (Scalar(np.dtype(cls), True) for cls in _PYTHON_CLASSES.values())

SCALARS: dict[type, Scalar] = {
    **{scalar.cls: scalar for scalar in (BOOL, INT, FLOAT, COMPLEX)},
    **{dtype.type: Scalar(dtype) for dtype in DTYPES.values()},
    np.longlong: Scalar(DTYPES["i64"]),
    np.ulonglong: Scalar(DTYPES["u64"]),
}
"""The type of each class of number."""

SCALAR_NAMES: dict[str, Scalar] = {str(scalar): scalar for scalar in SCALARS.values()}

Layout = Literal["C", "F", "R", "A"]
"""C: contiguous by rows. F and R: the first, or the last, axis has unit stride. A: any strides."""


@dataclass(frozen=True, slots=True)
class ArrayType(Type):
    """An `ndarray`. An extent is a number, a name (equal wherever it occurs) or None.

    An argument's extents that are 1 are always given as numbers, so its others never broadcast.
    """

    dtype: np.dtype[Any]
    shape: tuple[Any, ...]
    layout: Layout = "C"
    writable: bool | None = True
    """None if it is known only at run time; a second leaf, an i1, then says."""
    tensor: bool = False

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __str__(self) -> str:
        extents = [str(extent) if isinstance(extent, int) else ":" for extent in self.shape]
        return f"{self.dtype.name}[{', '.join(extents) or '()'}]"


class OrNone:
    """The class of a bundle of a flag and a value, which stands for None unless the flag is set."""

    FIELDS = ("is_present", "value")


@dataclass(frozen=True, slots=True)
class Bundle(Type):
    """A tuple, or with `names` a NamedTuple or dataclass instance of class `cls`."""

    items: tuple[Type, ...]
    cls: type = tuple
    names: tuple[str, ...] = ()

    def __str__(self) -> str:
        items = ", ".join(map(str, self.items))
        if self.cls is OrNone:
            return f"{self.items[1]} or None"
        if self.cls is tuple:
            return f"({items}{',' if len(self.items) == 1 else ''})"
        return f"[{items}]" if self.cls is list else f"{self.cls.__name__}({items})"


@dataclass(frozen=True, slots=True)
class EnumType(Type):
    """A member of an enum, held as an i64: its place in `list(cls)`."""

    cls: type[enum.Enum]

    def __str__(self) -> str:
        return self.cls.__name__


@dataclass(frozen=True, slots=True, eq=False)
class Constant(Type):
    """A value that is compiled in."""

    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and _identity(self.value) == _identity(other.value)

    def __hash__(self) -> int:
        return hash(_identity(self.value))

    def __str__(self) -> str:
        value = self.value
        if type(value) in SCALARS:
            return str(SCALARS[type(value)])
        return getattr(value, "__name__", None) or repr(value)


def _identity(value: Any) -> object:
    """Equal just for interchangeable values: 1 is not True, and 0.0 is not -0.0."""
    if type(value) in SCALARS:
        return type(value), value if type(value) is int else np.asarray(value).tobytes()
    if isinstance(value, tuple):
        return type(value), tuple(map(_identity, value))
    if isinstance(value, str | np.dtype | range):
        return type(value), repr(value)
    return id(value)


def leaves(type: Type) -> Iterator[Scalar | ArrayType | EnumType]:
    if isinstance(type, Bundle):
        for item in type.items:
            yield from leaves(item)
    elif isinstance(type, Scalar | ArrayType | EnumType):
        yield type
        if isinstance(type, ArrayType) and type.writable is None:
            yield BOOL
