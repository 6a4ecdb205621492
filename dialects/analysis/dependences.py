"""Which iterations of a loop nest may touch the same element, with one of them writing it."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from dialects import arith, memref, scf
from dialects.analysis.accesses import BufferAccess
from dialects.analysis.aliasing import Aliases
from dialects.analysis.linear_forms import Form
from dialects.analysis.overlap import Distance, iteration_distance
from dialects.analysis.subscripts import SubscriptProver
from dialects.analysis.views import Slices
from dialects.scf.common import ending
from ir.core import Op, Value

Tiles = Mapping[scf.For, scf.For]
"""For each loop over tiles, the loop over the points of one tile."""
UNTILED: Tiles = {}


class Dependence(NamedTuple):
    first: BufferAccess
    second: BufferAccess
    distances: dict[Value, int]
    """For the loop variables where it is fixed: its value at `first` less that at `second`."""

    def is_carried_by(self, loop: scf.For) -> bool:
        """Whether the two may meet in different iterations of the outermost loop."""
        return self.distances.get(loop.variable) != 0

    def directions(self, loops: Sequence[scf.For], tiles: Tiles) -> Iterator[dict[scf.For, int]]:
        """The possible direction vectors: the sign of the distance along each loop."""
        points = {loop: tiles[loop] for loop in loops if loop in tiles}
        involved = list(dict.fromkeys([*loops, *points.values()]))
        for choice in itertools.product(*map(self._signs, involved)):
            signs = dict(zip(involved, choice, strict=True))
            # Iterations in different tiles are in the order of their tiles.
            if all(signs[outer] in (0, signs[inner]) for outer, inner in points.items()):
                yield signs

    def _signs(self, loop: scf.For) -> tuple[int, ...]:
        distance = self.distances.get(loop.variable)
        return (-1, 0, 1) if distance is None else ((distance > 0) - (distance < 0),)


class Dependences:
    """The dependences from one loop to another, as if they were fused, or within a single loop.

    The loops around them are held still. `hoisted` are ops inside that count as lying before them.
    """

    def __init__(
        self, first: scf.For, second: scf.For, aliases: Aliases, hoisted: Container[object] = ()
    ) -> None:
        self._loops, self._aliases, self._hoisted = (first, second), aliases, hoisted
        self._prover = SubscriptProver(first)
        if second is not first:
            self._prover.equal[second.variable] = first.variable
        self._slices = Slices(self._prover, through=(memref.SubView,))

    def __iter__(self) -> Iterator[Dependence]:
        for first, second in itertools.product(*map(self._accesses, self._loops)):
            distances = self._distances(first, second) if first.writes or second.writes else None
            if distances is not None:
                yield Dependence(first, second, distances)

    def _accesses(self, loop: scf.For) -> list[BufferAccess]:
        found = (access for op in loop.body.walk() for access in self._aliases.accesses(op))
        return [self._slices.resolve(access) for access in found]

    def _varies(self, value: Value) -> bool:
        is_inside = any(loop.contains(value) for loop in self._loops)
        return is_inside and value.owner not in self._hoisted

    def _distances(self, first: BufferAccess, second: BufferAccess) -> dict[Value, int] | None:
        """None if the two never meet."""
        aliases, array, other = self._aliases, first.buffer, second.buffer
        if array is None or other is None:
            return {} if array is other else None
        if not aliases.may_conflict(array, other):
            return None
        roots = aliases.roots(array) | aliases.roots(other)
        if all(isinstance(root, memref.Alloc) and self._varies(root.result) for root in roots):
            # Each iteration of the loops around an allocation has a buffer of its own.
            around = [{*root.ancestors()} for root in roots if isinstance(root, Op)]
            return {op.variable: 0 for op in set.intersection(*around) if isinstance(op, scf.For)}
        if first.subscripts is None or second.subscripts is None:
            return {}
        if array is not other or self._varies(array) or aliases.may_overlap_itself(array):
            return {}
        distances: dict[Value, int] = {}
        pairs = list(zip(first.subscripts, second.subscripts, strict=True))
        ops = first.op, second.op
        if len(first.subscripts) > 1:
            pairs += self._mirrored(first, second)
        if not all(self._solve(ops, *pair, distances) for pair in pairs):
            return None
        for variable in [atom for atom, distance in distances.items() if distance == 0]:
            if (tiles := self._tiles_around(variable)) is not None:
                distances.setdefault(tiles, 0)
        return distances

    def _mirrored(self, first: BufferAccess, second: BufferAccess) -> list[tuple[Form, Form]]:
        """More equations for `a[i, j]` and `a[j, i]`: in a triangle they meet on the diagonal."""
        assert first.subscripts is not None and second.subscripts is not None
        (i, j), (row, column) = first.subscripts[-2:], second.subscripts[-2:]
        if i == j or (i != column and j != row):
            return []
        holds = self._prover.holds
        for sign in (1, -1):
            if holds(first.op, (i - j) * sign) and holds(second.op, (column - row) * sign):
                return [(i, column), (j, row)]
        return []

    def _tiles_around(self, variable: Value) -> Value | None:
        """The variable of another loop, in each iteration of which this has a range of its own."""
        if (loop := _loop_of(variable)) is None or loop.unsigned:
            return None
        start = self._prover.form(loop.lower)
        varying = list(filter(self._varies, start.atoms))
        tiles = _loop_of(varying[0]) if len(varying) == 1 else None
        if tiles is None or (line := start.split(tiles.variable)) is None:
            return None
        last = start + line[0] * self._spacing(tiles) - 1
        is_apart = self._prover.holds(ending(loop.body), last - Form.of(variable))
        return tiles.variable if is_apart else None

    def _spacing(self, loop: scf.For | None) -> int:
        """What the distance between any two values of a loop's variable is a multiple of."""
        if loop is None or self._varies(loop.lower):
            return 1
        return arith.constant_int(loop.step) or 1

    def _solve(
        self, ops: tuple[Op, Op], ours: Form, theirs: Form, distances: dict[Value, int]
    ) -> bool:
        """Whether two subscripts can be equal. Notes the distance that this takes, if just one."""
        varying = [atom for atom in {*ours.atoms, *theirs.atoms} if self._varies(atom)]
        distance = iteration_distance(ours, theirs, varying)
        if isinstance(distance, int):
            if distance % self._spacing(_loop_of(varying[0])):
                return False
            return distances.setdefault(varying[0], distance) == distance
        if distance is Distance.NEVER:
            return False
        sides = (ops[0], ours), (ops[1], theirs)
        for (op, subscript), (_, other) in (sides, sides[::-1]):
            if not any(map(self._varies, other.atoms)):
                return not self._prover.avoids(op, subscript, other)
        if ours != theirs and len(varying) == 2:
            for (op, low), (_, high) in (sides, sides[::-1]):
                if self._prover.is_above(high, op, low, self._varies):
                    return False
        axes = self._prover.delinearize(*sides, self._varies)
        return axes is None or all(self._solve(ops, *pair, distances) for pair in axes)


def _loop_of(variable: Value) -> scf.For | None:
    loop = variable.block and variable.block.parent_op
    return loop if isinstance(loop, scf.For) and loop.variable is variable else None
