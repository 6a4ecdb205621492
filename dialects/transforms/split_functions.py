"""`pydsl-split-functions`: cut very long functions into parts.

LLVM's time grows much faster than the size of a function, and in step with their number.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from dialects import func, memref, scf
from dialects.py.attributes import PARALLEL
from dialects.py.from_upstream import register_pass
from ir import builder
from ir.core import Block, Op, Value, used_from_above
from ir.symbols import symbols_of
from ir.traits import CONSTANT, TERMINATOR
from ir.types import FunctionType


@register_pass("pydsl-split-functions")
def split_functions(module: Op, *, size: int = 400) -> None:
    """Move runs of about `size` ops out of each block that holds several times as many."""
    taken = set(symbols_of(module))
    for function in module.find(func.Func):
        weights: dict[Op, int] = {}
        for op in function.walk_post():
            weights[op] = 1 + sum(weights[child] for child in op.children())
        numbered = (f"{function.sym_name}.part{number}" for number in itertools.count())
        names = (name for name in numbered if name not in taken)
        pending: list[Op] = [function] if weights[function] > 3 * size else []
        while pending:
            for block in [block for region in pending.pop().regions for block in region.blocks]:
                pending += [op for op in block if weights[op] > 3 * size and _may_be_split(op)]
                for run in list(_runs(block, weights, size)):
                    _outline(run, function, next(names))


def _may_be_split(op: Op) -> bool:
    """A parallel loop stays whole, so that its reductions can still be recognised."""
    return isinstance(op, scf.For | scf.If | scf.While) and PARALLEL not in op.attributes


def _runs(block: Block, weights: dict[Op, int], size: int) -> Iterator[list[Op]]:
    run: list[Op] = []
    weight = 0
    for op in block:
        if op.traits & CONSTANT:
            continue
        # A stack buffer would not outlive the part.
        stays = op.traits & TERMINATOR or weights[op] > 3 * size or op.find(memref.Alloca)
        if not stays:
            run.append(op)
            weight += weights[op]
        if stays or weight >= size:
            if 2 * weight >= size:
                yield run
            run, weight = [], 0


def _outline(run: list[Op], function: func.Func, name: str) -> None:
    inside = {inner for op in run for inner in op.walk()}
    used = dict.fromkeys(value for op in run for value in (*op.operands, *used_from_above(op)))
    outer = [value for value in used if value.owner not in inside]
    inputs = [value for value in outer if not _is_constant(value)]
    outputs = [r for op in run for r in op.results if not inside.issuperset(r.users)]
    type = FunctionType(tuple(v.type for v in inputs), tuple(v.type for v in outputs))
    with builder.before(run[-1]):
        call = func.Call(name, inputs, type.results)
    for old, new in zip(outputs, call.results, strict=True):
        old.replace_uses(new, lambda user: user not in inside)
    with builder.after(function):
        part = func.Func(name, type, "private", no_inline=True)
    with builder.at_end(part.body.entry, run[0].location):
        local = dict(zip(inputs, part.arguments, strict=True))
        for value in filter(_is_constant, outer):
            assert isinstance(value.owner, Op)
            local[value] = builder.insert(value.owner.clone()).result
        for op in run:
            builder.insert(op.detach())
        func.Return(outputs)
    for op in inside:
        op.set_operands(local.get(value, value) for value in op.operands)


def _is_constant(value: Value) -> bool:
    return isinstance(value.owner, Op) and value.owner.has(CONSTANT)
