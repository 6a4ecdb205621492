"""Depth does not exhaust the stack, and refusals say where they are."""

import pytest

import ir
from dialects import arith, cf, func, scf
from ir.builder import at_end
from ir.builtin import Module
from ir.location import CallSiteLocation
from ir.types import FunctionType, i1


def test_deep_nest_is_lowered():
    module = Module()
    with module.body:
        function = func.Func("f", FunctionType([i1], []))
    (condition,), block = function.arguments, function.body.entry
    for ending in [func.Return] + [scf.Yield] * 1500:
        with at_end(block):
            branch = scf.If(condition)
            ending()
        branch.else_region.set_blocks([])
        block = branch.then_region.entry
    with at_end(block):
        cf.Assert(arith.constant(False, i1), "bottom")
        scf.Yield()
    ir.run_passes(module, "sccp,loop-invariant-code-motion,inline,convert-scf-to-cf")
    assert len(module.find(cf.CondBranch)) == 1501


def test_long_chain_of_calls_is_inlined():
    calls = [
        f"func.func private @f{n}() {{ call @f{n + 1}() : () -> () return }}" for n in range(1500)
    ]
    last = "func.func private @f1500() { %0 = arith.constant 1 : i8 return }"
    module = ir.parse("\n".join(["func.func @g() { call @f0() : () -> () return }", *calls, last]))
    ir.run_passes(module, "inline")
    assert [op.name for op in module.walk()][1:] == ["func.func", "arith.constant", "func.return"]
    location = module.find(arith.Constant)[0].location
    assert isinstance(location, CallSiteLocation)
    assert (location.line, location.caller.line) == (1502, 1)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("affine.for %i = 0 to 2 {\nscf.if %c {} }", "cannot be lowered inside 'affine.for'"),
        ("\nscf.forall (%i) in (2) shared_outs(%o = %t) -> tensor<f32> {}", "must be bufferized"),
    ],
)
def test_what_cannot_be_lowered_is_refused(body, message):
    module = ir.parse(f"func.func @f(%c: i1, %t: tensor<f32>) {{ {body} return }}")
    with pytest.raises(ir.IRError, match=message) as caught:
        ir.run_passes(module, "convert-scf-to-cf")
    assert caught.value.location.line == 2
