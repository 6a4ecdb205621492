"""What each op does with the tensors that it takes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dialects import func, linalg, scf, tensor
from ir.analysis.dominance import reverse_post_order
from ir.core import Block, Op, Region, Value
from ir.interfaces import RegionBranch
from ir.types import TensorType, Type, UnrankedTensorType

# These go by name, so that bufferizing loads only the dialects that a module uses.
MASK = "vector.mask"
TO_TENSOR = "bufferization.to_tensor"
TO_BUFFER = "bufferization.to_buffer"
MATERIALIZE = "bufferization.materialize_in_destination"
READERS = frozenset(["vector.transfer_read", "vector.gather", MATERIALIZE])
_DESTINATION_FIELDS = {
    "linalg.softmax": "output",
    "tensor.insert": "dest",
    "tensor.insert_slice": "dest",
    "vector.scatter": "base",
    "vector.transfer_write": "base",
}


def is_tensor(subject: Value | Type) -> bool:
    type = subject.type if isinstance(subject, Value) else subject
    return isinstance(type, TensorType | UnrankedTensorType)


def tensors_among(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if is_tensor(value)]


def tensor_positions(op: Op) -> list[int]:
    return [position for position, value in enumerate(op.operands) if is_tensor(value)]


def mentions_tensors(op: Op) -> bool:
    if isinstance(op, func.Func):
        return any(map(is_tensor, (*op.function_type.inputs, *op.function_type.results)))
    return any(map(is_tensor, op.operands + op.results))


def destinations(op: Op) -> Sequence[int]:
    """The positions of an op's destination operands, which its results update."""
    if isinstance(op, linalg.Structured | scf.Forall):
        return range(len(op.operands) - len(op.results), len(op.operands))
    if op.name in _DESTINATION_FIELDS and op.results:
        name = _DESTINATION_FIELDS[op.name]
        return [field.span(op)[0] for field in op.definition.operands if field.name == name]
    return ()


def needs_contents(op: Op, position: int) -> bool:
    """Whether the elements of an operand can affect the op's results."""
    source = op.operands[position].owner
    while isinstance(source, tensor.ExtractSlice | tensor.Cast):
        source = source.source.owner
    if isinstance(source, tensor.Empty):
        return False
    if isinstance(op, linalg.Structured):
        return op.reads(position) or not op.indexing_maps[position].is_permutation
    return True


def repeats(op: Op) -> bool:
    """Whether an op may run its regions more than once, as a loop does."""
    branching = RegionBranch.of(op)
    if branching is None:
        return op.name != MASK
    return any(flow.source and flow.target for flow in branching.flows())


def exits(op: Op) -> list[Op]:
    """The terminators that leave an op's regions."""
    ends = (block.terminator for region in op.regions for block in region.blocks)
    return [end for end in ends if end is not None and not end.successors]


def definitions_first(region: Region) -> list[Block]:
    return list(reverse_post_order(region)) if len(region.blocks) > 1 else region.blocks
