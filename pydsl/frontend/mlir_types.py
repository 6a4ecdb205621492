"""The MLIR types of dtypes and of arrays."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ir import types as mlir
from ir.attributes import StridedLayout
from pydsl.language.types import ArrayType

_FLOATS = {2: mlir.f16, 4: mlir.f32, 8: mlir.f64}


@functools.cache
def element_type(dtype: np.dtype[Any]) -> mlir.Type:
    if dtype.kind == "f":
        return _FLOATS[dtype.itemsize]
    if dtype.kind == "c":
        return mlir.ComplexType(_FLOATS[dtype.itemsize // 2])
    return mlir.IntegerType(1 if dtype.kind == "b" else 8 * dtype.itemsize)


def array_type(type: ArrayType) -> mlir.MemRefType:
    shape = tuple(extent if isinstance(extent, int) else None for extent in type.shape)
    element = element_type(type.dtype)
    if type.layout == "C":
        return mlir.MemRefType(shape, element)
    unit_axis = {"F": 0, "R": type.ndim - 1}.get(type.layout)
    strides = tuple(1 if axis == unit_axis else None for axis in range(type.ndim))
    return mlir.MemRefType(shape, element, StridedLayout(strides, None))
