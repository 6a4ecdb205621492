"""NumPy's ufuncs on single elements, shared by NumPy scalars and arrays."""

from pydsl.library.ufuncs.loops import LoopTypes, apply, operand, power_shortcut, resolve
from pydsl.library.ufuncs.rounding import around
from pydsl.library.ufuncs.table import OPERATORS, UFUNCS

__all__ = [
    "OPERATORS",
    "UFUNCS",
    "LoopTypes",
    "apply",
    "around",
    "operand",
    "power_shortcut",
    "resolve",
]
