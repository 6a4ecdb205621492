"""Deciding which operands must be copied before an op may write to them.

One walk, in the order of execution, assigns each tensor a place in memory. An op may write in place
to an operand (`take` it) only if no tensor that aliases the operand is live afterwards. Loops,
branches and returns count as writing to their operands, so block arguments and the results of calls
alias nothing, and no fixpoint is needed.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dialects import arith, func, linalg, py, scf, tensor
from dialects.lowering.bufferize import tensors
from dialects.lowering.bufferize.tensors import is_tensor, tensor_positions, tensors_among
from dialects.lowering.bufferize.timing import ProgramPoint, Timing
from dialects.shaped.slices import Window
from dialects.tensor.access import SliceInsertion
from ir.core import Op, Value
from ir.interfaces import Branch, RegionBranch
from ir.support.deep import deep


class BufferPlan(NamedTuple):
    ops: set[Op]
    """The ops that take or give tensors."""
    copied: dict[Op, dict[int, bool]]
    """The positions of the operands that need a new buffer, and whether it needs their contents."""
    in_place: set[Op]
    """The insertions whose source already lies where it is to go."""


class Memory:
    """One allocation, with the tensors that may lie in it."""

    def __init__(self, is_writable: bool, is_borrowed: bool = False) -> None:
        self.is_writable = is_writable
        self.is_borrowed = is_borrowed
        """Whether it is a memref of the program's own, which no result may alias."""
        self.tensors: list[Value] = []


class Placement:
    """Where a tensor lies: in one of some allocations, and perhaps within another place."""

    def __init__(
        self,
        memories: Iterable[Memory],
        outer: Placement | None = None,
        window: Window | None = None,
    ) -> None:
        self.memories = frozenset(memories)
        self.outer = outer
        self.window = window

    @staticmethod
    def new(is_writable: bool = True) -> Placement:
        return Placement([Memory(is_writable)])

    @staticmethod
    def either(places: Sequence[Placement]) -> Placement:
        if places and all(place is places[0] for place in places):
            return places[0]
        return Placement(memory for place in places for memory in place.memories)

    @property
    def is_borrowed(self) -> bool:
        return any(memory.is_borrowed for memory in self.memories)

    def overlaps(self, other: Placement) -> bool:
        return not self.memories.isdisjoint(other.memories)

    def is_slice(self, outer: Placement | None, window: Window | None) -> bool:
        if self.outer is not outer or self.window is None or window is None:
            return False
        return self.window.is_same(window)

    def is_same(self, other: Placement) -> bool:
        return self is other or self.is_slice(other.outer, other.window)

    def is_within(self, outer: Placement, window: Window) -> bool:
        place: Placement | None = self
        while place is not None and not place.is_slice(outer, window):
            place = place.outer
        return place is not None


def plan_copies(root: Op) -> BufferPlan:
    analysis = _Analysis()
    analysis.visit_regions(root)
    return analysis.plan


class _Analysis:
    def __init__(self) -> None:
        self.plan = BufferPlan(set(), {}, set())
        self.places: dict[Value, Placement] = {}
        self.passed: dict[Op, list[Placement]] = {}
        """The places of the tensors that a loop, or a terminator in it, passes on."""

    def put(self, value: Value, place: Placement) -> None:
        self.places[value] = place
        for memory in place.memories:
            memory.tensors.append(value)

    def copy(self, op: Op, position: int) -> None:
        self.plan.copied.setdefault(op, {})[position] = tensors.needs_contents(op, position)

    def place_of(self, value: Value, user: Op) -> Placement:
        if value not in self.places:
            raise user.error("cannot be bufferized: it uses a tensor that is defined after it")
        return self.places[value]

    @deep
    def visit_regions(self, op: Op) -> None:
        for region in op.regions:
            for block in tensors.definitions_first(region):
                is_callers = isinstance(op, func.Func) and block is region.entry
                for argument in tensors_among(block.arguments):
                    self.put(argument, Placement.new(is_writable=not is_callers))
                for inner in block:
                    if tensors.mentions_tensors(inner):
                        self.visit(inner)
                    elif inner.regions:
                        self.visit_regions(inner)

    def visit(self, op: Op) -> None:
        self.plan.ops.add(op)
        given = [self.place_of(value, op) for value in tensors_among(op.operands)]
        found = self.result_places(op, given)
        for result, place in zip(tensors_among(op.results), found, strict=True):
            self.put(result, place)

    def result_places(self, op: Op, given: Sequence[Placement]) -> Sequence[Placement]:
        match op:
            case tensor.Empty() | func.Call() | py.MayRaise():
                return [Placement.new() for _ in tensors_among(op.results)]
            case arith.Constant():
                return [Placement.new(is_writable=False)]
            case arith.Select():
                return [Placement.either(given)]
            case tensor.ExtractSlice():
                return [Placement(given[0].memories, given[0], op.window)]
            case tensor.Cast() | tensor.ExpandShape() | tensor.CollapseShape() | tensor.Reshape():
                return [Placement(given[0].memories, given[0])]
            case SliceInsertion():
                return self.insert_slice(op, *given)
            case tensor.Extract() | tensor.Dim() | tensor.Rank():
                return ()
            case func.Return():
                self.take_all(op, tensor_positions(op))
                return ()
            case func.Func():
                self.visit_regions(op)
                return ()
        if op.name in (tensors.TO_TENSOR, tensors.TO_BUFFER):
            return self.boundary(op, given)
        if positions := tensors.destinations(op):
            taken = self.take_all(op, positions)
            self.visit_regions(op)
            return taken
        return () if op.name in tensors.READERS else self.control_flow(op)

    def boundary(self, op: Op, given: Sequence[Placement]) -> Sequence[Placement]:
        """An op between a tensor and a memref, whose own reads and writes are out of sight."""
        if op.name == tensors.TO_TENSOR:
            if "restrict" in op.properties:
                return [Placement([Memory("writable" in op.properties, is_borrowed=True)])]
            self.copy(op, 0)
            return [Placement.new()]
        place = given[0] if "read_only" in op.properties else self.take(op, 0, ())
        for memory in place.memories:
            memory.is_writable = False
        return ()

    def control_flow(self, op: Op) -> Sequence[Placement]:
        parent = op.parent_op
        if (branch := Branch.of(op)) is not None:
            stop = len(op.operands)
            for successor in reversed(range(len(op.successors))):
                start = stop - len(branch.successor_operands(successor))
                self.take_all(op, [n for n in tensor_positions(op) if start <= n < stop])
                stop = start
            return ()
        if op.regions and not tensors.repeats(op):
            self.visit_regions(op)
            given = [tensors_among(end.operands) for end in tensors.exits(op)]
            return [
                Placement.either([self.places[v] for v in vs]) for vs in zip(*given, strict=True)
            ]
        if (loop := RegionBranch.of(op)) is not None:
            self.passed[op] = self.take_all(op, tensor_positions(op))
            self.visit_regions(op)
            return [self.loop_result(op, loop, value) for value in tensors_among(op.results)]
        if parent is not None and op in tensors.exits(parent):
            if not tensors.repeats(parent):
                return ()
            if RegionBranch.of(parent) is not None:
                self.passed[op] = self.take_all(op, tensor_positions(op))
                return ()
        raise op.error("works on tensors, and cannot be bufferized")

    def loop_result(self, op: Op, loop: RegionBranch, result: Value) -> Placement:
        """A result's place: that of an initial value if it is updated in place, or a new one."""
        sources: dict[Placement | Value, list[Placement]] = {}
        for flow in loop.flows():
            sender = op if flow.source is None else flow.source.entry.last
            passed = self.passed.get(sender, []) if sender else []
            for receiver, place in zip(tensors_among(flow.into), passed, strict=True):
                sources.setdefault(self.places.get(receiver, receiver), []).append(place)
        reached = list(dict.fromkeys(sources[result]))
        for place in reached:
            reached += {source for source in sources.get(place, ()) if source not in reached}
        origins = [place for place in reached if place not in sources]
        initial = self.passed[op]
        if len(origins) == 1 and origins[0] in initial:
            return origins[0]
        # The rest of a tensor of which the loop took a slice may still be in use.
        shared = (place for place in initial if place.outer or place.is_borrowed)
        return Placement.either([Placement.new(), *shared])

    def insert_slice(
        self, op: SliceInsertion, source: Placement, dest: Placement
    ) -> Sequence[Placement]:
        if source.is_slice(dest, op.window):
            self.plan.in_place.add(op)
            return [dest] if op.results else ()
        if op.results:
            dest = self.take(op, 1, taken=())
        if source.overlaps(dest) or (not op.results and self.is_shared(op, source)):
            self.copy(op, 0)
        return [dest] if op.results else ()

    def is_shared(self, op: Op, place: Placement) -> bool:
        """Whether any output of the enclosing `scf.forall` overlaps a place."""
        loop = op.enclosing(scf.Forall)
        return loop is not None and any(place.overlaps(self.places[v]) for v in loop.shared)

    def take_all(self, op: Op, positions: Sequence[int]) -> list[Placement]:
        taken: list[Placement] = []
        for position in positions:
            taken.append(self.take(op, position, taken))
        return taken

    def take(self, op: Op, position: int, taken: Sequence[Placement]) -> Placement:
        """Where an op writes an operand: in place if nothing conflicts, and otherwise in a copy."""
        place = self.places[op.operands[position]]
        if (
            all(memory.is_writable for memory in place.memories)
            and not (place.is_borrowed and isinstance(op, func.Return))
            and not any(map(place.overlaps, taken))
            and not self.is_read_meanwhile(op, position)
            and not self.is_used_later(op, place)
        ):
            return place
        self.copy(op, position)
        return Placement.new()

    def is_read_meanwhile(self, op: Op, position: int) -> bool:
        """Whether writing to an output could change an input before the op has read it."""
        place = self.places[op.operands[position]]
        if not isinstance(op, linalg.Structured):
            is_composite = op.dialect == "linalg"
            others = [op.operands[n] for n in tensor_positions(op) if n != position]
            return is_composite and any(place.overlaps(self.places[value]) for value in others)
        written = op.indexing_maps[position]
        for value, read in zip(op.inputs, op.input_maps, strict=True):
            if is_tensor(value) and place.overlaps(self.places[value]):
                in_step = read is written and written.is_permutation
                if not (in_step and place.is_same(self.places[value])):
                    return True
        return False

    def is_used_later(self, op: Op, place: Placement) -> bool:
        point = ProgramPoint(op)
        for memory in place.memories:
            still_needed = []
            for value in memory.tensors:
                uses = [
                    (user, timing)
                    for user in value.users
                    if not isinstance(user, tensor.Dim | tensor.Rank)
                    and (timing := point.timing(value, user)) is not Timing.PAST
                ]
                if not all(self.ignores(*use, value, place) and not op.successors for use in uses):
                    return True
                # Dropping dead tensors keeps a long chain of updates linear.
                if uses or value.block is not op.parent or op in value.users:
                    still_needed.append(value)
            memory.tensors = still_needed
        return False

    def ignores(self, user: Op, timing: Timing, value: Value, place: Placement) -> bool:
        """Whether a use only keeps those elements of a tensor that lie outside a place."""
        return (
            timing is Timing.AHEAD
            and isinstance(user, SliceInsertion)
            and user.source is not value
            and place.is_within(self.places[value], user.window)
        )
