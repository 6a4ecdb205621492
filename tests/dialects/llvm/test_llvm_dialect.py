"""The llvm dialect's syntax against mlir-opt, and its translation against LLVM's own parser."""

import re
from pathlib import Path

import llvmlite.binding
import pytest

import dialects  # noqa: F401
import ir
from dialects.llvm.export import to_llvm_ir
from support.upstream import accepted_by_upstream, mlir_opt, upstream

SYNTAX = (Path(__file__).parent / "syntax.mlir").read_text(encoding="utf-8")
TRANSLATABLE = re.sub(r".*@types.*", "", SYNTAX)


def test_custom_syntax_prints_as_upstream_does():
    assert str(ir.parse(SYNTAX)).strip() == mlir_opt(SYNTAX).strip()


def test_generic_syntax_means_the_same_to_upstream():
    generic = mlir_opt(SYNTAX, "--mlir-print-op-generic")
    assert ir.to_text(ir.parse(SYNTAX), generic=True).strip() == generic.strip()
    assert str(ir.parse(generic)).strip() == mlir_opt(SYNTAX).strip()


def test_undeclared_ops_types_and_attributes_pass_through():
    text = """
    llvm.func @f(%x: !llvm.x86_amx, %n: i32) -> i32 attributes {frame_pointer = #llvm.framePointerKind<all>} {
      %swapped = "llvm.intr.bswap"(%n) : (i32) -> i32
      llvm.return %swapped : i32
    }"""  # noqa: E501
    assert mlir_opt(str(ir.parse(text))) == mlir_opt(text)


INVALID = [
    "llvm.func @f(%x: f32) { %y = llvm.add %x, %x : f32 \n llvm.return }",
    "llvm.func @f(%x: i32) -> i64 { llvm.return %x : i32 }",
    "llvm.func @f() { llvm.call @g() : () -> () \n llvm.return }",
    "llvm.func @f(%x: i32) { llvm.call @f() : () -> () \n llvm.return }",
    "llvm.func @f() { %p = llvm.mlir.addressof @g : !llvm.ptr \n llvm.return }",
    "llvm.func @f() { %c = llvm.mlir.constant(1 : i32) : f32 \n llvm.return }",
    "llvm.func @f(%s: !llvm.array<1 x i8>) { llvm.extractvalue %s[1] : !llvm.array<1 x i8> }",
    "llvm.func @f(%p: !llvm.ptr) { llvm.load %p atomic acquire : !llvm.ptr -> i8 \n llvm.return }",
    "llvm.func internal @f()",
    "llvm.func @f() -> (i32, i32)",
    "llvm.func @f(!llvm.array<2 x void>)",
]


@pytest.mark.parametrize("text", INVALID)
def test_invalid_code_is_refused(text):
    with pytest.raises(ir.IRError):
        ir.parse(text)


def test_upstream_refuses_the_same_code():
    assert not accepted_by_upstream(INVALID)


def parsed_by_llvm(text):
    module = llvmlite.binding.parse_assembly(text)
    module.verify()
    return module


def test_each_op_becomes_the_instruction_that_upstream_gives_it():
    def instructions(text):
        blocks = parsed_by_llvm(text).get_function("f").blocks
        lines = [str(instruction) for block in blocks for instruction in block.instructions]
        return [re.sub(r"%[\w.]+|![0-9]+", "_", line) for line in lines]

    theirs = instructions(upstream("mlir-translate", TRANSLATABLE, "--mlir-to-llvmir"))
    assert instructions(to_llvm_ir(ir.parse(TRANSLATABLE))) == theirs


@pytest.mark.parametrize(
    ("constant", "type"),
    [
        ("true", "i1"),
        ("255 : i8", "i8"),
        ("0.1 : f16", "f16"),
        ("0.1 : bf16", "bf16"),
        ("1.0e-45 : f32", "f32"),
        ("0xFFC12345 : f32", "f32"),
        ("-0.0 : f64", "f64"),
        ("1.5 : f80", "f80"),
        ("1.5 : f128", "f128"),
        ("dense<-0.0> : vector<2xf32>", "vector<2xf32>"),
        ("dense<[true, false]> : vector<2xi1>", "vector<2xi1>"),
        ("dense<[[1, 2], [3, 4]]> : tensor<2x2xi16>", "!llvm.array<2 x array<2 x i16>>"),
        ("dense<7> : tensor<3xi64>", "!llvm.array<3 x i64>"),
        (r'"a\22\5C\00\FF"', "!llvm.array<5 x i8>"),
    ],
)
def test_constants_keep_their_bits(constant, type):
    text = f'llvm.mlir.global constant @"odd \\22name"({constant}) : {type}'
    ours, theirs = to_llvm_ir(ir.parse(text)), upstream("mlir-translate", text, "--mlir-to-llvmir")
    spelled = [str(parsed_by_llvm(t).get_global_variable('odd "name')) for t in (ours, theirs)]
    assert spelled[0] == spelled[1]


def test_a_global_can_be_built_from_addresses():
    text = """
    llvm.mlir.global @name("ab")
    llvm.mlir.global @entry() : !llvm.struct<(ptr, i64)> {
      %empty = llvm.mlir.zero : !llvm.struct<(ptr, i64)>
      %name = llvm.mlir.addressof @name : !llvm.ptr
      %second = llvm.getelementptr inbounds %name[1] : (!llvm.ptr) -> !llvm.ptr, i8
      %entry = llvm.insertvalue %second, %empty[0] : !llvm.struct<(ptr, i64)>
      llvm.return %entry : !llvm.struct<(ptr, i64)>
    }"""
    entry = str(parsed_by_llvm(to_llvm_ir(ir.parse(text))).get_global_variable("entry"))
    assert "{ ptr getelementptr (i8, ptr @name, i32 1), i64 0 }" in entry


def test_source_lines_are_given_on_request():
    module = ir.parse("""
    llvm.func @f(%x: i32) -> i32 {
      %y = llvm.mul %x, %x : i32 loc("helper \\22.py":7:3)
      llvm.return %y : i32 loc(unknown)
    } loc("main.py":1:1)""")
    assert "!dbg" not in to_llvm_ir(module)
    text = str(parsed_by_llvm(to_llvm_ir(module, debug=True)))
    assert "!DILocation(line: 7, column: 3" in text
    assert r'filename: "helper \22.py"' in text


def test_an_op_without_a_translation_is_named_with_its_line():
    module = ir.parse('llvm.func @f() {\n "llvm.intr.donothing"() : () -> ()\n llvm.return }')
    with pytest.raises(ir.IRError, match=r"'llvm\.intr\.donothing' op cannot be") as caught:
        to_llvm_ir(module)
    assert caught.value.location.line == 2
