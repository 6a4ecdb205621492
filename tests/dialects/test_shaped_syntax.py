"""The syntax and verifiers of memref, tensor, affine, index and bufferization, against mlir-opt."""

import re
import subprocess
from pathlib import Path

import pytest

import dialects  # noqa: F401
import ir
from ir import registry
from support.commands import require_tool
from support.upstream import mlir_opt

HERE = Path(__file__).parent
DIALECTS = ["memref", "tensor", "affine", "index", "bufferization"]


def sample(dialect):
    return (HERE / dialect / "syntax.mlir").read_text(encoding="utf-8")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_sample_has_every_op(dialect):
    used = {op.name for op in ir.parse(sample(dialect)).walk()}
    assert {name for name in registry.ops if name.startswith(f"{dialect}.")} <= used


@pytest.mark.parametrize("dialect", DIALECTS)
def test_both_forms_read_and_print_as_upstream(dialect):
    custom = mlir_opt(sample(dialect))
    generic = mlir_opt(sample(dialect), "--mlir-print-op-generic")
    for text in (sample(dialect), generic):
        module = ir.parse(text)
        assert ir.to_text(module).strip() == custom.strip()
        assert mlir_opt(ir.to_text(module, generic=True)) == custom


ARGUMENTS = """
    %i: index, %x: f32, %k: i32, %m: memref<4x8xf32>, %d: memref<?xf32>, %bytes: memref<64xi8>,
    %gaps: memref<4x4xf32, strided<[8, 1]>>, %t: tensor<4x8xf32>, %u: tensor<?xf32>,
    %rows: tensor<3x1xindex>, %cells: memref<4xindex>
"""
M, T = "memref<4x8xf32>", "tensor<4x8xf32>"
GAPS = "memref<4x4xf32, strided<[8, 1]>>"
LOADED = "%v = affine.load %cells[%j] : memref<4xindex>"

MISTAKES = [
    ("memref.alloc() : memref<?xf32>", "expected 1 dynamic sizes"),
    ("memref.alloc() : memref<2xf32, strided<[?]>>", "expected 1 symbols"),
    ("memref.alloc() {alignment = 3} : memref<2xf32>", "power of two"),
    ("memref.realloc %d : memref<?xf32> to memref<?xf32>", "expected 1 dynamic sizes"),
    ("memref.get_global @missing : memref<2xf32>", "valid global"),
    (f"memref.load %m[%i] : {M}", "expected 2 indices"),
    (f"memref.copy %m, %gaps : {M} to {GAPS}", "same shape"),
    (f"memref.cast %m : {M} to memref<4x9xf32>", "cast incompatible"),
    (f"memref.cast %gaps : {GAPS} to memref<4x4xf32>", "cast incompatible"),
    (f"memref.memory_space_cast %m : {M} to memref<?x8xf32, 1>", "cast incompatible"),
    (f"memref.subview %m[0, 0][4, 4][1, 1] : {M} to memref<4x4xf32>", "expected result type"),
    (f"memref.subview %m[0, 5][4, 4][1, 1] : {M} to {GAPS}", "out of bounds along dimension 1"),
    (f"memref.subview %m[0][4][1] : {M} to memref<4xf32>", "expected 2 offsets"),
    (
        f"memref.reinterpret_cast %m to offset: [1], sizes: [4], strides: [1] : {M} "
        "to memref<4xf32>",
        "contradicts",
    ),
    (f"memref.transpose %m (a, b) -> (b, a) : {M} to memref<8x4xf32>", "expected result type"),
    (f"memref.transpose %m (a, b) -> (a, a) : {M} to {M}", "permutation"),
    (f"memref.collapse_shape %gaps [[0, 1]] : {GAPS} into memref<16xf32>", "not contiguous"),
    (f"memref.collapse_shape %m [[1, 0]] : {M} into memref<32xf32>", "in order"),
    ("memref.view %bytes[%i][] : memref<64xi8> to memref<?xf32>", "expected 1 dynamic sizes"),
    (f"memref.assume_alignment %m, 12 : {M}", "power of two"),
    ("memref.atomic_rmw addi %x, %d[%i] : (f32, memref<?xf32>) -> f32", "kind 'addi'"),
    ("memref.prefetch %d[%i], read, locality<4>, data : memref<?xf32>", "locality"),
    ("tensor.empty(%i) : tensor<2xf32>", "expected 0 dynamic sizes"),
    ("tensor.from_elements %x : tensor<2xf32>", "with 1 elements"),
    (f"tensor.cast %t : {T} to tensor<4x8xi32>", "cast incompatible"),
    (f"tensor.bitcast %t : {T} to tensor<4x8xi16>", "cast incompatible"),
    (f"tensor.extract_slice %t[0, 0][2, 2][1, 1] : {T} to tensor<2xf32>", "expected a slice"),
    (f"tensor.extract_slice %t[4, 0][0, 2][1, 1] : {T} to tensor<0x2xf32>", "out of bounds"),
    (f"tensor.collapse_shape %t [[0, 1]] : {T} into tensor<?xf32>", "cannot regroup"),
    (f"tensor.concat dim(0) %t, %t : ({T}, {T}) -> tensor<9x8xf32>", "expected result type"),
    (f"tensor.concat dim(2) %t : ({T}) -> {T}", "less than the tensor rank"),
    ("tensor.generate { ^bb0(%j: index): tensor.yield %k : i32 } : tensor<2xf32>", "must yield"),
    ("tensor.generate { tensor.yield %x : f32 } : tensor<2xf32>", "take 1 indices"),
    (
        "tensor.pad %t low[1, 0] high[0, 0] { ^bb0(%a: index, %b: index): tensor.yield %x : f32 }"
        f" : {T} to {T}",
        "padding does not give",
    ),
    (
        f"tensor.gather %t[%rows] gather_dims([0]) : ({T}, tensor<3x1xindex>) -> tensor<3x4xf32>",
        "expected tensor<3x1x8xf32>",
    ),
    ("affine.apply affine_map<(d0) -> (d0, d0)>(%i)", "one value"),
    ("affine.min affine_map<(d0) -> (d0)>(%i, %i)", "expected 1 dimension"),
    ("affine.for %j = 0 to affine_map<() -> (1, 2)>() {}", "requires 'min'"),
    ("affine.for %j = 0 to 4 step -1 {}", "negative step"),
    ("affine.for %j = 0 to 4 { affine.for %l = 0 to %j {} }", "as a symbol"),
    ("affine.for %j = 0 to 4 { affine.apply affine_map<()[s0] -> (s0)>()[%j] }", "as a symbol"),
    (f"affine.for %j = 0 to 4 {{ {LOADED} affine.load %d[%v] : memref<?xf32> }}", "dimension id"),
    ("scf.for %j = %i to %i step %i { affine.load %d[%j] : memref<?xf32> }", "dimension id"),
    ("affine.for %j = 0 to 4 iter_args(%s = %x) -> f32 { affine.yield }", "must yield"),
    ("affine.if affine_set<() : ()>() -> f32 { affine.yield %x : f32 }", "each region"),
    ("affine.parallel (%j) = (0, 0) to (4) {}", "for each loop"),
    (
        'affine.parallel (%j) = (0) to (4) reduce ("addi") -> f32 { affine.yield %x : f32 }',
        "cannot reduce",
    ),
    (f"affine.load %m[0] : {M}", "1 subscripts"),
    (f"affine.vector_load %m[0, 0] : {M}, vector<4xi32>", "same element type"),
    ("affine.delinearize_index %i into (2, 0) : index, index", "non-positive"),
    ("affine.linearize_index [%i, %i, %i] by (2) : index", "basis element"),
    ("index.casts %k : i32 to i64", "to or from index"),
    ("index.cmp lt(%i, %i)", "slt"),
    (f"bufferization.to_tensor %d : memref<?xf32> to {T}", "one shape"),
    (f"bufferization.to_buffer %t : {T} to memref<4x8xi32>", "one shape"),
    ("bufferization.alloc_tensor() : tensor<?xf32>", "expected 1 dynamic sizes"),
    ("bufferization.alloc_tensor(%i) copy(%u) : tensor<?xf32>", "no sizes"),
    (f"bufferization.materialize_in_destination %t in %m : ({T}, {M}) -> ()", "'writable'"),
    (
        f"bufferization.materialize_in_destination %u in %t : (tensor<?xf32>, {T}) -> {T}",
        "cannot put",
    ),
    (f"bufferization.dealloc (%m : {M}) if ()", "a condition for each"),
]


def function(body):
    return f"func.func @f({ARGUMENTS}) {{\n{body}\nreturn\n}}"


@pytest.mark.parametrize(("body", "message"), MISTAKES, ids=lambda text: text[:40])
def test_mistake_is_reported_at_its_line(body, message):
    with pytest.raises(ir.IRError, match=re.escape(message)) as caught:
        ir.parse(function(body))
    assert function(body).split("\n")[caught.value.location.line - 1] == body


def test_upstream_rejects_the_mistakes_too():
    command = [require_tool("mlir-opt-22", "mlir-22-tools"), "--split-input-file"]
    text = "\n// -----\n".join(function(body) for body in ["", *dict(MISTAKES)])
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=60)
    assert done.stdout.count("func.func") == 1
