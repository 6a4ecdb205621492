"""The `vector` dialect: values of several elements that a machine works on at once."""

from dialects.arith.constants import materialize
from dialects.vector import canonical as canonical
from dialects.vector.arithmetic import (
    Contract,
    Fma,
    MultiReduction,
    OuterProduct,
    Reduction,
    Scan,
    combine,
)
from dialects.vector.common import type_of
from dialects.vector.masks import ConstantMask, CreateMask, Mask, Yield
from dialects.vector.memory import (
    CompressStore,
    ExpandLoad,
    Gather,
    Load,
    MaskedLoad,
    MaskedStore,
    Print,
    Scatter,
    Store,
    TypeCast,
)
from dialects.vector.parts import (
    Extract,
    ExtractStridedSlice,
    FromElements,
    Insert,
    InsertStridedSlice,
    ScalableExtract,
    ScalableInsert,
    ToElements,
    extract,
    insert,
)
from dialects.vector.shapes import (
    Bitcast,
    Broadcast,
    Deinterleave,
    Interleave,
    ShapeCast,
    Shuffle,
    Step,
    Transpose,
    VScale,
)
from dialects.vector.transfer import TransferRead, TransferWrite, transfer_read, transfer_write
from ir.interfaces import Inliner
from ir.registry import dialect

__all__ = [
    "Bitcast",
    "Broadcast",
    "CompressStore",
    "ConstantMask",
    "Contract",
    "CreateMask",
    "Deinterleave",
    "ExpandLoad",
    "Extract",
    "ExtractStridedSlice",
    "Fma",
    "FromElements",
    "Gather",
    "Insert",
    "InsertStridedSlice",
    "Interleave",
    "Load",
    "Mask",
    "MaskedLoad",
    "MaskedStore",
    "MultiReduction",
    "OuterProduct",
    "Print",
    "Reduction",
    "ScalableExtract",
    "ScalableInsert",
    "Scan",
    "Scatter",
    "ShapeCast",
    "Shuffle",
    "Step",
    "Store",
    "ToElements",
    "TransferRead",
    "TransferWrite",
    "Transpose",
    "TypeCast",
    "VScale",
    "Yield",
    "combine",
    "extract",
    "insert",
    "transfer_read",
    "transfer_write",
    "type_of",
]

dialect("vector").materialize = materialize
Inliner.attach("vector")(Inliner)
