"""Finding the ops that update one array again and again, unseen by the rest of their loops."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dialects import linalg, py, scf
from dialects.analysis.accesses import buffers, is_buffer, origin, view_chain
from dialects.analysis.invariance import ops_to_hoist
from dialects.analysis.overlap import item_size
from dialects.transforms.fusion.code_motion import Motion
from dialects.transforms.fusion.locality.carried import Carried, carried_array
from dialects.transforms.fusion.locality.layouts import in_memory_order, is_small
from dialects.transforms.fusion.nests import OpNest, is_same_element
from ir import traits
from ir.core import Op, Value, used_from_above
from ir.types import index

MAX_OPS = 8
"""The most structured ops in a loop that is looked into."""

_CONTROL = (scf.For, scf.While, scf.If)


@dataclass
class Update:
    """An elementwise op, and the outermost loop in which nothing else touches its outputs."""

    nest: OpNest
    olds: dict[Value, Value]
    """The inputs that are outputs too, each with its output."""
    loop: Op
    checks: list[Op]
    """The checks in the loop after whose failure the outputs can still be seen."""
    carried: Carried | None
    """If the output is new each time, the array that it replaces."""


def match_update(op: linalg.Structured, motion: Motion) -> Update | None:
    nest = OpNest.of(op)
    if nest is None or not nest.is_parallel or nest.inside.events or is_small(nest):
        return None
    if any(is_buffer(read.operand.buffer) and not nest.uses(read) for read in nest.reads):
        return None
    ordered, olds = in_memory_order(nest), _olds(nest, motion)
    carried: dict[Op, Carried] = {each.loop: each for each in carried_array(nest)}
    if ordered is None or olds is None:
        return None
    olds |= {each.operand: op.outputs[0] for each in carried.values()}
    if not olds and not any(write.old.is_used for write in nest.writes):
        return None
    sources = [buffer for buffer in nest.input_effects().reads if buffer not in olds]
    outputs = [] if carried else list(op.outputs)
    found, checks = None, []
    for holder, others in _surroundings(op):
        if not _is_recordable(op, holder, sources) or ops_to_hoist(outputs, holder) is None:
            break
        for other in others:
            work = motion.effects(other)
            if work.is_unknown or motion.any_overlap(outputs, [*work.reads, *work.writes]):
                return found
            if motion.any_overlap(sources, work.writes):
                return found
            if work.events and not motion.are_local(outputs):
                noticed = [x for x in other.walk() if not x.regions and motion.effects(x).events]
                if not all(_is_plain_check(x, holder) for x in noticed):
                    return found
                checks += noticed
        repeats = not isinstance(holder, scf.If) and getattr(holder, "trip_count", 2) not in (0, 1)
        if repeats and (not carried or holder in carried):
            found = Update(ordered, olds, holder, list(checks), carried.get(holder))
    return found


def _is_plain_check(op: Op, holder: Op) -> bool:
    """Whether an op is a check, in a place from which the queue can be flushed."""
    between = itertools.takewhile(lambda outer: outer is not holder, op.ancestors())
    return py.Check.of(op) is not None and all(isinstance(x, _CONTROL) for x in between)


def _olds(nest: OpNest, motion: Motion) -> dict[Value, Value] | None:
    """Which inputs are outputs too. None unless each point has its elements to itself."""
    found = {}
    for write in nest.writes:
        target = write.operand
        others = [other.operand.buffer for other in nest.writes if other is not write]
        if not nest.spans(target) or motion.may_overlap_itself(target.buffer):
            return None
        if motion.any_overlap([target.buffer], [*others, *nest.inside.reads]):
            return None
        for source in (read.operand for read in nest.loads):
            if motion.may_overlap(target.buffer, source.buffer):
                if source.loops != target.loops or not is_same_element(
                    motion, nest, target, source
                ):
                    return None
                found[source.buffer] = target.buffer
    return found


def _surroundings(op: Op) -> Iterator[tuple[Op, list[Op]]]:
    """Each loop or branch around an op, with the ops that it adds to those further in."""
    for holder in op.ancestors():
        if not isinstance(holder, _CONTROL):
            return
        if len(holder.find(linalg.Structured)) > MAX_OPS:
            return
        others = (x for x in holder.children() if x is not op)
        yield holder, [x for x in others if not x.traits & (traits.NO_EFFECTS | traits.TERMINATOR)]
        op = holder


def _is_recordable(op: Op, loop: Op, sources: Sequence[Value]) -> bool:
    """Whether the op can be rebuilt outside a loop, from numbers that a table can hold."""
    if any(loop.contains(origin(x)) for x in (*sources, *buffers(used_from_above(op)))):
        return False
    return all(x.type is index or item_size(x.type) for x in varying(op, loop, sources)[1])


def varying(op: Op, loop: Op, sources: Sequence[Value]) -> tuple[list[Op], list[Value]]:
    """The views that a loop makes for an op, in order, and the scalars that it computes."""
    used = [*sources, *(x for x in op.operands if not is_buffer(x)), *used_from_above(op)]
    chains = (reversed([*view_chain(buffer)]) for buffer in buffers(used))
    owners = (view.owner for chain in chains for view in chain if loop.contains(view))
    views = [owner for owner in dict.fromkeys(owners) if isinstance(owner, Op)]
    used += [value for view in views for value in view.operands]
    return views, [x for x in dict.fromkeys(used) if loop.contains(x) and not is_buffer(x)]
