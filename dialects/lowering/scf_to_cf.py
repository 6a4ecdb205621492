"""`convert-scf-to-cf`: structured control flow as blocks and branches.

Parallel loops first become nests of `scf.for`. Each block is then split at its structured ops from
the last to the first, so that no op moves twice and the time is linear.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from typing import Any

from dialects import arith, cf, scf
from dialects.hints import LIKELY, LIKELY_WEIGHTS
from dialects.scf.builders import loop_nest
from dialects.scf.common import ending
from dialects.scf.conditionals import Choice
from dialects.scf.editing import inline
from dialects.shaped.mixed import as_values
from ir import builder, traits
from ir.core import Block, Op, Region, Value
from ir.passes.manager import register_pass
from ir.types import i64


@register_pass("convert-scf-to-cf")
def convert_scf_to_cf(root: Op) -> None:
    """Lower the scf dialect to the cf dialect. Parallel loops run in order."""
    for op in list(root.walk_post()):
        if isinstance(op, scf.Parallel | scf.Forall):
            serialize(op)
    for op in root.walk():
        for region in op.regions:
            flatten(region)


def serialize(op: scf.Parallel | scf.Forall) -> None:
    """Replace a parallel loop by a nest of `scf.for`."""
    if isinstance(op, scf.Forall) and op.results:
        raise op.error("has shared outputs, so it must be bufferized before it is lowered")
    terminator = ending(op.body).detach()

    def body(variables: Sequence[Value], *carried: Value) -> list[Value]:
        anchor = scf.Yield()
        op.body.entry.inline_before(anchor, variables)
        reductions = terminator.regions if carried else ()
        pairs = zip(reductions, carried, terminator.operands, strict=True)
        combined = [inline(region, anchor, [a, b])[0] for region, a, b in pairs]
        anchor.erase()
        return combined

    with builder.before(op):
        bounds = [as_values(bound or 0 for bound in each[1:]) for each in op.inductions()]
        ranges = [(lower, upper, step) for lower, upper, step in bounds]
        results = loop_nest(ranges, op.inits if isinstance(op, scf.Parallel) else (), body)
    terminator.discard()
    op.replace(results)


def flatten(region: Region, only: Container[Op] | None = None) -> None:
    """Lower the structured ops of a region, or `only` those."""

    def is_lowered(op: Op) -> bool:
        return type(op) in _LOWERINGS and (only is None or op in only)

    done: list[Block] = []
    pending = region.blocks[::-1]
    while pending:
        block = pending.pop()
        op = next(filter(is_lowered, reversed(block)), None)
        if op is None:
            done.append(block)
            continue
        holder = region.parent
        if op.next is None or holder is None or holder.traits & traits.SINGLE_BLOCK:
            place = "here" if holder is None else f"inside '{holder.name}'"
            raise op.error(f"cannot be lowered {place}, where there can be only one block")
        rest = block.split_before(op.next)
        with builder.before(op):
            inner, results = _LOWERINGS[type(op)](op, rest)
        for old, new in zip(op.results, results, strict=True):
            new.name = new.name or old.name
        op.replace(results)
        pending += [rest, *reversed(inner), block]
    region.set_blocks(done)


Expansion = tuple[list[Block], Sequence[Value]]
"""The blocks that an op has become, and the values that stand for its results."""


def _jump_instead(terminator: Op, target: Block, values: Sequence[Value]) -> Op:
    with builder.before(terminator):
        jump = cf.Branch(target, values)
    terminator.erase()
    return jump


def _lower_for(op: scf.For, rest: Block) -> Expansion:
    terminator, body = ending(op.body), op.body.take().entry
    header = Block()
    header.set_arguments(body.arguments)
    body.set_arguments([])
    variable, *carried = header.arguments
    cf.Branch(header, [op.lower, *op.inits])
    with builder.at_end(header):
        more = arith.CmpI("ult" if op.unsigned else "slt", variable, op.upper)
        cf.CondBranch(more.result, body, rest)
    with builder.before(terminator, op.location):
        following = arith.AddI(variable, op.step, frozenset(["nuw" if op.unsigned else "nsw"]))
    back_edge = _jump_instead(terminator, header, [following.result, *terminator.operands])
    back_edge.attributes = op.attributes
    return [header, body], carried


def _lower_while(op: scf.While, rest: Block) -> Expansion:
    test, terminator = op.test, ending(op.after)
    before, after = op.before.take().entry, op.after.take().entry
    cf.Branch(before, op.inits)
    with builder.before(test):
        cf.CondBranch(test.condition, after, rest, test.values)
    passed = test.values
    test.erase()
    _jump_instead(terminator, before, terminator.operands).attributes = op.attributes
    return [before, after], passed


def _lower_choice(op: Choice, rest: Block) -> Expansion:
    entries = [region.entry if region.blocks else rest for region in op.regions]
    if isinstance(op, scf.If):
        weights = LIKELY_WEIGHTS if LIKELY in op.attributes else None
        cf.CondBranch(op.condition, entries[0], entries[1], branch_weights=weights)
    elif isinstance(op, scf.IndexSwitch):
        cases = {case: (entry, ()) for case, entry in zip(op.cases, entries[1:], strict=True)}
        cf.Switch.build(arith.IndexCast(op.flag, i64).result, (entries[0], ()), cases)
    else:
        cf.Branch(entries[0])
    for terminator in op.yields():
        _jump_instead(terminator, rest, terminator.values)
    blocks = [block for region in op.regions for block in region.take().blocks]
    return blocks, [rest.add_argument(result.type, op.location) for result in op.results]


_LOWERINGS: dict[type[Op], Callable[[Any, Block], Expansion]] = {
    scf.For: _lower_for,
    scf.While: _lower_while,
    scf.If: _lower_choice,
    scf.IndexSwitch: _lower_choice,
    scf.ExecuteRegion: _lower_choice,
}
