"""Finding at run time the dtype of an array of numbers whose classes depend on the path taken.

A set of dtypes is an integer with one bit for each, so that a loop gathers it as a reduction.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ir.types import i16
from pydsl.frontend.context import constant
from pydsl.frontend.facts import Bounded
from pydsl.frontend.numbers import DType
from pydsl.frontend.raising import fail
from pydsl.frontend.unions import model
from pydsl.frontend.unions.splitting import by_tag, cases_of
from pydsl.frontend.values import UnionValue
from pydsl.library.arrays.arguments import as_dtype, dtype_of

_BY_ORDER = "the dtype of this array depends on the order of its numbers: give it a `dtype=`"


def dtypes_of(item: Any) -> list[DType]:
    """The dtypes that a number or an array may have."""
    cases = cases_of(item) if isinstance(item, UnionValue) else [item]
    return list(dict.fromkeys(as_dtype(dtype_of(case)) for case in cases))


def bit_of(item: Any, dtypes: list[DType]) -> Bounded:
    """The set of the item's own dtype."""

    def bit(case: Any) -> Any:
        return constant(1 << dtypes.index(dtype_of(case)), i16)

    is_union = isinstance(item, UnionValue)
    return Bounded(model.by_member(item, [*map(bit, cases_of(item))]) if is_union else bit(item))


def by_dtypes_seen(
    seen: Bounded, dtypes: list[DType], needed: Sequence[list[DType]], make: Callable[[DType], Any]
) -> Any:
    """`make(dtype)`, for what the set promotes to. It has at least one of each of the `needed`.

    The empty set gives the promotion of them all.
    """
    sets_by_result: dict[str | None, list[int]] = {}
    for bits in range(1, 1 << len(dtypes)):
        chosen = [dtype for position, dtype in enumerate(dtypes) if bits >> position & 1]
        if all(any(dtype in chosen for dtype in choices) for choices in needed):
            sets_by_result.setdefault(_promoted(chosen), []).append(bits)
    *others, widest = sorted(sets_by_result, key=lambda result: max(sets_by_result[result]))
    tag = Bounded(model.tag(len(others)))
    for position, result in enumerate(others):
        is_it = Bounded.any(seen == bits for bits in sets_by_result[result])
        tag = is_it.select(model.tag(position), tag)

    def use(result: str | None) -> Any:
        return fail(ValueError, _BY_ORDER) if result is None else make(np.dtype(result))

    return by_tag(tag.value, [functools.partial(use, result) for result in (*others, widest)])


def _promoted(dtypes: list[DType]) -> str | None:
    """NumPy promotes item by item. None if the order matters, as for int8, uint8 and float16."""
    result = np.result_type(*dtypes)
    pairs = itertools.combinations(dtypes, 2)
    is_stable = all(np.can_cast(np.promote_types(*pair), result) for pair in pairs)
    return result.str if is_stable else None
