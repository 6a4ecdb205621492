"""The scf dialect: loops and conditionals whose bodies are regions."""

from dialects.scf.builders import for_loop, if_else, while_loop
from dialects.scf.ops import Condition, For, If, Parallel, Reduce, ReduceReturn, While, Yield
from ir.interfaces import Inliner

__all__ = [
    "Condition",
    "For",
    "If",
    "Parallel",
    "Reduce",
    "ReduceReturn",
    "While",
    "Yield",
    "for_loop",
    "if_else",
    "while_loop",
]

Inliner.attach("scf")(Inliner)
