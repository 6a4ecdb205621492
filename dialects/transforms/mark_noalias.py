"""`pydsl-mark-noalias`: tell LLVM which memref arguments no other argument can interfere with."""

from __future__ import annotations

from collections.abc import Iterable

from dialects import func, py
from dialects.analysis.accesses import buffers
from dialects.analysis.aliasing import Aliases
from dialects.analysis.calls import CallGraph
from dialects.hints import NOALIAS
from dialects.py.attributes import DISJOINT
from dialects.py.from_upstream import register_pass
from ir.attributes import UNIT
from ir.core import BlockArgument, Op, Value


@register_pass("pydsl-mark-noalias")
def mark_noalias(module: Op) -> None:
    """Mark the arguments of a disjoint function, and those that every call keeps apart."""
    graph, aliases = CallGraph(module), Aliases(module)
    for name in graph.callers_first:
        function = graph.functions[name]
        arguments = buffers(function.arguments)
        if DISJOINT in function.attributes:
            _mark(function, arguments)
        elif arguments and function.sym_visibility == "private" and name not in graph.escaping:
            written = aliases.written_arguments(function)
            for call in graph.calls[name]:
                arguments = [a for a in arguments if _is_apart(call, a.index, written, aliases)]
            _mark(function, arguments)


def _is_apart(call: Op, position: int, written: set[int], aliases: Aliases) -> bool:
    passed = call.operands[position]
    # The callee can reach a global without any argument.
    if not all(isinstance(root, Op | BlockArgument) for root in aliases.roots(passed)):
        return False
    if aliases.boxes_arrays and any(map(py.is_box, call.operands)):
        return False
    others = [
        operand
        for index, operand in enumerate(call.operands)
        if index != position and (position in written or index in written)
    ]
    return not any(aliases.may_conflict(passed, other) for other in buffers(others))


def _mark(function: func.Func, arguments: Iterable[Value]) -> None:
    attributes = [dict(given) for given in function.arg_attrs or [{}] * len(function.arguments)]
    for argument in arguments:
        attributes[argument.index][NOALIAS] = UNIT
    if any(attributes):
        function.arg_attrs = attributes
