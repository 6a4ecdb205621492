"""`pydsl-squeeze-exponentials`: decide `u < exp(y)` without the exponential, where that is safe.

That is the acceptance test of rejection sampling, of Metropolis and of annealing. A *squeeze*
compares `y` with a rough logarithm of `u`, and leaves only the close cases to the exact test.
"""

from __future__ import annotations

import math as pymath
from collections.abc import Callable

from dialects import arith, math, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.draws import may_draw
from dialects.arith.expr import Expr
from dialects.hints import LIKELY
from dialects.py.from_upstream import register_pass
from dialects.scf.builders import if_else
from ir import builder
from ir.attributes import UNIT
from ir.builtin import Module
from ir.core import Op, Value
from ir.types import f64, i1, i64

_MARGIN = 0.01
"""The error of `_rough_log` is below 0.004."""
_SAFE_EXPONENT = 700.0
_ORDERS = ("olt", "ole", "ogt", "oge")


@register_pass("pydsl-squeeze-exponentials")
def squeeze_exponentials(module: Module) -> None:
    """In loops that draw random numbers, avoid each `exp` that is only compared."""
    aliases = Aliases(module)
    for op in module.find(math.Exp):
        loop = next((outer for outer in op.ancestors() if not isinstance(outer, scf.If)), None)
        users = list(op.result.users)
        orders = [each for each in users if _is_order(each)]
        overflows = [test for each in users if (test := _overflow_test(each))]
        is_only_compared = len(orders) == 1 and len(users) == 1 + len(overflows)
        is_in_loop = isinstance(loop, scf.For | scf.While) and op.result.type is f64
        if is_only_compared and is_in_loop and loop is not None and may_draw(loop, aliases):
            _squeeze(op, orders[0], overflows)


def _is_order(op: Op) -> bool:
    return isinstance(op, arith.CmpF) and op.predicate in _ORDERS and op.lhs is not op.rhs


def _overflow_test(user: Op) -> Op | None:
    """The comparison in `abs(x) == inf`, if the user is that `abs`."""
    tests = list(user.result.users) if isinstance(user, math.AbsF) else []
    match tests:
        case [arith.CmpF(predicate="oeq") as test] if arith.constant_value(test.rhs) == pymath.inf:
            return test
    return None


def _squeeze(power: Op, order: Op, overflows: list[Op]) -> None:
    assert isinstance(order, arith.CmpF)
    exponent = Expr(power.operands[0])

    def exact() -> Value:
        return math.Exp(exponent.value).result

    def compared(bound: Value, other: Value) -> Value:
        pair = (bound, other) if order.lhs is power.result else (other, bound)
        return arith.CmpF(order.predicate, *pair).result

    for test in overflows:
        magnitude = test.operands[0].owner
        assert isinstance(magnitude, Op)
        with builder.before(test):
            is_safe, never = exponent < _SAFE_EXPONENT, Expr(0, i1).value
            test.replace([_usually(is_safe, never, lambda: (Expr(exact()) == pymath.inf).value)])
        magnitude.erase()
    with builder.before(order):
        other = Expr(order.rhs if order.lhs is power.result else order.lhs)
        log = _rough_log(other)
        is_far = Expr(math.AbsF((exponent - log).value)) > _MARGIN
        is_clear = is_far & (other > 1e-300) & (other < 1e300)
        rough = compared(exponent.value, log.value)
        order.replace([_usually(is_clear, rough, lambda: compared(exact(), other.value))])
    power.erase()


def _usually(condition: Expr, value: Value, otherwise: Callable[[], Value]) -> Value:
    return if_else(condition, lambda: [value], otherwise, attributes={LIKELY: UNIT})[0]


def _rough_log(x: Expr) -> Expr:
    """A float's bits are linear between powers of two, and a parabola makes up most of the rest."""
    bits = x.cast(arith.Bitcast, i64)
    linear = bits.cast(arith.SIToFP, f64) * 2.0**-52 - 1023.0
    fraction = (bits & ((1 << 52) - 1)).cast(arith.SIToFP, f64) * 2.0**-52
    return (linear + 0.3466 * fraction * (1.0 - fraction)) * pymath.log(2)
