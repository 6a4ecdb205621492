"""One private function for each elementary function and type, which LLVM inlines."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dialects import arith, cf, func, math
from dialects.arith.expr import Expr, select
from dialects.hints import LIKELY_WEIGHTS, PURE
from dialects.lowering.elementary import algebraic, exponentials, logarithms, trigonometry
from ir import builder
from ir.attributes import UNIT
from ir.core import Op, Value
from ir.symbols import nearest_table, symbols_of
from ir.types import FunctionType, Type, VectorType, f32, i1

FORMULAS: dict[type[Op], Callable[..., Expr]] = {
    math.Exp: exponentials.exp,
    math.Exp2: exponentials.exp2,
    math.ExpM1: exponentials.expm1,
    math.Sinh: exponentials.sinh,
    math.Cosh: exponentials.cosh,
    math.Tanh: exponentials.tanh,
    math.Erf: exponentials.erf,
    math.Log: logarithms.log,
    math.Log2: logarithms.log2,
    math.Log10: logarithms.log10,
    math.Log1p: logarithms.log1p,
    math.Asinh: logarithms.asinh,
    math.Acosh: logarithms.acosh,
    math.Atanh: logarithms.atanh,
    math.Cbrt: algebraic.cbrt,
    math.PowF: logarithms.power,
    math.Sin: trigonometry.sin,
    math.Cos: trigonometry.cos,
    math.Tan: trigonometry.tan,
    math.Asin: trigonometry.asin,
    math.Acos: trigonometry.acos,
    math.Atan: trigonometry.atan,
    math.Atan2: trigonometry.atan2,
}


class Routines:
    def __init__(self, module: Op) -> None:
        self.module = module
        self.taken = set(symbols_of(module))
        self.names: dict[tuple[type[Op], Type], str] = {}

    def replace(self, op: Op) -> None:
        if nearest_table(op) is not self.module:
            return
        with builder.before(op):
            operands = [Expr(value) for value in op.operands]
            narrow = operands[0].element
            if narrow.width >= 32:
                op.replace([self.compute(op, operands).value])
                return
            wide = self.compute(op, [each.cast(arith.ExtF, f32) for each in operands])
            op.replace([wide.cast(arith.TruncF, narrow).value])

    def compute(self, op: Op, operands: Sequence[Expr]) -> Expr:
        exponent = arith.constant_value(op.rhs) if isinstance(op, math.PowF) else None
        if exponent in logarithms.SIMPLE_POWERS:
            return logarithms.SIMPLE_POWERS[exponent](operands[0])
        key = type(op), operands[0].type
        if key not in self.names:
            self.names[key] = self.define(*key, len(operands))
        return _call(self.names[key], operands)

    def declare(self, cls: type[Op], type: Type, arity: int, suffix: str = "") -> func.Func:
        name = f"{cls.name}.{type}{suffix}".replace("<", ".").replace(">", "")
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        with builder.at_end(self.module.regions[0].entry):
            function = func.Func(name, FunctionType([type] * arity, [type]), "private")
        function.set_attribute(PURE, UNIT)
        return function

    def define(self, cls: type[Op], type: Type, arity: int) -> str:
        def from_libm(x: Expr, *others: Expr) -> Expr:
            return x.apply(cls, *others)

        function = self.declare(cls, type, arity)
        formula = FORMULAS.get(cls, from_libm)
        with function.body:
            arguments = [Expr(value) for value in function.arguments]
            if cls in (math.Sin, math.Cos, math.Tan):
                usual = formula(*arguments), trigonometry.is_huge(*arguments)
                self.with_slow_path(function, cls, *usual, from_libm)
            elif cls is arith.RemF:
                self.with_slow_path(function, cls, *algebraic.usual_remainder(*arguments), formula)
            elif cls is math.PowF and isinstance(type, VectorType):
                self.with_slow_path(function, cls, *logarithms.usual_power(*arguments), formula)
            else:
                func.Return([formula(*arguments).value])
        return function.sym_name

    def with_slow_path(
        self,
        function: func.Func,
        cls: type[Op],
        value: Expr,
        is_rare: Expr,
        general: Callable[..., Expr],
    ) -> None:
        """Return `value`, but for the rare lanes call `general`, which is kept out of line."""
        slow = self.declare(cls, value.type, len(function.arguments), ".rare")
        slow.no_inline = True
        with slow.body:
            func.Return([general(*map(Expr, slow.arguments)).value])
        rare, usual = function.body.add_block(), function.body.add_block()
        cf.CondBranch(_any_lane(is_rare.value), rare, usual, branch_weights=LIKELY_WEIGHTS[::-1])
        with rare:
            answer = _call(slow.sym_name, [Expr(each) for each in function.arguments])
            func.Return([select(is_rare, answer, value).value])
        with usual:
            func.Return([value.value])


def _call(name: str, arguments: Sequence[Expr]) -> Expr:
    return Expr(func.Call(name, [each.value for each in arguments], [arguments[0].type]))


def _any_lane(mask: Value) -> Value:
    if not isinstance(mask.type, VectorType):
        return mask
    from dialects import vector

    if mask.type.rank != 1:
        mask = vector.ShapeCast(mask, VectorType((mask.type.size or 1,), i1)).result
    return vector.Reduction("or", mask).result
