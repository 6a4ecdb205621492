"""`linalg-fuse-elementwise-ops`: compute an elementwise op's elements inside its one consumer.

Memrefs are left to `producers`. Tensors need none of its analysis, since nothing can alias them.
"""

from __future__ import annotations

from typing import Any

from dialects import linalg
from dialects.analysis.cost import total_cost
from dialects.linalg.families import Elementwise
from dialects.linalg.generalize import generalize
from dialects.linalg.named import Pointwise
from dialects.lowering.affine_exprs import expand
from dialects.py.from_upstream import register_pass
from dialects.transforms.fusion.code_motion import Motion
from dialects.transforms.fusion.nests import FUSIBLE, MAX_BODY, MAX_OPERANDS, blocks_of, counter
from dialects.transforms.fusion.producers import CHEAP, fuse_expressions
from ir import builder
from ir.affine import AffineDim, AffineMap
from ir.analysis.effects import has_no_effects
from ir.core import BlockArgument, Op, Value

_KINDS = (*FUSIBLE, Pointwise, Elementwise)


@register_pass("linalg-fuse-elementwise-ops")
def fuse_elementwise(root: Op) -> None:
    """Fuse each elementwise op into its only consumer, unless that would repeat real work."""
    for op in reversed(root.find(linalg.Structured)):
        if op.parent is not None and op.on_tensors and isinstance(op, _KINDS):
            while (fused := _fuse_one(op)) is not None:
                op = fused
    motion = Motion(root)
    for block in blocks_of(root):
        fuse_expressions(block, motion)


def _fuse_one(consumer: linalg.Structured) -> linalg.Generic | None:
    pairs = list(zip(consumer.operands, consumer.indexing_maps, strict=True))
    for value, map in pairs[: len(consumer.inputs)]:
        producer = value.owner
        if not isinstance(producer, _KINDS) or not _can_fuse(producer, consumer):
            continue
        stored = producer.output_maps[0].inverse_permutation()
        is_read_once = all(m is map for v, m in pairs if v is value)
        is_repeated = not map.is_permutation and total_cost(list(producer.body)[:-1]) > CHEAP
        if stored is None or not is_read_once or is_repeated or value in consumer.outputs:
            continue
        point = stored.compose(map)
        maps = [each.compose(point) for each in producer.indexing_maps]
        if all(_keeps_extents(*pair) for pair in zip(producer.indexing_maps, maps, strict=True)):
            return _fuse(producer, generalize(consumer), point, maps)
    return None


def _can_fuse(producer: linalg.Structured, consumer: linalg.Structured) -> bool:
    return (
        producer.parent is consumer.parent
        and producer.is_parallel
        and len(producer.results) == 1
        and producer.output_maps[0].is_permutation
        and all(user is consumer for user in producer.result.users)
        and has_no_effects(producer)
        and len(producer.operands) + len(consumer.operands) <= MAX_OPERANDS
        and len([*producer.body, *consumer.body]) <= MAX_BODY
    )


def _keeps_extents(old: AffineMap, new: AffineMap) -> bool:
    """An index that simplifies to one loop would wrongly give that loop its extent."""
    pairs = zip(old.results, new.results, strict=True)
    return all(isinstance(a, AffineDim) or not isinstance(b, AffineDim) for a, b in pairs)


def _fuse(
    producer: linalg.Structured, consumer: linalg.Generic, point: AffineMap, maps: list[AffineMap]
) -> linalg.Generic:
    """`point` gives the producer's loop indices from the consumer's, and `maps` its elements."""
    body = consumer.body
    own = zip(consumer.inputs, consumer.input_maps, body.arguments, strict=False)
    reads: dict[tuple[Value, AffineMap], BlockArgument] = {}
    for value, map, argument in own:
        argument.replace_uses(reads.setdefault((value, map), argument))
    outputs, output_maps = consumer.output_arguments, consumer.output_maps
    (element,) = [reads.pop(key) for key in list(reads) if key[0] is producer.result]
    mapping: dict[Any, Any] = {}
    for value, map, argument in zip(producer.operands, maps, producer.body.arguments, strict=True):
        indexed = {e for m in (*output_maps, *(m for _, m in reads)) for e in m.results}
        gives_extent = any(isinstance(e, AffineDim) and e not in indexed for e in map.results)
        if (argument.is_used or gives_extent) and (value, map) not in reads:
            reads[value, map] = body.add_argument(argument.type)
        mapping[argument] = reads.get((value, map))
    with builder.at_start(body, producer.location):
        for op in list(producer.body)[:-1]:
            if isinstance(op, linalg.Index):
                mapping[op.result] = _index(point, op.dim)
            else:
                builder.insert(op.clone(mapping))
    element.replace_uses(mapping.get(producer.yielded[0], producer.yielded[0]))
    body.set_arguments([*reads.values(), *outputs])
    consumer.inputs = [value for value, _ in reads]
    consumer.indexing_maps = [*(map for _, map in reads), *output_maps]
    producer.erase()
    return consumer


def _index(point: AffineMap, loop: int) -> Value:
    """Build one of the producer's loop indices."""
    expr = point.results[loop]
    if isinstance(expr, AffineDim):
        return counter(expr.position)
    counters = [counter(n) for n in range(point.dim_count)]
    return expand(expr, counters)
