"""`pydsl-bind-foreign`: call another library's C function where this process has it."""

from __future__ import annotations

from dialects import func
from dialects.py.attributes import FOREIGN, INDIRECT
from ir import builder
from ir.attributes import StringAttr
from ir.builtin import Module
from ir.passes.manager import register_pass
from pydsl.runtime import foreign


@register_pass("pydsl-bind-foreign")
def bind_foreign(module: Module) -> None:
    """Make a declaration of each private function whose body only stands in for a C function."""
    for function in module.find(func.Func):
        name = function.attributes.get(FOREIGN)
        if not isinstance(name, StringAttr) or INDIRECT in function.attributes:
            continue
        if not foreign.address_of(name.value):
            if not function.body.blocks:
                raise function.error(f"stands for '{name.value}', which this process lacks")
        elif function.body.blocks and function.sym_visibility == "private":
            with builder.before(function):
                declaration = func.Func.declare(function.sym_name, function.function_type)
            declaration.set_attribute(FOREIGN, name)
            function.erase()
