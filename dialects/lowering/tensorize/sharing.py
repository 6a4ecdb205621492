"""Which roots are the same memory, and where one must be brought up to date with another.

A *root* is a memref that is no view: an allocation, an argument, or what control flow or a call
passes on. Each gets a tensor of its own, so after a write to one, those that share its memory need
an `Update`. Most updates are never read, and go as dead code.

`Aliases` asks where memory may come from. This asks whether two roots may be the same memory at one
time, and so tells apart the buffers that a loop swaps, and those of different iterations.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from dialects import arith, func, memref, py
from dialects.analysis.accesses import buffers, view_chain
from dialects.py.broadcast import RESHAPE_OR_COPY
from dialects.scf.common import ending
from dialects.scf.editing import add_operand, add_result
from dialects.shaped.shapes import shapes_agree
from ir import builder
from ir.core import Block, Op, Value
from ir.interfaces import Flow, RegionBranch
from ir.support.deep import deep
from ir.types import i1


class Update(NamedTuple):
    """`source` has been written, and `target` may share its memory."""

    source: Value
    target: Value
    is_same: Value | None
    """Whether they are the same array. None if they may also overlap in some other way."""
    write: Op


def may_copy(op: Op | Block) -> bool:
    """Whether only strides, which tensors lack, would say if a view or a copy is made."""
    return isinstance(op, py.Rearrange) and op.kind == RESHAPE_OR_COPY


def root_of(buffer: Value) -> Value:
    chain = list(view_chain(buffer))
    return next((each for each in chain if may_copy(each.owner)), chain[-1])


def is_whole(buffer: Value) -> bool:
    """Whether a memref is its root, but for casts."""
    return list(view_chain(buffer, (memref.Cast,)))[-1] is root_of(buffer)


def _holder(root: Value) -> Op:
    op = root.owner.parent_op if isinstance(root.owner, Block) else root.owner
    assert op is not None
    return op


def _flows_into(root: Value) -> list[Flow]:
    branch = RegionBranch.of(_holder(root))
    return [flow for flow in branch.flows() if root in flow.into] if branch else []


class Sharing:
    """The analysis of one function. It adds the flags that its updates need.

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
        self._flags: dict[frozenset[Value], Value] = {}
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
        is_same = None if self._search(source, target)[1] else self._is_same(source, target)
        self.updates[last].setdefault((source, target), Update(source, target, is_same, write))
        self._note_change(last, target)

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
        a, b = sorted((a, b), key=self._order.__getitem__, reverse=True)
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

    @deep
    def _is_same(self, first: Value, second: Value) -> Value:
        """An `i1` that control flow passes on beside two memrefs."""
        a, b = sorted(map(root_of, (first, second)), key=self._order.__getitem__, reverse=True)
        if a is b or not self.may_share(a, b):
            with builder.at_start(self.function.body.entry, self.function.location):
                return arith.constant(a is b, i1)
        if (pair := frozenset((a, b))) in self._flags:
            return self._flags[pair]
        if isinstance(op := _holder(a), arith.Select):
            then, otherwise = (self._is_same(choice, b) for choice in op.operands[1:])
            with builder.after(op):
                return arith.Select(op.operands[0], then, otherwise).result
        flows, branch = _flows_into(a), RegionBranch.of(op)
        assert branch is not None
        senders = [op if flow.source is None else ending(flow.source) for flow in flows]
        sources = [flow.source for flow in flows]
        passed = [dict(zip(flow.into, flow.values, strict=True)) for flow in flows]
        for region in dict.fromkeys(f.target for f in branch.flows() if f.source in sources):
            flag = add_result(op, i1) if region is None else region.entry.add_argument(i1)
            if flag.owner is a.owner:
                self._flags[pair] = flag
        # A loop's flag may depend on itself, so all places are reserved before any is filled.
        places = [len(sender.operands) for sender in senders]
        for sender in senders:
            add_operand(sender, self._flags[pair])
        for sender, place, values in zip(senders, places, passed, strict=True):
            sender.set_operand(place, self._is_same(values[a], values.get(b, b)))
        return self._flags[pair]
