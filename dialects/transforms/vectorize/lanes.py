"""Widening: building the ops of a scalar loop body on vectors, with one iteration in each lane.

It knows nothing of linalg, or of where the body's arguments come from.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

from dialects import arith, cf, memref, py, vector
from dialects.analysis.cost import DIVISION, LONG_DIVISION, cost_of
from dialects.arith.expr import Expr
from dialects.lowering.elementary import APPROXIMATED
from dialects.scf.builders import flatten, when
from dialects.transforms import simd
from dialects.transforms.vectorize.division import DIVISIONS, divide
from ir import builder, traits
from ir.analysis.effects import is_speculatable
from ir.core import Op, Value, used_from_above
from ir.types import IndexType, Type, VectorType, bf16, f16, f32, f64, i1, i8, i16, i32, i64, index

LANE_TYPES = frozenset({i1, i8, i16, i32, i64, index, f16, bf16, f32, f64})

_FROM_PYTHON = cf.Assertion | py.CheckIndex | py.WrapIndex | py.Libm


def widened(type: Type, lanes: int) -> Type:
    return type if lanes == 1 else VectorType((lanes,), type)


def lane_count(value: Value) -> int:
    return value.type.shape[0] if isinstance(value.type, VectorType) else 1


def broadcast(value: Value, lanes: int) -> Value:
    """A scalar in every lane. A vector stays as it is."""
    if lanes == 1 or isinstance(value.type, VectorType):
        return value
    type = VectorType((lanes,), value.type)
    number = arith.constant_value(value)
    if number is not None and number == number:  # A NaN would lose its payload.
        return arith.constant(number, type)
    return vector.Broadcast(value, type).result


def lane_numbers(lanes: int) -> Value:
    """0, 1, 2 and so on."""
    return vector.Step(VectorType((lanes,), index)).result


def all_lanes(lanes: int) -> Value:
    return arith.constant(1, widened(i1, lanes))


def scaled(indices: Value, stride: Value | int) -> Expr:
    """An index, or a vector of them, times a scalar."""
    factor = stride if isinstance(stride, int) else broadcast(stride, lane_count(indices))
    return Expr(indices) * factor


def gather(buffer: Value, start: Sequence[Expr], offsets: Value, mask: Value | None) -> Value:
    lanes = lane_count(offsets)
    zeros = arith.constant(0, widened(memref.type_of(buffer).element, lanes))
    return vector.Gather(buffer, flatten(start), offsets, mask or all_lanes(lanes), zeros).result


def inputs_of(op: Op) -> Sequence[Value]:
    return (*op.operands, *used_from_above(op)) if op.regions else op.operands


def width_of(type: Type) -> int:
    """The bits that a lane takes in memory."""
    return 64 if isinstance(type, IndexType) else max(getattr(type, "width", 64), 8)


def has_instruction(op: Op) -> bool:
    """Whether a vector unit can do an op, in one instruction or in a formula."""
    if op.dialect == "math":
        return cost_of(op) <= DIVISION or op.name in APPROXIMATED
    return op.dialect in ("arith", "py") and op.has(traits.ELEMENTWISE)


def has_vector_form(op: Op) -> bool:
    """Whether `Widener` can build an op, if only lane by lane."""
    operands = op.indices if isinstance(op, memref.Load) else op.operands
    if not all(value.type in LANE_TYPES for value in (*operands, *op.results)):
        return False
    if isinstance(op, memref.Load):
        return memref.type_of(op.memref).is_strided and op.result.type is not i1
    return op.dialect in ("arith", "math") or isinstance(op, _FROM_PYTHON)


def reads_a_row(op: Op, consecutive: Container[Value], varies: Callable[[Value], bool]) -> bool:
    """Whether an op loads neighbours in memory, as its last index counts up from lane to lane."""
    if not isinstance(op, memref.Load) or not op.indices or op.indices[-1] not in consecutive:
        return False
    type = memref.type_of(op.memref)
    is_dense = type.is_strided and type.strides_and_offset()[0][-1] == 1
    return is_dense and type.element in LANE_TYPES and not any(map(varies, op.indices[:-1]))


class Widener:
    """Copies scalar ops to the insertion point. Those whose operands are uniform stay scalar.

    `values` maps the originals to what was built for them. Lanes outside `mask` neither read
    memory nor fail a check. `consecutive` has the first lane of each index that counts up by 1.
    """

    def __init__(
        self,
        count: int,
        values: dict[Any, Any],
        mask: Value | None = None,
        consecutive: Mapping[Value, Value] = {},
    ) -> None:
        self.consecutive = consecutive
        self.count = count
        self.values = values
        self.mask = mask
        self._broadcasts: dict[Value, Value] = {}

    def get(self, value: Value) -> Value:
        found: Value = self.values.get(value, value)
        return found

    def wide(self, value: Value) -> Value:
        """A value as a vector, even if it is uniform."""
        if value not in self._broadcasts:
            self._broadcasts[value] = broadcast(self.get(value), self.count)
        return self._broadcasts[value]

    def run(self, ops: Iterable[Op]) -> None:
        for op in ops:
            if self.count == 1 or not any(map(self._varies, inputs_of(op))):
                builder.insert(op.clone(self.values))
                continue
            with builder.located(op.location):
                self.values.update(zip(op.results, self._widen(op), strict=True))

    def _varies(self, value: Value) -> bool:
        return self.get(value).type is not value.type

    def _widen(self, op: Op) -> Sequence[Value]:
        if isinstance(op, memref.Load):
            is_row = reads_a_row(op, self.consecutive, self._varies)
            return [self._read_row(op) if is_row else self._gather(op)]
        if (check := py.Check.of(op)) is not None:
            self._check(op, check)
            return ()
        if not has_instruction(op):
            return self._scalarize(op)
        if op.name in DIVISIONS and cost_of(op) == LONG_DIVISION:
            left, right = map(self.wide, op.operands)
            return [divide(DIVISIONS[op.name], left, right, lambda: self._scalarize(op)[0])]
        types = [widened(result.type, self.count) for result in op.results]
        return builder.insert(op.recreate([self.wide(v) for v in op.operands], types)).results

    def _scalarize(self, op: Op) -> Sequence[Value]:
        operands = [self.wide(value) for value in op.operands]
        if self.mask is not None and op.dialect != "py" and not is_speculatable(op):
            # A masked-off lane must not divide by zero.
            one = arith.constant(1, operands[-1].type)
            operands[-1] = arith.Select(self.mask, operands[-1], one).result
        columns = [vector.ToElements(value).results for value in operands]
        types = [result.type for result in op.results]
        rows = [builder.insert(op.recreate(row, types)) for row in zip(*columns, strict=True)]
        vectors = [VectorType((self.count,), type) for type in types]
        results = zip(*(row.results for row in rows), strict=True)
        return [vector.FromElements(*pair).result for pair in zip(results, vectors, strict=True)]

    def _read_row(self, op: memref.Load) -> Value:
        buffer = self.get(op.memref)
        place = [*map(Expr, [*map(self.get, op.indices[:-1]), self.consecutive[op.indices[-1]]])]
        if op.result.type is not i1:
            return simd.load(buffer, place, self.count, self.mask)
        base, offset, sizes, strides = memref.metadata(buffer)
        layout = Expr(offset), [*map(Expr, sizes)], [*map(Expr, strides)]
        as_bytes = simd.view(simd.scalars_behind(base), *layout)
        return (Expr(simd.load(as_bytes, place, self.count, self.mask)) != 0).value

    def _gather(self, op: memref.Load) -> Value:
        base, offset, sizes, strides = memref.metadata(self.get(op.memref))
        terms = [scaled(self.get(i), stride) for i, stride in zip(op.indices, strides, strict=True)]
        start = Expr.sum([offset, *(term for term in terms if term.type is index)])
        offsets = Expr.sum(term for term in terms if term.type is not index)
        row = memref.reinterpret(base, start.folded, sizes[-1:], [1])
        return gather(row, [Expr(0)], offsets.value, self.mask)

    def _check(self, op: Op, check: py.Check) -> None:
        """If any lane fails, make the scalar check on the first that does."""
        fails = Expr(check.build_failure([*map(self.wide, check.tested())]))
        if self.mask is not None:
            fails = Expr(self.mask).select(fails, 0)
        with when(vector.Reduction("or", fails.value).result):
            failing = fails.select(lane_numbers(self.count), self.count)
            lane = vector.Reduction("minsi", failing.value).result
            operands = [
                vector.extract(self.get(value), lane) if self._varies(value) else self.get(value)
                for value in op.operands
            ]
            builder.insert(op.recreate(operands, ()))
