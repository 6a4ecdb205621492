"""The ops of a scalar body, run on several iterations at once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from dialects import arith, cf, memref, py, scf, vector
from dialects.lowering.elementary import APPROXIMATED
from dialects.shaped.mixed import as_value
from dialects.transforms.vectorize import indices
from dialects.transforms.vectorize.body import inputs_of
from dialects.transforms.vectorize.division import DIVISIONS, divide
from ir import builder, traits
from ir.analysis.effects import is_speculatable
from ir.core import Op, Value
from ir.types import IndexType, Type, VectorType, bf16, f16, f32, f64, i1, i8, i16, i32, i64, index

LANE_TYPES = frozenset({i1, i8, i16, i32, i64, index, f16, bf16, f32, f64})

_FROM_PYTHON = cf.Assertion | py.CheckIndex | py.WrapIndex | py.Libm

_QUICK_MATH = {
    f"math.{name}"
    for name in (
        *("absf", "copysign", "ceil", "floor", "trunc", "roundeven", "sqrt", "rsqrt", "fma"),
        *("clampf", "isnan", "isfinite", "isinf", "absi", "ctlz", "cttz", "ctpop"),
    )
}


def widened(type: Type, lanes: int) -> Type:
    return type if lanes == 1 else VectorType((lanes,), type)


def lane_count(value: Value) -> int:
    return value.type.shape[0] if isinstance(value.type, VectorType) else 1


def spread(value: Value, lanes: int) -> Value:
    """A scalar in every lane. A vector stays as it is."""
    if lanes == 1 or isinstance(value.type, VectorType):
        return value
    type = VectorType((lanes,), value.type)
    number = arith.constant_value(value)
    if number is not None and number == number:  # A NaN would lose its payload.
        return arith.constant(number, type)
    return vector.Broadcast(value, type).result


def steps(lanes: int) -> Value:
    """0, 1, 2 and so on."""
    return vector.Step(VectorType((lanes,), index)).result


def width_of(type: Type) -> int:
    """The bits that a lane takes in memory."""
    return 64 if isinstance(type, IndexType) else max(getattr(type, "width", 64), 8)


def has_instruction(op: Op) -> bool:
    """Whether a vector unit can do an op, in one instruction or in a formula."""
    if op.dialect == "math":
        return op.name in _QUICK_MATH or op.name in APPROXIMATED
    return op.dialect in ("arith", "py") and op.has(traits.ELEMENTWISE)


def is_long_division(op: Op) -> bool:
    """A constant divisor becomes a shift, or a product whose upper half needs a wider lane."""
    if op.name not in DIVISIONS:
        return False
    divisor = max(arith.constant_int(op.operands[1]) or 0, 0)
    return divisor.bit_count() != 1 and (divisor == 0 or width_of(op.result.type) == 64)


def has_vector_form(op: Op) -> bool:
    operands = op.indices if isinstance(op, memref.Load) else op.operands
    if not all(value.type in LANE_TYPES for value in (*operands, *op.results)):
        return False
    if isinstance(op, memref.Load):
        return memref.type_of(op.memref).is_strided and op.result.type is not i1
    return op.dialect in ("arith", "math") or isinstance(op, _FROM_PYTHON)


class Lanes:
    """The values of a body at one place. Those that are the same in all lanes stay scalars."""

    def __init__(self, count: int, values: dict[Any, Any], mask: Value | None = None) -> None:
        self.count = count
        self.values = values
        self.mask = mask
        self._spread: dict[Value, Value] = {}

    def get(self, value: Value) -> Value:
        found: Value = self.values.get(value, value)
        return found

    def wide(self, value: Value) -> Value:
        if value not in self._spread:
            self._spread[value] = spread(self.get(value), self.count)
        return self._spread[value]

    def run(self, ops: Iterable[Op]) -> None:
        for op in ops:
            if self.count == 1 or not any(map(self._varies, inputs_of(op))):
                builder.insert(op.clone(self.values))
                continue
            with builder.located(op.location):
                self.values.update(zip(op.results, self._widen(op), strict=True))

    def _varies(self, value: Value) -> bool:
        return self.get(value).type is not value.type

    def _widen(self, op: Op) -> indices.Values:
        if isinstance(op, memref.Load):
            return [self._gather(op)]
        if (check := py.Check.of(op)) is not None:
            self._check(op, check)
            return ()
        if not has_instruction(op):
            return self._lane_by_lane(op)
        if is_long_division(op):
            left, right = map(self.wide, op.operands)
            return [divide(DIVISIONS[op.name], left, right, lambda: self._lane_by_lane(op)[0])]
        types = [widened(result.type, self.count) for result in op.results]
        return builder.insert(op.recreate([self.wide(v) for v in op.operands], types)).results

    def _lane_by_lane(self, op: Op) -> indices.Values:
        operands = [self.wide(value) for value in op.operands]
        if self.mask is not None and op.dialect != "py" and not is_speculatable(op):
            one = arith.constant(1, operands[-1].type)
            operands[-1] = arith.Select(self.mask, operands[-1], one).result
        columns = [vector.ToElements(value).results for value in operands]
        types = [result.type for result in op.results]
        rows = [builder.insert(op.recreate(row, types)) for row in zip(*columns, strict=True)]
        return [
            vector.FromElements(
                [row.results[n] for row in rows], VectorType((self.count,), t)
            ).result
            for n, t in enumerate(types)
        ]

    def _gather(self, op: memref.Load) -> Value:
        base, offset, sizes, strides = memref.metadata(self.get(op.memref))
        distance = None
        for place, stride in zip(op.indices, strides, strict=True):
            if not self._varies(place):
                offset = indices.add(offset, indices.multiply(self.get(place), stride))
                continue
            term = self.get(place)
            if stride != 1:
                term = arith.MulI(term, spread(as_value(stride), self.count)).result
            distance = term if distance is None else arith.AddI(distance, term).result
        assert distance is not None
        row = memref.reinterpret(base, offset, sizes[-1:], [1])
        mask = self.mask or arith.constant(1, widened(i1, self.count))
        nothing = arith.constant(0, widened(op.result.type, self.count))
        return vector.Gather(row, [as_value(0)], distance, mask, nothing).result

    def _check(self, op: Op, check: py.Check) -> None:
        """If any lane fails, make the scalar check on the first that does."""
        tested = op.operands[:1] if isinstance(op, cf.Assertion) else op.operands
        fails = check.build_failure([*map(self.wide, tested)])
        if self.mask is not None:
            fails = arith.Select(self.mask, fails, arith.constant(0, fails.type)).result

        def report() -> None:
            beyond = arith.constant(self.count, widened(index, self.count))
            failing = arith.Select(fails, steps(self.count), beyond).result
            lane = vector.Reduction("minsi", failing).result
            operands = [
                vector.extract(self.get(value), lane) if self._varies(value) else self.get(value)
                for value in op.operands
            ]
            builder.insert(op.recreate(operands, ()))

        scf.if_else(vector.Reduction("or", fails).result, report)
