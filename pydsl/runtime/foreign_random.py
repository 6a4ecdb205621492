"""The family `numpy.random` of foreign functions: those of NumPy's `distributions.h`."""

from __future__ import annotations

import ctypes
import functools
import struct
from typing import Any

import numpy as np

from pydsl.runtime.cpython import leak

_LAYERS = 256
_SIGN, _MAGNITUDE = 1 << 8, 1 << 9
"""The lowest bit of each of these parts of a word. The layer's number is below them."""


def find(name: str) -> int:
    """`draw` takes a pointer and does nothing. `layers` is the table that `normal.ll` reads."""
    if name == "layers":
        return _layers()
    return _address(ctypes.pythonapi.Py_IsNone if name == "draw" else getattr(_library(), name))


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


@functools.cache
def _library() -> Any:
    return ctypes.CDLL(np.random._generator.__file__)


@functools.cache
def _layers() -> int:
    """Each scale and bound is measured on NumPy's own function. A bound that fails there is 0."""
    words: list[int] = []
    others, asked = np.random.PCG64(0), list[None]()

    def next_word(_: int) -> int:
        asked.append(None)
        return words.pop() if words else int(others.random_raw())

    def next_double(_: int) -> float:
        asked.append(None)
        return 0.5

    word_code = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_void_p)(next_word)
    double_code = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p)(next_double)
    bitgen = (ctypes.c_void_p * 5)(0, _address(word_code), 0, _address(double_code))
    normal = ctypes.PYFUNCTYPE(ctypes.c_double, ctypes.c_void_p)(find("random_standard_normal"))

    def variate(word: int) -> tuple[float, int]:
        words[:], asked[:] = [word], []
        return normal(bitgen), len(asked)

    scales = [variate(layer + _MAGNITUDE)[0] for layer in range(_LAYERS)]
    table = b""
    for layer, scale in enumerate(scales):
        # A ziggurat accepts at once what lies under the layer above.
        last = int(min(abs(scales[layer - 1] / scale), 1) * 0.999999 * 2**52)
        is_right = variate(layer + _SIGN + last * _MAGNITUDE) == (-last * scale, 1)
        table += struct.pack("dQ", scale, last * is_right)
    leak(kept := ctypes.create_string_buffer(table))
    return ctypes.addressof(kept)
