"""The table from op classes to the rules that lower them. A dialect's rules load on first use."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from dialects.lowering.to_llvm.values import Lowered
from ir.core import Op
from ir.rewrite import annotated_roots

if TYPE_CHECKING:
    from dialects.lowering.to_llvm.lowering import Lowering

Outcome = Lowered | Sequence[Lowered] | None
Rule = Callable[[Any, "Lowering"], Outcome]
R = TypeVar("R", bound=Rule)

RULES: dict[type, Rule] = {}

_MODULES = {
    "arith": ("arithmetic",),
    "builtin": ("foreign",),
    "cf": ("control",),
    "complex": ("complex_numbers",),
    "func": ("control",),
    "llvm": ("foreign",),
    "math": ("functions",),
    "memref": ("buffers", "views", "atomics"),
    "ub": ("control",),
    "vector": ("lanes", "vector_memory", "vector_arithmetic"),
}


def rule(function: R) -> R:
    """Lower the ops that the first parameter's annotation names. Give what the results become."""
    RULES.update(dict.fromkeys(annotated_roots(function), function))
    return function


def find_rule(op: Op) -> Rule:
    for module in _MODULES.get(op.dialect, ()):
        importlib.import_module(f"{__package__}.{module}")
    if op.dialect == "llvm":
        return RULES[Op]
    for base in type(op).__mro__:
        if base in RULES and base is not Op:
            return RULES.setdefault(type(op), RULES[base])
    raise op.error("has no lowering to LLVM")
