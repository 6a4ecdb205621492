"""The emitter of arithmetic, its intervals, and the builders of loops and branches."""

import itertools
import operator
from typing import NamedTuple

import pytest

from dialects import arith, math, scf
from dialects.arith.expr import Expr
from dialects.arith.intervals import Interval, transfer
from dialects.scf.builders import for_range, loop_nest, when
from ir.attributes import UNIT, IntegerAttr
from ir.builder import at_end
from ir.core import Block
from ir.types import IntegerType, VectorType, f32, i1, i8, index

BINARY = [
    op
    for op in vars(arith).values()
    if isinstance(op, type) and issubclass(op, arith.IntegerBinary) and hasattr(op, "compute")
]
i3 = IntegerType(3)


@pytest.fixture
def block():
    block = Block([index, i8, f32, i1, VectorType((4,), i8)])
    with at_end(block):
        yield block


def built(block):
    return [op for op in block if not isinstance(op, arith.Constant)]


def evaluated(op, a, b):
    """What the op's own folder makes of two 3-bit integers."""
    instance = op(arith.constant(a, i3), arith.constant(b, i3))
    result = instance.evaluate(IntegerAttr(a, i3), IntegerAttr(b, i3))
    return None if result is None else result.signed


def test_the_type_picks_the_op(block):
    n, byte, x, _, lanes = map(Expr, block.arguments)
    unsigned = Expr(byte, unsigned=True)
    _ = n // 3, unsigned // 3, byte >> 1, unsigned >> 1, x + 0, x.min(1), unsigned.max(1), lanes * 2
    names = [op.name.removeprefix("arith.") for op in built(block)]
    assert names == ["floordivsi", "divui", "shrsi", "shrui", "addf", "minimumf", "maxui", "muli"]
    tests = [n < 1, unsigned < 1, x < 1, x != x, lanes == 1]
    assert [test.value.owner.predicate for test in tests] == ["slt", "ult", "olt", "une", "eq"]
    assert tests[-1].type is VectorType((4,), i1)


def test_known_results_build_nothing(block):
    n, _, _, flag, _ = map(Expr, block.arguments)
    for same in (n + 0, Expr(0) + n, 1 * n, n.udiv(1), n & -1, Expr(True).select(n, 3)):
        assert same.folded is n.value
    assert [(n * 0).folded, n.urem(1).folded, (Expr(100, i8) + 100).folded] == [0, 0, -56]
    assert Expr.all([True, flag]).folded is flag.value
    assert Expr.any([flag, True]).folded is True
    assert (Expr.all([]).folded, Expr.product([2, 3]).folded) == (True, 6)
    assert (Expr(2) < 3).folded is True
    assert block.first is None


def test_an_unsigned_predicate_is_not_decided_by_signed_bounds(block):
    assert Expr(block.arguments[0]).compare("ule", 2**63 - 1).known is None


def test_an_op_with_a_folder_of_its_own_is_built(block):
    assert isinstance(Expr(2, i8).apply(math.IPowI, 3).value.owner, math.IPowI)


def test_truth_is_refused(block):
    with pytest.raises(TypeError, match="no truth"):
        bool(Expr(block.arguments[0]) == 0)


@pytest.mark.parametrize("op", BINARY)
def test_folding_agrees_with_the_op(op, block):
    for a, b in itertools.product(range(-4, 4), repeat=2):
        assert Expr(a, i3).apply(op, b).known == evaluated(op, a, b)


@pytest.mark.parametrize("op", BINARY)
def test_transfer_functions_hold_every_result(op, block):
    results = {pair: evaluated(op, *pair) for pair in itertools.product(range(-4, 4), repeat=2)}
    every = [Interval(*ends) for ends in itertools.combinations_with_replacement(range(-4, 4), 2)]
    for left, right in itertools.product(every, repeat=2):
        found = transfer(op, left, right, 3)
        if found is not None and found.within(Interval.full(3)):
            pairs = itertools.product(*(range(low, high + 1) for low, high in (left, right)))
            assert {results[pair] for pair in pairs} <= {None, *range(found.low, found.high + 1)}


@pytest.mark.parametrize("relation", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_intervals_decide_a_comparison_exactly_when_they_can(relation):
    every = [Interval(*ends) for ends in itertools.combinations_with_replacement(range(4), 2)]
    for left, right in itertools.product(every, repeat=2):
        pairs = itertools.product(*(range(low, high + 1) for low, high in (left, right)))
        answers = set(itertools.starmap(getattr(operator, relation), pairs))
        assert left.compare(relation, right) is (answers.pop() if len(answers) == 1 else None)


class Pair(NamedTuple):
    count: Expr
    total: object


def test_a_nest_carries_structured_values(block):
    n, byte, x, *_ = block.arguments
    start = Pair(Expr(byte, unsigned=True), x)
    (end,) = loop_nest(
        [(0, n), (1, Expr(n), 2)],
        [start],
        lambda indices, pair: [Pair(pair.count >> 1, pair.total)],
        attributes={"mark": UNIT},
    )
    outer = block.last
    inner = built(outer.body.entry)[0]
    assert (end.count.value, end.total) == tuple(outer.results) and end.count.unsigned
    assert [arith.constant_int(loop.step) for loop in (outer, inner)] == [1, 2]
    assert "mark" in outer.attributes and "mark" in inner.attributes
    assert isinstance(built(inner.body.entry)[0], arith.ShRUI)


def test_loops_and_branches_as_statements(block):
    for i in for_range(0, block.arguments[0]):
        with when(i > 2):
            (chosen,) = scf.if_else(i < 9, lambda i=i: i + 1, lambda: Expr(0))
    names = [op.name for op in block.last.walk() if op.dialect == "scf" and op.regions]
    assert sorted(names) == ["scf.for", "scf.if", "scf.if"]
    assert isinstance(chosen.value.owner, scf.If)
