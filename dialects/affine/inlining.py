"""Where affine ops can be inlined."""

from __future__ import annotations

from dialects.affine.control import Yield
from dialects.affine.indexing import Apply, Max, Min, MixedRadix
from ir import traits
from ir.core import Op, Region
from ir.interfaces import Inliner


@Inliner.attach("affine")
class AffineInliner(Inliner):
    def can_inline_op(self, op: Op, into: Region) -> bool:
        """A callee's symbols stay symbols only if they land at the top of an affine scope."""
        if into.parent is not None and into.parent.has(traits.AFFINE_SCOPE):
            return True
        if isinstance(op, Apply):
            return not op.map.symbol_count
        return isinstance(op, Min | Max | MixedRadix | Yield)
