"""Structured ops on tensors and memrefs: whole loop nests as single ops.

The ops that compiled kernels use are loaded here. The others, such as `Softmax` and
`Conv2DNhwcHwcf`, are loaded when one is first named, or when any linalg op is parsed.
"""

from typing import Any

from dialects.arith.constants import materialize
from dialects.linalg import canonical as canonical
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
from dialects.linalg.structured import PARALLEL, REDUCTION, BodyFunction, Index, Structured, Yield
from ir.core import Op
from ir.interfaces import Inliner
from ir.registry import dialect

__all__ = [
    "PARALLEL",
    "REDUCTION",
    "BatchMatmul",
    "BodyFunction",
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

dialect("linalg").materialize = materialize
Inliner.attach("linalg")(Inliner)


def __getattr__(name: str) -> Any:
    if name[0].isupper():
        import dialects.linalg.catalog as catalog

        found = getattr(catalog, name, None)
        if isinstance(found, type) and issubclass(found, Op):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
