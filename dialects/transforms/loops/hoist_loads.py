"""`pydsl-hoist-loads`: load before a loop the elements that its subscripts and conditions rest on.

In `best[w - weights[i]]`, a test before the loop over `w` can then stand for the check. Other
invariant loads are left to LLVM.
"""

from __future__ import annotations

from collections.abc import Sequence

from dialects import arith, memref, py, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.effects import EffectSummary, summarize
from dialects.analysis.invariance import hoist_before, ops_to_hoist
from dialects.arith.casts import IntegerCast
from dialects.arith.expr import Expr
from dialects.memref.build import is_in_bounds
from dialects.py.from_upstream import register_pass
from ir import builder
from ir.core import Op, Value
from ir.types import IntegerType, index


@register_pass("pydsl-hoist-loads")
def hoist_loads(module: Op) -> None:
    """Move each load that an index depends on out of the loops that cannot change its element."""
    aliases = Aliases(module)
    effects: dict[Op, EffectSummary] = {}
    hoisted: dict[tuple[object, ...], Value] = {}

    def is_invariant(load: memref.Load, loop: Op) -> bool:
        if loop.contains(load.memref) or ops_to_hoist(load.indices, loop) is None:
            return False
        found = effects[loop] = effects.get(loop) or summarize([loop], aliases)
        return not found.is_unknown and not any(
            aliases.may_conflict(load.memref, written) for written in found.writes
        )

    loads = [op for op in module.find(memref.Load) if isinstance(op.result.type, IntegerType)]
    for load in loads:
        target = None
        for loop in load.ancestors():
            if isinstance(loop, scf.For) and is_invariant(load, loop):
                target = loop
            elif not isinstance(loop, scf.If):
                break
        if target is not None and _shifts_an_index(load.result):
            if (key := (target, *load.operands)) not in hoisted:
                hoisted[key], _ = load_before(target, load.memref, load.indices)
            load.replace([hoisted[key]])


def load_before(anchor: Op, buffer: Value, indices: Sequence[Value]) -> tuple[Value, Expr]:
    """Build a load ahead of its time. Gives the element, or 0, and whether it is in bounds."""
    hoist_before(anchor, indices)
    with builder.before(anchor):
        is_inside = is_in_bounds(indices, memref.extents(buffer))
        element = memref.type_of(buffer).element
        loaded: Value = scf.if_else(
            is_inside, lambda: memref.Load(buffer, indices), lambda: Expr(0, element)
        )[0]
    return loaded, is_inside


def _shifts_an_index(start: Value) -> bool:
    """Whether a value is added to a subscript, or compared with a loop's variable."""
    seen, pending = {start}, [start]
    while pending:
        for user in pending.pop().users:
            if isinstance(user, py.WrapIndex | py.CheckIndex) and user.operands[0].type is index:
                return True
            if isinstance(user, arith.CmpI) and any(map(_is_counter, user.operands)):
                return True
            is_step = isinstance(user, IntegerCast | arith.AddI | arith.SubI | arith.MulI)
            if is_step and user.result not in seen:
                seen.add(user.result)
                pending.append(user.result)
    return False


def _is_counter(value: Value) -> bool:
    source = value.owner.operands[0] if isinstance(value.owner, arith.IndexCast) else value
    loop = source.block and source.block.parent_op
    return isinstance(loop, scf.For) and source is loop.variable
