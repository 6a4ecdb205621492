"""The `affine` dialect: loops, conditions and accesses whose indices are affine expressions."""

from dialects.affine import inlining as inlining
from dialects.affine import patterns as patterns
from dialects.affine.access import DmaStart, DmaWait, Load, Prefetch, Store, VectorLoad, VectorStore
from dialects.affine.build import apply, delinearize, for_loop, linearize, load, store
from dialects.affine.control import For, If, Parallel, Yield
from dialects.affine.indexing import Apply, DelinearizeIndex, LinearizeIndex, Max, Min
from dialects.shaped.mixed import build_constant
from ir.registry import dialect

__all__ = [
    "Apply",
    "DelinearizeIndex",
    "DmaStart",
    "DmaWait",
    "For",
    "If",
    "LinearizeIndex",
    "Load",
    "Max",
    "Min",
    "Parallel",
    "Prefetch",
    "Store",
    "VectorLoad",
    "VectorStore",
    "Yield",
    "apply",
    "delinearize",
    "for_loop",
    "linearize",
    "load",
    "store",
]

dialect("affine").materialize = build_constant
