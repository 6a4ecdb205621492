"""Which roots are the same memory, and where one must be brought up to date with another.

A *root* is a memref that is no view: an allocation, an argument, or what control flow or a call
passes on. Each gets a tensor of its own, so after a write to one, those that share its memory need
an `Update`. Most updates are never read, and go as dead code.

`Aliases` asks where memory may come from. This asks whether two roots may be the same memory at one
time, and so tells apart the buffers that a loop swaps, and those of different iterations.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple

from dialects import arith, func, memref, py
from dialects.analysis.accesses import buffers, view_chain
from dialects.lowering.tensorize.views import Place, locate_by_points, locate_in_window
from dialects.py.broadcast import RESHAPE_OR_COPY
from dialects.scf.common import ending
from dialects.scf.editing import add_result
from dialects.shaped.mixed import as_value, as_values
from dialects.shaped.shapes import shapes_agree
from ir import builder
from ir.core import Block, Op, Value
from ir.interfaces import Flow, RegionBranch
from ir.support.deep import deep
from ir.types import Type, i1, index

_SLICES = (memref.SubView, memref.Transpose, memref.Cast)


class Update(NamedTuple):
    """`source` has been written, and `target` may share its memory."""

    source: Value
    target: Value
    write: Op
    condition: Value | None = None
    """Whether they share it. None if there is no telling how."""
    part: Value | None = None
    """Which of the two is then a slice of the other. None if they are the same array."""
    points: Sequence[Place] = ()
    """Where in the other the slice starts, and where one step along each of its axes leads."""


def may_copy(op: Op | Block) -> bool:
    """Whether only strides, which tensors lack, would say if a view or a copy is made."""
    return isinstance(op, py.Rearrange) and op.kind == RESHAPE_OR_COPY


def root_of(buffer: Value) -> Value:
    chain = list(view_chain(buffer))
    return next((each for each in chain if may_copy(each.owner)), chain[-1])


def is_whole(buffer: Value) -> bool:
    """Whether a memref is its root, but for casts."""
    return list(view_chain(buffer, (memref.Cast,)))[-1] is root_of(buffer)


def _rank(buffer: Value) -> int:
    return memref.type_of(buffer).rank


def _locate(buffer: Value, place: Place) -> Place:
    """Where an element of a chain of `_SLICES` lies in its root."""
    for view in view_chain(buffer, _SLICES):
        if isinstance(op := view.owner, memref.SubView):
            place = locate_in_window(op.window, op.dropped, place)
        elif isinstance(op, memref.Transpose):
            place = [place[op.axes.index(axis)] for axis in range(len(place))]
    return place


def _holder(root: Value) -> Op:
    op = root.owner.parent_op if isinstance(root.owner, Block) else root.owner
    assert op is not None
    return op


def _flows_into(root: Value) -> list[Flow]:
    branch = RegionBranch.of(_holder(root))
    return [flow for flow in branch.flows() if root in flow.into] if branch else []


class Sharing:
    """The analysis of one function. It adds the values that its updates need.

    `fresh` names the functions whose results are new, and `targets` gives what an op writes.
    """

    def __init__(
        self, function: func.Func, fresh: Container[str], targets: Callable[[Op], list[Value]]
    ) -> None:
        self.function, self.fresh, self.targets = function, fresh, targets
        self.updates: dict[Op, dict[tuple[Value, Value], Update]] = defaultdict(dict)
        """What to do after each op."""
        self.written: dict[Op, dict[Value, None]] = defaultdict(dict)
        """The roots that change within each op's regions."""
        self._order: dict[Value, int] = {}
        self._used: dict[Op, set[Value]] = defaultdict(set)
        self._writes: list[tuple[Op, Value, list[Value]]] = []
        self._passed: dict[tuple[Value, Value, object], Sequence[Value]] = {}
        self._known: dict[tuple[Value, Value], tuple[bool, bool]] = {}
        self._scan(function.body.entry, [])
        for write, root, visible in self._writes:
            self._note_change(write, root)
            for other in visible:
                if other is not root and self.may_share(root, other):
                    self._add_update(write, root, other)

    def may_share(self, first: Value, second: Value) -> bool:
        """Whether two roots that are visible at one op may overlap."""
        return self._search(first, second)[0]

    @deep
    def _scan(self, block: Block, outer: list[Value]) -> None:
        visible = [*outer, *self._define(buffers(block.arguments))]
        for op in block:
            for target in self.targets(op):
                self._writes.append((op, root_of(target), visible.copy()))
            if used := set(map(root_of, buffers(op.operands))):
                for around in (op, *op.ancestors()):
                    self._used[around] |= used
            for inner in (inner for region in op.regions for inner in region.blocks):
                self._scan(inner, visible)
            visible += self._define([v for v in buffers(op.results) if root_of(v) is v])

    def _define(self, roots: list[Value]) -> list[Value]:
        self._order |= dict.fromkeys(roots, len(self._order))
        return roots

    def _note_change(self, op: Op, root: Value) -> None:
        for around in op.ancestors():
            if around.contains(root):
                break
            self.written[around][root] = None

    def _add_update(self, write: Op, source: Value, target: Value) -> None:
        """Put it off past the loops and branches that do not look at the target."""
        last = write
        for around in write.ancestors():
            if target in self._used[around] or around.contains(source) or around.contains(target):
                break
            last = around
        if (source, target) not in self.updates[last]:
            self.updates[last][source, target] = self._update(write, source, target)
        self._note_change(last, target)

    def _update(self, write: Op, source: Value, target: Value) -> Update:
        later, earlier = self._later_first(source, target)
        if not self._search(source, target)[1]:
            (is_same,) = self._passed_on(later, earlier, [i1], self._is_same)
            return Update(source, target, write, is_same)
        if not self._is_slice(later, earlier):
            return Update(source, target, write)
        return Update(source, target, write, *self._slice_of(later, earlier))

    def _later_first(self, first: Value, second: Value) -> tuple[Value, Value]:
        return (first, second) if self._order[first] >= self._order[second] else (second, first)

    def _search(self, first: Value, second: Value) -> tuple[bool, bool]:
        """Whether two roots may overlap, and whether they may without being the same array."""
        if (first, second) not in self._known:
            pending, found = [(first, second, False)], set()
            seen = set(pending)
            for a, b, is_part in pending:
                if a is b:
                    found.add(is_part)
                    continue
                for x, y, is_exact in self._earlier(a, b):
                    is_view = is_part or not (is_exact and is_whole(x) and is_whole(y))
                    if (state := (root_of(x), root_of(y), is_view)) not in seen:
                        seen.add(state)
                        pending.append(state)
            may_be_same = False in found and shapes_agree(first.type, second.type)
            self._known[first, second] = may_be_same or True in found, True in found
        return self._known[first, second]

    def _earlier(self, a: Value, b: Value) -> Iterator[tuple[Value, Value, bool]]:
        """What two roots were before the later one was defined, and whether all of it."""
        a, b = self._later_first(a, b)
        match op := a.owner:
            case arith.Select():
                yield from ((choice, b, True) for choice in op.operands[1:])
            case py.Rearrange():
                yield op.source, b, False
            case func.Call() if op.callee not in self.fresh:
                yield from ((operand, b, False) for operand in buffers(op.operands))
                if b.owner is op:
                    yield b, b, False
            case _:
                for flow in _flows_into(a):
                    passed = dict(zip(flow.into, flow.values, strict=True))
                    yield passed[a], passed.get(b, b), True

    def _is_slice(self, root: Value, base: Value) -> bool:
        """Whether a root that control flow passes on is a slice of `base` wherever they meet."""
        pending = [root]
        for each in pending:
            is_passed_on = isinstance(each.owner, arith.Select) or _flows_into(each)
            if not is_passed_on or self._order[each] <= self._order[base]:
                return False
            for value, _, _ in self._earlier(each, base):
                if self.may_share(origin := root_of(value), base):
                    if list(view_chain(value, _SLICES))[-1] is not origin:
                        return False
                    pending += [] if origin is base or origin in pending else [origin]
        return True

    # Values that control flow passes on beside a memref

    def _is_same(self, first: Value, second: Value) -> Sequence[Value]:
        a, b = self._later_first(root_of(first), root_of(second))
        if a is b or not self.may_share(a, b):
            return [arith.constant(a is b, i1)]
        return self._passed_on(a, b, [i1], self._is_same)

    def _slice_of(self, root: Value, base: Value) -> tuple[Value, Value, Sequence[Place]]:
        """The last three fields of an `Update`."""
        count, rank = _rank(root) + 1, _rank(base)
        flag, *rest = self._passed_on(root, base, [i1, *[index] * count * rank], self._placement)
        return flag, root, [rest[n * rank : (n + 1) * rank] for n in range(count)]

    def _placement(self, buffer: Value, base: Value) -> Sequence[Value]:
        """Whether a memref is a slice of `base`, and then the indices of its points there."""
        root, axes = root_of(buffer), range(_rank(buffer))
        if not self.may_share(root, base):
            return [arith.constant(False, i1), *[as_value(0)] * (len(axes) + 1) * _rank(base)]
        points = [_locate(buffer, [int(axis == n) for axis in axes]) for n in (None, *axes)]
        if root is base:
            flag = arith.constant(True, i1)
        else:
            flag, _, outer = self._slice_of(root, base)
            points = [locate_by_points(outer, point) for point in points]
        return [flag, *as_values(item for point in points for item in point)]

    @deep
    def _passed_on(
        self, a: Value, b: Value, types: Sequence[Type], build: Callable[..., Sequence[Value]]
    ) -> Sequence[Value]:
        """What `build` gives for the memrefs that became `a` and `b`, of which `a` is the later."""
        if (key := (a, b, build)) in self._passed:
            return self._passed[key]
        if isinstance(op := _holder(a), arith.Select):
            with builder.after(op):
                sides = zip(*(build(choice, b) for choice in op.operands[1:]), strict=True)
                self._passed[key] = [arith.Select(op.operands[0], *pair).result for pair in sides]
            return self._passed[key]
        flows, branch = _flows_into(a), RegionBranch.of(op)
        assert branch is not None
        sources = [flow.source for flow in flows]
        senders = [op if source is None else ending(source) for source in sources]
        passed = [dict(zip(flow.into, flow.values, strict=True)) for flow in flows]
        for region in dict.fromkeys(f.target for f in branch.flows() if f.source in sources):
            add = functools.partial(add_result, op) if region is None else region.entry.add_argument
            if (added := [add(type) for type in types])[0].owner is a.owner:
                self._passed[key] = added
        # A loop's values may depend on themselves, so all places are reserved before any is filled.
        starts = [len(sender.operands) for sender in senders]
        for sender in senders:
            sender.set_operands([*sender.operands, *self._passed[key]])
        for sender, start, values in zip(senders, starts, passed, strict=True):
            with builder.before(sender):
                for place, value in enumerate(build(values[a], values.get(b, b)), start):
                    sender.set_operand(place, value)
        return self._passed[key]
