"""The library of upstream's runner as C functions, for code that is already in the llvm dialect."""

from __future__ import annotations

import ctypes
import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from pydsl.runtime.cpython import leak
from pydsl.runtime.runner_utils import HELPERS
from pydsl.runtime.sites import describe_memref, view_of
from pydsl.runtime.words import Words

_NUMBERS = {
    "printI64": ctypes.c_int64,
    "printU64": ctypes.c_uint64,
    "printF32": ctypes.c_float,
    "printF64": ctypes.c_double,
}
_DTYPES = {"Ind": "uint64", "C32": "complex64", "C64": "complex128"}
_WORD = ctypes.c_int64


@functools.cache
def address_of(name: str) -> int:
    """The address of one of its functions, or 0 if there is none of that name."""
    if (found := _function(name)) is None:
        return 0
    function, types = found
    callback = ctypes.CFUNCTYPE(None, *types)(function)
    leak(callback)
    return ctypes.cast(callback, ctypes.c_void_p).value or 0


def _function(name: str) -> tuple[Callable[..., None], list[Any]] | None:
    if name == "memrefCopy":
        return _copy, [_WORD] * 3
    if name == "printString":
        return lambda text: print(text.decode(errors="replace"), end=""), [ctypes.c_char_p]
    plain = name.removeprefix("_mlir_ciface_")
    if plain not in HELPERS or plain == "printF16":
        return None

    def show(*values: Any) -> None:
        print(HELPERS[plain](*values), end="")

    if name in _NUMBERS:
        return lambda number: show(np.array(number)[()]), [_NUMBERS[name]]
    if (parts := re.fullmatch(r"printMemref(?:Shape|(\d)d)?(\w+)", plain)) is None:
        return show, []
    rank, element = parts.groups()
    dtype = np.dtype(_DTYPES.get(element) or f"{element[0].lower()}{int(element[1:]) // 8}")

    def show_memref(rank: int, descriptor: int) -> None:
        show(describe_memref(Words(descriptor), dtype, rank))

    if plain == name:
        return None if rank else (show_memref, [_WORD] * 2)
    if rank:
        return functools.partial(show_memref, int(rank)), [_WORD]
    return lambda unranked: show_memref(Words(unranked)[0], Words(unranked)[1]), [_WORD]


def _copy(item_size: int, *unranked: int) -> None:
    dtype = np.dtype((np.void, item_size))
    source, target = (view_of(Words(words[1]), dtype, words[0]) for words in map(Words, unranked))
    target[...] = source
