"""Whole-array NumPy: the primitives that emit linalg, memref and tensor ops.

The rest of NumPy is written in the DSL on top of these. Importing the package registers its rules.
"""

from pydsl.library.arrays import (  # noqa: F401
    attributes,
    creation,
    identity,
    indexing,
    iterators,
    operators,
    products,
    reductions,
    reshaping,
    statistics,
    structured,
    unions,
    views,
)
