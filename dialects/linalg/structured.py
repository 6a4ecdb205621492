"""What all structured ops share: a nest of loops, a map for each operand and a scalar body."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from dialects import memref
from dialects.cf import ReturnLike
from dialects.shaped.extents import Axis, KnownExtents
from dialects.shaped.mixed import as_value
from ir import kinds
from ir.affine import AffineDim, AffineExpr, AffineMap
from ir.attributes import Attribute, IntegerAttr
from ir.builder import at_end
from ir.core import Block, BlockArgument, Op, OpResult, Region, Value
from ir.fields import prop, result
from ir.interfaces import Access, Effect, MemoryEffects
from ir.traits import CONTEXTUAL, PURE, RECURSIVE_EFFECTS, SINGLE_BLOCK
from ir.types import (
    MemRefType,
    Shape,
    TensorType,
    Type,
    UnrankedMemRefType,
    UnrankedTensorType,
    index,
)

PARALLEL = "parallel"
REDUCTION = "reduction"

BodyFunction = Callable[..., Value | Sequence[Value]]
"""Takes an element of each input and then of each output, and gives the outputs' new elements."""


def shape_of(value: Value) -> Shape:
    """The shape that the loops iterate over. A vector counts as one element, like a scalar."""
    return value.type.shape if isinstance(value.type, MemRefType | TensorType) else ()


def element_of(value: Value) -> Type:
    """The type of the body's argument for an operand."""
    return value.type.element if isinstance(value.type, MemRefType | TensorType) else value.type


class Structured(Op, MemoryEffects, KnownExtents, traits=SINGLE_BLOCK | RECURSIVE_EFFECTS):
    """An op that runs a scalar body at each point of a nest of loops.

    Its operands are `inputs` and then `outputs`. Each has one of the `indexing_maps`, from the
    loop indices to its element, and one argument of the `body`. Each loop has one of the
    `iterator_types`. Memref outputs are written in place; each tensor output gives a result.
    """

    # The defaults suit an elementwise op of one output. Others override them, or declare fields.

    @property
    def inputs(self) -> Sequence[Value]:
        return self.operands[:-1]

    @property
    def outputs(self) -> Sequence[Value]:
        return self.operands[-1:]

    @property
    def indexing_maps(self) -> Sequence[AffineMap]:
        return (AffineMap.identity(self.loop_count),) * len(self.operands)

    @property
    def iterator_types(self) -> Sequence[str]:
        return (PARALLEL,) * len(shape_of(self.operands[-1]))

    @property
    def body(self) -> Block:
        return self.regions[0].entry

    @property
    def yielded(self) -> Sequence[Value]:
        """The new element of each output."""
        return self.body.last.operands if self.body.last else ()

    @property
    def input_arguments(self) -> Sequence[BlockArgument]:
        return self.body.arguments[: len(self.inputs)]

    @property
    def output_arguments(self) -> Sequence[BlockArgument]:
        return self.body.arguments[len(self.inputs) :]

    @property
    def input_maps(self) -> Sequence[AffineMap]:
        return self.indexing_maps[: len(self.inputs)]

    @property
    def output_maps(self) -> Sequence[AffineMap]:
        return self.indexing_maps[len(self.inputs) :]

    @property
    def loop_count(self) -> int:
        return len(self.iterator_types)

    @property
    def is_parallel(self) -> bool:
        return REDUCTION not in self.iterator_types

    @property
    def on_tensors(self) -> bool:
        return any(isinstance(value.type, TensorType) for value in self.operands)

    def reads(self, position: int) -> bool:
        """Whether the body uses the elements of the operand at that position."""
        return self.body.arguments[position].is_used

    def index_ops(self) -> list[Index]:
        """The ops in the body that give one of this op's loop indices."""
        return [op for op in self.body if isinstance(op, Index)]

    def axes(self) -> Iterator[tuple[Value, int, AffineExpr]]:
        """Each axis of each operand, with the expression that indexes it."""
        for value, indexing_map in zip(self.operands, self.indexing_maps, strict=True):
            for axis, expr in enumerate(indexing_map.results):
                yield value, axis, expr

    def loop_axes(self) -> list[list[tuple[Value, int]]]:
        """For each loop, the operands and axes that it runs along. Their extents are equal."""
        found: list[list[tuple[Value, int]]] = [[] for _ in self.iterator_types]
        for value, axis, expr in self.axes():
            if isinstance(expr, AffineDim):
                found[expr.position].append((value, axis))
        return found

    def static_extents(self) -> Shape:
        """The trip count of each loop, where the type of some operand gives it."""
        candidates = ([shape_of(value)[axis] for value, axis in axes] for axes in self.loop_axes())
        return tuple(next((n for n in extents if n is not None), None) for extents in candidates)

    def extents(self) -> list[Value]:
        """Build the trip count of each loop, at the insertion point."""
        static_first = (
            min(axes, key=lambda pair: shape_of(pair[0])[pair[1]] is None)
            for axes in self.loop_axes()
        )
        return [extent(value, axis) for value, axis in static_first]

    def known_extent(self, result: OpResult, axis: int) -> Axis:
        return Axis(self.outputs[result.index], axis)

    def effects(self) -> Iterator[Effect]:
        first_output = len(self.inputs)
        for position, value in enumerate(self.operands):
            if isinstance(value.type, MemRefType):
                if self.reads(position):
                    yield Effect(Access.READ, value)
                if position >= first_output:
                    yield Effect(Access.WRITE, value)

    def infer_types(self) -> Sequence[Type]:
        return [value.type for value in self.outputs if isinstance(value.type, TensorType)]

    def populate(self) -> None:
        if not self.regions[0].blocks:
            self.regions[0].add_block(map(element_of, self.operands))

    def verify(self) -> None:
        self._verify_operands()
        self.verify_structure()
        self._verify_maps()
        self._verify_extents()
        self._verify_body()

    def verify_structure(self) -> None:
        """Check whatever `indexing_maps` and `iterator_types` are derived from."""

    def _verify_operands(self) -> None:
        types = [value.type for value in self.operands]
        if any(isinstance(type, UnrankedMemRefType | UnrankedTensorType) for type in types):
            raise self.error("needs operands of known rank")
        if self.on_tensors == any(isinstance(type, MemRefType) for type in types) and types:
            raise self.error("must work on tensors alone or on memrefs alone")
        if not all(isinstance(value.type, MemRefType | TensorType) for value in self.outputs):
            raise self.error("needs each output to be a tensor or a memref")
        verify_destinations(self, self.outputs)

    def _verify_maps(self) -> None:
        maps, loop_count = self.indexing_maps, self.loop_count
        if len(maps) != len(self.operands):
            raise self.error(f"has {len(maps)} indexing maps for {len(self.operands)} operands")
        for number, (value, indexing_map) in enumerate(zip(self.operands, maps, strict=True)):
            if indexing_map.symbol_count:
                raise self.error(f"indexing map #{number} must have no symbols")
            if indexing_map.dim_count != loop_count:
                raise self.error(
                    f"indexing map #{number} has {indexing_map.dim_count} dimensions "
                    f"for {loop_count} loops"
                )
            if len(indexing_map.results) != len(shape_of(value)):
                raise self.error(
                    f"operand #{number} has rank {len(shape_of(value))}, "
                    f"but its indexing map has {len(indexing_map.results)} results"
                )
        for loop, axes in enumerate(self.loop_axes()):
            if not axes:
                raise self.error(f"has no operand whose shape gives the extent of loop d{loop}")

    def _verify_extents(self) -> None:
        # As upstream: each loop takes its extent from its first axis, and all must be static.
        extents = tuple(shape_of(value)[axis] for (value, axis), *_ in self.loop_axes())
        if None not in extents and (fault := self.extent_conflict(extents)) is not None:
            raise self.error(fault)

    def extent_conflict(self, extents: Shape) -> str | None:
        """How loops of these extents would not fit the operands' shapes, if they would not."""
        shapes = [shape_of(value) for value in self.operands]
        for number, indexing_map in enumerate(self.indexing_maps):
            for axis, expr in enumerate(indexing_map.results):
                size = shapes[number][axis]
                ends = _first_and_last(expr, extents) if size else None
                if size is None or ends is None:
                    continue
                where = f"axis {axis} of operand #{number}"
                if min(ends) < 0:
                    return f"indexes {where} below zero"
                if max(ends) >= size or (isinstance(expr, AffineDim) and max(ends) + 1 != size):
                    return f"needs {where} to have extent {max(ends) + 1}, but it has {size}"
        return None

    def _verify_body(self) -> None:
        if len(self.regions[0].blocks) != 1:
            raise self.error("needs a body of one block")
        arguments = self.body.arguments
        if len(arguments) != len(self.operands):
            raise self.error(
                f"has {len(self.operands)} operands, but its body has {len(arguments)} arguments"
            )
        for argument, value in zip(arguments, self.operands, strict=True):
            if argument.type is not element_of(value):
                raise self.error(
                    f"needs argument #{argument.index} of its body to have type "
                    f"{element_of(value)}, not {argument.type}"
                )
        if not isinstance(self.body.last, Yield):
            raise self.error("needs its body to end with 'linalg.yield'")


def _first_and_last(expr: AffineExpr, extents: Shape) -> tuple[int, int] | None:
    """An index at the first and at the last point of the loops, if those that it uses are known."""
    if isinstance(expr, AffineDim):
        known = extents[expr.position]
        return None if known is None else (0, known - 1)
    if any(isinstance(part, AffineDim) and extents[part.position] is None for part in expr.walk()):
        return None
    first = expr.evaluate([0] * len(extents))
    last = expr.evaluate([(known or 0) - 1 for known in extents])
    return None if first is None or last is None else (first, last)


def verify_destinations(op: Op, outputs: Sequence[Value]) -> None:
    """Check that an op has a result like each of its outputs that is a tensor."""
    wanted = [v.type for v in outputs if isinstance(v.type, TensorType | UnrankedTensorType)]
    if len(wanted) != len(op.results):
        raise op.error(f"has {len(op.results)} results for {len(wanted)} tensor outputs")
    for value, type in zip(op.results, wanted, strict=True):
        if value.type is not type:
            raise op.error(f"result #{value.index} must have the type of its output, {type}")


def extent(value: Value, axis: int) -> Value:
    """Build the extent of a memref or tensor along an axis."""
    if isinstance(value.type, MemRefType):
        return as_value(memref.extent(value, axis))
    from dialects import tensor

    return as_value(tensor.extent(value, axis))


def build_body(values: Sequence[Value], function: BodyFunction) -> Region:
    """The body that `function` builds, for an op with these operands."""
    block = Block(map(element_of, values))
    with at_end(block):
        yielded = function(*block.arguments)
        Yield([yielded] if isinstance(yielded, Value) else yielded)
    return Region([block])


class Yield(ReturnLike, name="linalg.yield"):
    """Give the new element of each output."""

    format = "($values^ attr-dict `:` type($values)):(attr-dict)?"

    def verify(self) -> None:
        parent = self.parent_op
        if not isinstance(parent, Structured):
            raise self.error("must end the body of a structured op")
        if len(self.values) != len(parent.outputs):
            raise self.error(f"yields {len(self.values)} values for {len(parent.outputs)} outputs")
        for number, (value, output) in enumerate(zip(self.values, parent.outputs, strict=True)):
            if value.type is not element_of(output):
                raise self.error(
                    f"yields {value.type} for output #{number}, "
                    f"whose elements are {element_of(output)}"
                )


class Index(Op, name="linalg.index", traits=PURE | CONTEXTUAL):
    """The index of one loop of the structured op whose body this is in."""

    dim: int = prop(kinds.I64)
    counter: Value = result(index)
    format = "$dim attr-dict `:` type($counter)"

    def fold(self, constants: Sequence[Attribute | None]) -> Attribute | None:
        parent = self.parent_op
        runs_once = isinstance(parent, Structured) and parent.static_extents()[self.dim] == 1
        return IntegerAttr(0, index) if runs_once else None

    def verify(self) -> None:
        parent = self.parent_op
        if not isinstance(parent, Structured):
            raise self.error("must be directly in the body of a structured op")
        if not 0 <= self.dim < parent.loop_count:
            raise self.error(f"asks for loop {self.dim} of an op with {parent.loop_count} loops")
