"""What follows from declaring an op, a type or an attribute."""

import copy
import pickle
import re

import pytest

import dialects  # noqa: F401 (registers them)
import ir
from ir import registry
from ir.attributes import FloatAttr, IntegerAttr
from ir.definition import constructor
from ir.fields import operand
from ir.interfaces import Interface
from ir.text.format import format_of
from ir.types import IntegerType, MemRefType, f32, i1, i8, index
from support import demo_dialect as demo

PRELUDE = '%0:2 = "t.values"() : () -> (i8, index)\n'


def last_line(text):
    module = ir.parse(PRELUDE + text, allow_unregistered=True)
    assert ir.equivalent(ir.parse(ir.to_text(module, generic=True), True), module)
    return "\n".join(line[2:] for line in str(module).splitlines()[2:-1])


@pytest.mark.parametrize(
    "text",
    [
        "%k = demo.constant 3 : i8",
        "%1 = demo.add %0#0, %0#0 {t.note} : i8",
        "%1 = demo.less unsigned %0#0, %0#0 : i8",
        "%1 = demo.less signed %0#0, %0#0 : i8",
        "%1 = demo.slice %0#0[] : (i8) -> !demo.poly<3, ?>",
        "%1 = demo.slice %0#0[2, %0#1, %0#1] limit %0#1 : (i8) -> !demo.poly<3, f32>",
        "demo.options 1 to 3",
        'demo.options 1 to 3 mode #demo.mode<down> order(last) <{note = "n"}> attributes {a}',
        "demo.options 0 to 0 hints<hot, small>",
        "demo.scope {\n}",
        "demo.scope {\n  %k = constant 1 : i8\n  end %k : i8\n} finally {\n  end {kept}\n}",
        '"t.cfg"() ({\n  demo.fork(%0#0) ^bb1, ^bb1 : i8\n'
        "^bb1:  // 2 preds: ^bb0, ^bb0\n  demo.end\n}) : () -> ()",
    ],
)
def test_formats_print_what_they_read(text):
    assert last_line(text) == text


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("demo.options 1 to 1 order(first) mode #demo.mode<up>", "demo.options 1 to 1"),
        ("demo.options 1 to 1 hints<small, cold, hot>", "demo.options 1 to 1 hints<all>"),
        ('"t.a"() : () -> !demo<poly<2>>', '%1 = "t.a"() : () -> !demo.poly<2, ?>'),
        ('"demo.constant"() {value = 1 : i8} : () -> i8', "%k = demo.constant 1 : i8"),
    ],
)
def test_other_spellings(text, printed):
    assert last_line(text) == printed


def test_an_undeclared_property_is_kept():
    text = '%k = "demo.constant"() <{more, value = 1 : i8}> : () -> i8'
    assert last_line(text) == text


def test_an_attribute_with_an_alias():
    module = ir.parse('module attributes {t.a = #demo.tag<["x"], -0.0>} {}')
    assert str(module).startswith(
        '#tag = #demo.tag<["x"], -0.000000e+00>\nmodule attributes {t.a = #tag}'
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("demo.add %0#0 : i8", "expected ','"),
        ("demo.add %0#0, %0#1 : i8", "expects different type than prior uses"),
        ("demo.add %0#1, %0#1 : index", "'lhs' must be a signless integer"),
        ("demo.options 1 to 1 order(last) order(last)", "at most once"),
        ("demo.options 1 to 1 order(middle)", "expected one of: first, last"),
        ("demo.constant 1 : i8 {value = 2 : i8}", "occurs more than once"),
        ("demo.constant unit", "expected typed attribute"),
        ('"demo.add"(%0#0) : (i8) -> i8', "requires 2 operands, but has 1"),
        ('"demo.less"(%0#0, %0#0) : (i8, i8) -> i8', "'out' must have type i1"),
        ('"demo.constant"() : () -> i8', "requires attribute 'value'"),
        ('"demo.slice"(%0#0) <{static_sizes = array<i64>}> : (i8) -> i8', "operandSegmentSizes"),
        ('"t.a"() : () -> !demo.poly<1, 2, 3>', "expected demo.poly<degree, coefficient>"),
        ('"t.a"() : () -> !demo.other', "unknown type '!demo.other' in dialect 'demo'"),
    ],
)
def test_errors(text, message):
    with pytest.raises(ir.IRError, match=re.escape(message)) as caught:
        ir.parse(PRELUDE + text, allow_unregistered=True)
    assert caught.value.location.line == 2


def test_constructors_infer_types_and_accessors_give_python_values():
    small, size = ir.Block([i8, index]).arguments
    assert demo.Less(small, small, unsigned=True).result.type is i1
    op = demo.Slice(small, [size], None, [4, 5], f32)
    assert (op.sizes, op.limit, op.static_sizes, op.type) == ((size,), None, (4, 5), f32)
    op.limit, op.sizes = size, []
    assert (op.operands, op.sizes, op.limit) == ((small, size), (), size)
    options = demo.Options(1, 2, hints={"hot"})
    assert (options.mode, options.hints, options.note) == ("up", {"hot"}, None)


def test_a_mistake_in_building_is_reported_at_its_line():
    (size,) = ir.Block([index]).arguments
    with pytest.raises(ir.IRError, match="must be a signless integer") as caught:
        demo.Add(size, size)
    assert (caught.value.location.file, caught.value.location.line) == (
        __file__,
        caught.tb.tb_lineno,
    )
    assert not size.is_used


@pytest.mark.parametrize("format", ["$y", "($x)?", "type($x", "custom<Nothing>($x)", "what"])
def test_a_faulty_format_names_its_op(format):
    class Faulty(ir.Op):
        name = "demo.faulty"
        x: ir.Value = operand()

    Faulty.format = format
    with pytest.raises(TypeError, match=r"the format of 'demo\.faulty'"):
        format_of(Faulty)


def test_every_declaration_compiles():
    for name in registry.declared_dialects():
        registry.load_dialect(name)
    assert len(registry.ops) > 300
    for cls in registry.ops.values():
        constructor(cls)
        if cls.format is not None:
            format_of(cls)


def test_equal_things_are_one_object():
    assert IntegerType(8) is IntegerType(width=8, signedness="signless") is i8
    assert MemRefType([2, None], f32) is MemRefType((2, None), f32, None, IntegerAttr(0, i8))
    assert IntegerAttr(255, i8) is IntegerAttr(-1, i8)
    assert FloatAttr(0.1, f32) is FloatAttr(0.10000000149, f32)
    assert FloatAttr(0.0, f32) is not FloatAttr(-0.0, f32)
    assert demo.Tag(["a"], 0.0) is not demo.Tag(["a"], -0.0)
    with pytest.raises(AttributeError):
        i8.width = 9


@pytest.mark.parametrize(
    "thing", [i8, demo.Poly(2, f32), FloatAttr.from_bits(0x7F800001, f32), demo.MODE.wrap("up")]
)
def test_copies_are_the_same_object(thing):
    assert pickle.loads(pickle.dumps(thing)) is copy.deepcopy(thing) is thing


def test_an_interface_can_be_attached_from_outside():
    class Sized(Interface):
        def size(self):
            raise NotImplementedError

    @Sized.attach(IntegerType)
    class IntegerSize(Sized):
        def size(self):
            return self.subject.width // 8

    assert Sized.of(i8).size() == 1
    assert Sized.of(f32) is None


def test_a_verifier_that_trips_still_gives_a_located_error(monkeypatch):
    monkeypatch.setattr(demo.Add, "verify", lambda op: op.operands[2])
    with pytest.raises(ir.IRError, match=r":2:1: error: 'demo\.add' op is malformed \(IndexError"):
        ir.parse(PRELUDE + "demo.add %0#0, %0#0 : i8", allow_unregistered=True)


def test_missing_segment_sizes_are_zero():
    text = '%1 = "memref.alloc"() : () -> memref<f32>'
    assert last_line(text) == "%alloc = memref.alloc() : memref<f32>"
