"""Complex numbers as pairs of floats, since there are no vectors of them."""

from __future__ import annotations

from dialects import complex, memref, scf
from dialects.arith.expr import Expr
from dialects.scf.common import ending
from dialects.scf.editing import add_result
from dialects.transforms import simd
from dialects.transforms.vectorize.body import expand_complex, part_types, parts_of
from ir import builder
from ir.builtin import UnrealizedCast
from ir.core import Block, Value
from ir.types import ComplexType, MemRefType, element_type


def split_complex(loop: scf.For) -> None:
    """Compute on the parts of the complex numbers in a loop. Most of those are then dead."""
    for op in list(loop.body.walk()):
        if isinstance(op, scf.If | scf.For | scf.While):
            _split_flows(op)
    views: dict[Value, Value] = {}
    for op in list(loop.body.walk()):
        with builder.before(op):
            if isinstance(op, memref.Load | memref.Store):
                if _is_complex(op.memref) and not loop.contains(op.memref):
                    views[op.memref] = views.get(op.memref) or _as_floats(op.memref, loop)
                    _split_access(op, views[op.memref])
            elif (expanded := expand_complex(op)) is not None:
                op.replace([expanded])


def _is_complex(value: Value) -> bool:
    return isinstance(element_type(value.type), ComplexType)


def _split_flows(op: scf.If | scf.For | scf.While) -> None:
    """Pass the parts of each complex value beside it, and let its users take those instead."""
    flows = list(op.flows())
    senders = {op if f.source is None else ending(f.source): f.values for f in flows}
    receivers = dict.fromkeys(value for flow in flows for value in flow.into)
    for sender, values in senders.items():
        with builder.before(sender):
            parts = [
                part for v in values if isinstance(v.type, ComplexType) for part in parts_of(v)
            ]
        sender.set_operands([*sender.operands, *parts])
    for value in receivers:
        if isinstance(value.type, ComplexType):
            owner, types = value.owner, [value.type.element] * 2
            if isinstance(owner, Block):
                parts, place = (
                    [*map(owner.add_argument, types)],
                    builder.at_start(owner, op.location),
                )
            else:
                parts, place = [add_result(op, type) for type in types], builder.after(op)
            with place:
                value.replace_uses(complex.Create(*parts).result)


def _as_floats(buffer: Value, loop: scf.For) -> Value:
    """A view with one more axis, which holds the two parts."""
    with builder.before(loop):
        base, offset, sizes, strides = memref.metadata(buffer)
        [part, _] = part_types(element_type(buffer.type))
        base = UnrealizedCast([base], [MemRefType((), part)]).result
        doubled = [Expr(stride) * 2 for stride in strides]
        return simd.view(base, Expr(offset) * 2, [*map(Expr, sizes), Expr(2)], [*doubled, Expr(1)])


def _split_access(op: memref.Load | memref.Store, floats: Value) -> None:
    places = [[*op.indices, Expr(part).value] for part in (0, 1)]
    if isinstance(op, memref.Load):
        op.replace([complex.Create(*(memref.Load(floats, at).result for at in places)).result])
        return
    for part, at in zip(parts_of(op.value), places, strict=True):
        memref.Store(part, floats, at)
    op.erase()
