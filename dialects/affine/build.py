"""Short ways to build affine ops, from Python functions over affine expressions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dialects.affine.access import Load, Store
from dialects.affine.control import For, Yield
from dialects.affine.indexing import Apply, DelinearizeIndex, LinearizeIndex
from dialects.shaped.mixed import Index, dynamic_part, static_part
from ir.affine import AffineConstant, AffineDim, AffineExpr, AffineMap, as_expr, dims
from ir.core import Value
from ir.types import index


def apply(expression: Callable[..., AffineExpr | int], *inputs: Value) -> Value:
    """`apply(lambda i, j: 4 * i + j, row, column)`. Each input is a dimension."""
    result = as_expr(expression(*dims(len(inputs))))
    return Apply(AffineMap(len(inputs), 0, [result]), inputs).result


def _subscripts(indices: Sequence[Index]) -> tuple[AffineMap, list[Value]]:
    inputs = list(dict.fromkeys(dynamic_part(indices)))
    results = [
        AffineDim(inputs.index(item)) if isinstance(item, Value) else AffineConstant(item)
        for item in indices
    ]
    return AffineMap(len(inputs), 0, results), inputs


def load(buffer: Value, indices: Sequence[Index]) -> Value:
    """Read an element. `canonicalize` merges indices that `apply` gave into the subscripts."""
    return Load(buffer, *_subscripts(indices)).result


def store(value: Value, buffer: Value, indices: Sequence[Index]) -> Store:
    return Store(value, buffer, *_subscripts(indices))


def for_loop(
    lower: Index,
    upper: Index,
    step: int,
    inits: Sequence[Value],
    body: Callable[..., Sequence[Value] | Value | None],
) -> Sequence[Value]:
    """An `affine.for`. `body(variable, *carried)` gives the next carried values."""
    loop = For(*_subscripts([lower]), *_subscripts([upper]), step, inits)
    with loop.body as block:
        values = body(*block.arguments)
        Yield([values] if isinstance(values, Value) else values or ())
    return loop.results


def linearize(indices: Sequence[Value], basis: Sequence[Index], disjoint: bool = False) -> Value:
    """The row-major position of an element in an array of extents `basis`."""
    static, dynamic = static_part(basis), dynamic_part(basis)
    return LinearizeIndex(indices, disjoint, basis=dynamic, static_basis=static).result


def delinearize(position: Value, basis: Sequence[Index]) -> Sequence[Value]:
    """The indices of the element at a row-major position in an array of extents `basis`."""
    static, dynamic, types = static_part(basis), dynamic_part(basis), [index] * len(basis)
    return DelinearizeIndex(position, types, basis=dynamic, static_basis=static).results
