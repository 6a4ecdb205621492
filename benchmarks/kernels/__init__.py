"""The benchmark kernels, by family. Each is plain NumPy, and every compiler gets the same text."""

from kernels import (
    algebra,
    learning,
    loops,
    matrices,
    nests,
    routines,
    science,
    solvers,
    stencils,
    untuned,
)
from kernels.catalog import BENCHMARKS

__all__ = [
    "BENCHMARKS",
    "algebra",
    "learning",
    "loops",
    "matrices",
    "nests",
    "routines",
    "science",
    "solvers",
    "stencils",
    "untuned",
]
