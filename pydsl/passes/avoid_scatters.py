"""`pydsl-avoid-scatters`: keep LLVM from vectorising loops that store to the fields of records.

Each record is in a place of its own, so LLVM would gather and scatter, which takes over twice as
long as the scalar loop.
"""

from __future__ import annotations

from dialects import llvm, memref, scf
from dialects.analysis.accesses import view_chain
from dialects.hints import LOOP_HINTS
from dialects.py.from_upstream import register_pass
from ir.core import Op


@register_pass("pydsl-avoid-scatters")
def avoid_scatters(root: Op) -> None:
    """Mark the innermost loop that takes each such store from one record to another."""
    for store in root.find(memref.Store):
        views = [v.owner for v in view_chain(store.memref) if isinstance(v.owner, memref.View)]
        if not views:
            continue
        strides = memref.type_of(store.memref).strides_and_offset()[0]
        pairs = zip(store.indices, strides, strict=True)
        steps = [views[0].byte_shift, *(index for index, stride in pairs if stride != 1)]
        for loop in store.ancestors():
            if isinstance(loop, scf.For) and any(map(loop.contains, steps)):
                hints = loop.attributes.get(LOOP_HINTS) or llvm.loop_hints(vectorize=False)
                loop.set_attribute(LOOP_HINTS, hints)
                break
