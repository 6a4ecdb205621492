"""The ops themselves: their constructors, and their syntax and errors beside upstream's."""

from pathlib import Path

import pytest

import ir
from dialects import func, vector
from ir.types import FunctionType, MemRefType, VectorType, f32, index
from support.upstream import accepted_by_upstream, mlir_opt


def test_syntax_is_upstreams():
    text = (Path(__file__).parent / "syntax.mlir").read_text()
    assert str(ir.parse(text)).strip() == mlir_opt(text).strip()
    assert mlir_opt(ir.to_text(ir.parse(text), generic=True)) == mlir_opt(text)


def test_constructors_infer_their_types():
    holder = func.Func("f", FunctionType([MemRefType((None, None), f32), index, f32], []))
    with holder.body:
        array, i, x = holder.arguments
        block = vector.transfer_read(array, [i, i], x, VectorType((2, 3), f32))
        row = vector.extract(block, i)
        built = [
            row,
            vector.insert(x, block, 1, i),
            vector.Transpose(block, [1, 0]).result,
            vector.Shuffle(row, row, [5, 0]).result,
            vector.OuterProduct(row, row).result,
            vector.Reduction("add", row).result,
        ]
        func.Return([])
    ir.verify(holder)
    shapes = [getattr(value.type, "shape", None) for value in built]
    assert shapes == [(3,), (2, 3), (3, 2), (2,), (3, 3), None]


V, M, A, MASK = "vector<4xf32>", "vector<2x4xf32>", "memref<?x?xf32>", "vector<2xi1>"
STRIDED = "memref<?xf32, strided<[2]>>"
READ = "vector.transfer_read %a[%i, %i], %x"
SUM = f"vector.reduction <add>, %v : {V} into f32"


def contract(maps, loops):
    spelled = ", ".join(f"affine_map<(i, k) -> ({each})>" for each in maps)
    traits = f'indexing_maps = [{spelled}], iterator_types = ["parallel", "{loops}"]'
    return f"vector.contract {{{traits}}} %m, %v, %v : {M}, {V} into {V}"


INVALID = {
    "cannot broadcast vector<4xf32>": f"vector.broadcast %v : {V} to vector<4x2xf32>",
    "position 4 is outside": f"vector.extract %v[4] : f32 from {V}",
    "must give vector<4xf32>": f"vector.extract %m[0] : f32 from {M}",
    "needs vector<4xf32> there": f"vector.insert %x, %m[0] : f32 into {M}",
    "1 elements for": f"vector.from_elements %x : {V}",
    "slice that leaves axis 0": (
        "vector.extract_strided_slice %v {offsets = [1], sizes = [4], strides = [1]}"
        f" : {V} to {V}"
    ),
    "only strides of 1": (
        f"vector.insert_strided_slice %v, %m {{offsets = [0, 0], strides = [2]}} : {V} into {M}"
    ),
    "to be below 8": f"vector.shuffle %v, %v [8] : {V}, {V}",
    "needs a permutation": f"vector.transpose %m, [0, 0] : {M} to {M}",
    "as many elements": f"vector.shape_cast %v : {V} to {M}",
    "as many bits": f"vector.bitcast %v : {V} to vector<4xf64>",
    "to have stride 1": f"vector.load %s[%i] : {STRIDED}, {V}",
    "expected 2 indices": f"vector.store %v, %a[%i] : {A}, {V}",
    "to have one shape": f"vector.maskedstore %a[%i, %i], %k, %v : {A}, {MASK}, {V}",
    "0 or a new dimension": (
        f"{READ} {{permutation_map = affine_map<(i, j) -> (i, i)>}} : {A}, {M}"
    ),
    "needs 1 flags": f"{READ} {{in_bounds = [true, true]}} : {A}, {V}",
    "needs a permutation_map$": f"{READ} : {A}, vector<2x2x2xf32>",
    "op cannot broadcast$": (
        "vector.transfer_write %v, %a[%i, %i] "
        f"{{permutation_map = affine_map<(i, j) -> (0)>}} : {V}, {A}"
    ),
    "cannot combine f32 by 'xor'": SUM.replace("add", "xor"),
    "rank 0 or 1": f"vector.reduction <add>, %m : {M} into f32",
    "must give vector<2xf32>": f"vector.multi_reduction <add>, %m, %v [1] : {M} to {V}",
    "a reduction loop": contract(["i, k", "k", "i"], "parallel"),
    "different lengths": contract(["i, k", "k", "i"], "reduction"),
    "all its sizes to be 0": "vector.constant_mask [0, 1] : vector<2x2xi1>",
    "needs 2 sizes": "vector.create_mask %i : vector<2x2xi1>",
    "needs a mask of type vector<4xi1>": f"vector.mask %k {{ {SUM} }} : {MASK} -> f32",
    "cannot mask 'arith.negf'": f"vector.mask %k {{ arith.negf %x : f32 }} : {MASK} -> f32",
    "beside a string": 'vector.print %x : f32 str "x"',
}


def function(op):
    parameters = f"%v: {V}, %m: {M}, %a: {A}, %s: {STRIDED}, %k: {MASK}, %x: f32, %i: index"
    return f"func.func @f({parameters}) {{\n{op}\nreturn\n}}\n"


@pytest.mark.parametrize("message", INVALID)
def test_invalid_op_is_refused(message):
    with pytest.raises(ir.IRError, match=f"(?m){message}"):
        ir.parse(function(INVALID[message]))


def test_upstream_refuses_the_same():
    assert not any(accepted_by_upstream([function(op) for op in INVALID.values()]))
