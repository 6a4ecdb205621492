"""`np.vectorize` of a function that compiles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dialects import py
from ir import traits
from ir.core import Block, Value
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call, current, inside
from pydsl.frontend.mlir_types import element_type
from pydsl.frontend.numbers import DType
from pydsl.frontend.outside import capture
from pydsl.frontend.registry import caller, primitive, rule
from pydsl.frontend.unions.splitting import found_in, replaced, split
from pydsl.frontend.values import ArrayValue, Bound, Number, UnionValue, describe, is_number
from pydsl.language.types import Scalar
from pydsl.library.arrays import control, extents, storage
from pydsl.library.arrays.arguments import as_array, as_dtype, dtype_of, known
from pydsl.library.arrays.broadcasting import insist, map_anew, shape_of_result
from pydsl.library.arrays.views import broadcast_to
from pydsl.library.foreign.pointers import python_number
from pydsl.library.scalars import stored

_EMPTY = "cannot call `vectorize` on size 0 inputs unless `otypes` is set"
_SETTINGS = ("pyfunc", "otypes", "excluded", "cache", "signature")


@rule(np.vectorize)
def vectorize(
    pyfunc: Any,
    otypes: Any = None,
    doc: Any = None,
    excluded: Any = None,
    cache: Any = False,
    signature: Any = None,
) -> Bound:
    otypes = tuple(otypes) if isinstance(otypes, list) else otypes
    excluded = tuple(known(excluded, "excluded") or ())
    return Bound(_apply, (pyfunc, otypes, excluded, known(cache, "cache"), signature))


@caller(lambda callee: type(callee) is np.vectorize)
def call_vectorized(vectorized: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _apply([capture("attribute", vectorized, name) for name in _SETTINGS], *args, **kwargs)


@primitive
def _apply(settings: Sequence[Any], /, *args: Any, **kwargs: Any) -> Any:
    """As in NumPy, a first call on NumPy's numbers gives the dtypes, and the rest get Python's."""
    function, otypes, excluded, cache, signature = settings
    if signature is not None or (cache and otypes is None):
        raise CompileError(
            "`np.vectorize` with `signature` or `cache` is not supported", help="write the loop"
        )
    given: dict[int | str, Any] = dict(enumerate(args)) | kwargs
    keys = [key for key in given if key not in excluded]

    def apply(*numbers: Any) -> Any:
        values = given | dict(zip(keys, numbers, strict=True))
        keywords = {key: values[key] for key in kwargs}
        return call(function, *(values[position] for position in range(len(args))), **keywords)

    if not keys:
        return apply()
    arrays = [as_array(given[key]) for key in keys]
    if otypes is not None:
        return _mapped(apply, arrays, list(map(as_dtype, otypes)))
    for array in arrays:
        insist(extents.less(0, extents.size_of(array.shape)), ValueError, _EMPTY)

    def like(first: Any) -> Any:
        if unions := found_in(first, UnionValue):
            return split(
                unions[0], lambda one: like(replaced(first, lambda x: one if x is unions[0] else x))
            )
        return _mapped(apply, arrays, list(map(dtype_of, _numbers(first))))

    return like(apply(*(storage.load(array, [0] * array.ndim) for array in arrays)))


def _numbers(result: Any) -> tuple[Any, ...]:
    items = result if isinstance(result, tuple) else (result,)
    if not all(map(is_number, items)):
        raise CompileError(f"a vectorised function must return numbers, not {describe(result)}")
    return items


def _mapped(apply: Callable[..., Any], arrays: list[ArrayValue], dtypes: list[DType]) -> Any:
    def body(*elements: Number) -> list[Value]:
        numbers = _numbers(apply(*(python_number(x.value, x.type.dtype) for x in elements)))
        if len(numbers) != len(dtypes):
            raise CompileError(f"a vectorised function must return {len(dtypes)} numbers here")
        return list(map(stored, numbers, dtypes))

    shape, context = shape_of_result(arrays), current()
    results: Sequence[ArrayValue]
    outer, context.inlines_calls = context.inlines_calls, True
    try:
        if _only_computes(body, arrays):
            results = map_anew(shape, dtypes, arrays, body)
        else:
            results = _in_order(body, arrays, shape, dtypes)
    finally:
        context.inlines_calls = outer
    return results[0] if len(results) == 1 else tuple(results)


def _only_computes(body: Callable[..., Any], arrays: Sequence[ArrayValue]) -> bool:
    """Whether it can be the body of a linalg op, which touches no memory of its own."""
    with inside(Block(element_type(array.dtype) for array in arrays)) as draft:
        body(*map(Number, draft.arguments, (Scalar(array.dtype) for array in arrays)))
    return all(
        op.name in ("scf.if", "scf.yield") or op.has(traits.NO_EFFECTS) or py.Check.of(op)
        for op in draft.walk()
    )


def _in_order(
    body: Callable[..., list[Value]], arrays: Sequence[ArrayValue], shape: Any, dtypes: Any
) -> Sequence[ArrayValue]:
    sources = [broadcast_to(array, tuple(map(facts.as_int, shape))) for array in arrays]

    def step(indices: Sequence[Value], *outputs: ArrayValue) -> Any:
        values = body(*(storage.load(source, indices) for source in sources))
        return [storage.store(out, indices, x) for out, x in zip(outputs, values, strict=True)]

    return control.loop_nest(shape, [storage.allocate(shape, dtype) for dtype in dtypes], step)
