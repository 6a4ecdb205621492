"""The element type and instruction set of a GEMM routine, and its blocking parameters."""

from __future__ import annotations

from dataclasses import dataclass

from dialects.transforms.machine import MACHINES, Machine, machine_named
from ir.attributes import StridedLayout
from ir.errors import IRError
from ir.types import ComplexType, FunctionType, IntegerType, MemRefType, Type, f32, f64, i1

FAMILY = "matmul"

_SCALARS = {
    **{f"i{width}": (IntegerType(width), width) for width in (8, 16, 32, 64)},
    "f32": (f32, 32),
    "f64": (f64, 64),
    "c64": (f32, 32),
    "c128": (f64, 64),
}
"""For each dtype, the type and the width of the numbers that it is made of."""

TILE_ROWS = 6
"""The rows of a register tile (MR in the literature)."""
BLOCK_ROWS = 8 * TILE_ROWS
"""The rows of a block of the left factor (MC)."""


@dataclass(frozen=True)
class GemmConfig:
    """All that tells one routine from another. The routine's name spells it out."""

    dtype: str
    isa: str
    is_threaded: bool

    @classmethod
    def choose(cls, element: Type, isa: str, is_threaded: bool) -> GemmConfig | None:
        machine = machine_named(isa)
        isa = next(name for name, known in MACHINES.items() if known is machine)
        configs = (cls(dtype, isa, is_threaded) for dtype in _SCALARS if machine.bits)
        return next((config for config in configs if config.element is element), None)

    @classmethod
    def named(cls, name: str) -> GemmConfig:
        match name.split("."):
            case ["pydsl", "matmul", dtype, isa, "threaded" | "serial" as threads] if (
                dtype in _SCALARS and machine_named(isa).bits
            ):
                return cls(dtype, isa, threads == "threaded")
        raise IRError(f"@{name} is not the name of a matrix routine")

    @property
    def name(self) -> str:
        threads = "threaded" if self.is_threaded else "serial"
        return f"pydsl.matmul.{self.dtype}.{self.isa}.{threads}"

    @property
    def signature(self) -> FunctionType:
        """Batches of left factors, right factors and results, and whether to add to the results."""
        factors, results = (
            MemRefType((None,) * 3, self.element, StridedLayout((None, None, last), None))
            for last in (None, 1)
        )
        return FunctionType((factors, factors, results, i1), ())

    @property
    def machine(self) -> Machine:
        return machine_named(self.isa)

    @property
    def scalar(self) -> Type:
        return _SCALARS[self.dtype][0]

    @property
    def scalar_bytes(self) -> int:
        return _SCALARS[self.dtype][1] // 8

    @property
    def parts(self) -> int:
        """The scalars in an element."""
        return 2 if self.dtype.startswith("c") else 1

    @property
    def element(self) -> Type:
        return ComplexType(self.scalar) if self.parts == 2 else self.scalar

    @property
    def lanes(self) -> int:
        """The scalars in a vector."""
        return self.machine.bits // 8 // self.scalar_bytes

    @property
    def tile_vectors(self) -> int:
        """The vectors across a tile, whose accumulators take three quarters of the registers."""
        return self.machine.registers * 3 // 4 // TILE_ROWS

    @property
    def panel(self) -> int:
        """The scalars across a tile, and so across a panel of the right factor (NR)."""
        return self.tile_vectors * self.lanes

    @property
    def tile_shape(self) -> str:
        return f"{TILE_ROWS} by {self.panel // self.parts}"

    @property
    def block_depth(self) -> int:
        """The most terms summed in registers (KC), such that a tile's left rows fit in L1."""
        return max(self.machine.bits, 256)

    @property
    def block_columns(self) -> int:
        """The scalars across a block of the right factor (NC), such that it takes half of L2.

        Processors with wider vectors have larger caches: 1 MiB or more comes with 512 bits.
        """
        return 1024 * self.machine.bits // (self.block_depth * self.scalar_bytes)
