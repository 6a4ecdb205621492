"""Any text gives a module or an `IRError`, and what is printed reads back the same."""

import random
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dialects  # noqa: F401 (registers them)
import ir
from fuzz import fuzz_parser
from ir import attributes as attrs
from ir import types
from ir.elements import DenseElementsAttr
from ir.location import UNKNOWN, CallSiteLocation, FileLocation, NameLocation, fuse
from ir.support.floats import FORMATS
from ir.text import entry
from ir.text.line_cache import LineCache
from ir.text.scanner import MAX_NESTING
from support import demo_dialect  # noqa: F401 (registers it)

texts = st.binary(max_size=6).map(lambda raw: raw.decode("utf-8", "surrogateescape"))
integer_types = st.builds(
    types.IntegerType, st.integers(0, 200), st.sampled_from(["signless", "signed", "unsigned"])
)
float_types = st.sampled_from(sorted(FORMATS)).map(types.FloatType)
number_types = integer_types | float_types | st.just(types.index)
shapes = st.lists(st.none() | st.integers(0, 9), max_size=3)
any_types = st.recursive(
    number_types
    | st.builds(types.TensorType, shapes, number_types)
    | st.builds(
        types.MemRefType, shapes, number_types, st.none(), st.builds(attrs.StringAttr, texts)
    ),
    lambda inner: (
        st.builds(types.TupleType, st.lists(inner))
        | st.builds(types.FunctionType, st.lists(inner), st.lists(inner))
    ),
    max_leaves=5,
)
locations = st.recursive(
    st.just(UNKNOWN) | st.builds(FileLocation, texts, st.integers(0, 99), st.integers(0, 99)),
    lambda inner: (
        st.builds(NameLocation, texts, inner)
        | st.builds(CallSiteLocation, inner, inner)
        | st.builds(fuse, inner, inner)
    ),
    max_leaves=4,
)


@st.composite
def floats(draw):
    type = draw(float_types)
    return attrs.FloatAttr(draw(st.floats()), type)


@st.composite
def dense(draw):
    shape = draw(st.lists(st.integers(0, 3), max_size=3) | st.just([101]))
    type = types.TensorType(shape, draw(number_types))
    numbers = st.floats() if isinstance(type.element, types.FloatType) else st.integers()
    values = draw(st.lists(numbers, min_size=1, max_size=3))
    return DenseElementsAttr.of(type, (values * type.size)[: type.size])


any_attributes = st.recursive(
    st.builds(attrs.IntegerAttr, st.integers(), integer_types)
    | floats()
    | dense()
    | st.builds(attrs.StringAttr, texts)
    | st.builds(attrs.SymbolRefAttr, texts, st.lists(texts, max_size=2))
    | st.builds(attrs.TypeAttr, any_types)
    | st.builds(attrs.LocationAttr, locations),
    lambda inner: (
        st.builds(attrs.ArrayAttr, st.lists(inner))
        | st.builds(attrs.DictAttr, st.dictionaries(texts.filter(bool), inner))
    ),
    max_leaves=6,
)


@settings(max_examples=150)
@given(any_attributes)
def test_attributes_round_trip(attribute):
    module = ir.Module()
    module.set_attribute("t.a", attribute)
    assert ir.parse(str(module)).attributes["t.a"] is attribute


@pytest.fixture(scope="module")
def mutants():
    seeds, generator = fuzz_parser.load_seeds([fuzz_parser.TESTS / "ir"]), random.Random(0)
    return [fuzz_parser.mutate(generator.choice(seeds), generator) for _ in range(400)]


def test_mutations_of_our_own_files(mutants):
    for text in mutants:
        fuzz_parser.check(text)


def outcome(text):
    try:
        return ir.to_text(ir.parse(text, True), generic=True, locations=True)
    except ir.IRError as error:
        return str(error)


def test_the_line_cache_changes_nothing(mutants):
    repeats = """func.func @f(%m: memref<2x2xi8>, %i: index, %j: index, %x: i8) {
        %a = affine.load %m[%i, %j] : memref<2x2xi8>
        %b = affine.load %m[%i, %i] : memref<2x2xi8>
        %c = affine.load %m[%j, %i] : memref<2x2xi8>
        %d:2 = "t.a"(%x, %x) {s = "%a"} : (i8, i8) -> (i8, i8)
        %e = "t.b"(%d#1, %a) : (i8, i8) -> i8
        %f = "t.b"(%d#1, %a) : (i8, i8) -> i8
        %g = "t.b"(%e, %f) : (i8, i8) -> i8
        %h = "t.b"(%d, %d) : (i8, i8) -> i8
        %k = "t.b"(%f, %e) : (i8, i8) -> i8
        loc("elsewhere")
        return
    }"""
    sources = [repeats, repeats.replace("(%d, %d)", "(%d, %i)"), *mutants[:150]]
    with mock.patch.object(LineCache, "operation", lambda self, dialect, parse: parse()):
        expected = [outcome(text) for text in sources]
    assert [outcome(text) for text in sources] == expected


@pytest.mark.parametrize("opener", ['"t.r"() ({\n', "module {\n", "demo.scope {\n"])
def test_regions_nest_deeply(opener):
    closer = "}) : () -> ()\n" if opener.startswith('"') else "}\n"
    module = ir.parse(opener * 2000 + closer * 2000, True)
    assert ir.equivalent(ir.parse(str(module), True), module.clone())
    ir.run_passes(module, "cse,canonicalize")


NESTS = [
    ("", "[", "1", "]", ""),
    ("", "{a = ", "1", "}", ""),
    ("", "tuple<", "i1", ">", ""),
    ("", "(", "i1", ") -> ()", ""),
    ("loc(", '"n"(', "unknown", ")", ")"),
    ("affine_map<(a) -> (", "(", "a", ")", ")>"),
]


@pytest.mark.parametrize(("start", "opener", "core", "closer", "end"), NESTS)
def test_attributes_nest_up_to_the_limit(start, opener, core, closer, end):
    def nest(depth):
        return (
            f"module attributes {{t.a = {start}{opener * depth}{core}{closer * depth}{end}}} {{}}"
        )

    module = ir.parse(nest(MAX_NESTING - 5))
    assert ir.equivalent(ir.parse(str(module)), module)
    with pytest.raises(ir.IRError, match="may nest at most"):
        ir.parse(nest(100_000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("module {" * 25_000, "nesting is deeper than"),
        ("#a0 = 1\n" + "".join(f"#a{n + 1} = [#a{n}]\n" for n in range(600)), "may nest at most"),
        (
            "#a0 = 1\n" + "".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(60)),
            "stands for more",
        ),
        ("#a = affine_map<(a, b) -> (a" + " + b + a" * 5000 + ")>", "may nest at most"),
        ("#a = " + "9" * 5000, "limited to 3000 digits"),
        ("#a = dense<[" + "1, " * 99 + "2]> : tensor<100xi16777215>", "too large"),
        (b"ML\xefR\x0d", "bytecode"),
        ("\ud800", "not valid Unicode"),
    ],
    ids=range(8),
)
def test_limits(text, message):
    with pytest.raises(ir.IRError, match=message):
        ir.parse(text)


def test_the_size_of_the_input_is_limited():
    with (
        mock.patch.object(entry, "MAX_INPUT_SIZE", 1 << 20),
        pytest.raises(ir.IRError, match="1 MiB"),
    ):
        ir.parse(" " * (1 << 21))


def test_a_huge_splat_is_not_expanded():
    type = "tensor<1000000x1000000x1000000xi32>"
    module = ir.parse(
        f"""func.func @f() -> {type} {{
          %a = arith.constant dense<3> : {type}
          %b = arith.addi %a, %a : {type}
          return %b : {type}
        }}"""
    )
    ir.run_passes(module, "canonicalize,cse")
    assert f"dense<6> : {type}" in str(module)


def test_an_integer_too_long_for_decimal_prints_in_hexadecimal():
    literal = f"0x{'f' * 4000} : ui16000"
    assert literal in str(ir.parse(f"module attributes {{t.a = {literal}}} {{}}"))
