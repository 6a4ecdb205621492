"""The table from op classes to the rules that lower them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from dialects.lowering.to_llvm.values import Lowered
from ir.rewrite import annotated_roots

if TYPE_CHECKING:
    from dialects.lowering.to_llvm.lowering import Lowering

Outcome = Lowered | Sequence[Lowered] | None
Rule = Callable[[Any, "Lowering"], Outcome]
R = TypeVar("R", bound=Rule)

RULES: dict[type, Rule] = {}


def rule(function: R) -> R:
    """Lower the ops that the first parameter's annotation names. Give what the results become."""
    RULES.update(dict.fromkeys(annotated_roots(function), function))
    return function
