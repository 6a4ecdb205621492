"""Reads the symbol table of a little-endian ELF file of 64 bits."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_SYMBOL_TABLE = _FUNCTION = 2


class Symbol(NamedTuple):
    name: str
    is_function: bool
    section: int
    """0 if the file does not define it."""
    offset: int
    size: int


def symbols(image: bytes) -> Iterator[Symbol]:
    """An object file of another format has none."""
    if not image.startswith(b"\x7fELF"):
        return
    table, count = struct.unpack_from("<40xQ12xH", image)
    sections = list(_SECTION.iter_unpack(image[table : table + count * _SECTION.size]))
    for _, kind, _, _, start, size, link, *_ in sections:
        if kind == _SYMBOL_TABLE:
            names = sections[link][4]
            for at, info, _, *place in _SYMBOL.iter_unpack(image[start : start + size]):
                if name := image[names + at : image.index(0, names + at)]:
                    yield Symbol(name.decode(errors="replace"), info & 0xF == _FUNCTION, *place)
