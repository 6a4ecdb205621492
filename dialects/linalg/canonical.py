"""Canonical patterns of structured ops."""

from __future__ import annotations

from collections.abc import Sequence

from dialects.linalg.ops import Generic, Transpose
from dialects.linalg.structured import Structured
from dialects.shaped.extents import without_cast
from ir import builder
from ir.affine import AffineMap
from ir.core import Op, Value
from ir.errors import IRError
from ir.rewrite import canonical
from ir.types import MemRefType, TensorType


@canonical
def drop_empty_nest(op: Structured) -> Sequence[Value] | None:
    """With a loop that never runs, the outputs stay as they are."""
    if 0 not in op.static_extents():
        return None
    return op.outputs if op.on_tensors else ()


@canonical
def drop_plain_copy(op: Structured) -> Sequence[Value] | None:
    """An op that only copies gives its input, or does nothing if that is its output."""
    if op.body.first is not op.body.last:
        return None
    sources = []
    for value, output, output_map in zip(op.yielded, op.outputs, op.output_maps, strict=True):
        if value.owner is not op.body or op.indexing_maps[value.index] is not output_map:
            return None
        source = op.operands[value.index]
        is_whole = op.on_tensors and source.type is output.type and output_map.is_permutation
        if source is not output and not is_whole:
            return None
        sources.append(source)
    return sources if op.on_tensors else ()


@canonical
def absorb_casts(op: Structured) -> Op | Sequence[Value] | None:
    """Use the sources of casts as operands, unless their static extents would conflict."""
    values = [without_cast(value) for value in op.operands]
    if tuple(values) == op.operands or not _accepts(op, values):
        return None
    types = [v.type for v in values[len(op.inputs) :] if isinstance(v.type, TensorType)]
    if types == [value.type for value in op.results]:
        op.set_operands(values)
        return op
    from dialects import tensor

    new = builder.insert(op.recreate(values, types, [op.regions[0].take()]))
    return [tensor.cast(v, old.type) for v, old in zip(new.results, op.results, strict=True)]


def _accepts(op: Structured, values: Sequence[Value]) -> bool:
    """Whether the op's shapes would agree with these operands in place of its own."""
    trial = op.recreate(values, ())
    try:
        trial.verify_structure()
        return trial.extent_conflict(trial.static_extents()) is None
    except IRError:
        return False
    finally:
        trial.discard()


@canonical
def drop_needless_inputs(op: Generic) -> Op | None:
    """Remove inputs that repeat another, and unused ones that no loop takes its extent from."""
    if op.extent_conflict(op.static_extents()) is not None:
        return None  # The verifier overlooks it only while a dynamic extent comes first.
    pairs = list(zip(op.operands, op.indexing_maps, strict=True))
    arguments = op.body.arguments
    first_use: dict[tuple[Value, AffineMap], Value] = {}
    for pair, argument in zip(pairs, op.input_arguments, strict=False):
        argument.replace_uses(first_use.setdefault(pair, argument))
    kept = set(range(len(pairs)))
    for position in reversed(range(len(op.inputs))):
        if not arguments[position].is_used and _are_enough(op, kept - {position}):
            kept.remove(position)
    if len(kept) == len(pairs):
        return None
    values, maps = zip(*[pairs[position] for position in sorted(kept)], strict=True)
    op.inputs = values[: len(values) - len(op.outputs)]
    op.indexing_maps = maps
    op.body.erase_arguments(set(range(len(pairs))) - kept)
    return op


def _are_enough(op: Generic, positions: set[int]) -> bool:
    """Whether these operands give each loop its extent."""
    indices = {expr for position in positions for expr in op.indexing_maps[position].results}
    spans_loops = indices >= set(AffineMap.identity(op.loop_count).results)
    has_array = any(isinstance(op.operands[n].type, MemRefType | TensorType) for n in positions)
    return spans_loops and has_array


@canonical
def merge_transposes(op: Transpose) -> Op | None:
    """Two transpositions of a tensor make one."""
    inner = op.input.owner
    if not isinstance(inner, Transpose):
        return None
    return Transpose(inner.input, op.init, [inner.permutation[axis] for axis in op.permutation])
