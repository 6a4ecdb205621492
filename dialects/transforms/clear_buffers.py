"""`pydsl-clear-buffers`: leave it to the allocator to zero a result that is hardly touched.

The system's fresh pages are zero already, and cost nothing until they are used. But using them
costs more than filling a buffer that is warm, so a buffer that the function goes on to pass over
keeps its fill.
"""

from __future__ import annotations

from dialects import func, linalg, memref, py, scf
from dialects.analysis.accesses import accessors, keeps_no_reference
from dialects.analysis.order import follows
from dialects.py.from_upstream import register_pass
from ir import builder
from ir.attributes import ArrayAttr, FloatAttr, IntegerAttr
from ir.core import Op
from ir.remarks import remark

SMALL = 1 << 12
"""The elements of a buffer that is known to be filled sooner than a call could clear it."""


@register_pass("pydsl-clear-buffers")
def clear_buffers(module: Op) -> None:
    """Replace the first fill of a new buffer by `py.clear`, if the buffer is returned sparse."""
    for fill in filter(is_zero_fill, module.find(linalg.Fill)):
        new = fill.outputs[0].owner
        if not isinstance(new, memref.Alloc) or new.parent is not fill.parent:
            continue
        if new.type.layout is not None or new.alignment or (new.type.size or SMALL + 1) <= SMALL:
            continue
        users = [user for user in accessors(new.result) if user is not fill]
        is_sparse = all(follows(user, fill) and _is_light(user, new) for user in users)
        if is_sparse and any(isinstance(user, func.Return) for user in users):
            remark(fill.location, "buffers", "its zeros cost nothing until used, when it is large")
            with builder.before(fill):
                py.Clear(fill.inputs[0], new.result)
            fill.erase()


def is_zero_fill(op: Op | None) -> bool:
    """Whether an op sets every bit of its output to zero."""
    match op.inputs[0].constant if isinstance(op, linalg.Fill) else None:
        case IntegerAttr(value=0) | FloatAttr(bits=0):
            return True
        case ArrayAttr(items=parts):
            return all(isinstance(part, FloatAttr) and part.bits == 0 for part in parts)
    return False


def _is_light(user: Op, new: memref.Alloc) -> bool:
    """Whether an op runs in fewer loops than it takes to pass over a buffer."""
    if isinstance(user, func.Return):
        return True
    around = [op for op in (user, *user.ancestors()) if not op.contains(new.result)]
    depth = sum(op.loop_count for op in around if isinstance(op, linalg.Structured))
    depth += sum(op.dialect == "scf" and not isinstance(op, scf.If) for op in around)
    is_known = keeps_no_reference(user) and not isinstance(user, func.Call | memref.Copy)
    return is_known and depth < new.type.rank
