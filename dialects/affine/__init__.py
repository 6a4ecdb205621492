"""The `affine` dialect: loops, conditions and accesses whose indices are affine expressions."""

from dialects.affine import patterns as patterns
from dialects.affine.access import DmaStart, DmaWait, Load, Prefetch, Store, VectorLoad, VectorStore
from dialects.affine.build import apply, delinearize, for_loop, linearize, load, store
from dialects.affine.control import For, If, Parallel, Yield
from dialects.affine.indexing import Apply, DelinearizeIndex, LinearizeIndex, Max, Min, MixedRadix
from dialects.shaped.mixed import build_constant
from ir import traits
from ir.core import Op, Region
from ir.interfaces import Inliner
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


@Inliner.attach("affine")
class _Inliner(Inliner):
    def can_inline_op(self, op: Op, into: Region) -> bool:
        """A callee's symbols stay symbols only if they land at the top of an affine scope."""
        if into.parent is not None and into.parent.has(traits.AFFINE_SCOPE):
            return True
        if isinstance(op, Apply):
            return not op.map.symbol_count
        return isinstance(op, Min | Max | MixedRadix | Yield)
