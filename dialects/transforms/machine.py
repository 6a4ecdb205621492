"""What the vector units of each instruction set can do."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ir.errors import IRError


class Machine(NamedTuple):
    bits: int = 0
    """The width of a vector register."""
    registers: int = 16
    masked_bits: int | None = None
    """The narrowest element that has masked loads, masked stores and gathers, if any does."""
    has_ieee_extrema: bool = False
    """Whether a maximum that keeps NaNs and orders zeros is one instruction."""

    @property
    def cache_bytes(self) -> int:
        """A guess at the second-level cache, which is larger where the vectors are wider."""
        return max(self.bits, 256) << 11


MACHINES = {
    "avx512": Machine(512, 32, masked_bits=8),
    "avx2": Machine(256, 16, masked_bits=32),
    "sse": Machine(128, 16),
    "neon": Machine(128, 32, has_ieee_extrema=True),
    "scalar": Machine(),
}


_host_detectors: list[Callable[[], str]] = []


def set_host_detector(detect: Callable[[], str]) -> None:
    """Say how to find this processor's instruction set, which takes LLVM."""
    _host_detectors[:] = [detect]


def _detect_host() -> str:
    if not _host_detectors:
        raise IRError(f"the host is not known here; set `isa` to one of {', '.join(MACHINES)}")
    return _host_detectors[0]()


def machine_named(isa: str) -> Machine:
    """The machine for a pass's `isa` option, which may be `host`."""
    name = _detect_host() if isa == "host" else isa
    if name not in MACHINES:
        raise IRError(f"'{isa}' is no instruction set; choose host, {', '.join(MACHINES)}")
    return MACHINES[name]
