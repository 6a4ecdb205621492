"""Scalar replacement: keep in a register an element that a loop reads or updates again and again.

The element is loaded before the ops that use it, passed through them as a value, and stored after
them. So a store comes later than it did, which shows if something in between raises.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from dialects import arith, memref, scf
from dialects.analysis.accesses import BufferAccess
from dialects.analysis.aliasing import Aliases
from dialects.analysis.invariance import ops_to_hoist
from dialects.analysis.linear_forms import Form
from dialects.analysis.order import ancestor_in
from dialects.analysis.subscripts import SubscriptProver
from dialects.arith.expr import Expr
from dialects.memref.build import is_in_bounds
from dialects.scf.builders import if_else, when
from dialects.scf.editing import add_carried, add_yielded
from ir import builder
from ir.core import Block, Op, Value
from ir.types import FloatType, IntegerType, i1

MAX_ELEMENTS = 32
"""Of one block. More would not stay in registers."""

_STRUCTURED = scf.If | scf.For | scf.While


def promote(block: Block, aliases: Aliases, may_delay: Callable[[Value, list[Op]], bool]) -> None:
    """Promote elements in a block and in those inside it, each as far out as it can be.

    `may_delay(buffer, ops)` says whether the stores of these ops may wait until they have all run.
    """
    for _ in range(MAX_ELEMENTS):
        if not any(op.regions for op in block):
            return
        found = (e for e in _elements(block, aliases) if e.gains and e.is_legal(may_delay))
        if (element := next(found, None)) is None:
            break
        element.replace()
    for op in block:
        for region in op.regions if isinstance(op, _STRUCTURED) else ():
            for inner in region.blocks:
                promote(inner, aliases, may_delay)


def _elements(block: Block, aliases: Aliases) -> list[_Element]:
    assert block.last is not None
    prover = SubscriptProver(block.last)
    accesses = [
        access._replace(subscripts=tuple(map(prover.form, access.indices)))
        if access.is_scalar
        else access
        for op in block.walk()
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
    def gains(self) -> bool:
        is_in_one_branch = self.first is self.last and isinstance(self.first, scf.If)
        return not is_in_one_branch and not all(isinstance(op, scf.If) for op in self.holders)

    def is_legal(self, may_delay: Callable[[Value, list[Op]], bool]) -> bool:
        if not isinstance(memref.type_of(self.buffer).element, IntegerType | FloatType):
            return False
        if not all(isinstance(op, _STRUCTURED) for op in self.holders):
            return False
        if self.first.contains(self.buffer) or ops_to_hoist(self.indices, self.first) is None:
            return False
        span = self.span
        if self.stores and not may_delay(self.buffer, span):
            return False
        inside = {inner for op in span for inner in op.walk()}.difference(self.ops)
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

    def replace(self) -> None:
        for op in ops_to_hoist(self.indices, self.first) or ():
            op.move_before(self.first)
        span = self.span
        always_stores = any(op.parent is self.block for op in self.stores)
        with builder.before(self.first, self.ops[0].location):
            initial, is_there = self._load()
            no, yes = (arith.constant(truth, i1) for truth in (False, True))
        is_due: Value | Expr = yes if always_stores else is_there
        if self.stores and not always_stores and not self.aliases.is_local(self.buffer):
            # Another thread may own an element that is not written here.
            is_due = self._thread(span, no, lambda op, flag: yes if op in self.stores else flag)
        final = self._thread(span, initial, _forward)
        if self.stores:
            with builder.after(self.last, self.stores[-1].location), when(is_due):
                memref.Store(final, self.buffer, self.indices)
        for op in self.ops:
            op.erase()

    def _load(self) -> tuple[Value, Expr]:
        """The first value, and whether the element is in bounds, as it need not be if unused."""
        zero = arith.constant(0, memref.type_of(self.buffer).element)

        def load() -> Value:
            return memref.Load(self.buffer, self.indices).result

        if self.first is self.ops[0]:
            return zero if self.first in self.stores else load(), Expr(True)
        is_there = is_in_bounds(self.indices, memref.extents(self.buffer))
        return if_else(is_there, load, lambda: zero)[0], is_there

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
