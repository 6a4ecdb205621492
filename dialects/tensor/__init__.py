"""The `tensor` dialect: arrays as immutable values."""

from dialects.shaped.mixed import build_constant
from dialects.tensor import patterns as patterns
from dialects.tensor.access import (
    Extract,
    ExtractSlice,
    Gather,
    Insert,
    InsertSlice,
    ParallelInsertSlice,
    Scatter,
)
from dialects.tensor.build import (
    cast,
    collapse,
    concat,
    empty,
    expand,
    extent,
    extents,
    extract_slice,
    generate,
    insert_slice,
    pad,
    parallel_insert_slice,
    splat,
    type_of,
)
from dialects.tensor.creation import Concat, Empty, FromElements, Generate, Pad, Splat, Yield
from dialects.tensor.shapes import Bitcast, Cast, CollapseShape, Dim, ExpandShape, Rank, Reshape
from ir.interfaces import Inliner
from ir.registry import dialect

__all__ = [
    "Bitcast",
    "Cast",
    "CollapseShape",
    "Concat",
    "Dim",
    "Empty",
    "ExpandShape",
    "Extract",
    "ExtractSlice",
    "FromElements",
    "Gather",
    "Generate",
    "Insert",
    "InsertSlice",
    "Pad",
    "ParallelInsertSlice",
    "Rank",
    "Reshape",
    "Scatter",
    "Splat",
    "Yield",
    "cast",
    "collapse",
    "concat",
    "empty",
    "expand",
    "extent",
    "extents",
    "extract_slice",
    "generate",
    "insert_slice",
    "pad",
    "parallel_insert_slice",
    "splat",
    "type_of",
]

dialect("tensor").materialize = build_constant
Inliner.attach("tensor")(Inliner)
