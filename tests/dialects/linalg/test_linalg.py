"""The ops themselves: their constructors, and their maps, bodies and errors beside upstream's."""

import subprocess
import sys
from pathlib import Path

import pytest

import ir
from dialects import arith, func, linalg
from dialects.linalg import families, scalars
from dialects.linalg.named import Indexed
from ir import registry
from ir.affine import AffineMap
from ir.analysis.effects import effects_of
from ir.interfaces import Access
from ir.types import FunctionType, MemRefType, TensorType, f32, i8, i32
from support.upstream import accepted_by_upstream, mlir_opt

GENERIC_FORM = "--mlir-print-op-generic"


def function(name, types, body):
    arguments = ", ".join(f"%a{number}: {type}" for number, type in enumerate(types))
    return f"func.func @{name}({arguments}) {{\n{body}\nreturn\n}}\n"


def applied(name, op, types):
    """A function that applies an op to its arguments, of which the last is the output."""
    inputs = ", ".join(f"%a{number}" for number in range(len(types) - 1))
    ins, outs = f"{inputs} : {', '.join(types[:-1])}", f"%a{len(types) - 1} : {types[-1]}"
    return function(name, types, f"{op} ins({ins}) outs({outs})")


def assert_generalizes_as_upstream(functions):
    text = "".join(functions)
    module = ir.parse(text)
    assert str(module).strip() == mlir_opt(text).strip()
    ir.run_passes(module, "linalg-generalize-named-ops")
    # Upstream's pass would also move constants about, so its bodies are read from the named ops.
    ours = ir.to_text(ir.parse(text), generic=True)
    assert mlir_opt(ours, GENERIC_FORM) == mlir_opt(text, GENERIC_FORM)
    theirs = ir.parse(mlir_opt(text, "--linalg-generalize-named-ops"))
    assert loop_nests(module) == loop_nests(theirs)


def loop_nests(module):
    return [(op.indexing_maps, op.iterator_types) for op in module.find(linalg.Generic)]


def test_syntax_is_upstreams():
    text = (Path(__file__).parent / "syntax.mlir").read_text()
    assert str(ir.parse(text)).strip() == mlir_opt(text).strip()
    ours = ir.to_text(ir.parse(text), generic=True)
    assert mlir_opt(ours, GENERIC_FORM) == mlir_opt(text, GENERIC_FORM)


def test_each_signature_gives_upstreams_maps_and_body():
    registry.load_dialect("linalg")
    functions = []
    for name, cls in registry.ops.items():
        if not issubclass(cls, Indexed) or cls is families.FillRng2D:
            continue
        ranks = [len(each.results) for each in cls.signature.maps()]
        types = [f"memref<{'?x' * rank}i8>" if rank else "i16" for rank in ranks[:-1]]
        steps = ""
        if issubclass(cls, families.Windowed):
            count = cls.signature.window_count
            strides, dilations = list(range(2, 2 + count)), list(range(5, 5 + count))
            steps = (
                f" {{strides = dense<{strides}> : tensor<{count}xi64>, "
                f"dilations = dense<{dilations}> : tensor<{count}xi64>}}"
            )
        functions.append(applied(name, name + steps, [*types, f"memref<{'?x' * ranks[-1]}i32>"]))
    assert len(functions) > 55
    functions.append(applied("rng", "linalg.fill_rng_2d", ["f64", "f64", "i32", "memref<2x2xf32>"]))
    assert_generalizes_as_upstream(functions)


def test_each_scalar_function_gives_upstreams_body():
    cases = [(name, "f32") for name in scalars.UNARY.split()]
    for name, ops in scalars.BINARY.items():
        elements = zip(("f32", "i32", "i1", "complex<f32>"), ops, strict=True)
        cases += [(name, element) for element, op in elements if op]
    functions = []
    for number, (name, element) in enumerate(cases):
        types = [f"memref<4x{element}>"] * (scalars.ARITIES[name] + 1)
        kind = f"linalg.elementwise kind=#linalg.elementwise_kind<{name}>"
        functions.append(applied(f"kind{number}", kind, types))
        if registry.lookup_op(named := f"linalg.{name.removesuffix('_signed')}"):
            functions.append(applied(f"named{number}", named, types))
    assert_generalizes_as_upstream(functions)


def test_each_conversion_gives_upstreams_body():
    reals, complexes = ["i1", "i8", "i32", "f16", "f64"], ["complex<f32>", "complex<f64>"]
    pairs = [(a, b) for a in reals for b in reals + complexes]
    pairs += [("index", "i32"), complexes, complexes[::-1]]
    assert_generalizes_as_upstream(
        applied(
            f"{cast}{number}",
            f"linalg.copy {{cast = #linalg.type_fn<{cast}>}}",
            [f"memref<4x{element}>" for element in pair],
        )
        for number, pair in enumerate(pairs)
        for cast in ("cast_signed", "cast_unsigned")
    )


def test_an_unusual_body_survives_printing():
    usual = ir.parse(applied("f", "linalg.add", ["memref<4xf32>"] * 3))
    unusual = ir.parse(ir.to_text(usual, generic=True).replace("arith.addf", "arith.subf"))
    assert "arith.subf" in str(ir.parse(str(unusual)).find(linalg.Named)[0])


def test_a_body_stays_usual_when_its_constants_move_out():
    module = ir.parse(applied("f", "linalg.reciprocal", ["memref<4xf32>"] * 2))
    ir.run_passes(module, "canonicalize")
    assert "linalg.reciprocal ins" in str(module)


ARGUMENTS = ["memref<2x3xf32>", "memref<3x2xf32>", "memref<2xf32>", "tensor<2x3xf32>", "f64"]
A, B, V, T, X = (f"%a{number} : {type}" for number, type in enumerate(ARGUMENTS))
A_AND_B = "%a0, %a1 : memref<2x3xf32>, memref<3x2xf32>"
BODY = "{ ^bb0(%x: f32, %y: f32): linalg.yield %x : f32 }"
WHOLE, ROWS = "(i, j) -> (i, j)", "(i, j) -> (i)"


def generic(maps, source=A, target=A, body=BODY):
    spelled = ", ".join(f"affine_map<{each}>" for each in maps)
    traits = f'indexing_maps = [{spelled}], iterator_types = ["parallel", "parallel"]'
    return f"linalg.generic {{{traits}}} ins({source}) outs({target}) {body}"


def pack(clauses, packed):
    return (
        f"%d = tensor.empty() : tensor<{packed}xf32>\n"
        f"linalg.pack %a3 {clauses} into %d : tensor<2x3xf32> -> tensor<{packed}xf32>"
    )


INVALID = {
    "1 indexing maps for 2 operands": generic([WHOLE]),
    "must have no symbols": generic(["(i, j)[s] -> (i, j)", WHOLE]),
    "3 dimensions for 2 loops": generic(["(i, j, k) -> (i, j)", WHOLE]),
    "has rank 2, but its indexing map has 1": generic([ROWS, WHOLE]),
    "the extent of loop d1": generic([ROWS, ROWS], V, V),
    "to have extent 2, but it has 3": generic([WHOLE, WHOLE], A, B),
    "to have extent 4, but it has 3": generic(["(i, j) -> (i, i + j)", WHOLE]),
    "below zero": generic(["(i, j) -> (i, i - j)", WHOLE]),
    "tensors alone or on memrefs alone": generic([WHOLE, WHOLE], T),
    "0 results for 1 tensor outputs": generic([WHOLE, WHOLE], T, T),
    "its body has 1 arguments": generic([WHOLE] * 2, body=BODY.replace(", %y: f32", "")),
    "argument #1 of its body": generic([WHOLE] * 2, body=BODY.replace("%y: f32", "%y: f64")),
    "yields 0 values": generic([WHOLE] * 2, body=BODY.replace("%x : f32", "")),
    "yields f64": generic([WHOLE] * 2, body=BODY.replace("%x : f32", X)),
    "asks for loop 2": generic([WHOLE] * 2, body=BODY.replace("):", "): linalg.index 2 : index\n")),
    "directly in the body": "linalg.index 0 : index",
    "needs a value of type f32": f"linalg.fill ins({X}) outs({A})",
    "takes 2 inputs": f"linalg.matmul ins({A}) outs({A})",
    "cannot apply 'div_unsigned'": f"linalg.div_unsigned ins({A_AND_B}) outs({A})",
    "the shape of its output": f"linalg.map {{ math.exp }} ins({A}) outs({B})",
    "increasing dimensions": f"linalg.reduce {{ arith.addf }} ins({A}) outs({V}) dimensions = [2]",
    "less the dimensions": f"linalg.reduce {{ arith.addf }} ins({A}) outs({V}) dimensions = [0]",
    "needs a permutation": f"linalg.transpose ins({A}) outs({B}) permutation = [1, 1]",
    "cannot make memref<2x3xf32>": f"linalg.broadcast ins({V}) outs({A}) dimensions = [0]",
    "cannot index operand #0": (
        "linalg.matmul indexing_maps = [affine_map<(i, j, k) -> (j, k)>, "
        "affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>] "
        f"ins({A_AND_B}) outs({A})"
    ),
    "needs a loop to sum over": (
        f"linalg.contract indexing_maps = [affine_map<{WHOLE}>, affine_map<(i, j) -> (j, i)>, "
        f"affine_map<{WHOLE}>] ins({A_AND_B}) outs({A})"
    ),
    "has no dimension 2": f"linalg.softmax dimension(2) ins({A}) outs({A})",
    "needs a padding value": pack("inner_dims_pos = [1] inner_tiles = [2]", "2x2x2"),
    "distinct axes": pack("inner_dims_pos = [2] inner_tiles = [1]", "2x3x1"),
    "does not tile": pack("inner_dims_pos = [0] inner_tiles = [2]", "2x3x2"),
}


@pytest.mark.parametrize("message", INVALID)
def test_invalid_op_is_refused(message):
    with pytest.raises(ir.IRError, match=message):
        ir.parse(function("f", ARGUMENTS, INVALID[message]))


def test_upstream_refuses_the_same():
    assert not any(accepted_by_upstream([function("f", ARGUMENTS, op) for op in INVALID.values()]))


@pytest.fixture
def arguments():
    """Build inside a function of two tensors and two memrefs."""
    tensors = [TensorType((4, 4), i8), TensorType((4, None), i32)]
    memrefs = [MemRefType((None, 3), f32), MemRefType((2,), f32)]
    holder = func.Func("f", FunctionType(tensors + memrefs, []))
    with holder.body:
        yield holder.arguments
        func.Return([])
    ir.verify(holder)


def test_named_op_infers_its_result_and_builds_its_body(arguments):
    factor, total, _, _ = arguments
    product = linalg.Matmul([factor, factor], [total])
    assert product.result.type is total.type
    assert [op.name for op in product.body] == [
        *["arith.extsi"] * 2,
        "arith.muli",
        "arith.addi",
        "linalg.yield",
    ]


def test_extents_come_from_any_operand_that_has_them(arguments):
    _, _, table, totals = arguments
    maps = [AffineMap.identity(2), AffineMap.projection(2, [0])]
    loops = [linalg.PARALLEL, linalg.REDUCTION]
    op = linalg.generic([table], [totals], maps, loops, lambda x, y: arith.AddF(x, y).result)
    assert op.static_extents() == (2, 3)
    assert [arith.constant_int(extent) for extent in op.extents()] == [2, 3]


def test_an_output_is_read_only_if_the_body_uses_it(arguments):
    _, _, table, _ = arguments
    fill = linalg.fill(arith.constant(0, f32), table)
    assert list(effects_of(fill)) == [(Access.WRITE, table)]
    maps, loops = [AffineMap.identity(2)], [linalg.PARALLEL] * 2
    negate = linalg.generic([], [table], maps, loops, lambda x: arith.NegF(x).result)
    assert list(effects_of(negate)) == [(Access.READ, table), (Access.WRITE, table)]


def test_rarer_ops_load_on_first_use():
    script = (
        "import sys; from dialects import linalg\n"
        "assert 'dialects.linalg.catalog' not in sys.modules\n"
        "assert linalg.Conv2DNhwcHwcf.name == 'linalg.conv_2d_nhwc_hwcf'"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
