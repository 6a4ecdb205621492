"""Corners of the text that `mlir-opt` decides: we accept just what it accepts."""

import dialects  # noqa: F401
import ir
from support.upstream import accepted_by_upstream, mlir_opt

ARGUMENTS = "%n: index, %a: memref<8xf32>, %k: memref<3xf32>, %c: memref<6xf32>, %t: memref<1xi32>"
DMA_TYPES = ": memref<8xf32>, memref<8xf32>, memref<1xi32>"
LOAD = 'affine.load %a[%i] : memref<8xf32>  "x.end"() : () -> ()'

LOCATED = [
    'affine.for %i loc("x") = 0 to 4 {}',
    'affine.parallel (%i loc("x")) = (0) to (4) {}',
    'affine.for %i = 0 to 4 iter_args(%s loc("x") = %n) -> index { affine.yield %s : index }',
    'scf.parallel (%i loc("x")) = (%n) to (%n) step (%n) {}',
    'scf.forall (%i loc("x")) in (4) {}',
]


def convolution(image):
    maps = ", ".join(f"affine_map<(d0, d1) -> ({index})>" for index in (image, "d1", "d0"))
    return (
        f"linalg.conv_1d {{linalg.memoized_indexing_maps = [{maps}]}} "
        "ins(%a, %k : memref<8xf32>, memref<3xf32>) outs(%c : memref<6xf32>)"
    )


BODIES = [
    *LOCATED,
    'scf.for %i loc("x") = %n to %n step %n {}',
    f"affine.dma_start %a[0], %a[0], %t[0], %n, {DMA_TYPES}",
    f"affine.dma_start %a[0], %a[0], %t[0], %n, %n, %n, {DMA_TYPES}",
    f"memref.dma_start %a[%n], %a[%n], %n, %t[%n], {DMA_TYPES}",
    "affine.dma_wait %t[0], %n, : memref<1xi32>",
    *map(convolution, ["d0 + d1", "d1 + d0", "d0 * 2", "d0", "d0 + d1 floordiv 2"]),
    f'"x.op"() ({{ ^bb0(%i: index): {LOAD} }}) : () -> ()',
    f'"x.op"() ({{ %i = "x.i"() : () -> index  {LOAD} }}) : () -> ()',
    f'%i = "x.i"() : () -> index  "x.op"() ({{ {LOAD} }}) : () -> ()',
]

TABLE = """
"gpu.module"() <{sym_name = "k"}> ({
  memref.global "private" @g : memref<8xi32>
  func.func @f() {
    %0 = memref.get_global @NAME : memref<8xi32>
    return
  }
}) : () -> ()
"""


def function(body):
    return f"func.func @f({ARGUMENTS}) {{\n{body}\nreturn\n}}"


def is_accepted(text):
    try:
        ir.parse(text, allow_unregistered=True)
    except ir.IRError:
        return False
    return True


def test_we_accept_what_upstream_accepts():
    texts = [*map(function, BODIES), TABLE.replace("NAME", "g"), TABLE.replace("NAME", "other")]
    assert list(filter(is_accepted, texts)) == accepted_by_upstream(texts)


def test_a_location_goes_to_its_argument():
    text = function("\n".join(LOCATED))
    ours = ir.to_text(ir.parse(text), generic=True, locations=True)
    flags = "--mlir-print-op-generic", "--mlir-print-debuginfo", "--mlir-print-local-scope"
    for each in (text, ours):
        assert mlir_opt(each, *flags).count('index loc("x")') == len(LOCATED)
