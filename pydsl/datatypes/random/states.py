"""Where in memory each class of generator keeps what a draw needs."""

from __future__ import annotations

import ctypes
import functools
import random
import struct
from typing import Any

import numpy as np

from pydsl.errors import CompileError
from pydsl.language.types import ArrayType
from pydsl.runtime.cpython import python_function
from pydsl.runtime.words import WORD

BIT_GENERATORS = (
    *(np.random.PCG64, np.random.PCG64DXSM, np.random.MT19937),
    *(np.random.Philox, np.random.SFC64),
)
CLASSES: tuple[type, ...] = (
    *(np.random.Generator, np.random.RandomState, random.Random, np.random.SeedSequence),
    *BIT_GENERATORS,
)

STATE, NEXT_DOUBLE, BITGEN_WORDS = 0, 3, 5
"""Words of NumPy's `bitgen_t`: what its functions are given, one of those, and their number."""
HAS_NORMAL, NORMAL = 6, 7
"""A `RandomState` has a `bitgen_t`, its address, an `int` and the normal variate that it flags."""
TWISTER_WORDS = 624
"""A `Random` has an `int` position, and then so many words of 32 bits."""

_pointer_of = python_function(
    "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
)


@functools.cache
def state_types(cls: type) -> tuple[ArrayType, ...]:
    """The first is the view. A `Random` also has a copy of `gauss_next`, after a flag for None."""
    if cls is random.Random:
        return ArrayType(np.dtype(np.uint32), (1 + TWISTER_WORDS,)), ArrayType(
            np.dtype(float), (2,)
        )
    counts: dict[type, int] = {np.random.RandomState: NORMAL + 1, np.random.SeedSequence: 2}
    return (ArrayType(np.dtype(np.int64), (counts.get(cls, BITGEN_WORDS),)),)


def address_of(thing: Any) -> int:
    """Of the view. Nothing reads that of a seed sequence."""
    cls: type = type(thing)
    if cls is np.random.Generator or cls in BIT_GENERATORS:
        return int(_pointer_of(getattr(thing, "bit_generator", thing).capsule, b"BitGenerator"))
    return id(thing) + (0 if cls is np.random.SeedSequence else _offset_in(cls))


def lock_of(thing: Any) -> Any:
    """The lock under which NumPy draws, or None."""
    owner = thing._bit_generator if type(thing) is np.random.RandomState else thing
    return getattr(getattr(owner, "bit_generator", owner), "lock", None)


@functools.cache
def _offset_in(cls: type) -> int:
    """Neither layout is public, so a sample is searched for all that it is known to hold."""
    sample = cls(1)
    if cls is random.Random:
        sample.random()
        *words, position = sample.getstate()[1]
        place = _bytes_of(sample).find(struct.pack(f"i{TWISTER_WORDS}I", position, *words))
    else:
        sample.standard_normal()
        bitgen = ctypes.string_at(address_of(sample._bit_generator), BITGEN_WORDS * WORD)
        place = _bytes_of(sample).find(bitgen)
        rest = struct.pack("Pqd", id(sample) + place, *sample.get_state()[3:])
        place = _bytes_of(sample).find(bitgen + rest)
    if place < 0:
        raise CompileError(
            f"pydsl does not know how this release lays out a `{cls.__name__}`",
            help="use `np.random.default_rng()`",
        )
    return place


def _bytes_of(thing: object) -> bytes:
    return ctypes.string_at(id(thing), type(thing).__basicsize__)
