"""`pydsl-lower-try`: make each way in which an exception travels an edge between blocks.

After every op that may raise in a `py.try` comes a branch to the region's *landing pad*. In a
function that can be called from there, it leads to a block that passes the exception on. The
ownership pass then releases buffers on these edges as on any other, so catching leaks nothing.
"""

from __future__ import annotations

from dialects import arith, cf, func, py, ub
from dialects.analysis.calls import CallGraph
from dialects.hints import LIKELY_WEIGHTS, PURE
from dialects.py.attributes import CAUGHT
from dialects.py.from_upstream import register_pass
from ir import builder
from ir.attributes import UNIT
from ir.builtin import Module
from ir.core import Block, Region
from ir.support.deep import deep
from ir.types import i1


@register_pass("pydsl-lower-try")
def lower_try(module: Module) -> None:
    """Replace each `py.try` by branches. Loops and conditionals must be branches already."""
    graph = CallGraph(module)
    called = {call.callee for op in module.find(py.Try) for call in op.find(func.Call)}
    under_try = graph.reachable_from(called | graph.escaping)
    for name, function in graph.functions.items():
        exits = []
        if name in under_try and PURE not in function.attributes:
            exits.append(Block())
            with builder.at_end(exits[0], function.location):
                py.Resume()
                ub.Unreachable()
        function.body.set_blocks([*_with_edges(function.body, *exits), *exits])


@deep
def _with_edges(region: Region, landing: Block | None = None) -> list[Block]:
    """The blocks that a region becomes. Each is split from its end, so no op moves twice."""
    blocks = []
    for block in region.blocks:
        later: list[Block] = []
        for op in list(reversed(block))[1:]:
            assert op.next is not None
            if isinstance(op, py.Try):
                rest = block.split_before(op.next)
                later += [rest, *reversed(_expand(op, rest))]
            elif landing is not None and py.may_fail(op):
                later.append(rest := block.split_before(op.next))
                op.set_attribute(CAUGHT, UNIT)
                with builder.after(op):
                    weights = LIKELY_WEIGHTS[::-1]
                    cf.CondBranch(py.Failed().result, landing, rest, branch_weights=weights)
        blocks += [block, *reversed(later)]
    return blocks


def _expand(op: py.Try, rest: Block) -> list[Block]:
    landing = Block()
    with builder.at_end(landing, op.location):
        undefined = [ub.Poison(value.type).result for value in op.values]
        cf.Branch(rest, [arith.constant(True, i1), py.Catch().result, *undefined])
    for end in op.yields():
        with builder.before(end):
            nothing = ub.Poison(py.EXCEPTION).result
            cf.Branch(rest, [arith.constant(False, i1), nothing, *end.values])
        end.erase()
    blocks = _with_edges(op.body.take(), landing)
    with builder.before(op):
        cf.Branch(blocks[0])
    op.replace([rest.add_argument(value.type, op.location) for value in op.results])
    return [*blocks, landing]
