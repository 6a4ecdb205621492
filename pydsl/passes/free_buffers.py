"""`pydsl-free-buffers`: count references, so that each buffer is freed as soon as it is dead.

Some memrefs *own* a reference: the results of allocations and calls, and the block arguments that
may receive one of these. All others borrow, from an owner that they keep alive or from the caller.
An owner gives its reference up, with `memref.dealloc`, after its last use, unless it can hand it on
to a block argument or a result. Passing a memref in any other way retains it. A box is
counted in the same way, and what is loaded from one is an owner unless it is borrowed.

This runs on branches, where one liveness analysis serves every kind of control flow. An error
that may be caught has edges of its own. Any other needs no code here, since the run-time library
frees all that a failed call has left.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from dialects import cf, func, memref, py
from dialects.analysis.accesses import is_buffer
from dialects.py.from_upstream import register_pass
from ir import builder
from ir.analysis.dominance import reverse_post_order
from ir.builtin import Module
from ir.core import Block, Op, Value, used_from_above
from ir.interfaces import Branch, ViewLike

_OWNING = (
    memref.Alloc,
    memref.Realloc,
    func.Call,
    func.CallIndirect,
    py.Call,
    py.NewBox,
    py.BoxLoad,
    py.Catch,
    py.Exchange,
)


@register_pass("pydsl-free-buffers")
def free_buffers(module: Module) -> None:
    """Free buffers as they die. The module's own `memref.dealloc` ops give way to these."""
    for op in module.walk():
        if isinstance(op, memref.Dealloc):
            op.erase()
        elif isinstance(op, py.Exchange) and _counted([op.value]):
            with builder.before(op):
                py.Retain(op.value)
        elif isinstance(op, memref.Store) and is_buffer(op.value):
            # Nothing tracks a memref in memory, so its buffer lasts until the call ends.
            with builder.before(op):
                py.Retain(op.value)
    for function in module.children():
        if isinstance(function, func.Func) and function.body.blocks:
            _Ownership(function).run()


def _owns(op: Op) -> bool:
    return isinstance(op, _OWNING) and not (isinstance(op, py.BoxLoad) and op.borrowed)


def _counted(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if is_buffer(value) or py.is_box(value)]


def _used(op: Op) -> Sequence[Value]:
    return [*op.operands, *used_from_above(op)] if op.regions else op.operands


def _passed(terminator: Op, index: int) -> Sequence[Value]:
    branch = Branch.of(terminator)
    if branch is None:
        raise terminator.error("is a branch that does not say what it passes on")
    return branch.successor_operands(index)


class _Ownership:
    """The owners of one function, and their liveness. A set of owners is a bit mask."""

    def __init__(self, function: func.Func) -> None:
        self.region = function.body
        self.blocks = reverse_post_order(function.body)
        self.owners: list[Value] = []
        self.bit: dict[Value, int] = {}
        self.needs: dict[Value, int] = {}
        """The owners that keep a memref's memory alive."""
        self.same_buffer: dict[Value, int] = {}
        """The owner whose buffer is surely a memref's too."""
        self.live_in = dict.fromkeys(self.blocks, 0)
        self.edge_blocks: dict[Block, list[Block]] = {}

    def run(self) -> None:
        self.find_owners()
        if self.owners:
            self.find_live()
        for block in self.blocks:
            last = block.last
            if last is not None and (self.owners or isinstance(last, func.Return)):
                self.rewrite(block, last)
        if self.edge_blocks:
            groups = [[block, *self.edge_blocks.get(block, ())] for block in self.region.blocks]
            self.region.set_blocks(block for group in groups for block in group)

    def own(self, value: Value) -> None:
        self.bit[value] = self.needs[value] = self.same_buffer[value] = 1 << len(self.owners)
        self.owners.append(value)

    def find_owners(self) -> None:
        makers = [op for block in self.blocks for op in block if _counted(op.results)]
        for op in makers:
            if _owns(op):
                for result in _counted(op.results):
                    self.own(result)
        count = 0
        while count < len(self.owners):
            count = len(self.owners)
            for op in makers:
                if not _owns(op):
                    self.borrow(op)
            for block in self.blocks:
                self.own_arguments_after(block)

    def borrow(self, op: Op) -> None:
        view = ViewLike.of(op)
        for result in _counted(op.results):
            self.needs[result] = self.needed(_used(op))
            if view is not None:
                self.same_buffer[result] = self.same_buffer.get(view.view_source(), 0)

    def own_arguments_after(self, block: Block) -> None:
        for index, target in enumerate(block.successors):
            assert block.last is not None
            for value, argument in zip(_passed(block.last, index), target.arguments, strict=True):
                if self.needs.get(value) and argument not in self.bit:
                    self.own(argument)

    def needed(self, values: Iterable[Value]) -> int:
        owners = 0
        for value in values:
            owners |= self.needs.get(value, 0)
        return owners

    def defined(self, values: Iterable[Value]) -> int:
        return sum(self.bit.get(value, 0) for value in values)

    def live_out(self, block: Block) -> int:
        live = 0
        for successor in block.successors:
            live |= self.live_in[successor]
        return live

    def find_live(self) -> None:
        summaries = []
        for block in reversed(self.blocks):
            used, made = 0, self.defined(block.arguments)
            for op in block:
                used |= self.needed(_used(op))
                made |= self.defined(op.results)
            summaries.append((block, used, made))
        changed = True
        while changed:
            changed = False
            for block, used, made in summaries:
                live = (used | self.live_out(block)) & ~made
                changed |= live != self.live_in[block]
                self.live_in[block] = live

    def rewrite(self, block: Block, last: Op) -> None:
        live = self.live_out(block) | self.needed(last.operands)
        leaving = live
        for op in list(reversed(block))[1:]:
            used, made = self.needed(_used(op)), self.defined(op.results)
            if dying := (used | made) & ~live:
                with builder.after(op):
                    self.release(dying)
            live = (live | used) & ~made
        if unused := self.defined(block.arguments) & ~live:
            with builder.at_start(block, last.location):
                self.release(unused)
        if isinstance(last, func.Return):
            with builder.before(last):
                self.hand_over(_counted(last.operands), leaving)
        for index in range(len(last.successors)):
            self.rewrite_edge(block, last, index, leaving)

    def rewrite_edge(self, block: Block, last: Op, index: int, leaving: int) -> None:
        target, values = last.successors[index], _passed(last, index)
        pairs = zip(values, target.arguments, strict=True)
        edge = Block()
        with builder.at_end(edge, last.location):
            given = [value for value, argument in pairs if argument in self.bit]
            self.hand_over(given, leaving & ~self.live_in[target])
        if edge.first is None:
            return
        if len(last.successors) == 1:
            edge.inline_before(last)
            return
        with builder.at_end(edge, last.location):
            cf.Branch(target, values)
        branch = Branch.of(last)
        assert branch is not None
        branch.set_successor_operands(index, ())
        last.successors = (*last.successors[:index], edge, *last.successors[index + 1 :])
        self.edge_blocks.setdefault(block, []).append(edge)

    def hand_over(self, values: Sequence[Value], dying: int) -> None:
        """Provide a reference for each value, and release the dying owners that provide none."""
        for value in values:
            if owner := self.same_buffer.get(value, 0) & dying:
                dying ^= owner
            else:
                py.Retain(value)
        self.release(dying)

    def release(self, owners: int) -> None:
        for position in _bits(owners):
            owner = self.owners[position]
            (py.Release if py.is_box(owner) else memref.Dealloc)(owner)


def _bits(number: int) -> Iterator[int]:
    while number:
        lowest = number & -number
        yield lowest.bit_length() - 1
        number ^= lowest
