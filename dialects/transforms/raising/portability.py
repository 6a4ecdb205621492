"""Replacements for the ops that are valid MLIR, but that some of its consumers cannot take."""

from __future__ import annotations

import re

from dialects import arith, cf, complex, linalg, py, scf, tensor, ub
from dialects.arith.expr import Expr
from dialects.py.checks import CheckOp
from dialects.py.from_upstream import register_pass
from dialects.py.interfaces import build_failure
from dialects.scf.builders import when
from ir import builder
from ir.core import Op, Value
from ir.passes import manager
from ir.types import ComplexType, ContainerType, TensorType, Type, VectorType, i1, index


@register_pass("pydsl-inline-checks")
def inline_checks(root: Op) -> None:
    """Give each check that may run on a GPU a fixed message, so that it becomes a `cf.assert`.

    It would otherwise be a call of a stand-in, whose name is no identifier in PTX.
    """
    for op in root.find(CheckOp):
        if _may_run_on_gpu(op):
            with builder.before(op):
                py.raise_unless((~Expr(build_failure(op))).value, *_fixed_report(op))
            op.erase()


@manager.register_pass("pydsl-guard-asserts")
def guard_asserts(root: Op) -> None:
    """Put each `cf.assert` that may run on a GPU under an `scf.if`.

    Upstream's `convert-parallel-loops-to-gpu` passes over a loop that holds one directly.
    """
    for op in filter(_may_run_on_gpu, root.find(cf.Assert)):
        with builder.before(op), when(~Expr(op.condition)):
            cf.Assert(arith.constant(False, i1), op.message)
        op.erase()


def _may_run_on_gpu(op: Op) -> bool:
    return any(isinstance(outer, linalg.Structured | scf.Parallel) for outer in op.ancestors())


def _fixed_report(check: CheckOp) -> tuple[str, str]:
    """A builtin exception, and a message without run-time values."""
    match check:
        case py.RaiseUnless(capture=None, arguments=[str(template)]):
            return check.exception, re.sub(r"{{|}}|{[^{}]*}", _without_value, template)
        case py.RaiseUnless():
            return check.exception if check.capture is None else "RuntimeError", check.exception
        case py.CheckIndex():
            return "IndexError", "index out of bounds"
    return "OverflowError", "int too large"


def _without_value(field: re.Match[str]) -> str:
    return {"{{": "{", "}}": "}"}.get(field[0], "?")


@manager.register_pass("pydsl-replace-poison")
def replace_poison(root: Op) -> None:
    """Replace each `ub.poison` by a zero or an empty tensor. One that is a memref stays."""
    for op in root.find(ub.Poison):
        if isinstance(op.type, TensorType | VectorType) or not isinstance(op.type, ContainerType):
            with builder.before(op):
                op.replace([_any_value(op.type)])


def _any_value(type: Type) -> Value:
    if isinstance(type, TensorType):
        sizes = [arith.constant(0, index) if n is None else n for n in type.shape]
        return tensor.empty(sizes, type.element)
    return complex.constant(0j, type) if isinstance(type, ComplexType) else arith.constant(0, type)
