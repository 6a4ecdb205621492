"""`pydsl-tensorize`: the inverse of bufferization, from memrefs to tensors."""

from __future__ import annotations

import itertools
import sys

from dialects import func, py, tensor
from dialects.analysis.accesses import buffers
from dialects.analysis.aliasing import Aliases
from dialects.analysis.calls import CallGraph
from dialects.lowering.tensorize.rewrite import (
    STALE,
    Rewriter,
    as_tensor,
    refusal,
)
from dialects.py.attributes import FOREIGN
from dialects.py.broadcast import NoTensorFormError
from dialects.shaped.mixed import known
from ir import builder
from ir.builtin import UnrealizedCast
from ir.core import Op, Value
from ir.passes.canonicalize import canonicalize
from ir.passes.inline import inline
from ir.passes.manager import register_pass
from ir.types import FunctionType

__all__ = ["as_tensor", "tensorize"]


@register_pass("pydsl-tensorize")
def tensorize(root: Op) -> None:
    """Replace memrefs by tensors. Each function also returns the arguments that it may write.

    The memrefs that a public function is given must not overlap.
    """
    for call in root.find(py.Call):
        raise refusal(f"`{call.function}`", "it runs in Python", call)
    for op in root.find(py.Try):
        raise NoTensorFormError("catching an exception has no tensor form", op.location)
    functions = CallGraph(root).functions
    aliases = Aliases(root, fresh := _returning_new_arrays(root, functions))
    written = {name: aliases.written_arguments(function) for name, function in functions.items()}
    _inline_all_but(root, [functions[name] for name in fresh if not written[name]])
    canonicalize(root)
    remaining = CallGraph(root).functions.values()
    for rewriter in [Rewriter(function, fresh, written) for function in remaining]:
        rewriter.run()
        _convert_signature(rewriter.function, sorted(written[rewriter.function.sym_name]))
    for empty in root.find(tensor.Empty):
        _list_elements(empty)
    canonicalize(root)
    for mark in root.find(UnrealizedCast):
        if STALE in mark.attributes:
            reason = "another array may see it, and how they overlap is decided at run time"
            raise refusal("this write", reason, mark)


def _returning_new_arrays(root: Op, functions: dict[str, func.Func]) -> set[str]:
    """The functions whose results are all new and apart. A recursive one is assumed to be so."""

    def holds(function: func.Func, aliases: Aliases) -> bool:
        results = [value for end in function.find(func.Return) for value in buffers(end.values)]
        roots = [each for value in results for each in aliases.roots(value)]
        return all(isinstance(each, Op) for each in roots) and len(set(roots)) == len(roots)

    fresh = set(functions)
    while True:
        aliases = Aliases(root, fresh)
        if not (wrong := {name for name in fresh if not holds(functions[name], aliases)}):
            return fresh
        fresh -= wrong


def _inline_all_but(root: Op, kept: list[func.Func]) -> None:
    """A callee cannot see how its arguments overlap, nor its caller how its results do."""
    marked = [function for function in kept if not function.no_inline]
    for function in marked:
        function.no_inline = True
    inline(root, threshold=sys.maxsize)
    for function in marked:
        function.no_inline = False


def _list_elements(empty: tensor.Empty) -> None:
    """Make a `tensor.from_elements` of a tensor whose elements are inserted one after another."""
    if not empty.type.size or not isinstance(empty.result.only_user, tensor.Insert):
        return
    last: Value = empty.result
    elements = []
    for place in itertools.product(*(range(extent or 0) for extent in empty.type.shape)):
        op = last.only_user
        if not isinstance(op, tensor.Insert) or tuple(map(known, op.indices)) != place:
            return
        elements.append(op.value)
        last = op.out
    assert op is not None
    with builder.before(op):
        op.replace([tensor.FromElements(elements, empty.type).result])


def _convert_signature(function: func.Func, written: list[int]) -> None:
    old = function.function_type
    if function.arg_attrs and any(added := [function.arg_attrs[n] for n in written]):
        function.res_attrs = [*(function.res_attrs or [{}] * len(old.results)), *added]
    elif function.res_attrs:
        function.res_attrs = [*function.res_attrs, *[{}] * len(written)]
    results = [*old.results, *(old.inputs[position] for position in written)]
    function.function_type = new = FunctionType(
        tuple(map(as_tensor, old.inputs)), tuple(map(as_tensor, results))
    )
    if new is not old:
        function.set_attribute(FOREIGN, None)  # The C function takes addresses.
