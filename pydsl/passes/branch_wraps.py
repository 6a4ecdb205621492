"""`pydsl-branch-wraps`: let one comparison stand for both an index's wrap and its check.

An index that comes from data, as in `counts[keys[i]]`, keeps both in its loop. Nearly always it is
in bounds and not negative, which one unsigned comparison shows, and then the load need not wait
for the wrap.
"""

from __future__ import annotations

from dialects import py, scf
from dialects.analysis.order import follows
from dialects.arith.expr import Expr
from dialects.hints import LIKELY
from dialects.py.attributes import COLD
from dialects.py.from_upstream import register_pass
from ir import builder
from ir.attributes import UNIT
from ir.core import Op, Value


@register_pass("pydsl-branch-wraps")
def branch_wraps(root: Op) -> None:
    """In loops, wrap and check an index only if it is not plainly in bounds."""
    checked: set[tuple[Value, ...]] = set()
    for check in root.find(py.CheckIndex):
        position, extent = check.operands
        if check.operands in checked:
            check.erase()
        elif isinstance(wrap := position.owner, py.WrapIndex) and _is_hot(check):
            checked.add((_branch(check, wrap.position), extent))


def _is_hot(op: Op) -> bool:
    loops = [outer for outer in op.ancestors() if isinstance(outer, scf.For | scf.While)]
    return bool(loops) and COLD not in loops[0].attributes


def _branch(check: Op, given: Value) -> Value:
    """Move a check into a branch, and give the index that all that follows it now uses."""
    position, extent = check.operands

    def checked() -> Value:
        builder.insert(check.detach())
        return position

    with builder.after(check):
        is_in_bounds = Expr(given).compare("ult", extent)
        chosen: Value = scf.if_else(
            is_in_bounds, lambda: given, checked, attributes={LIKELY: UNIT}
        )[0]
    choice = chosen.owner
    assert isinstance(choice, Op)
    position.replace_uses(chosen, lambda user: follows(user, choice))
    return chosen
