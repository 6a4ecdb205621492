"""The greedy driver, conversion, `cse` and pipelines, on a dialect that they know nothing of."""

import pytest

import ir
from dialects import func
from ir.attributes import IntegerAttr
from ir.conversion import Converter, Rules, Target, convert
from ir.rewrite import apply_patterns, pattern
from ir.types import i8, i32
from support import demo_dialect as demo

ARGUMENT = '%x = "t.x"() : () -> i8\n'


def parse(text):
    return ir.parse(ARGUMENT + text, allow_unregistered=True)


def use(*names):
    return f'\n"t.use"({", ".join(names)}) : ({", ".join(["i8"] * len(names))}) -> ()'


def assert_becomes(module, text):
    ir.verify(module)
    assert str(module) == str(ir.parse(text, allow_unregistered=True))


def test_folding_wraps_pools_constants_and_drops_dead_ops():
    module = parse(
        """%a = demo.constant 100 : i8
        %b = demo.add %a, %a : i8
        %c = demo.add %b, %x : i8
        %dead = demo.add %c, %c : i8
        %d = demo.constant -56 : i8"""
        + use("%c", "%d")
    )
    ir.run_passes(module, "canonicalize")
    expected = f"%k = demo.constant -56 : i8\n{ARGUMENT}%c = demo.add %x, %k : i8"
    assert_becomes(module, expected + use("%c", "%k"))


def test_a_pattern_applies_until_nothing_changes():
    @pattern
    def drop_doubling(op: demo.Add):
        return op.lhs if op.lhs is op.rhs else None

    module = parse("%a = demo.add %x, %x : i8\n%b = demo.add %a, %x : i8" + use("%b"))
    assert apply_patterns(module, [drop_doubling])
    assert_becomes(module, ARGUMENT + use("%x"))
    assert not apply_patterns(module, [drop_doubling])


def test_a_pattern_that_never_settles_is_named():
    @pattern
    def swap(op: demo.Add):
        return demo.Add(op.rhs, op.lhs)

    with pytest.raises(ir.IRError, match="without end, most recently by 'swap'"):
        apply_patterns(parse("%a = demo.add %x, %x : i8" + use("%a")), [swap])


def test_cse_merges_only_what_dominates():
    inner = "demo.scope { %i = add %x, %x : i8" + use("%i") + "}\n"
    module = parse(inner + "%a = demo.add %x, %x : i8\n" + inner + use("%a"))
    ir.run_passes(module, "cse")
    merged = "%a = demo.add %x, %x : i8\ndemo.scope {" + use("%a") + "}"
    assert_becomes(module, ARGUMENT + inner + merged + use("%a"))


def test_cse_merges_ops_whose_regions_are_equivalent():
    import dialects  # noqa: F401 (registers them)

    choice = "%{} = scf.if %c -> i8 {{ scf.yield %x : i8 }} else {{ scf.yield %{} : i8 }}\n".format
    start = '%c, %y = "t.c"() : () -> (i1, i8)\n'
    module = parse(
        start + choice("p", "y") + choice("q", "y") + choice("r", "x") + use("%p", "%q", "%r")
    )
    ir.run_passes(module, "cse")
    expected = start + choice("p", "y") + choice("r", "x") + use("%p", "%p", "%r")
    assert_becomes(module, ARGUMENT + expected)


WIDEN = Rules()


@WIDEN.add
def widen_constant(op: demo.Constant, converter):
    return demo.Constant(IntegerAttr(op.value.value, i32))


@WIDEN.add
def widen_add(op: demo.Add, converter):
    return converter.retype(op)


def widen(module, full=False):
    converter = Converter({i8: i32}.get)
    target = Target(legal=["builtin"], dynamic={"demo": converter.is_converted})
    convert(module, WIDEN, target, converter, full=full)


def test_partial_conversion_joins_old_and_new_with_casts():
    module = parse("%k = demo.constant 1 : i8\n%a = demo.add %x, %k : i8" + use("%a"))
    widen(module)
    expected = """%k = demo.constant 1 : i32
        %wide = unrealized_conversion_cast %x : i8 to i32
        %sum = demo.add %wide, %k : i32
        %a = unrealized_conversion_cast %sum : i32 to i8"""
    assert_becomes(module, ARGUMENT + expected + use("%a"))


def test_a_failed_conversion_names_the_op_and_its_place():
    with pytest.raises(ir.IRError, match=r":2:6: error: failed to legalize operation 'demo\.less'"):
        widen(parse("%a = demo.less signed %x, %x : i8"))
    with pytest.raises(ir.IRError, match=r":1:6: error: failed to legalize operation 't\.x'"):
        widen(parse(""), full=True)


def test_pipelines_nest_and_take_options():
    module = ir.parse("module { module {} }\ndemo.scope {}")
    ir.run_passes(module, "builtin.module(demo-mark, builtin.module(demo-mark{times=3 loud}))")
    marks = [op.attributes.get("demo.mark") for op in module.walk()]
    assert [mark and mark.value for mark in marks] == [1, -3, None, None, None]


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("canonicalise", "did you mean 'canonicalize'"),
        ("demo-mark{time=1}", "has no option 'time'"),
        ("demo-mark{times=x}", "'x' is no value for option 'times'"),
        ("builtin.module(cse", "lacks a closing"),
        ("cse cse", "expected ','"),
    ],
)
def test_faulty_pipelines(pipeline, message):
    with pytest.raises(ir.IRError, match=message):
        ir.run_passes(ir.Module(), pipeline)


def test_signatures_are_converted_with_their_calls():
    text = """
    func.func private @declared(TYPE) -> TYPE
    func.func @f(%x: TYPE, %y: f32) -> (TYPE, f32) {
      %0 = call @declared(%x) : (TYPE) -> TYPE
      %1 = constant @declared : (TYPE) -> TYPE
      %2 = call_indirect %1(%0) : (TYPE) -> TYPE
      return %2, %y : TYPE, f32
    }"""
    module = ir.parse(text.replace("TYPE", "i8"))
    types = Converter(lambda type: ir.types.i32 if type is ir.types.i8 else None)
    convert(module, func.SIGNATURES, Target(dynamic={"func": types.is_converted}), types)
    assert ir.equivalent(module, ir.parse(text.replace("TYPE", "i32")))
