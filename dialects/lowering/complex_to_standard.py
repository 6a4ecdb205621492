"""`convert-complex-to-standard`: complex arithmetic to arith, math and calls of libm."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import func
from dialects.hints import PURE
from dialects.lowering import complex_formulas
from ir import builder
from ir.attributes import UNIT
from ir.core import Op, Value
from ir.passes.manager import register_pass
from ir.symbols import nearest_table, symbols_of
from ir.types import FunctionType, f64


@register_pass("convert-complex-to-standard")
def convert_complex_to_standard(root: Op) -> None:
    """Leave only the ops that make complex numbers and take them apart."""
    tables: dict[Op, dict[str, Op]] = {}

    def call(name: str, arguments: Sequence[Value], results: int) -> Sequence[Value]:
        type = FunctionType([f64] * len(arguments), [f64] * results)
        table = nearest_table(op)
        if table is None:
            raise op.error(f"needs a module in which to declare '{name}'")
        symbols = tables.get(table) or tables.setdefault(table, symbols_of(table))
        if name not in symbols:
            with builder.at_start(table.regions[0].entry):
                symbols[name] = func.Func.declare(name, type)
            symbols[name].set_attribute(PURE, UNIT)
        known = symbols[name]
        if not isinstance(known, func.Func) or known.body.blocks or known.function_type is not type:
            raise op.error(f"needs the C function '{name}', but the module has its own '{name}'")
        return func.Call(name, arguments, type.results).results

    for op in [op for op in root.walk() if isinstance(op, complex_formulas.EXPANDED)]:
        with builder.before(op):
            op.replace([complex_formulas.expand(op, call)])
