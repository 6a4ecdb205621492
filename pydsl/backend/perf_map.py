"""Names generated code for `perf`, in the file that it reads for just-in-time compilers."""

from __future__ import annotations

import os
from collections.abc import Mapping

from pydsl.backend import elf


def record(image: bytes, addresses: Mapping[str, int]) -> None:
    """List the functions of a loaded object file. The exported ones show where its sections are."""
    functions = [symbol for symbol in elf.symbols(image) if symbol.is_function]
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
