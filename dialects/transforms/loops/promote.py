"""Scalar replacement: keep in a register an element that a loop reads or updates again and again.

The element is loaded before the ops that use it, passed through them as a value, and stored after
them. So a store comes later than it did. Where that would show, because something in between
raises, the stores stay and only the loads go.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from dialects import arith, memref, scf
from dialects.analysis.accesses import BufferAccess
from dialects.analysis.aliasing import Aliases
from dialects.analysis.effects import may_raise
from dialects.analysis.invariance import hoist_before, ops_to_hoist
from dialects.analysis.linear_forms import Form
from dialects.analysis.order import ancestor_in
from dialects.analysis.subscripts import SubscriptProver
from dialects.arith.expr import Expr
from dialects.py.attributes import COLD, GENERATED
from dialects.py.from_upstream import register_pass
from dialects.scf.builders import when
from dialects.scf.editing import add_carried, add_yielded
from dialects.transforms.loops.hoist_loads import load_before
from ir import builder
from ir.core import Block, Op, Value
from ir.types import FloatType, IntegerType, i1

MAX_ELEMENTS = 32
"""Of one block. More would not stay in registers."""

_STRUCTURED = scf.If | scf.For | scf.While


MayDelay = Callable[[Value, list[Op]], bool]
"""Whether the stores to a buffer that these ops make may wait until they have all run."""


@register_pass("pydsl-promote-elements")
def promote_elements(module: Op) -> None:
    """Promote over each innermost loop the elements that LLVM cannot tell from others it uses."""
    aliases = Aliases(module)
    for loop in module.find(scf.For):
        if {COLD, GENERATED}.isdisjoint(loop.attributes) and _has_fixed_element(loop):
            assert loop.parent is not None
            _promote_each(loop.parent, aliases, lambda element: element.is_contended, [loop])


def promote(block: Block, aliases: Aliases, may_delay: MayDelay | None = None) -> None:
    """Promote elements in a block and in those inside it, each as far out as it can be."""
    if not any(op.regions for op in block):
        return
    _promote_each(block, aliases, lambda element: element.is_in_loop, block, may_delay)
    for op in block:
        for region in op.regions if isinstance(op, _STRUCTURED) else ():
            for inner in region.blocks:
                promote(inner, aliases, may_delay)


def merge_updates(block: Block, aliases: Aliases) -> None:
    """Load and store just once each element that a block updates several times."""
    _promote_each(block, aliases, lambda element: len(element.stores) > 1, block)


def reuse_loads(block: Block, aliases: Aliases) -> None:
    """Let the branches of a block use the elements that it has loaded before them."""
    _promote_each(block, aliases, lambda element: element.is_reread, block)


def _promote_each(
    block: Block,
    aliases: Aliases,
    gains: Callable[[_Element], bool],
    ops: Iterable[Op],
    may_delay: MayDelay | None = None,
) -> None:
    def is_unseen(buffer: Value, span: list[Op]) -> bool:
        return aliases.is_local(buffer) or not may_raise(*span)

    for _ in range(MAX_ELEMENTS):
        for element in _elements(block, ops, aliases):
            if gains(element) and element.is_legal:
                delays = not element.stores or (may_delay or is_unseen)(
                    element.buffer, element.span
                )
                if delays or len(element.ops) > len(element.stores):
                    element.replace(delays)
                    break
        else:
            return


def _has_fixed_element(loop: scf.For) -> bool:
    """Whether an innermost loop stays at one element of an array that it writes."""
    ops = list(loop.body.walk())
    if any(op.regions and not isinstance(op, scf.If) for op in ops):
        return False
    written = {op.memref for op in ops if isinstance(op, memref.Store)}
    loads = (op for op in ops if isinstance(op, memref.Load) and op.memref in written)
    return any(ops_to_hoist(load.indices, loop) is not None for load in loads)


def _elements(block: Block, ops: Iterable[Op], aliases: Aliases) -> list[_Element]:
    assert block.last is not None
    prover = SubscriptProver(block.last)
    accesses = [
        access._replace(subscripts=tuple(map(prover.form, access.indices)))
        if access.is_scalar
        else access
        for root in ops
        for op in root.walk()
        for access in aliases.accesses(op)
    ]
    groups: dict[Any, list[BufferAccess]] = {}
    for access in accesses:
        if access.is_scalar:
            groups.setdefault((access.buffer, access.subscripts), []).append(access)
    return [_Element(block, group, accesses, aliases, prover) for group in groups.values()]


class _Element:
    """One element of an array, and the loads and stores of it under a block."""

    def __init__(
        self,
        block: Block,
        own: Sequence[BufferAccess],
        everything: Sequence[BufferAccess],
        aliases: Aliases,
        prover: SubscriptProver,
    ) -> None:
        assert own[0].buffer is not None and own[0].subscripts is not None
        self.block, self.everything, self.aliases, self.prover = block, everything, aliases, prover
        self.buffer, self.indices, self.subscripts = (
            own[0].buffer,
            own[0].indices,
            own[0].subscripts,
        )
        self.ops = [access.op for access in own]
        self.stores = [access.op for access in own if access.writes]
        self.holders = {
            outer
            for op in self.ops
            for outer in itertools.takewhile(lambda it: it is not block.parent_op, op.ancestors())
        }
        first, last = (ancestor_in(block, op) for op in (self.ops[0], self.ops[-1]))
        assert first is not None and last is not None
        self.first, self.last = first, last

    @property
    def span(self) -> list[Op]:
        ops = list(self.block)
        return ops[ops.index(self.first) : ops.index(self.last) + 1]

    @property
    def is_in_loop(self) -> bool:
        is_in_one_branch = self.first is self.last and isinstance(self.first, scf.If)
        return not is_in_one_branch and not all(isinstance(op, scf.If) for op in self.holders)

    @property
    def is_reread(self) -> bool:
        return not self.stores and self.first is self.ops[0] and bool(self.holders)

    @property
    def is_contended(self) -> bool:
        """Whether it is read, and other elements of its array are used too."""
        others = (each.buffer for each in self.everything if each.op not in self.ops)
        return len(self.ops) > len(self.stores) and self.buffer in others

    @property
    def is_legal(self) -> bool:
        if not isinstance(memref.type_of(self.buffer).element, IntegerType | FloatType):
            return False
        if not all(isinstance(op, _STRUCTURED) for op in self.holders):
            return False
        if self.first.contains(self.buffer) or ops_to_hoist(self.indices, self.first) is None:
            return False
        inside = {inner for op in self.span for inner in op.walk()}.difference(self.ops)
        return not any(self._interferes(a) for a in self.everything if a.op in inside)

    def _interferes(self, other: BufferAccess) -> bool:
        if other.buffer is None:
            return True
        if not (other.writes or self.stores):
            return False
        if not self.aliases.may_conflict(self.buffer, other.buffer):
            return False
        if other.buffer is not self.buffer or other.subscripts is None:
            return True
        pairs: list[tuple[Form, Form]] = list(zip(other.subscripts, self.subscripts, strict=True))
        is_apart = any(self.prover.avoids(other.op, *pair) for pair in pairs)
        return not is_apart or self.aliases.may_overlap_itself(self.buffer)

    def replace(self, delays_stores: bool) -> None:
        hoist_before(self.first, self.indices)
        span = self.span
        with builder.before(self.first, self.ops[0].location):
            initial, is_there = self._load()
            is_due = self._is_written(span, is_there) if delays_stores and self.stores else None
        final = self._thread(span, initial, _forward)
        if is_due is not None:
            with builder.after(self.last, self.stores[-1].location), when(is_due):
                memref.Store(final, self.buffer, self.indices)
        for op in self.ops:
            if delays_stores or op not in self.stores:
                op.erase()

    def _load(self) -> tuple[Value, Expr]:
        """The first value, and whether the element is in bounds, as it need not be if unused."""
        earliest = self.ops[0]
        if earliest is self.first and earliest in self.stores:
            return arith.constant(0, memref.type_of(self.buffer).element), Expr(True)
        is_in_body = earliest.parent_op is self.first and not may_raise(self.first)
        if earliest is self.first or (is_in_body and self._is_entered(self.first)):
            return memref.Load(self.buffer, self.indices).result, Expr(True)
        return load_before(self.first, self.buffer, self.indices)

    def _is_entered(self, loop: Op) -> bool:
        if not isinstance(loop, scf.For) or loop.unsigned:
            return False
        return self.prover.holds(
            loop, self.prover.form(loop.upper) - self.prover.form(loop.lower) - 1
        )

    def _is_written(self, span: list[Op], is_there: Expr) -> Expr:
        """Build whether to store. Another thread may own an element that is not written here."""
        parents = {op.parent_op for op in self.stores}
        if self.block.parent_op in parents:
            return Expr(True)
        if self.first in parents and self._is_entered(self.first):
            return Expr(True)
        # The proof that threads are independent may rest on when a store runs.
        is_shared = self.first.enclosing(scf.Parallel) is not None
        if self.aliases.is_local(self.buffer) and not is_shared:
            return is_there
        if parents == {self.first} and isinstance(loop := self.first, scf.For):
            return Expr(loop.lower).compare("ult" if loop.unsigned else "slt", loop.upper)
        no, yes = (arith.constant(truth, i1) for truth in (False, True))
        return Expr(self._thread(span, no, lambda op, flag: yes if op in self.stores else flag))

    def _thread(self, ops: Sequence[Op], value: Value, step: Callable[[Op, Value], Value]) -> Value:
        """Pass a value along some ops. `step` says what each load or store makes of it."""

        def through(block: Block, start: Value) -> Value:
            return self._thread(list(block), start, step)

        for op in ops:
            if op in self.ops:
                value = step(op, value)
            elif op in self.holders and isinstance(op, scf.If):
                sides = [through(r.entry, value) if r.blocks else value for r in op.regions]
                value = value if set(sides) == {value} else add_yielded(op, sides)
            elif op in self.holders and any(map(op.contains, self.stores)):
                value = add_carried(op, value, through)
            elif op in self.holders:
                for region in op.regions:
                    through(region.entry, value)
        return value


def _forward(op: Op, value: Value) -> Value:
    if isinstance(op, memref.Store):
        return op.value
    op.result.replace_uses(value)
    return value
