"""The `memref` dialect: buffers, and strided views of them."""

from dialects.memref import patterns as patterns
from dialects.memref.access import Copy, Load, Store
from dialects.memref.atomics import AtomicRMW, AtomicYield, GenericAtomicRMW
from dialects.memref.build import (
    Metadata,
    alloc,
    alloca,
    cast,
    collapse,
    expand,
    extent,
    extents,
    metadata,
    reinterpret,
    subview,
    transpose,
)
from dialects.memref.globals import GetGlobal, Global
from dialects.memref.layouts import common_type, type_of, with_dynamic_layout
from dialects.memref.queries import Dim, ExtractAlignedPointerAsIndex, ExtractStridedMetadata, Rank
from dialects.memref.storage import (
    Alloc,
    Alloca,
    AllocaScope,
    AllocaScopeReturn,
    Allocation,
    Dealloc,
    Realloc,
    runs_once,
)
from dialects.memref.transfers import DmaStart, DmaWait, Prefetch
from dialects.memref.views import (
    AssumeAlignment,
    Cast,
    CollapseShape,
    DistinctObjects,
    ExpandShape,
    MemorySpaceCast,
    ReinterpretCast,
    Reshape,
    SubView,
    Transpose,
    View,
)
from dialects.shaped.mixed import build_constant
from ir.core import Op, Region
from ir.interfaces import Inliner
from ir.registry import dialect

__all__ = [
    "Alloc",
    "Alloca",
    "AllocaScope",
    "AllocaScopeReturn",
    "Allocation",
    "AssumeAlignment",
    "AtomicRMW",
    "AtomicYield",
    "Cast",
    "CollapseShape",
    "Copy",
    "Dealloc",
    "Dim",
    "DistinctObjects",
    "DmaStart",
    "DmaWait",
    "ExpandShape",
    "ExtractAlignedPointerAsIndex",
    "ExtractStridedMetadata",
    "GenericAtomicRMW",
    "GetGlobal",
    "Global",
    "Load",
    "MemorySpaceCast",
    "Metadata",
    "Prefetch",
    "Rank",
    "Realloc",
    "ReinterpretCast",
    "Reshape",
    "Store",
    "SubView",
    "Transpose",
    "View",
    "alloc",
    "alloca",
    "cast",
    "collapse",
    "common_type",
    "expand",
    "extent",
    "extents",
    "metadata",
    "reinterpret",
    "subview",
    "transpose",
    "type_of",
    "with_dynamic_layout",
]

dialect("memref").materialize = build_constant


@Inliner.attach("memref")
class _Inliner(Inliner):
    def can_inline_op(self, op: Op, into: Region) -> bool:
        """A return frees what `alloca` made. Inlined into a loop, that would fill the stack."""
        return not isinstance(op, Alloca) or bool(op.enclosing(AllocaScope)) or runs_once(into)
