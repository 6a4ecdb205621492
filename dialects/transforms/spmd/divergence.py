"""Divergence analysis: how each value differs between the lanes, which are a loop's iterations.

A value is *uniform* if all active lanes agree on it, *linear* if it grows by a uniform stride from
one lane to the next, and otherwise *varying*.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from dialects import arith, memref, scf, ub
from dialects.analysis.conditions import alternatives
from dialects.analysis.linear_forms import Form, LinearForms
from dialects.analysis.views import ONE, ZERO
from dialects.transforms.vectorize.lanes import inputs_of
from ir.core import Block, Op, Value

Stride = Form | None
"""0 for a uniform value, and None for a varying one."""


def is_poison(value: Value) -> bool:
    return isinstance(value.owner, ub.Poison)


class Divergence:
    def __init__(self, loop: scf.For, private: Collection[Value] = ()) -> None:
        """Each iteration has its own copy of the `private` buffers."""
        self.private = private
        self._forms = LinearForms()
        self._strides: dict[Value, Stride] = {loop.variable: ONE, **dict.fromkeys(loop.carried)}
        self._visit(loop.body.entry)

    def stride(self, value: Value) -> Stride:
        return self._strides.get(value, ZERO)

    def is_varying(self, value: Value) -> bool:
        return self.stride(value) is None

    def is_uniform(self, *values: Value) -> bool:
        return all(self.stride(value) == ZERO for value in values)

    def diverges(self, op: Op) -> bool:
        """Whether the lanes may take different ways through a branch or a loop."""
        if isinstance(op, scf.While):
            return not self.is_uniform(op.test.condition)
        return not self.is_uniform(*op.operands[: 3 if isinstance(op, scf.For) else 1])

    def _visit(self, block: Block) -> None:
        for op in block:
            if isinstance(op, scf.If):
                self._visit_if(op)
            elif isinstance(op, scf.For):
                self._visit_for(op)
            elif isinstance(op, scf.While):
                self._visit_while(op)
            elif op.results:
                self._strides.update(dict.fromkeys(op.results, self._derive(op)))

    def _derive(self, op: Op) -> Stride:
        if isinstance(op, memref.Load) and op.memref in self.private:
            return None
        strides = [self.stride(value) for value in inputs_of(op)]
        known = [stride for stride in strides if stride is not None]
        if len(known) < len(strides):
            return None
        if all(stride == ZERO for stride in known):
            return ZERO
        if isinstance(op, arith.Select):
            return known[1] if known[0] == ZERO and known[1] == known[2] else None
        is_arithmetic = isinstance(op, arith.IndexCast | arith.AddI | arith.SubI | arith.MulI)
        if not is_arithmetic or not self._forms.can_expand(op):
            return None
        if isinstance(op, arith.MulI):
            factor = known.index(ZERO) if ZERO in known else None
            return None if factor is None else known[1 - factor] * self._factor(op.operands[factor])
        found: Form = op.compute(*known) if isinstance(op, arith.AddI | arith.SubI) else known[0]
        return found

    def _factor(self, value: Value) -> Form:
        number = arith.constant_int(value)
        return Form.of(value if number is None else number)

    def _join(self, values: Iterable[Value], holder: Op) -> Stride:
        """The stride of a value that may be any of these. Poison agrees with everything."""
        strides = {self.stride(value) for value in values if not is_poison(value)} or {ZERO}
        stride = strides.pop() if len(strides) == 1 else None
        return None if stride is None or any(map(holder.contains, stride.atoms)) else stride

    def _visit_if(self, op: scf.If) -> None:
        for region in op.regions:
            for block in region.blocks:
                self._visit(block)
        for result in op.results:
            sides = alternatives(result)
            is_mixed = self.diverges(op) and not any(map(is_poison, sides))
            self._strides[result] = None if is_mixed else self._join(sides, op)

    def _carry(self, loop: Op, carried: Sequence[Value], *sources: Sequence[Value]) -> bool:
        """Join what flows into the carried values, and say whether that changed any."""
        changed = False
        for argument, *values in zip(carried, *sources, strict=True):
            known = [argument] if argument in self._strides else []
            stride = self._join([*known, *values], loop)
            changed |= stride != self.stride(argument)
            self._strides[argument] = stride
        return changed

    def _visit_for(self, loop: scf.For) -> None:
        self._strides[loop.variable] = self.stride(loop.lower)
        if self.diverges(loop):
            self._strides.update(dict.fromkeys(loop.carried))
        self._carry(loop, loop.carried, loop.inits)
        self._visit(loop.body.entry)
        while self._carry(loop, loop.carried, loop.yielded):
            self._visit(loop.body.entry)
        self._strides.update(zip(loop.results, map(self.stride, loop.carried), strict=True))

    def _visit_while(self, loop: scf.While) -> None:
        before, after, passed = loop.before.entry, loop.after.entry, loop.test.values
        self._carry(loop, before.arguments, loop.inits)
        changed = True
        while changed:
            self._visit(before)
            strides = [self._join([value], loop) for value in passed]
            self._strides.update(zip(after.arguments, strides, strict=True))
            self._visit(after)
            changed = self._carry(loop, before.arguments, loop.yielded)
        for result, stride in zip(loop.results, strides, strict=True):
            self._strides[result] = None if self.diverges(loop) else stride
