"""Arrays that a loop only accumulates into, as in `total += row` and `counts[bins[i]] += 1`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dialects import linalg, memref, scf
from dialects.analysis.accesses import buffers, view_chain
from dialects.analysis.aliasing import Aliases
from dialects.analysis.chains import Kind, UseChain
from dialects.analysis.overlap import item_size
from dialects.analysis.reductions import LoopReduction
from ir.analysis.effects import only_reads
from ir.core import Op, Value, used_from_above
from ir.types import MemRefType

VIEWS = (memref.SubView, memref.Cast, memref.Transpose, memref.ExpandShape, memref.CollapseShape)
"""The views that mean the same of an array with other strides."""


class ArrayReduction(NamedTuple):
    array: Value
    """It is from before the loop, which reaches its memory only through it and its views."""
    axes: list[int]
    """The order of the axes of a contiguous array that can stand for it."""
    reduction: LoopReduction


def array_reduction(
    loop: scf.For, buffer: Value, aliases: Aliases, is_vouched: bool
) -> ArrayReduction | None:
    """With `is_vouched`, arrays that come from different places are taken not to overlap."""
    outer = [
        value
        for value in buffers(used_from_above(loop))
        if aliases.may_conflict(value, buffer)
        and not (is_vouched and aliases.roots(value).isdisjoint(aliases.roots(buffer)))
    ]
    if not outer or (aliases.may_overlap_itself(buffer) and not is_vouched):
        return None
    kinds = set(_updates(loop, outer))
    if len(kinds) != 1 or (kind := kinds.pop()) is None:
        return None
    for array in view_chain(outer[0], VIEWS):
        is_common = all(array in view_chain(value, VIEWS) for value in outer)
        if is_common and (axes := _contiguous_order(array)) is not None:
            return ArrayReduction(array, axes, LoopReduction(kind))
    return None


def _contiguous_order(array: Value) -> list[int] | None:
    type = array.type
    if not isinstance(type, MemRefType) or not type.is_strided or not item_size(type.element):
        return None
    strides, offset = type.strides_and_offset()
    for axes in ([*range(type.rank)], [*reversed(range(type.rank))]):
        contiguous = MemRefType(tuple(type.shape[axis] for axis in axes), type.element)
        pairs = zip(axes, contiguous.strides_and_offset()[0], strict=True)
        if not offset and all(strides[axis] in (None, stride) for axis, stride in pairs):
            return axes
    return None


def _updates(loop: scf.For, views: list[Value]) -> Iterator[Kind | None]:
    """How the loop updates these views and those of them. None stands for any other use."""
    pending = list(views)
    users: dict[Op, None] = {}
    for view in pending:
        for op in filter(loop.contains, view.users):
            if isinstance(op, VIEWS):
                pending.append(op.result)
            elif not isinstance(op, memref.Dim):
                users[op] = None
    stores = {op: 0 for op in users if isinstance(op, memref.Store)}
    for op in users:
        if isinstance(op, memref.Load):
            yield _scalar_update(loop, op, stores)
        elif isinstance(op, linalg.Generic):
            yield _elementwise_update(op, pending)
        elif not isinstance(op, memref.Store):
            yield None
    if any(count != 1 for count in stores.values()):
        yield None


def _scalar_update(
    loop: scf.For, load: memref.Load, stores: dict[memref.Store, int]
) -> Kind | None:
    """Counts in `stores` those that put this load's element back."""
    same = [op for op in stores if op.operands[1:] == load.operands]
    chain = UseChain([load.result], lambda op, _: op in same)
    guarded = set()
    for store in same:
        choice = store.parent_op
        if store.value in chain.values:
            stores[store] += 1
        elif isinstance(choice, scf.If) and not choice.results and _only_stores(choice, store):
            holds = store.parent is choice.then_region.entry
            if chain.note_order(choice.condition, holds, load.result, store.value):
                stores[store] += 1
                guarded.add(choice)
    # In a later iteration, the same indices name another element.
    is_carried = any(
        user is load.parent.last for v in chain.values for user in v.users if load.parent
    )
    return None if is_carried else _kind(chain, loop, guarded)


def _only_stores(choice: scf.If, store: Op) -> bool:
    return all(op is store or only_reads(op) for op in choice.children())


def _elementwise_update(op: linalg.Generic, views: list[Value]) -> Kind | None:
    places = [place for place, operand in enumerate(op.operands) if operand in views]
    output = places[-1] - len(op.inputs)
    is_one = len({(op.operands[place], op.indexing_maps[place]) for place in places}) == 1
    if not is_one or output < 0 or any(place >= len(op.inputs) for place in places[:-1]):
        return None
    chain = UseChain([op.body.arguments[p] for p in places], lambda use, _: use is op.body.last)
    is_in_chain = [value in chain.values for value in op.yielded]
    return _kind(chain, op, set()) if is_in_chain[output] and sum(is_in_chain) == 1 else None


def _kind(chain: UseChain, holder: Op, guarded: set[scf.If]) -> Kind | None:
    choices = chain.choices(holder)
    if choices is None or chain.reads or chain.overwrites or chain.is_checked:
        return None
    for op in set(choices) - guarded:
        if not only_reads(op) or not all(value in chain.values for value in op.results):
            return None
    return chain.kind
