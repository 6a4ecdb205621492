"""The scf dialect: loops and conditionals whose bodies are regions."""

from dialects.scf import choice_patterns, loop_patterns  # noqa: F401 (registers the patterns)
from dialects.scf.builders import for_loop, if_else, while_loop
from dialects.scf.common import Yield
from dialects.scf.conditionals import ExecuteRegion, If, IndexSwitch
from dialects.scf.loops import Condition, For, While
from dialects.scf.parallel import Forall, InParallel, Parallel, Reduce, ReduceReturn
from ir.interfaces import Inliner

__all__ = [
    "Condition",
    "ExecuteRegion",
    "For",
    "Forall",
    "If",
    "InParallel",
    "IndexSwitch",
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
