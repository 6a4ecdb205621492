"""Contractions: `@`, `dot`, and the primitive behind them and `einsum`."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from dialects import linalg
from ir.core import Value
from pydsl.frontend import facts
from pydsl.frontend.context import call, current
from pydsl.frontend.numbers import DType, literal
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import rule
from pydsl.frontend.values import ArrayValue, Extent, Number
from pydsl.library import ufuncs
from pydsl.library.arrays import storage, windows
from pydsl.library.arrays.arguments import (
    any_array_like,
    as_array,
    as_dtype,
    converted,
    is_array,
    methods,
)
from pydsl.library.arrays.assignment import deliver, require_cast
from pydsl.library.arrays.broadcasting import broadcast_shapes, require_equal, spread
from pydsl.library.arrays.extents import size_of, template
from pydsl.library.arrays.reshaping import relaid
from pydsl.library.arrays.storage import permuted

Labels = Sequence[Hashable]
Factor = tuple[ArrayValue, Labels]
"""An array with a label for each axis. Axes that share a label run together."""

_NAMED: dict[str, tuple[type[linalg.Named], str, str]] = {
    "": (linalg.Dot, "k", "k"),
    "m": (linalg.Matvec, "mk", "k"),
    "n": (linalg.Vecmat, "k", "kn"),
    "mn": (linalg.Matmul, "mk", "kn"),
    "bmn": (linalg.BatchMatmul, "bmk", "bkn"),
}
"""By the roles of the result's axes: an op, and the roles of its operands' axes."""


def contract(factors: Sequence[Factor], kept: Labels, dtype: DType) -> ArrayValue:
    """The product of the factors, summed over the labels that are not kept."""
    sizes = _extents_by_label(factors)
    carrier = np.dtype(np.float32) if dtype == np.float16 else dtype
    factors = [(converted(converted(array, dtype), carrier), labels) for array, labels in factors]
    sums = storage.allocate([sizes[label] for label in kept], carrier)
    sums = storage.fill(sums, literal(0, carrier))
    result = _named_product(factors, kept, sizes, sums)
    if result is None:
        result = _generic_product(factors, kept, sizes, sums)
    return converted(result, dtype)


def _extents_by_label(factors: Sequence[Factor]) -> dict[Hashable, Extent]:
    labels = list(dict.fromkeys(label for _, own in factors for label in own))
    shapes = []
    for array, own in factors:
        by_label = dict(zip(own, array.shape, strict=True))
        shapes.append(tuple(by_label.get(label, 1) for label in labels))
    return dict(zip(labels, broadcast_shapes(shapes), strict=True))


def _named_product(
    factors: Sequence[Factor], kept: Labels, sizes: dict[Hashable, Extent], sums: ArrayValue
) -> ArrayValue | None:
    """The contraction as one of linalg's named ops, if it is one."""
    if len(factors) != 2:
        return None
    (_, left), (_, right) = factors
    by_presence = {(1, 1, 1): "b", (1, 0, 1): "m", (0, 1, 1): "n", (1, 1, 0): "k"}
    roles = {x: by_presence.get((left.count(x), right.count(x), kept.count(x)), "?") for x in sizes}
    entry = _NAMED.get("".join(roles[label] for label in kept))
    if entry is None:
        return None
    op, *wanted = entry
    orders = []
    for (array, labels), order in zip(factors, wanted, strict=True):
        own = [roles[label] for label in labels]
        is_whole = all(map(facts.same_extent, array.shape, [sizes[label] for label in labels]))
        if sorted(own) != sorted(order) or not is_whole:
            return None
        orders.append([own.index(role) for role in order])
    inputs = [
        permuted(array, order).value for (array, _), order in zip(factors, orders, strict=True)
    ]
    op(inputs, [sums.value])
    return sums


def _generic_product(
    factors: Sequence[Factor], kept: Labels, sizes: dict[Hashable, Extent], sums: ArrayValue
) -> ArrayValue:
    order = [*kept, *(label for label in sizes if label not in kept)]
    shape = [sizes[label] for label in order]
    inputs = [spread(array, [order.index(x) for x in labels], shape) for array, labels in factors]
    # An axis of extent 1 may have been left out of every operand, in which case it gets no loop.
    used = sorted({*range(len(kept)), *(n for x in inputs for n in x.loops if n is not None)})
    inputs = [
        x._replace(loops=[None if n is None else used.index(n) for n in x.loops]) for x in inputs
    ]

    def body(product: Number, *others: Number) -> Value:
        for other in others[:-1]:
            (product,) = ufuncs.apply(np.multiply, [product, other])
        return ufuncs.apply(np.add, [others[-1], product])[0].value

    return storage.generic(inputs, [sums], body, range(len(kept), len(used)), len(used))[0]


def _product(a: ArrayValue, b: ArrayValue, dtype: DType, name: str, is_batched: bool) -> ArrayValue:
    """Sum over the last axis of `a` and the last but one of `b`, or its only one."""
    shared_axis = max(b.ndim - 2, 0)
    message = f"{name}: shapes {template(a.shape)} and {template(b.shape)} are not aligned"
    require_equal([a.shape[-1]], [b.shape[shared_axis]], ValueError, message, *a.shape, *b.shape)
    if a.ndim > 2 >= b.ndim and not current().on_tensors and windows.is_known_contiguous(a):
        # One tall product is faster than many small ones.
        rows = relaid(a, (size_of(a.shape[:-1]), a.shape[-1]))
        return relaid(_product(rows, b, dtype, name, is_batched), (*a.shape[:-1], *b.shape[1:]))
    left: list[Hashable] = [*range(2 - a.ndim, 0), *"mk"[-a.ndim :]]
    batches = [axis if is_batched else ("b", axis) for axis in range(2 - b.ndim, 0)]
    right: list[Hashable] = [*batches, *"kn"[: b.ndim]]
    kept = [label for label in dict.fromkeys([*left, *right]) if label != "k"]
    if is_batched:
        kept = [*range(2 - max(a.ndim, b.ndim), 0), *(x for x in "mn" if x in kept)]
    return contract([(a, left), (b, right)], kept, dtype)


@rule(np.matmul, np.linalg.matmul)
@rule(operator.matmul, when=any_array_like)
def matmul(x1: Any, x2: Any, /, out: Any = None, *, dtype: Any = None) -> Any:
    a, b = as_array(x1), as_array(x2)
    if a.ndim == 0 or b.ndim == 0:
        fail(ValueError, "matmul: an operand does not have enough dimensions")
    dtype = as_dtype(dtype, np.promote_types(a.dtype, b.dtype))
    for operand in (a, b):
        require_cast(operand.dtype, dtype, "same_kind", "ufunc 'matmul' input")
    return deliver(_product(a, b, dtype, "matmul", is_batched=True), out, "same_kind")


@rule(operator.imatmul, when=is_array)
def matmul_in_place(target: ArrayValue, other: Any) -> Any:
    return matmul(target, other, target)


@rule(np.dot)
def dot(a: Any, b: Any, out: Any = None) -> Any:
    a, b = as_array(a), as_array(b)
    dtype = np.promote_types(a.dtype, b.dtype)
    if isinstance(out, ArrayValue) and out.dtype != dtype:
        fail(ValueError, "output array is not acceptable (must have the right datatype)")
    if a.ndim == 0 or b.ndim == 0:
        return deliver(call(np.multiply, a, b), out)
    return deliver(_product(a, b, dtype, "dot", is_batched=False), out)


methods(np.dot)
