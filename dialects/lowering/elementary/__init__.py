"""`math-polynomial-approximation`: elementary functions as inline code without branches."""

from __future__ import annotations

from dialects import py
from dialects.hints import LOOP_HINTS, PURE
from dialects.py.attributes import LANES
from ir.core import Op
from ir.interfaces import LoopLike
from ir.passes.manager import register_pass
from ir.types import FloatType, VectorType, bf16, element_type, f16, f32, f64

#: The ops that have an inline form. Those that are `BRANCHING` go to libm for huge arguments.
BRANCHING = frozenset({"math.sin", "math.cos", "math.tan", "arith.remf"})
APPROXIMATED = BRANCHING | {
    f"math.{name}"
    for name in (
        *("exp", "exp2", "expm1", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "cbrt"),
        *("log", "log2", "log10", "log1p", "powf", "asin", "acos", "atan", "atan2"),
    )
}


@register_pass("math-polynomial-approximation")
def approximate(module: Op, *, scalars: bool = False) -> None:
    """Expand the elementary functions of vectors. This is faster only with FMA instructions.

    With `scalars`, also those in loops that go on lanes, or that LLVM could then vectorise. In any
    one function, all ops of a kind are expanded or none is, so that a loop and its remainder give
    the same bits.
    """
    chosen = [op for top in module.children() for op in _choose(top, scalars)]
    if chosen:
        from dialects.lowering.elementary.routines import Routines

        routines = Routines(module)
        for op in chosen:
            routines.replace(op)


def _choose(function: Op, scalars: bool) -> list[Op]:
    if PURE in function.attributes:
        return []
    found = [op for op in function.walk() if op.name in APPROXIMATED and _has_form(op)]
    loops = {op.parent_op for op in found} if scalars else set()
    simple = {loop for loop in loops if loop is not None and _could_be_vectorised(loop)}
    wanted = {
        _kind(op)
        for op in found
        if isinstance(op.result.type, VectorType)
        or op.parent_op in simple
        or (scalars and any(LANES in outer.attributes for outer in op.ancestors()))
        or (scalars and op.name == "arith.remf")  # which is exact, and far quicker than libm's
    }
    return [op for op in found if _kind(op) in wanted]


def _kind(op: Op) -> object:
    return op.name, element_type(op.result.type)


def _has_form(op: Op) -> bool:
    type = op.result.type
    if isinstance(type, VectorType) and not any(type.scalable):
        type = type.element
    return type in (f16, bf16, f32, f64)


def _could_be_vectorised(loop: Op) -> bool:
    """A counted innermost loop that carries no float, and that nothing leaves or calls out of."""
    counted = LoopLike.of(loop)
    if counted is None or not counted.inductions() or LOOP_HINTS in loop.attributes:
        return False
    if any(isinstance(value.type, FloatType) for value in loop.results):
        return False
    return not any(map(_branches_or_calls, loop.children()))


def _branches_or_calls(op: Op) -> bool:
    if op.regions or op.name in BRANCHING or op.dialect in ("func", "vector"):
        return True
    return isinstance(op, py.Libm) or py.MayRaise.of(op) is not None
