"""Values, blocks, regions, symbols and aliases, against `mlir-opt`."""

import pytest

import ir
from support.upstream import accepted_by_upstream, mlir_opt

VALID = {
    "empty": "",
    "result groups": """
        %a, %b:2 = "t.three"() : () -> (i1, i2, i3)
        "t.use"(%b#1, %b, %a#0) : (i3, i2, i1) -> ()
        "t.unnamed"() : () -> (i1, i1)""",
    "odd names": '%-a.$ = "t.a"() : () -> i1\n%0="t.b"(%-a.$):(i1)->(i1)//end',
    "graph region": """
        "t.graph"() ({
          %a = "t.a"(%b#1, %a) : (i8, i1) -> i1
          "t.inner"() ({ "t.use"(%b#0) : (i1) -> () }) : () -> ()
          %b:2 = "t.b"(%a) : (i1) -> (i1, i8)
        }) : () -> ()""",
    "blocks": """
        "t.cfg"() ({
        ^entry(%x: i1):
          "t.br"(%x)[^late, ^late] : (i1) -> ()
        ^early(%y: i8, %z: i8):
          "t.br"(%v)[^early] : (i8) -> ()
        ^late:
          %v = "t.br"()[^early] : () -> i8
        ^dead():
          "t.use"(%w) : (i8) -> ()
          %w = "t.end"() : () -> i8
        }, {}, {^only:}) : () -> ()""",
    "names are reused": """
        "t.two"() ({^b(%a: i1): %0 = "t.a"() : () -> i1},
                   {^b(%a: i8): %0 = "t.a"() : () -> i8}) : () -> ()
        %0 = "t.a"() : () -> i1""",
    "properties": '"t.a"() <{b = 1, a}> {b = 2} : () -> ()\n"t.b"() <[1]> : () -> ()',
    "modules": """
        module @a attributes {t.x, sym_visibility = "private"} { module @a {} module {} }
        builtin.module {^bb0:}
        "builtin.module"() ({^bb0:}) {sym_name = "b c"} : () -> ()""",
    "aliases": """
        !t = i8
        #m = affine_map<(i) -> (i + 1)>
        #both = [#m, memref<1x!t, #m>, affine_set<() : ()>]
        "t.a"() {a = #both, b = affine_map<() -> (0)>} : () -> !t
        !late = !t""",
    "resources": """
        "t.a"() {a = dense_resource<blob> : tensor<2xi8>} : () -> ()
        {-# dialect_resources: {builtin: {blob: "0x040000000102", unused: "0x01000000"}} #-}""",
    "casts": """
        %a = builtin.unrealized_conversion_cast to i1
        %b:2 = unrealized_conversion_cast %a, %a : i1, i1 to i8, i8 {t.x}""",
}

#: The fault is on the line that ends in `//!`.
INVALID = {
    "undefined value": '\n"t.a"(%x) : (i1) -> () //!',
    "redefined value": '%a = "t.a"() : () -> i1\n%a = "t.a"() : () -> i1 //!',
    "shadowed value": '%a = "t.a"() : () -> i1\n"t.r"() ({^b(%a: i1):}) : () -> () //!',
    "type of a use": '%a = "t.a"() : () -> i1\n"t.b"(%a) : (i8) -> () //!',
    "type of a definition": '"t.b"(%a) : (i8) -> ()\n%a = "t.a"() : () -> i1 //!',
    "result number": '%a = "t.a"() : () -> i1\n"t.b"(%a#1) : (i1) -> () //!',
    "too many names": '%a, %b = "t.a"() : () -> i1 //!',
    "no results": '%a = "t.a"() : () -> () //!',
    "empty group": '%a:0 = "t.a"() : () -> () //!',
    "operand count": '"t.a"() : (i1) -> () //!',
    "no function type": '"t.a"() : i1 //!',
    "empty name": '""() : () -> () //!',
    "no successors": '"t.a"()[] : () -> () //!',
    "no regions": '"t.a"() () : () -> () //!',
    "out of scope": '"t.r"() ({%a = "t.a"() : () -> i1}) : () -> ()\n"t.b"(%a) : (i1) -> () //!',
    "defined further in": """"t.b"(%a) : (i1) -> () //!
        "t.r"() ({%a = "t.a"() : () -> i1}) : () -> ()""",
    "undefined block": '"t.r"() ({\n"t.br"()[^b] : () -> () //!\n}) : () -> ()',
    "block at the top": '"t.br"()[^b] : () -> () //!',
    "redefined block": '"t.r"() ({^a: "t.a"() : () -> ()\n^a: //!\n}) : () -> ()',
    "block of an outer region": """"t.r"() ({ "t.r"() ({
        "t.br"()[^b] : () -> () //!
        }) : () -> () ^b: "t.a"() : () -> () }) : () -> ()""",
    "branch to the entry": '"t.r"() ({ //!\n^a: "t.br"()[^a] : () -> ()}) : () -> ()',
    "branch in the middle": """"t.r"() ({
        "t.br"()[^b] : () -> () //!
        "t.a"() : () -> () ^b: "t.a"() : () -> () }) : () -> ()""",
    "empty block among several": '"t.r"() ({ "t.a"() : () -> () ^b: }) : () -> () //!',
    "dominance": """"t.r"() ({ "t.br"()[^a, ^b] : () -> ()
        ^a: %x = "t.br"()[^b] : () -> i1
        ^b: "t.use"(%x) : (i1) -> () //!
        }) : () -> ()""",
    "isolation": '%a = "t.a"() : () -> i1\nmodule { "t.b"(%a) : (i1) -> () } //!',
    "symbol twice": "module @a {}\nmodule @a {} //!",
    "visibility": 'module @a attributes {sym_visibility = "secret"} {} //!',
    "module attribute": "module attributes {plain} {} //!",
    "module arguments": "module {^b(%a: i1):} //!",
    "module results": '%a = "builtin.module"() ({^b:}) : () -> i1 //!',
    "module without a block": '"builtin.module"() ({}) : () -> () //!',
    "unknown builtin op": '"builtin.nothing"() : () -> () //!',
    "unknown builtin type": '"t.a"() : () -> !builtin.nothing //!',
    "unknown custom op": "t.a //!",
    "alias twice": "#a = 1\n#a = 1 //!",
    "alias with a dot": "!a.b = i1 //!",
    "alias before its definition": '"t.a"() {a = #a} : () -> () //!\n#a = 1',
    "undefined location": '"t.a"() : () -> () loc(#a) //!',
    "location of another kind": '"t.a"() : () -> () loc(#a) //!\n#a = 1',
    "short blob": '{-# dialect_resources: {builtin: {a: "0x01"}} #-} //!',
    "alignment of a blob": '{-# dialect_resources: {builtin: {a: "0x03000000"}} #-} //!',
    "foreign resources": '{-# dialect_resources: {t: {a: "0x01000000"}} #-} //!',
    "stray brace": "} //!",
}

FLAG = "--allow-unregistered-dialect"


@pytest.mark.parametrize("text", VALID.values(), ids=VALID)
def test_prints_as_upstream(text):
    module = ir.parse(text, allow_unregistered=True)
    assert str(module) == mlir_opt(text, FLAG).strip()
    generic = mlir_opt(text, FLAG, "--mlir-print-op-generic").strip()
    assert ir.to_text(module, generic=True) == generic


@pytest.mark.parametrize("text", INVALID.values(), ids=INVALID)
def test_invalid(text):
    with pytest.raises(ir.IRError) as caught:
        ir.parse(text, allow_unregistered=True)
    assert caught.value.location.line == text[: text.index("//!")].count("\n") + 1


def test_upstream_agrees_on_what_is_invalid():
    assert accepted_by_upstream(list(INVALID.values())) == []


def test_locations_survive():
    text = """
        #early = loc("a.py":1:2)
        "t.r"() ({^b(%x: i1 loc(#late)): "t.a"() : () -> () loc(callsite(#early at "f"))
        }) : () -> () loc(fused<"why">["b.py":3:4 to 5:6, #early])
        "t.b"() : () -> () loc(#late)
        #late = loc("name"(#early))"""
    printed = ir.to_text(ir.parse(text, True, file="<stdin>"), locations=True)
    flags = FLAG, "--mlir-print-debuginfo", "--mlir-print-local-scope"
    assert mlir_opt(printed, *flags) == mlir_opt(text, *flags)


def test_aliases_inside_opaque_text_stay_defined():
    text = """
        #map = affine_map<(i) -> (i + 1)>
        #one = #t.one<#map>
        "t.a"() {a = affine_map<() -> (7)>, b = #t.two<#one, #other.thing>} : () -> ()"""
    module = ir.parse(text, True)
    (op,) = ir.parse(str(module), True).children()
    assert op.attributes == module.body.entry.first.attributes
    assert str(op.attributes["b"]) == "#t.two<#t.one<affine_map<(d0) -> (d0 + 1)>>, #other.thing>"


def test_unregistered_dialects_need_permission():
    for text in ('"t.a"() : () -> ()', "!a = !t.b", "#a = #t.b"):
        with pytest.raises(ir.IRError, match="allow_unregistered"):
            ir.parse(text)


def test_errors_show_the_line_with_a_caret():
    with pytest.raises(ir.IRError) as caught:
        ir.parse("module @a {}\r\n  module @a {}\r\n", file="x.mlir")
    assert str(caught.value).splitlines() == [
        "x.mlir:2:3: error: redefinition of symbol named 'a'",
        "  module @a {}",
        "  ^",
        "x.mlir:1:1: note: see existing symbol definition here",
        "module @a {}",
        "^",
    ]


def test_name_hints_are_made_legal_and_distinct():
    module = ir.parse('"t.a"() : () -> (i1, i1, i1, i1)', True)
    for value, name in zip(module.body.entry.first.results, ["x", "x", "1 é", None], strict=True):
        value.name = name
    assert "%x, %x_0, %_1_C3A9:2 = " in str(module)
    ir.parse(str(module), True)
