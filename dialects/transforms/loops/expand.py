"""Scalar expansion: a variable that keeps a band from being distributed becomes an array."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import memref, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.dependences import Tiles
from dialects.analysis.invariance import ops_to_hoist
from dialects.arith.expr import Expr
from dialects.scf.builders import flatten
from dialects.scf.common import ending
from dialects.scf.editing import drop_operands, set_results
from dialects.shaped.slices import without
from dialects.transforms.loops.distribute import crossing_uses
from ir import builder
from ir.core import Op, Value
from ir.types import ComplexType, FloatType, IndexType, IntegerType, index


def expand_scalars(band: Sequence[scf.For], aliases: Aliases, tiles: Tiles) -> None:
    """Expand what the inner loops carry, and what lies between them. This is always legal."""
    for depth, loop in enumerate(band[1:], 1):
        for position in reversed(range(len(loop.carried))):
            if cells := _Cells.of(loop.carried[position], band[:depth], tiles):
                _demote(band[depth:], position, cells)
    spilled: dict[Value, _Cells | None] = {}
    for value, user in crossing_uses(band, aliases):
        assert isinstance(value.owner, Op)
        if value not in spilled:
            around = [loop for loop in band if loop.contains(value)]
            cells = spilled[value] = _Cells.of(value, around, tiles)
            if cells:
                with builder.after(value.owner):
                    cells.store(value)
        if (cells := spilled[value]) and user not in band:
            with builder.before(user):
                loaded = cells.load()
            user.set_operands([loaded if each is value else each for each in user.operands])


class _Cells:
    """An array with an element for each iteration of some loops."""

    def __init__(self, buffer: Value, axes: Sequence[tuple[Value, Value]]) -> None:
        self.buffer, self.axes = buffer, axes
        """Each axis is a loop's variable, and its least value."""

    @classmethod
    def of(cls, value: Value, loops: Sequence[scf.For], tiles: Tiles) -> _Cells | None:
        """Build it before the loops, if the value is a number and their ranges are known there."""
        if not isinstance(value.type, IntegerType | IndexType | FloatType | ComplexType):
            return None
        wholes = {points: outer for outer, points in tiles.items() if outer in loops}
        ranges = {loop: wholes.get(loop, loop) for loop in loops if loop not in tiles}
        hoisted = ops_to_hoist([v for r in ranges.values() for v in r.operands[:2]], loops[0])
        if hoisted is None or any(r.unsigned or r.variable.type is not index for r in loops):
            return None
        for op in hoisted:
            op.move_before(loops[0])
        with builder.before(loops[0]):
            sizes = [(Expr(r.upper).max(r.lower) - r.lower).folded for r in ranges.values()]
            buffer = memref.alloc(sizes, value.type)
        buffer.name = value.name
        return cls(buffer, [(loop.variable, whole.lower) for loop, whole in ranges.items()])

    def load(self) -> Value:
        return memref.Load(self.buffer, self._indices()).result

    def store(self, value: Value) -> None:
        memref.Store(value, self.buffer, self._indices())

    def _indices(self) -> list[Value]:
        return flatten(Expr(variable) - least for variable, least in self.axes)


def _demote(loops: Sequence[scf.For], position: int, cells: _Cells) -> None:
    """Keep in memory what the first loop carries. Those inside it may only hand it through."""
    chain = [(loops[0], position)]
    for inner in loops[1:]:
        outer, at = chain[-1]
        carried, result = outer.carried[at], outer.yielded[at]
        if result.owner is not inner or inner.inits[result.index] is not carried:
            break
        if len(carried.users) > 1 or len(result.users) > 1 or inner.operands.count(carried) > 1:
            break
        chain.append((inner, result.index))
    with builder.before(loops[0]):
        cells.store(loops[0].inits[position])
    with builder.after(loops[0]):
        loops[0].results[position].replace_uses(cells.load())
    innermost, at = chain[-1]
    with builder.at_start(innermost.body.entry, innermost.location):
        innermost.carried[at].replace_uses(cells.load())
    with builder.before(ending(innermost.body)):
        cells.store(innermost.yielded[at])
    for loop, at in chain:
        drop_operands(ending(loop.body), [at])
    for loop, at in reversed(chain):
        drop_operands(loop, [at], first=3)
        loop.body.entry.erase_arguments([at + 1])
        set_results(loop, without(loop.results, [at]))
