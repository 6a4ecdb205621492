"""The steps of a schedule, each with the test of whether it is legal."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from dialects import arith, llvm, py, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.dependences import Access, Dependence, Dependences
from dialects.hints import LOOP_HINTS
from dialects.py.attributes import PARALLEL
from dialects.transforms.loops import nests
from ir import builder
from ir.analysis.effects import is_speculatable
from ir.attributes import UNIT
from ir.core import Op
from ir.errors import IRError
from ir.passes.cse import cse
from ir.types import index
from pydsl.passes.schedule.names import Names

MAX_BAND = 10


class Scheduler:
    STEPS = ("tile", "interchange", "fuse", "unroll", "vectorize", "parallelize")

    def __init__(self, module: Op) -> None:
        cse(module)
        self.module = module
        self.names = Names(module)
        self.hints: dict[str, dict[str, int]] = {}
        self.at_once: set[str] = set()
        """The loops whose iterations are to run together."""

    def tile(self, name: str, size: int) -> None:
        loop = self.names[name]
        if f"{name}.tile" in self.names.loops or name.endswith(".tile"):
            raise IRError("a loop can be tiled once", loop.location)
        with builder.before(loop):
            step = arith.constant(size, index)
            # Counting in tiles would run away this close to the end of the integers.
            fits = arith.CmpI("sle", loop.upper, arith.constant(2**63 - 1 - size, index))
            py.raise_unless(fits.result, "OverflowError", "the range is too long to be tiled")
            tiles = scf.For(loop.lower, loop.upper, step, loop.inits)
        for old, new in zip(loop.results, tiles.results, strict=True):
            old.replace_uses(new)
        with builder.at_end(tiles.body.entry, loop.location):
            end = arith.MinSI(arith.AddI(tiles.variable, step).result, loop.upper).result
            loop.set_operands([tiles.variable, end, loop.step, *tiles.carried])
            scf.Yield(builder.insert(loop.detach()).results)
        tiles.variable.name = f"{name}.tile"
        self.names.loops[f"{name}.tile"] = tiles

    def interchange(self, *names: str) -> None:
        chosen = [self.names[name] for name in names]
        old = nests.band(chosen)
        if len(old) > MAX_BAND:
            raise IRError(f"at most {MAX_BAND} loops can be reordered at once", old[0].location)
        for loop in old:
            self._require_no_carried_values(loop)
        replacements = iter(chosen)
        new = [next(replacements) if loop in chosen else loop for loop in old]
        tiled = [
            loop for name, loop in self.names.loops.items() if f"{name}.tile" in self.names.loops
        ]
        nests.make_perfect(old, never_empty=tiled)
        for dependence in self._dependences(old[0]).all():
            for signs in self._directions(dependence, old):
                if _leading(signs[loop] for loop in old) != _leading(signs[loop] for loop in new):
                    raise _conflict(dependence, "the new order would swap")
        self.at_once.update(self.names.of(loop) for loop in old if PARALLEL in loop.attributes)
        self._rename(new, nests.reorder(old, new))

    def fuse(self, first_name: str, second_name: str) -> None:
        first, second = self.names[first_name], self.names[second_name]
        for loop in (first, second):
            self._require_no_carried_values(loop)
        if first.parent is not second.parent or not first.is_before(second):
            raise IRError("the second loop does not follow the first", second.location)
        while (between := first.next) is not second:
            assert between is not None
            if not (is_speculatable(between) or between.name == "memref.alloc"):
                raise IRError("this statement lies between the loops", between.location)
            between.move_before(first)
        cse(self.module)
        if first.operands != second.operands:
            raise IRError("the loops are not known to run over the same range", second.location)
        earlier, later = list(first.body.entry)[:-1], list(second.body.entry)[:-1]
        assert first.body.entry.last is not None
        second.variable.replace_uses(first.variable)
        for op in later:
            op.move_before(first.body.entry.last)
        second.erase()
        del self.names.loops[second_name]
        analysis = self._dependences(first)
        for dependence in analysis.among(analysis.accesses(earlier), analysis.accesses(later)):
            if any(signs[first] > 0 for signs in self._directions(dependence, [first])):
                raise _conflict(dependence, "one loop would swap")
        if PARALLEL in first.attributes:
            self.at_once.add(first_name)

    def unroll(self, name: str, factor: int) -> None:
        self._hint(name, unroll=factor)

    def vectorize(self, name: str, lanes: int) -> None:
        loop = self.names[name]
        if any(op is not loop and op.regions and op.name != "scf.if" for op in loop.walk()):
            raise IRError("it is not an innermost loop: interchange it first", loop.location)
        self.at_once.add(name)
        self._hint(name, vectorize=lanes)

    def parallelize(self, name: str) -> None:
        self.at_once.add(name)
        self.names[name].set_attribute(PARALLEL, UNIT)

    def recheck(self) -> None:
        """Any step may change which iterations a loop spans, so this follows each of them."""
        for name in sorted(self.at_once & self.names.loops.keys()):
            self._require_independent(self.names[name])

    def _hint(self, name: str, **hint: int) -> None:
        hints = self.hints[name] = self.hints.get(name, {}) | hint
        self.names[name].set_attribute(LOOP_HINTS, llvm.loop_hints(**hints))

    def _dependences(self, nest: scf.For) -> Dependences:
        return Dependences(nest, Aliases(self.module))

    def _directions(
        self, dependence: Dependence, loops: Sequence[scf.For]
    ) -> Iterator[dict[scf.For, int]]:
        """Each way in which the loops' variables can compare between the two accesses."""
        within = {
            loop: self.names.loops[name.removesuffix(".tile")]
            for loop in loops
            if (name := self.names.of(loop)).endswith(".tile")
        }
        involved = list(dict.fromkeys([*loops, *within.values()]))
        for choice in itertools.product(*map(dependence.signs, involved)):
            signs = dict(zip(involved, choice, strict=True))
            # Iterations in different tiles are in the order of their tiles.
            if all(signs[tiles] in (0, signs[loop]) for tiles, loop in within.items()):
                yield signs

    def _require_independent(self, loop: scf.For) -> None:
        self._require_no_carried_values(loop)
        for dependence in self._dependences(loop).all():
            if any(signs[loop] for signs in self._directions(dependence, [loop])):
                raise _conflict(dependence, "running iterations at once could swap")

    @staticmethod
    def _require_no_carried_values(loop: scf.For) -> None:
        for value in loop.carried:
            raise IRError(
                f"each iteration needs the `{value.name}` of the one before; "
                "to reorder around a total, keep it in an array",
                loop.location,
            )

    def _rename(self, old: Sequence[scf.For], new: Sequence[scf.For]) -> None:
        self.names.loops.update(zip([*map(self.names.of, old)], new, strict=True))


def _leading(signs: Iterator[int]) -> int:
    return next(filter(None, signs), 0)


def _conflict(dependence: Dependence, problem: str) -> IRError:
    write, other = sorted([dependence.first, dependence.second], key=lambda it: not it.writes)
    return IRError(
        f"{problem} {_describe(write)} and {_describe(other)} of another iteration",
        write.op.location,
        [("the other access", other.op.location)],
    )


def _describe(access: Access) -> str:
    line = access.op.location.line
    if access.array is None:
        return f"the call at line {line}"
    kind = "write to" if access.writes else "read of"
    return f"the {kind} `{access.array.name or 'an array'}` at line {line}"
