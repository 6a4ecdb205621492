"""Merging the `affine.apply` ops and constants that feed a map into the map itself."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from dialects.affine.indexing import Apply
from dialects.affine.scope import AffineScope
from dialects.affine.simplify import simplify
from dialects.shaped import mixed
from ir.affine import AffineConstant, AffineDim, AffineExpr, AffineMap, AffineSymbol
from ir.core import Value

# Each merge can double the size of an expression, so large ones are left apart.
_MAX_MERGED_SIZE = 48


class Applied(NamedTuple):
    """A map with its dimensions and then its symbols."""

    map: AffineMap
    inputs: tuple[Value, ...]


class Composer:
    """Rewrites expressions over several lists of operands as expressions over one list."""

    def __init__(self, scope: AffineScope) -> None:
        self.scope = scope
        self.dims: dict[Value, AffineExpr] = {}
        self.symbols: dict[Value, AffineExpr] = {}

    def add(self, map: AffineMap, inputs: Sequence[Value], merge: bool = True) -> list[AffineExpr]:
        """The results of a map, in terms of this composer's variables."""
        variable = self._merged if merge else self._variable
        dims = [variable(value, False) for value in inputs[: map.dim_count]]
        symbols = [variable(value, True) for value in inputs[map.dim_count :]]
        return [expr.substitute(dims, symbols) for expr in map.results]

    def _merged(self, value: Value, as_symbol: bool) -> AffineExpr:
        inner = value.owner
        if not isinstance(inner, Apply) or _is_large(inner.map):
            return self._variable(value, as_symbol)
        if as_symbol and not all(map(self.scope.is_symbol, inner.inputs)):
            return self._variable(value, as_symbol)
        return self.add(inner.map, inner.inputs, merge=False)[0]

    def _variable(self, value: Value, as_symbol: bool) -> AffineExpr:
        if (number := mixed.known(value)) is not None:
            return AffineConstant(number)
        if as_symbol or self.scope.is_symbol(value):
            return self.symbols.setdefault(value, AffineSymbol(len(self.symbols)))
        return self.dims.setdefault(value, AffineDim(len(self.dims)))

    def finish(self, results: Iterable[AffineExpr]) -> Applied:
        """A map with these results, simplified, which takes only the operands that they use."""
        simple = [simplify(expr) for expr in results]
        used = {part for expr in simple for part in expr.walk()}
        dims = [value for value, variable in self.dims.items() if variable in used]
        symbols = [value for value, variable in self.symbols.items() if variable in used]
        new_dims = [AffineDim(dims.index(v)) if v in dims else 0 for v in self.dims]
        new_symbols = [AffineSymbol(symbols.index(v)) if v in symbols else 0 for v in self.symbols]
        renumbered = [expr.substitute(new_dims, new_symbols) for expr in simple]
        return Applied(AffineMap(len(dims), len(symbols), renumbered), (*dims, *symbols))


def compose(scope: AffineScope, map: AffineMap, inputs: Sequence[Value]) -> Applied | None:
    """A simpler way to compute a map's results, if its operands allow one."""
    composer = Composer(scope)
    composed = composer.finish(composer.add(map, inputs, merge=not _is_large(map)))
    if composed.inputs != tuple(inputs) or composed.map.dim_count != map.dim_count:
        return composed
    # With the same operands, insist on progress, so that rewriting ends.
    return composed if _size(composed.map) < _size(map) else None


def _is_large(map: AffineMap) -> bool:
    return any(any(islice(expr.walk(), _MAX_MERGED_SIZE, None)) for expr in map.results)


def _size(map: AffineMap) -> int:
    return sum(1 for expr in map.results for _ in expr.walk())
