"""Traits: facts about an op that need no code, kept as bits of one mask."""

from __future__ import annotations

import itertools

_bits = itertools.count()


def new_trait() -> int:
    """A trait of your own. Combine traits with `|` and test them with `op.has(trait)`."""
    return 1 << next(_bits)


TERMINATOR = new_trait()
"""Ends its block."""
RETURN_LIKE = new_trait()
"""A terminator that hands its operands to its parent, as the parent's results."""
NO_TERMINATOR = new_trait()
"""The op's blocks need no terminator."""
SINGLE_BLOCK = new_trait()
"""Each region has at most one block."""
NO_REGION_ARGUMENTS = new_trait()
"""The entry block of each region takes no arguments."""
GRAPH_REGIONS = new_trait()
"""In the op's regions a value may be used before it is defined."""
ISOLATED = new_trait()
"""Nothing inside the op uses a value from outside it."""
SYMBOL = new_trait()
"""Named by its `sym_name`, if it has one."""
SYMBOL_TABLE = new_trait()
"""Holds symbols, whose names differ."""
AFFINE_SCOPE = new_trait()
"""The values defined directly in the op's regions can be affine symbols."""
ALLOCATION_SCOPE = new_trait()
"""Stack allocations made inside the op end when it does."""

CONSTANT = new_trait()
"""Its one result is the attribute that `fold` returns."""
COMMUTATIVE = new_trait()
"""The order of its operands does not matter."""
ELEMENTWISE = new_trait()
"""Applies to scalars, and to each element of vectors and tensors alike."""
CONTEXTUAL = new_trait()
"""Its meaning depends on its parent op, so CSE merges it only within one block."""

NO_EFFECTS = new_trait()
"""Has no memory effects, so it can be merged with an equal op, or erased when unused."""
SPECULATABLE = new_trait()
"""Has no undefined behaviour for any operands, so it can be executed speculatively."""
RECURSIVE_EFFECTS = new_trait()
"""Has the effects of the ops inside it, besides any that it declares."""
MAY_NOT_END = new_trait()
"""May not terminate, so it is kept even when its results are unused."""

PURE = NO_EFFECTS | SPECULATABLE
"""Both `NO_EFFECTS` and `SPECULATABLE`."""
