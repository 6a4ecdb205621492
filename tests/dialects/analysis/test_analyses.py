"""Linear forms, memory accesses, the subscript test and the cost model."""

import pytest

import ir
from dialects import func, memref
from dialects.analysis.accesses import accesses_of, origin
from dialects.analysis.aliasing import Aliases
from dialects.analysis.cost import DIVISION, FUNCTION, LONG_DIVISION, PLAIN, cost_of
from dialects.analysis.effects import summarize
from dialects.analysis.intervals import Intervals
from dialects.analysis.linear_forms import Form, LinearForms, build_form
from dialects.analysis.order import DefinitionOrder
from dialects.analysis.overlap import Distance, iteration_distance
from dialects.analysis.prover import Prover
from dialects.analysis.views import Slices
from ir import builder

ROW = "memref<?xf64, strided<[2], offset: ?>>"
TEXT = f"""
func.func private @clear(%x: memref<?x?xf64>, %y: memref<?x?xf64>) {{
  memref.copy %x, %y : memref<?x?xf64> to memref<?x?xf64>
  return
}}
func.func @f(%a: memref<?x?xf64>, %b: memref<?x?xf64>, %i: index, %j: index, %ok: i1) {{
  %c3 = arith.constant 3 : index
  %sum = arith.addi %i, %c3 : index
  %product = arith.muli %sum, %j : index
  %row = memref.subview %a[%sum, 1] [1, %j] [1, 2] : memref<?x?xf64> to {ROW}
  %x = memref.load %row[%j] : {ROW}
  cf.assert %ok, "no"
  func.call @clear(%a, %b) : (memref<?x?xf64>, memref<?x?xf64>) -> ()
  return
}}"""


@pytest.fixture
def function():
    return ir.parse(TEXT).find(func.Func)[1]


def test_a_form_is_expanded_and_built_again(function):
    i, j = map(Form.of, function.arguments[2:4])
    product = list(function.body.entry)[2].result
    form = LinearForms().form(product)
    assert form == i * j + j * 3
    with builder.before(product.owner):
        assert LinearForms().form(build_form(form - 7).value) == form - 7


def test_the_prover_does_not_expand_what_may_wrap(function):
    total = list(function.body.entry)[1].result
    assert Prover(Intervals(), DefinitionOrder(function)).form(total) == Form.of(total)


def test_subscripts_are_those_of_the_base(function):
    a, _, i, j, _ = function.arguments
    (access,) = accesses_of(function.find(memref.Load)[0])
    assert origin(access.buffer) is a and not access.writes
    resolved = Slices(LinearForms()).resolve(access)
    assert (resolved.buffer, resolved.subscripts) == (a, [Form.of(i) + 3, Form.of(j) * 2 + 1])


def test_a_call_writes_what_its_callee_writes(function):
    a, b, *_ = function.arguments
    (call,) = function.find(func.Call)
    assert [access.buffer for access in accesses_of(call) if access.writes] == [a, b, None]
    assert summarize([call]).is_unknown
    known = summarize([call, call.prev], Aliases(function.parent_op))
    assert (known.writes, known.events, known.is_unknown) == ([b], {call, call.prev}, False)


def test_the_distance_between_subscripts(function):
    variable, other = function.arguments[2:4]
    i, j = Form.of(variable), Form.of(other)
    assert iteration_distance(i * 2 + j, i * 2 + j - 4, [variable]) == -2
    assert iteration_distance(i * 2, i * 2 + 1, [variable]) is Distance.NEVER
    assert iteration_distance(j, j + 1, []) is Distance.NEVER
    for first, second in (i, i * 2), (i, i + j), (i * j, i * j + 1), (i * i, i * i + 1):
        assert iteration_distance(first, second, [variable]) is Distance.UNKNOWN
    assert iteration_distance(i + j, i + j + 1, [variable, other]) is Distance.UNKNOWN


@pytest.mark.parametrize(
    ("text", "cost"),
    [
        ("arith.mulf %x, %x : f64", PLAIN),
        ("arith.divf %x, %x : f64", DIVISION),
        ("arith.divsi %n, %n : i64", LONG_DIVISION),
        ("arith.divsi %n, %c8 : i64", PLAIN),
        ("math.exp %x : f64", FUNCTION),
    ],
)
def test_costs(text, cost):
    body = f"%c8 = arith.constant 8 : i64\n%y = {text}\nreturn"
    (function,) = ir.parse(f"func.func @f(%x: f64, %n: i64) {{\n{body}\n}}").find(func.Func)
    assert cost_of(function.body.entry.last.prev) == cost
