"""The table of C functions that compiled code calls in other libraries of this process.

Code holds only a function's name, such as `numpy.sort.float32`. The linker looks its address up
here each time that it loads the code, so no address enters the disk cache or a pickle.
"""

from __future__ import annotations

import ctypes
import functools
import re
from collections.abc import Callable

import numpy as np

from pydsl.runtime.abi import FOREIGN_PREFIX
from pydsl.runtime.cpython import python_function
from pydsl.runtime.words import Words

_GET_ARRFUNCS = 365
"""The place of `PyDataType_GetArrFuncs` in the table of NumPy's C API."""
_DEFAULT_SORT = 33
"""The word of `PyArray_ArrFuncs` that holds `sort[NPY_QUICKSORT]`."""
_SYMBOL = re.escape(FOREIGN_PREFIX).encode() + rb"([\w.]+)\0"


@functools.cache
def numpy_api() -> Words:
    """The table of NumPy's C API, whose places are fixed for all of NumPy 2."""
    pointer_of = python_function(
        "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
    )
    return Words(pointer_of(np._core._multiarray_umath._ARRAY_API, None))  # type: ignore[attr-defined]


def _numpy_sort(dtype: str) -> int:
    """`int sort(void *data, npy_intp length, void *unused)`, which needs no GIL and cannot fail."""
    if dtype not in ("int32", "int64", "uint32", "uint64", "float32", "float64"):
        return 0
    functions_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(numpy_api()[_GET_ARRFUNCS])
    return Words(functions_of(np.dtype(dtype)))[_DEFAULT_SORT]


FAMILIES: dict[str, Callable[[str], int]] = {"numpy.sort": _numpy_sort}
"""What finds the members of each family. A name is a family, a dot and a member."""


def address_of(name: str) -> int:
    """The address of a function, or 0 if this process has none of that name."""
    family, _, member = name.rpartition(".")
    return FAMILIES[family](member) if family in FAMILIES else 0


def imports_of(image: bytes) -> dict[str, int]:
    """The address for each symbol by which an object file calls such a function."""
    names = {name.decode() for name in re.findall(_SYMBOL, image)}
    return {FOREIGN_PREFIX + name: address for name in names if (address := address_of(name))}
