"""Which iterations of a loop nest may touch the same element, with one of them writing it."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dialects import func, memref, py, scf
from dialects.analysis.aliasing import Aliases, buffers
from dialects.analysis.intervals import Intervals
from dialects.analysis.polynomials import Polynomial
from dialects.analysis.prover import Prover
from dialects.shaped.mixed import Index
from ir.core import Op, Value
from ir.traits import NO_EFFECTS, RECURSIVE_EFFECTS

ANY_SIGN = (-1, 0, 1)


class Access(NamedTuple):
    op: Op
    array: Value | None
    """None stands for the outside world, which `print` writes to."""
    subscripts: list[Polynomial] | None
    """None if it may be any element."""
    writes: bool


class Dependence(NamedTuple):
    first: Access
    second: Access
    distances: dict[Value, int]
    """For the loop variables where it is fixed: its value at `first` less that at `second`."""

    def signs(self, loop: scf.For) -> tuple[int, ...]:
        distance = self.distances.get(loop.variable)
        return ANY_SIGN if distance is None else ((distance > 0) - (distance < 0),)


class _Unbounded(Intervals):
    """Subscripts that wrap around raise before they are used, so they can be taken as exact."""

    def is_exact(self, name: str, left: Value, right: Value) -> bool:
        return True


class Dependences:
    """Those within one run of `nest`, the loops around it being held still."""

    def __init__(self, nest: scf.For, aliases: Aliases) -> None:
        self.nest = nest
        self.aliases = aliases
        order: dict[Value, int] = defaultdict(lambda: len(order))
        self._forms = Prover(_Unbounded(), order)

    def accesses(self, ops: Iterable[Op]) -> list[Access]:
        return [found for op in ops for inner in op.walk() for found in self._accesses_of(inner)]

    def among(self, firsts: Sequence[Access], seconds: Sequence[Access]) -> Iterator[Dependence]:
        for first, second in itertools.product(firsts, seconds):
            distances = self._distances(first, second) if first.writes or second.writes else None
            if distances is not None:
                yield Dependence(first, second, distances)

    def all(self) -> Iterator[Dependence]:
        accesses = self.accesses([self.nest])
        return self.among(accesses, accesses)

    def _accesses_of(self, op: Op) -> list[Access]:
        if isinstance(op, memref.Load | memref.Store):
            array, subscripts = self._through_views(op.memref, [*map(self._form, op.indices)])
            return [Access(op, array, subscripts, isinstance(op, memref.Store))]
        if op.traits & NO_EFFECTS or (op.traits & RECURSIVE_EFFECTS and op.dialect == "scf"):
            return []
        written = self.aliases.written_operands(op)
        found = [Access(op, array, None, array in written) for array in buffers(op.operands)]
        is_opaque = isinstance(op, func.Call) or (py.MayRaise.of(op) and not py.Check.of(op))
        return [*found, Access(op, None, None, True)] if is_opaque else found

    def _form(self, index: Index) -> Polynomial:
        return Polynomial.of(index) if isinstance(index, int) else self._forms.form(index)

    def _through_views(
        self, array: Value, subscripts: list[Polynomial]
    ) -> tuple[Value, list[Polynomial]]:
        """The same element, in terms of the array that rows and slices were taken of."""
        while isinstance(view := array.owner, memref.SubView):
            kept = iter(subscripts)
            subscripts = [
                self._form(offset)
                if axis in view.dropped
                else self._form(offset) + next(kept) * self._form(stride)
                for axis, (offset, stride) in enumerate(
                    zip(view.mixed_offsets, view.mixed_strides, strict=True)
                )
            ]
            array = view.source
        return array, subscripts

    def _distances(self, first: Access, second: Access) -> dict[Value, int] | None:
        """None if the two never meet."""
        if first.array is None or second.array is None:
            return {} if first.array is second.array else None
        if not self.aliases.may_conflict(first.array, second.array):
            return None
        roots = self.aliases.roots(first.array) | self.aliases.roots(second.array)
        if all(isinstance(root, memref.Alloc) and self.nest.contains(root) for root in roots):
            # Each iteration of the loops around an allocation has a buffer of its own.
            around = [{*root.ancestors()} for root in roots if isinstance(root, Op)]
            return {op.variable: 0 for op in set.intersection(*around) if isinstance(op, scf.For)}
        if first.subscripts is None or second.subscripts is None:
            return {}
        if first.array is not second.array or self.nest.contains(first.array):
            return {}
        if self.aliases.may_overlap_itself(first.array):
            return {}
        distances: dict[Value, int] = {}
        for ours, theirs in zip(first.subscripts, second.subscripts, strict=True):
            if not self._solve(ours, theirs, distances):
                return None
        return distances

    def _solve(self, ours: Polynomial, theirs: Polynomial, distances: dict[Value, int]) -> bool:
        """Whether two subscripts can be equal. Notes the distance that this takes, if just one."""
        varying = [atom for atom in {*ours.atoms, *theirs.atoms} if self.nest.contains(atom)]
        gap = (theirs - ours).constant
        if gap is None or len(varying) > 1:
            return True
        if not varying:
            return gap == 0
        line = ours.split(varying[0])
        slope = None if line is None else line[0].constant
        if not slope:
            return True
        return gap % slope == 0 and distances.setdefault(varying[0], gap // slope) == gap // slope
