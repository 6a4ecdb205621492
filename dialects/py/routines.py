"""Routines: large functions that kernels share, so that each is compiled only once.

A pass declares one with `declare`, and calls it like any other function. The body is built only if
neither this process nor the disk cache has the code, so its name must say all that the code depends
on, apart from the processor.
"""

from __future__ import annotations

from collections.abc import Iterable

from dialects import func
from dialects.hints import READ_ONLY
from dialects.py.attributes import ROUTINE
from ir import builder
from ir.attributes import UNIT, StringAttr
from ir.builtin import Module
from ir.core import Op
from ir.location import UNKNOWN
from ir.symbols import symbols_of
from ir.types import FunctionType


def declare(
    module: Module, family: str, name: str, type: FunctionType, read_only: Iterable[int] = ()
) -> None:
    """Declare a routine, unless the module has. `read_only` lists memrefs that it never writes."""
    if name in symbols_of(module):
        return
    with builder.at_end(module.body.entry, UNKNOWN):
        function = func.Func.declare(name, type)
    function.set_attribute(ROUTINE, StringAttr(family))
    if unwritten := set(read_only):
        positions = range(len(type.inputs))
        function.arg_attrs = [{READ_ONLY: UNIT} if i in unwritten else {} for i in positions]


def needed_by(module: Op) -> dict[str, str]:
    """The family of each routine that a module declares, by the routine's name."""
    return {
        op.sym_name: family.value
        for op in module.children()
        if isinstance(op, func.Func)
        and not op.body.blocks
        and isinstance(family := op.attributes.get(ROUTINE), StringAttr)
    }
