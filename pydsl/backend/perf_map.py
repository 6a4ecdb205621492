"""Names generated code for `perf`, in the file that it reads for just-in-time compilers."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_SYMBOL_TABLE = _FUNCTION = 2


class Function(NamedTuple):
    name: str
    section: int
    offset: int
    size: int


def record(image: bytes, addresses: Mapping[str, int]) -> None:
    """List the functions of a loaded object file. The exported ones show where its sections are."""
    functions = list(_functions(image)) if image.startswith(b"\x7fELF") else []
    starts = {f.section: addresses[f.name] - f.offset for f in functions if f.name in addresses}
    lines = [
        f"{starts[f.section] + f.offset:x} {f.size:x} {f.name}\n"
        for f in functions
        if f.section in starts
    ]
    # `perf` fixes the path. CPython's own trampolines append to the same file.
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW
    with open(os.open(f"/tmp/perf-{os.getpid()}.map", flags, 0o600), "w", encoding="utf-8") as file:
        file.writelines(lines)


def _functions(image: bytes) -> Iterator[Function]:
    """Those in the symbol table of a little-endian ELF file of 64 bits."""
    table, count = struct.unpack_from("<40xQ12xH", image)
    sections = list(_SECTION.iter_unpack(image[table : table + count * _SECTION.size]))
    for _, kind, _, _, start, size, link, *_ in sections:
        if kind == _SYMBOL_TABLE:
            names = sections[link][4]
            for at, info, _, *place in _SYMBOL.iter_unpack(image[start : start + size]):
                if info & 0xF == _FUNCTION:
                    name = image[names + at : image.index(0, names + at)]
                    yield Function(name.decode(errors="replace"), *place)
