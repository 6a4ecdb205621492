"""`pydsl-split-functions`: cut very long functions into parts.

LLVM's time grows much faster than the size of a function, and in step with their number.
"""

from __future__ import annotations

from collections.abc import Iterator

from dialects import func, memref, py, scf
from dialects.py.attributes import PARALLEL
from dialects.py.from_upstream import register_pass
from dialects.transforms.outline import fresh_names, outline
from ir import builder
from ir.core import Block, Op
from ir.symbols import symbols_of
from ir.traits import CONSTANT, TERMINATOR


@register_pass("pydsl-split-functions")
def split_functions(module: Op, *, size: int = 400) -> None:
    """Move runs of about `size` ops out of each block that holds several times as many."""
    taken = set(symbols_of(module))
    for function in module.find(func.Func):
        weights: dict[Op, int] = {}
        for op in function.walk_post():
            weights[op] = 1 + sum(weights[child] for child in op.children())
        names = fresh_names(f"{function.sym_name}.part", taken)
        pending: list[Op] = [function] if weights[function] > 3 * size else []
        while pending:
            for block in [block for region in pending.pop().regions for block in region.blocks]:
                pending += [op for op in block if weights[op] > 3 * size and _may_be_split(op)]
                for run in list(_runs(block, weights, size)):
                    _outline(run, function, next(names))


def _may_be_split(op: Op) -> bool:
    """A parallel loop stays whole, so that its reductions can still be recognised."""
    return isinstance(op, scf.For | scf.If | scf.While) and PARALLEL not in op.attributes


def _uses_outer_slot(op: Op) -> bool:
    inside = set(op.walk())
    return any(isinstance(each, py.Exchange) and each.slot.owner not in inside for each in inside)


def _runs(block: Block, weights: dict[Op, int], size: int) -> Iterator[list[Op]]:
    run: list[Op] = []
    weight = 0
    for op in block:
        if op.traits & CONSTANT:
            continue
        # A stack buffer would not outlive the part.
        stays = op.traits & TERMINATOR or weights[op] > 3 * size or op.find(memref.Alloca)
        stays = stays or isinstance(op, py.Slot) or _uses_outer_slot(op)
        if not stays:
            run.append(op)
            weight += weights[op]
        if stays or weight >= size:
            if 2 * weight >= size:
                yield run
            run, weight = [], 0


def _outline(run: list[Op], function: func.Func, name: str) -> None:
    inside = {inner for op in run for inner in op.walk()}
    outputs = [r for op in run for r in op.results if not inside.issuperset(r.users)]
    call_site, part = builder.after(run[-1]), Block()
    with builder.at_end(part, run[0].location):
        for op in run:
            builder.insert(op.detach())
        inside.add(func.Return(outputs))
    with builder.after(function):
        inputs = outline(part, name)
    with call_site:
        call = func.Call(name, inputs, [value.type for value in outputs])
    for old, new in zip(outputs, call.results, strict=True):
        old.replace_uses(new, lambda user: user not in inside)
