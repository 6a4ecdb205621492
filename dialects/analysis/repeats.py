"""Guesses at whether the subscripts in a loop differ from one iteration to the next."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence

from dialects import arith, memref, py, scf
from dialects.analysis.accesses import BufferAccess, view_chain
from dialects.analysis.conditions import alternatives, is_bounds_test
from dialects.analysis.invariance import backward_slice
from dialects.analysis.linear_forms import Form, LinearForms
from dialects.arith.casts import IntegerCast
from dialects.shaped.mixed import Index
from ir.core import Op, Value
from ir.interfaces import ViewLike
from ir.traits import TERMINATOR

_QUOTIENTS = (arith.DivSI, arith.DivUI, arith.FloorDivSI, arith.ShRSI, arith.ShRUI)
_REMAINDERS = (arith.RemSI, arith.RemUI, arith.AndI)
_LOSSY = {
    *(op.name for op in (*_QUOTIENTS, *_REMAINDERS)),
    *("arith.fptosi", "arith.fptoui", "arith.minsi", "arith.maxsi", "memref.load", "func.call"),
    "py.libm",
}
"""Ops that may give the same index for two iterations."""


class Subscripts:
    def __init__(self, loop: scf.For, forms: LinearForms) -> None:
        self.loop, self._form = loop, forms.form
        self._varying = _reached_from(loop, lossy=True)

    def vary(self, address: Iterable[Index]) -> bool:
        return not self._varying.isdisjoint(address)

    def are_distinct(self, access: BufferAccess, address: Sequence[Index]) -> bool:
        """Whether the buffer, offsets and indices of an access seem never to repeat."""
        if not self._distinct.isdisjoint(address):
            return True
        return self._are_digits(address) or any(
            self._is_segment(*span) for span in self._spans(access)
        )

    def are_loaded(self, indices: Iterable[Index]) -> bool:
        """Whether one of them is surely an element that the loop loads, or counts up from one."""
        pending = [index for index in indices if isinstance(index, Value)]
        for value in pending:
            op, inner = value.owner, value.block and value.block.parent_op
            if not self.loop.contains(value):
                continue
            if isinstance(op, memref.Load):
                return True
            if isinstance(op, py.WrapIndex | IntegerCast | arith.AddI):
                pending += [operand for operand in op.operands if operand not in pending]
            elif isinstance(op, scf.If) and is_bounds_test(op.condition):
                pending.append(alternatives(value)[0])
            elif isinstance(inner, scf.For) and value is inner.variable:
                pending.append(inner.lower)
        return False

    def is_guarded(self, op: Op) -> bool:
        """Whether an op is skipped, for some elements, according to the loop's variable."""
        around = [outer for outer in op.ancestors() if self.loop.contains(outer)]
        conditions = [outer.condition for outer in around if isinstance(outer, scf.If)]
        bounds = [n for outer in around if isinstance(outer, scf.For) for n in outer.operands[:2]]
        return self.vary([*conditions, *bounds])

    @functools.cached_property
    def _distinct(self) -> set[Value]:
        return _reached_from(self.loop, lossy=False)

    def _are_digits(self, address: Sequence[Index]) -> bool:
        """Whether the variable can be put together again from them, as from `i // m, i % m`."""
        known = [atom for part in address for atom in self._atoms(self._form(part))]
        parts: dict[tuple[Form, Form], set[bool]] = {}
        for atom in known:
            if isinstance(op := atom.owner, (*_QUOTIENTS, *_REMAINDERS)):
                dividend, divisor = map(self._form, op.operands)
                if isinstance(op, arith.AndI):
                    divisor += 1
                elif isinstance(op, arith.ShRSI | arith.ShRUI):
                    divisor = Form.of(1 << (divisor.offset & 63))
                found = parts.setdefault((dividend, divisor), set())
                found.add(isinstance(op, _QUOTIENTS))
                known += [a for a in self._atoms(dividend) if len(found) == 2 and a not in known]
        return self.loop.variable in known

    def _atoms(self, form: Form) -> list[Value]:
        """The one atom that varies, if there is just one."""
        found = [atom for atom in form.atoms if atom in self._varying]
        return [] if found[1:] else found

    def _spans(self, access: BufferAccess) -> Iterator[tuple[list[Value], list[Value]]]:
        """Where each slice or inner loop that an access goes through starts, and what ends it."""
        assert access.buffer is not None
        for view in view_chain(access.buffer, (memref.SubView, memref.Cast)):
            if isinstance(op := view.owner, memref.SubView):
                for pair in zip(op.mixed_offsets, op.mixed_sizes, strict=True):
                    if isinstance(pair[0], Value) and isinstance(pair[1], Value):
                        yield [pair[0]], [pair[1]]
        for position in access.indices:
            for atom in self._form(position).atoms:
                inner = atom.block and atom.block.parent_op
                if isinstance(inner, scf.For) and atom is inner.variable:
                    yield [position], [inner.upper]
                elif isinstance(inner, scf.While) and atom.owner is atom.block:
                    yield list(inner.inits), [inner.test.condition]

    def _is_segment(self, start: list[Value], end: list[Value]) -> bool:
        """Whether a span is from `offsets[i]` to `offsets[i + 1]`, as a sparse matrix's row is."""
        return any(
            first.memref is second.memref
            and (self._form(second.indices[-1]) - self._form(first.indices[-1])).constant == 1
            for first in self._distinct_loads(start)
            for second in self._distinct_loads(end)
        )

    def _distinct_loads(self, values: list[Value]) -> list[memref.Load]:
        owners = (value.owner for value in backward_slice(values, self.loop))
        inner = (op for owner in owners if isinstance(owner, Op) for op in owner.find(memref.Load))
        return [op for op in inner if op.indices and op.indices[-1] in self._distinct]


def _reached_from(loop: scf.For, lossy: bool) -> set[Value]:
    """The values that depend on the loop's variable, with or without the `_LOSSY` ops."""
    found: set[Value] = set()
    # An inner loop may start anywhere, as the row of a sparse matrix does.
    inner = [op for op in loop.find(scf.For) if loop.contains(op.lower) and not op.lower.constant]
    pending = [loop.variable, *(op.variable for op in inner)]
    while pending:
        value = pending.pop()
        if value in found:
            continue
        found.add(value)
        for user in value.users:
            op = user.parent_op if user.traits & TERMINATOR else user
            if op is None or op is loop or (op.name in _LOSSY and not lossy):
                continue
            pending += [v for v in op.results if lossy or not _may_be_loaded(v, loop)]
            if ViewLike.of(op) is None:
                pending += [a for region in op.regions for b in region.blocks for a in b.arguments]
    return found


def _may_be_loaded(value: Value, loop: scf.For) -> bool:
    """Whether a value is a choice, and one of the alternatives comes from an array."""
    sources = backward_slice(alternatives(value), loop)
    return any(isinstance(source.owner, memref.Load) for source in sources)
