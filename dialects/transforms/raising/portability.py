"""Replacements for the ops that are valid MLIR, but that some of its consumers cannot take."""

from __future__ import annotations

import re

from dialects import arith, complex, linalg, py, scf, tensor, ub
from dialects.arith.expr import Expr
from dialects.py.from_upstream import register_pass
from dialects.py.interfaces import build_failure
from ir import builder
from ir.core import Op, Value
from ir.passes import manager
from ir.types import ComplexType, ContainerType, TensorType, Type, VectorType, index


@register_pass("pydsl-inline-checks")
def inline_checks(root: Op) -> None:
    """Give a fixed message to each check that may run on a GPU, so that it is a `cf.assert`.

    It would otherwise be a call of a stand-in, whose name is no identifier in PTX.
    """
    for op in list(root.walk()):
        if not any(isinstance(outer, linalg.Structured | scf.Parallel) for outer in op.ancestors()):
            continue
        with builder.before(op):
            match op:
                case py.RaiseUnless(capture=None, arguments=[str(template)]):
                    condition, exception = op.condition, op.exception
                    message = re.sub(r"{{|}}|{[^{}]*}", _without_value, template)
                case py.RaiseUnless():
                    condition = op.condition
                    exception = op.exception if op.capture is None else "RuntimeError"
                    message = op.exception
                case py.CheckIndex():
                    condition = Expr(op.position).compare("ult", op.extent).value
                    exception, message = "IndexError", "index out of bounds"
                case py.CheckOverflow():
                    condition = (~Expr(build_failure(op))).value
                    exception, message = "OverflowError", "int too large"
                case _:
                    continue
            py.raise_unless(condition, exception, message)
        op.erase()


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
