"""Numbers that change whenever a dict does, which spare a guard its lookup."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from typing import Any

from pydsl.dispatch import linker
from pydsl.runtime import cpython
from pydsl.runtime.library.system import PyDict
from pydsl.runtime.steps import DICT_COUNTERS, DictVersion


def version_of(mapping: dict[Any, Any]) -> tuple[int, bool]:
    """The address of a `DictVersion`, and whether it follows the dict."""
    if cpython.DICTS_HAVE_VERSIONS:
        return id(mapping) + PyDict.offset_of("version"), True
    if (watcher := _watcher()) is not None:
        watch = cpython.python_function(
            "PyDict_Watch", ctypes.c_int, ctypes.c_int, ctypes.py_object
        )
        watch(watcher, mapping)
    counter = id(mapping) % DICT_COUNTERS * DictVersion.SIZE
    return linker.dict_versions() + counter, watcher is not None


@functools.cache
def _watcher() -> int | None:
    add = cpython.python_function("PyDict_AddWatcher", ctypes.c_int, ctypes.c_void_p)
    with contextlib.suppress(RuntimeError):  # Other libraries have taken all that there are.
        return int(add(linker.address_of("pydsl_dict_changing")))
    return None
