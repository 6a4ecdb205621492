"""Which heap allocations are left, which loops use threads, and which calls go out."""

from __future__ import annotations

from collections.abc import Iterator

from dialects import func, memref, py, scf
from dialects.analysis.accesses import buffers
from dialects.analysis.aliasing import Aliases
from dialects.analysis.calls import foreign_calls
from dialects.py.attributes import FORK, IN_ORDER
from ir.attributes import StringAttr
from ir.core import Op
from ir.symbols import symbols_of
from pydsl.explorer.notes import Note
from pydsl.explorer.origins import is_cold, loops_around


def notes_on_allocations(module: Op, entry: str) -> Iterator[Note]:
    aliases = Aliases(module)
    returned = {
        root
        for op in symbols_of(module)[entry].find(func.Return)
        for value in buffers(op.values)
        for root in aliases.roots(value)
    }
    tasks = {call.callee for call in _forks(module)}
    for function in module.find(func.Func):
        for op in function.find(memref.Alloc):
            if is_cold(op) or _backs_up_the_stack(op, aliases):
                continue
            what = "the result" if op in returned else "a temporary"
            if loops_around(op):
                yield Note(op.location, "buffers", f"allocates {what} in the loop", "cost")
            elif function.sym_name in tasks:
                yield Note(op.location, "buffers", f"allocates {what} for each task")
            else:
                yield Note(op.location, "buffers", f"allocates {what} on the heap")


def _backs_up_the_stack(op: memref.Alloc, aliases: Aliases) -> bool:
    """Whether it is only for when a stack buffer is too small, as a remark has said already."""
    choice = op.parent_op
    if not isinstance(choice, scf.If):
        return False
    options = [aliases.roots(result) for result in buffers(choice.results)]
    return any(
        op in roots and any(isinstance(root, memref.Alloca) for root in roots) for roots in options
    )


def notes_on_callouts(module: Op) -> Iterator[Note]:
    for call, name in foreign_calls(module):
        yield Note(call.location, "calls", f"calls `{name}` through a C function pointer")
    for op in module.find(py.Call):
        yield Note(op.location, "calls", f"calls `{op.function}` in Python, with the GIL", "cost")


def notes_on_threads(module: Op, is_threaded: bool) -> Iterator[Note]:
    for call in _forks(module):
        if is_threaded:
            yield Note(call.location, "threads", "runs on threads", "gain")
        else:
            yield Note(call.location, "threads", "runs in order, since `threads=1`")
    for op in module.walk():
        reason = op.attributes.get(IN_ORDER)
        if isinstance(reason, StringAttr) and not is_cold(op):
            yield Note(op.location, "threads", f"runs in order, since {reason.value}", "cost")


def _forks(module: Op) -> list[func.Call]:
    return [call for call in module.find(func.Call) if FORK in call.attributes]
