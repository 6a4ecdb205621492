"""Structured arrays and their records, at the call boundary and in the cache.

Their rules build on those of arrays, so they are in `pydsl/library/records`.
"""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pydsl.errors import CompileError
from pydsl.language.types import (
    DTYPES,
    ArrayType,
    Conversion,
    Elements,
    Lattice,
    Marshaller,
    Type,
)

BYTE = DTYPES["u8"]
CLASSES: dict[str, type] = {c.__name__: c for c in (np.ndarray, np.recarray, np.void, np.record)}


def spec_of(dtype: np.dtype[Any]) -> Any:
    """A dtype as nested tuples. Unlike the dtype they cannot be renamed, and can be stored."""
    if dtype.subdtype is not None:
        return spec_of(dtype.base), dtype.shape
    if dtype.fields is None or dtype.names is None:
        return dtype.str
    fields: list[Any] = [(name, *dtype.fields[name], None)[:4] for name in dtype.names]
    parts = tuple((name, spec_of(part), offset, title) for name, part, offset, title in fields)
    return parts, dtype.itemsize, dtype.isalignedstruct, dtype.type is np.record


def dtype_of(spec: Any) -> np.dtype[Any]:
    if isinstance(spec, str):
        return np.dtype(spec)
    if len(spec) == 2:
        return np.dtype((dtype_of(spec[0]), spec[1]))
    parts, size, is_aligned, is_record = spec
    names, specs, offsets, titles = map(list, zip(*parts, strict=True)) if parts else [[]] * 4
    layout: Any = {"names": names, "formats": list(map(dtype_of, specs)), "offsets": offsets}
    dtype = np.dtype(layout | {"titles": titles, "itemsize": size}, align=is_aligned)
    return np.dtype((np.record, dtype)) if is_record else dtype


def check_dtype(dtype: np.dtype[Any]) -> None:
    if dtype.hasobject or not dtype.itemsize:
        reason = "it holds Python objects" if dtype.hasobject else "it has no bytes"
        raise CompileError(
            f"arrays of dtype {dtype} are not supported, since {reason}",
            help="pass the fields of numbers as arrays of their own",
        )


def spelled(dtype: np.dtype[Any], rank: int, cls: type) -> str:
    noun = "recarray" if cls is np.recarray else "record"
    items = f"{noun}({', '.join(dtype.names)})" if dtype.names else f"unaligned {dtype.name}"
    return items if issubclass(cls, np.void) else f"{items}[{', '.join(':' * rank) or '()'}]"


@dataclass(frozen=True)
class StructuredType(ArrayType):
    """An array of bytes, whose last axis runs through one element of the dtype that `spec` gives.

    It stands for a structured array, for a record, which has no other axis, or for a field whose
    strides are no whole elements.
    """

    spec: Any = None
    class_name: str = "ndarray"
    grain: int = 0
    """What each stride, in bytes, is known to be a multiple of."""

    def __post_init__(self) -> None:
        # Whatever generalises extents and strides must leave those of the last axis alone.
        object.__setattr__(self, "layout", "C" if self.layout == "C" else "R")
        object.__setattr__(self, "shape", (*self.shape[:-1], dtype_of(self.spec).itemsize))

    @classmethod
    def of(cls, value: Any) -> StructuredType:
        check_dtype(value.dtype)
        array = _as_array(value)
        steps = [
            step for step, extent in zip(array.strides, array.shape, strict=True) if extent > 1
        ]
        shape = (*(1 if extent == 1 else None for extent in array.shape), None)
        is_contiguous, is_writable = array.flags.c_contiguous, bool(array.flags.num & 0x400)
        name = next(name for name in reversed(CLASSES) if isinstance(value, CLASSES[name]))
        grain = math.gcd(array.itemsize, *() if is_contiguous else steps) if array.ndim else 0
        layout: Any = "C" if is_contiguous else "R"
        return cls(BYTE, shape, layout, is_writable, False, spec_of(value.dtype), name, grain)

    def __str__(self) -> str:
        return spelled(dtype_of(self.spec), self.ndim - 1, CLASSES[self.class_name])

    def elements(self) -> Elements:
        return Elements(dtype_of(self.spec), self.ndim - 1, self.grain or 1)

    def join(self, other: Self, lattice: Lattice) -> Type | None:
        joined = super().join(other, lattice)
        is_alike = (self.spec, self.class_name) == (other.spec, other.class_name)
        if not (is_alike and isinstance(joined, ArrayType)):
            return None
        grain = math.gcd(self.grain, other.grain)
        memory: Any = {name: getattr(joined, name) for name in ("shape", "layout", "writable")}
        return replace(self, grain=grain, **memory)

    def conversion(self) -> Conversion | None:
        if (cls := CLASSES[self.class_name]) is np.ndarray:
            return None
        inner = replace(self, class_name="ndarray")
        return Conversion(cls, inner, _as_array, functools.partial(_as_instance, cls))

    def unbox(self, plan: Marshaller, value: Any) -> None:
        is_record = isinstance(value, np.void)
        plan.read_bytes(plan.convert(value, _as_array) if is_record else value, self)

    def box(self, plan: Marshaller) -> None:
        if conversion := self.conversion():
            plan.make_through(conversion.make)
        plan.make_array(self)


def _as_array(value: Any) -> np.ndarray[Any, Any]:
    array = np.asarray(value)
    if array.base is None and array is not value:
        array.flags.writeable = False  # NumPy has copied a record that is in no array.
    return array


def _as_instance(cls: Any, array: Any) -> Any:
    """A `recarray` or a record. A record that was an argument is the base of its own array."""
    if cls is np.recarray:
        return array if type(array) is cls else array.view(cls)
    is_own = type(array.base) is cls and array.base.dtype == array.dtype
    return array.base if is_own else array[()]
