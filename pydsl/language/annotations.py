"""`Array`, `Tensor` and `Const`, and reading them from a function's signature."""

from __future__ import annotations

import contextlib
import enum
import operator
import typing
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from pydsl.errors import CompileError
from pydsl.language.types import DTYPES, SCALARS, ArrayType, Scalar


class Marker(enum.Enum):
    CONST = "Const"


CONST = Marker.CONST
Declared = Scalar | ArrayType | Marker


class _Shaped:
    _is_tensor: ClassVar[bool]

    def __class_getitem__(cls, items: Any) -> ArrayType:
        element, *extents = items if isinstance(items, tuple) else (items,)
        dtype = None
        with contextlib.suppress(TypeError):
            dtype = None if element is None else np.dtype(element)
        if dtype is None or dtype not in DTYPES.values():
            example = f"{cls.__name__}[f32, None]"
            raise TypeError(f"{element!r} is not a type of number; write, for one, {example}")
        shape = tuple(map(_extent, extents))
        return ArrayType(dtype, shape, writable=not cls._is_tensor, tensor=cls._is_tensor)


class Array(_Shaped):
    """`Array[f32, 4, "N", None]`: an `ndarray`, compiled as a `memref`.

    Each extent is fixed, named (equal wherever the name occurs) or free.
    """

    _is_tensor = False


class Tensor(_Shaped):
    """`Tensor[f32, 4, "N", None]`: an `ndarray`, compiled as a read-only `tensor` value."""

    _is_tensor = True


class Const:
    """`Const[int]`: a parameter whose value is compiled in."""

    def __class_getitem__(cls, item: object) -> Marker:
        return CONST


def _extent(extent: Any) -> int | str | None:
    if extent is None or isinstance(extent, str):
        return extent
    if hasattr(extent, "__index__") and extent >= 0:
        return operator.index(extent)
    raise TypeError(f"an extent is a whole number, a name or None, not {extent!r}")


def meaning(annotation: object) -> Declared | None:
    """What an evaluated annotation declares, if it is one that pydsl knows."""
    if isinstance(annotation, Declared):
        return annotation
    if annotation is Const:
        return CONST
    if isinstance(annotation, type):
        return SCALARS.get(annotation)
    if typing.get_origin(annotation) is typing.Annotated:
        base, *extras = typing.get_args(annotation)
        return next(filter(None, map(meaning, [*extras, base])), None)
    return None


def declared_types(function: Callable[..., Any]) -> dict[str, Declared]:
    """What the annotations say of each parameter and, under "return", of the result."""
    declared = {}
    for name, annotation in getattr(function, "__annotations__", {}).items():
        if (found := meaning(evaluate(function, name, annotation))) is not None:
            declared[name] = found
    return declared


def evaluate(function: Any, name: str, annotation: object) -> object:
    # Quotes inside a postponed annotation make a string of a string.
    for _ in range(2):
        if not isinstance(annotation, str):
            break
        text = annotation
        try:
            annotation = eval(text, function.__globals__, _cells(function))
        except Exception as error:
            if text.partition("[")[0].rpartition(".")[2] not in ("Array", "Tensor", "Const"):
                return None
            raise CompileError(
                f"cannot evaluate `{text}`, the annotation of `{name}`: {error}",
                help="a postponed annotation sees only globals and variables that the body uses",
            ) from None
    return annotation


def _cells(function: Any) -> dict[str, Any]:
    cells = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):
            cells[name] = cell.cell_contents
    return cells
