"""The benchmark kernels, by family. Each is plain NumPy, and every compiler gets the same text."""

from kernels import algebra, learning, loops, nests, routines, science, solvers, stencils, untuned
from kernels.catalog import BENCHMARKS

__all__ = [
    "BENCHMARKS",
    "algebra",
    "learning",
    "loops",
    "nests",
    "routines",
    "science",
    "solvers",
    "stencils",
    "untuned",
]
