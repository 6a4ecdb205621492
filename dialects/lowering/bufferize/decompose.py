"""Decomposing the ops that make new tensors into `tensor.empty`, insertions and linalg ops."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

from dialects import arith, linalg, scf, tensor
from dialects.arith.expr import Expr
from dialects.lowering.bufferize.tensors import is_tensor, tensors_among
from dialects.scf.builders import loop_nest
from dialects.shaped.extents import declared_extents
from dialects.shaped.mixed import Index, as_value, as_values
from dialects.shaped.shapes import ranked
from dialects.shaped.slices import without
from dialects.ub import Poison
from ir import builder, traits
from ir.affine import AffineMap
from ir.core import Op, Value
from ir.elements import DenseElementsAttr, Number
from ir.passes.blocks import simplify_blocks
from ir.passes.manager import lookup_pass
from ir.rewrite import PatternSet, apply_patterns, materialize
from ir.types import TensorType, element_type, index

_PATTERNS = PatternSet()


def decompose(root: Op) -> None:
    simplify_blocks(root)  # The analysis would never get to an unreachable block.
    if any(op.name in ("linalg.pack", "linalg.unpack") for op in root.walk()):
        lookup_pass("linalg-decompose")(root)
    if any(op.dialect == "bufferization" for op in root.walk()):
        from dialects.bufferization import DECOMPOSITIONS

        apply_patterns(root, DECOMPOSITIONS, fold=False)
    apply_patterns(root, _PATTERNS, fold=False)


def _empty(like: Value, sizes: Sequence[Index]) -> Value:
    """An empty tensor of the type of `like`, with `sizes` for its dynamic extents."""
    type = tensor.type_of(like)
    dynamic = [size for size, static in zip(sizes, type.shape, strict=True) if static is None]
    return tensor.Empty(type, as_values(dynamic)).result


def _tabulate(empty: Value, element: Callable[[list[Value]], Value]) -> Value:
    """Fill a tensor with what `element` builds from each list of indices."""
    rank = ranked(empty).rank

    def body(_: Value) -> Value:
        return element([linalg.Index(axis).result for axis in range(rank)])

    maps, iterators = [AffineMap.identity(rank)], [linalg.PARALLEL] * rank
    return linalg.generic([], [empty], maps, iterators, body).result


def _add(first: Index, second: Index) -> Index:
    return (Expr(first) + second).folded


@_PATTERNS.add
def elementwise(op: Op) -> Op | None:
    inputs = tensors_among(op.operands)
    is_choice = isinstance(op, arith.Select) and not is_tensor(op.condition)
    if is_choice or not inputs or not op.has(traits.ELEMENTWISE):
        return None
    types = [element_type(result.type) for result in op.results]
    return _map_elements(op, inputs, lambda args: builder.insert(op.recreate(args, types)).results)


def _map_elements(
    op: Op, inputs: Sequence[Value], compute: Callable[[list[Value]], Sequence[Value]]
) -> Op | None:
    if not all(isinstance(value.type, TensorType) for value in (*inputs, *op.results)):
        return None
    sizes = tensor.extents(inputs[0])
    outputs = [_empty(result, sizes) for result in op.results]

    def body(*elements: Value) -> Sequence[Value]:
        element_of = dict(zip(inputs, elements, strict=False))
        return compute([element_of.get(value, value) for value in op.operands])

    maps = [AffineMap.identity(len(sizes))] * (len(inputs) + len(outputs))
    return linalg.generic(inputs, outputs, maps, [linalg.PARALLEL] * len(sizes), body)


@_PATTERNS.add
def bitcast(op: tensor.Bitcast) -> Op | None:
    types = [element_type(op.source.type), element_type(op.type)]
    if any(getattr(type, "signedness", "signless") != "signless" for type in types):
        return None
    return _map_elements(op, op.operands, lambda bits: arith.Bitcast(bits[0], types[1]).results)


@_PATTERNS.add
def poison(op: Poison) -> Value | None:
    """A poison tensor gets a real buffer, since later ops may copy it."""
    type = op.result.type
    return _empty(op.result, [0] * type.rank) if isinstance(type, TensorType) else None


@_PATTERNS.add
def splat(op: tensor.Splat) -> Op:
    return linalg.fill(op.value, _empty(op.result, op.mixed_sizes))


@_PATTERNS.add
def splat_constant(op: arith.Constant) -> Op | None:
    table, type = op.value, op.result.type
    if not isinstance(table, DenseElementsAttr) or not isinstance(type, TensorType):
        return None
    if not table.is_splat or not isinstance(type.element, Number):
        return None
    element = materialize(op.dialect, table.item(), type.element)
    return None if element is None else tensor.Splat(element, type)


@_PATTERNS.add
def from_elements(op: tensor.FromElements) -> Value:
    filled: Value = tensor.Empty(op.type).result
    positions = itertools.product(*[as_values(range(size or 0)) for size in op.type.shape])
    for element, indices in zip(op.elements, positions, strict=True):
        filled = tensor.Insert(element, filled, indices).result
    return filled


@_PATTERNS.add
def generate(op: tensor.Generate) -> Value:
    return _tabulate(_empty(op.result, op.mixed_sizes), op.element_at)


@_PATTERNS.add
def concat(op: tensor.Concat) -> Value:
    shapes = [tensor.extents(value) for value in op.inputs]
    lengths: list[Index] = [0, *(shape[op.dim] for shape in shapes)]
    starts = list(itertools.accumulate(lengths, _add))
    joined = _empty(op.result, [*shapes[0][: op.dim], starts[-1], *shapes[0][op.dim + 1 :]])
    for value, start in zip(op.inputs, starts, strict=False):
        offsets = [start if axis == op.dim else 0 for axis in range(op.type.rank)]
        joined = _insert_whole(value, joined, offsets)
    return joined


def _insert_whole(part: Value, whole: Value, offsets: Sequence[Index]) -> Value:
    if 0 in ranked(part).shape:
        return whole
    return tensor.insert_slice(part, whole, offsets, declared_extents(tensor.Dim, part))


@_PATTERNS.add
def pad(op: tensor.Pad) -> Value:
    lows, sizes = op.mixed_low, tensor.extents(op.source)
    ends = list(map(_add, lows, sizes))
    empty = _empty(op.result, list(map(_add, ends, op.mixed_high)))
    is_growing = all(isinstance(n, Value) or n >= 0 for n in (*lows, *op.mixed_high))
    if is_growing and not op.contains(op.yielded):
        return _insert_whole(op.source, linalg.fill(op.yielded, empty).result, lows)

    def element(indices: list[Value]) -> Value:
        inner = [(Expr(i) - low).value for i, low in zip(indices, lows, strict=True)]
        return _element_or(op.source, inner, lambda: op.element_at(indices))

    return _tabulate(empty, element)


def _element_or(source: Value, indices: Sequence[Value], otherwise: Callable[[], Value]) -> Value:
    """An element of a tensor, or what `otherwise` builds if the indices are out of bounds."""
    pairs = zip(indices, tensor.extents(source), strict=True)
    inside = Expr.all(Expr(position).compare("ult", size) for position, size in pairs)
    return scf.if_else(inside, lambda: tensor.Extract(source, indices).result, otherwise)[0]


def _coordinates(
    whole: Value, table: Value, dims: Sequence[int], indices: Sequence[Value]
) -> list[Value]:
    """Where in `whole` the element at `indices` of the pieces of a gather or scatter lies."""
    rank, batch = ranked(whole).rank, ranked(table).rank - 1
    rest = list(indices[batch:])
    has_unit_axes = len(rest) == rank
    for column, axis in enumerate(dims):
        entry: Value = tensor.Extract(table, [*indices[:batch], as_value(column)]).result
        if entry.type is not index:
            entry = arith.IndexCast(entry, index).result
        rest[axis : axis + has_unit_axes] = [entry]
    return rest


@_PATTERNS.add
def gather(op: tensor.Gather) -> Value:
    dims, rows = op.gather_dims, tensor.extents(op.indices)[:-1]
    own = [1 if axis in dims else size for axis, size in enumerate(tensor.extents(op.source))]
    sizes = [*rows, *(own if len(rows) + len(own) == op.type.rank else without(own, dims))]

    def element(indices: list[Value]) -> Value:
        return tensor.Extract(op.source, _coordinates(op.source, op.indices, dims, indices)).result

    return _tabulate(_empty(op.result, sizes), element)


@_PATTERNS.add
def scatter(op: tensor.Scatter) -> Value | None:
    if op.dest.type is not op.out.type:
        return None

    def insert(indices: list[Value], dest: Value) -> Value:
        target = _coordinates(op.dest, op.indices, op.scatter_dims, indices)
        return tensor.Insert(tensor.Extract(op.source, indices).result, dest, target).result

    sizes = as_values(tensor.extents(op.source))
    return loop_nest([(0, size) for size in sizes], [op.dest], insert)[0]


@_PATTERNS.add
def reads_of_shared(op: scf.Forall) -> Op | None:
    """An iteration may see only its own part of a shared output; the rest comes from the input."""
    changed = False
    for shared, initial in zip(op.shared, op.outputs, strict=True):
        insertions = [
            user
            for user in shared.users
            if isinstance(user, tensor.ParallelInsertSlice) and user.dest is shared
        ]
        for user in shared.users:
            if user in insertions:
                changed |= user.source is shared
                user.source = initial if user.source is shared else user.source
            elif not _keeps_to(user, insertions):
                user.set_operands([initial if v is shared else v for v in user.operands])
                changed = True
    return op if changed else None


def _keeps_to(user: Op, insertions: Sequence[tensor.ParallelInsertSlice]) -> bool:
    if isinstance(user, tensor.ExtractSlice):
        return any(user.window.is_same(insertion.window) for insertion in insertions)
    return isinstance(user, tensor.Dim)
