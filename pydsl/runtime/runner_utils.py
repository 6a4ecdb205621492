"""The printing functions that programs for upstream's `mlir-runner` expect, with its output."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


class MemRefView(np.ndarray[Any, Any]):
    """A copy of a memref's elements, with the numbers of its descriptor."""

    address: int
    offset: int
    steps: tuple[int, ...]


def dtype_name(element: str) -> str | None:
    """NumPy's name for an MLIR element type, if it has one."""
    special = {"index": "uint64", "i1": "np.bool", "complex<f32>": "complex64"}
    if element in special or element == "complex<f64>":
        return special.get(element, "complex128")
    match = re.fullmatch(r"(s?i|ui)(8|16|32|64)|(f)(16|32|64)", element)
    if match is None:
        return None
    stem = {"i": "int", "si": "int", "ui": "uint", "f": "float"}[match[1] or match[3]]
    return stem + (match[2] or match[4])


def _number(value: Any) -> str:
    """As C++ streams and `%g` show it."""
    if isinstance(value, np.complexfloating):
        return f"({_number(value.real)},{_number(value.imag)})"
    if not isinstance(value, np.floating):
        return str(int(value))
    return "-nan" if math.isnan(value) and np.signbit(value) else f"{float(value):g}"


def _heading(memref: MemRefView) -> str:
    return (
        f"Unranked Memref base@ = {memref.address:#x} rank = {memref.ndim} "
        f"offset = {memref.offset} sizes = {list(memref.shape)} strides = {list(memref.steps)}"
    )


def _data(array: Array, rank: int) -> str:
    indent = " " * (rank - array.ndim + 1)
    if array.ndim > 1:
        return "[" + f", \n{indent}".join(_data(row, rank) for row in array) + "]"
    items = [chr(item & 0xFF) if array.dtype == np.int8 else _number(item) for item in array]
    return "[" + f", {indent}".join(items) + "]"


def _memref(memref: MemRefView) -> str:
    array = np.asarray(memref)
    return f"{_heading(memref)} data = \n{_data(np.atleast_1d(array), max(array.ndim, 1))}\n"


def _ranked_memref(memref: MemRefView) -> str:
    return _memref(memref).removeprefix("Unranked ")


_ELEMENTS = ("I8", "I16", "I32", "I64", "F16", "F32", "F64", "Ind", "C32", "C64")

HELPERS: dict[str, Callable[..., str]] = {
    **dict.fromkeys(("printI64", "printF16", "printF32", "printF64"), _number),
    "printU64": lambda value: str(int(value) % (1 << 64)),
    "printOpen": lambda: "( ",
    "printClose": lambda: " )",
    "printComma": lambda: ", ",
    "printNewline": lambda: "\n",
    **{f"printMemref{element}": _memref for element in _ELEMENTS},
    **{f"printMemrefShape{element}": lambda m: _heading(m) + "\n" for element in _ELEMENTS},
    **{f"printMemref{rank}d{e}": _ranked_memref for rank in range(5) for e in _ELEMENTS},
}
"""The text that each function prints for its arguments."""
