"""`np.einsum`, whose subscripts are read at compile time."""

from __future__ import annotations

import itertools
import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from pydsl.errors import CompileError
from pydsl.frontend.numbers import DType
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import rule
from pydsl.frontend.values import ArrayValue
from pydsl.library.arrays import storage
from pydsl.library.arrays.arguments import as_array, as_dtype, known
from pydsl.library.arrays.assignment import deliver, require_cast
from pydsl.library.arrays.broadcasting import require_equal
from pydsl.library.arrays.products import Factor, Labels, contract
from pydsl.library.arrays.storage import permuted
from pydsl.library.arrays.views import diagonal_of

_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")


def _labels(term: str, rank: int | None, spare: int = 0) -> list[Hashable]:
    """Letters, and for the axes that `...` stands for, their places from the end."""
    match = _TERM.fullmatch(term)
    if match is None:
        fail(ValueError, f"invalid subscripts {term!r} in einstein sum subscripts string")
    before, dots, after = match.groups()
    if rank is not None:
        spare = rank - len(before) - len(after)
    if spare < 0 or (spare and not dots):
        fail(ValueError, f"einstein sum subscripts {term!r} do not match the number of dimensions")
    return [*before, *range(-spare, 0), *after]


def _parse(subscripts: str, arrays: Sequence[ArrayValue]) -> tuple[list[Factor], Labels]:
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(arrays):
        fail(ValueError, f"einstein sum has {len(terms)} subscripts for {len(arrays)} operands")
    factors: list[Factor] = [(a, _labels(t, a.ndim)) for a, t in zip(arrays, terms, strict=True)]
    used = [label for _, labels in factors for label in labels]
    if not arrow:
        output = "..." + "".join(
            sorted(x for x in used if isinstance(x, str) and used.count(x) == 1)
        )
    kept = _labels(output, None, len({label for label in used if isinstance(label, int)}))
    if len(set(kept)) < len(kept) or not set(kept) <= set(used):
        fail(ValueError, "each output subscript of an einstein sum must be an input's, and once")
    return factors, kept


def _on_diagonals(array: ArrayValue, labels: Labels) -> Factor:
    """A factor in which no label repeats."""
    for first, second in itertools.combinations(range(array.ndim), 2):
        if labels[first] == labels[second]:
            extents = array.shape[first], array.shape[second]
            message = "dimensions for a collapsing index don't match ({} != {})"
            require_equal(extents[:1], extents[1:], ValueError, message, *extents)
            others = [label for axis, label in enumerate(labels) if axis not in (first, second)]
            return _on_diagonals(diagonal_of(array, first, second), [*others, labels[first]])
    return array, labels


def _in_pairs(factors: list[Factor], kept: Labels, dtype: DType) -> list[Factor]:
    """Contract two factors at a time, wherever the result has no more axes than one of them."""
    if len(factors) < 3:
        return factors
    for first, second in itertools.combinations(range(len(factors)), 2):
        pair = [factors[first], factors[second]]
        rest = [factor for number, factor in enumerate(factors) if number not in (first, second)]
        needed = {*kept, *(label for _, labels in rest for label in labels)}
        own = list(dict.fromkeys(label for _, labels in pair for label in labels))
        left = [label for label in own if label in needed]
        if len(left) < len(own) and len(left) <= max(array.ndim for array, _ in pair):
            return _in_pairs([(contract(pair, left, dtype), left), *rest], kept, dtype)
    return factors


@rule(np.einsum)
def einsum(
    subscripts: Any, *operands: Any, out: Any = None, dtype: Any = None, optimize: Any = False
) -> Any:
    if not isinstance(subscripts, str):
        raise CompileError(
            "np.einsum needs its subscripts as a string that is known at compile time",
            help='write them first, as in `np.einsum("ij,jk->ik", a, b)`',
        )
    known(optimize, "optimize")
    arrays = [as_array(operand) for operand in operands]
    factors, kept = _parse(subscripts, arrays)
    factors = [_on_diagonals(*factor) for factor in factors]
    array, labels = factors[0]
    if len(factors) == 1 and len(kept) == len(labels) and out is None:
        return storage.scalar_or_array(permuted(array, [labels.index(label) for label in kept]))
    outputs = [out] if isinstance(out, ArrayValue) else []
    dtype = as_dtype(dtype, np.result_type(*(array.dtype for array in [*arrays, *outputs])))
    for array in arrays:
        require_cast(array.dtype, dtype, "safe")
    return deliver(contract(_in_pairs(factors, kept, dtype), kept, dtype), out, "safe")
