"""`pydsl-branch-wraps`: let one comparison stand for both an index's wrap and its check.

An index that comes from data, as in `counts[keys[i]]`, keeps both in its loop. Nearly always it is
in bounds and not negative, which one unsigned comparison shows, and then the load need not wait
for the wrap.
"""

from __future__ import annotations

from dialects import arith, py, scf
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
    with builder.before(check):
        choice = scf.If(arith.CmpI("ult", given, extent).result, [position.type])
    choice.set_attribute(LIKELY, UNIT)
    with builder.at_end(choice.regions[0].entry, check.location):
        scf.Yield([given])
    with builder.at_end(choice.regions[1].entry, check.location):
        builder.insert(check.detach())
        scf.Yield([position])
    position.replace_uses(choice.result, lambda user: _follows(user, choice))
    return choice.result


def _follows(op: Op, earlier: Op) -> bool:
    beside = (outer for outer in (op, *op.ancestors()) if outer.parent is earlier.parent)
    return any(map(earlier.is_before, beside))
