"""Structured ops on tensors and memrefs: whole loop nests as single ops."""

from dialects.linalg.named import (
    BatchMatmul,
    Copy,
    Dot,
    Fill,
    Matmul,
    Matvec,
    Named,
    Vecmat,
    copy,
    fill,
)
from dialects.linalg.ops import (
    Broadcast,
    Generic,
    Map,
    Reduce,
    Transpose,
    generic,
    map_elements,
    reduce,
)
from dialects.linalg.structured import PARALLEL, REDUCTION, Index, Structured, Yield

__all__ = [
    "PARALLEL",
    "REDUCTION",
    "BatchMatmul",
    "Broadcast",
    "Copy",
    "Dot",
    "Fill",
    "Generic",
    "Index",
    "Map",
    "Matmul",
    "Matvec",
    "Named",
    "Reduce",
    "Structured",
    "Transpose",
    "Vecmat",
    "Yield",
    "copy",
    "fill",
    "generic",
    "map_elements",
    "reduce",
]
