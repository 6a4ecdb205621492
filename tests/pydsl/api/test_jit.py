"""`pydsl.jit` and `pydsl run`."""

import re
from pathlib import Path

import numpy as np
import pytest

import dialects  # noqa: F401
import ir
import pydsl
from pydsl import driver
from support.commands import pydsl_command, require_tool
from support.upstream import UPSTREAM_LOWERING, mlir_opt, upstream

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.mlir"))
ALSO_LOWERED = {"bufferization", "globals", "numbers", "tensors", "views"}
"""The programs that also run as upstream's passes leave them."""

SCALE = """
func.func @scale(%a: memref<?x2xf32>, %by: f32) -> (memref<?x2xf32>, index) {
  linalg.map ins(%a : memref<?x2xf32>) outs(%a : memref<?x2xf32>) (%x: f32, %old: f32) {
    %y = arith.mulf %x, %by : f32
    linalg.yield %y : f32
  }
  %c0 = arith.constant 0 : index
  %rows = memref.dim %a, %c0 : memref<?x2xf32>
  %some = arith.cmpi ne, %rows, %c0 : index
  cf.assert %some, "ValueError: no rows"
  return %a, %rows : memref<?x2xf32>, index
}
"""


def without_addresses(text):
    return re.sub("0x[0-9a-f]+", "0x", text)


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_programs_print_what_upstreams_runner_prints(path, tmp_path):
    folder = Path(require_tool("mlir-runner-22", "mlir-22-tools")).resolve().parent.parent / "lib"
    libraries = [next(folder.glob(f"libmlir_{kind}runner_utils.so*"), None) for kind in ("", "c_")]
    if None in libraries:
        pytest.skip("needs the runner's libraries: install Debian's libmlir-22")
    bufferize, *rest = UPSTREAM_LOWERING
    flags = ["--scf-forall-to-for", "--convert-vector-to-scf", *rest]
    if "bufferization" in path.read_text():
        flags[:0] = "--bufferization-lower-deallocations", "--convert-bufferization-to-memref"
    if "tensor" in path.read_text():
        flags.insert(0, bufferize)
    shared = f"--shared-libs={','.join(map(str, libraries))}"
    lowered = mlir_opt(path.read_text(), *flags)
    want = upstream("mlir-runner", lowered, "--entry-point-result=void", shared)
    (tmp_path / "lowered.mlir").write_text(lowered)
    for file in [path, tmp_path / "lowered.mlir"][: 1 + (path.stem in ALSO_LOWERED)]:
        status, got, errors = pydsl_command("run", file)
        assert (status, errors) == (0, "")
        assert without_addresses(got) == without_addresses(want)


def test_an_llvm_function_takes_and_gives_addresses():
    scale = pydsl.jit(mlir_opt(SCALE, *UPSTREAM_LOWERING)).scale
    a = np.ones((3, 2), np.float32)
    descriptor = (a.ctypes.data, a.ctypes.data, 0, 3, 2, 2, 1)
    assert scale(*descriptor, 2.5) == (*descriptor, 3)
    assert (a == 2.5).all()
    with pytest.raises(ir.IRError, match="@nowhere, which has no body"):
        pydsl.jit(
            "llvm.func @nowhere() llvm.func @f() { llvm.call @nowhere() : () -> () llvm.return }"
        )


def test_a_tensor_writes_to_its_buffer_only_if_allowed_and_is_returned_apart():
    text = """
    func.func @f(%m: memref<2xi64>, %x: i64) -> tensor<2xi64> {
      %c0 = arith.constant 0 : index
      %t = bufferization.to_tensor %m FLAGS : memref<2xi64> to tensor<2xi64>
      %u = tensor.insert %x into %t[%c0] : tensor<2xi64>
      return %u : tensor<2xi64>
    }"""
    for flags, first in [("", 0), ("restrict", 0), ("restrict writable", 7)]:
        a = np.arange(2)
        result = pydsl.jit(text.replace("FLAGS", flags)).f(a, 7)
        assert (result.tolist(), a.tolist()) == ([7, 1], [first, 1])
        assert not np.shares_memory(result, a)


@pytest.mark.parametrize("read", [str, ir.parse])
def test_a_memref_is_used_in_place(read):
    scale, a = pydsl.jit(read(SCALE)).scale, np.ones((3, 2), np.float32)
    for _ in range(2):
        result, rows = scale(a, 2)
        assert result is a and rows == 3
    assert (a == 4).all()
    frozen = np.broadcast_to(a, a.shape)
    for wrong, error, message in [
        (a[:0], ValueError, "no rows"),
        (a[::2], TypeError, "C-contiguous"),
        (a.astype(float), TypeError, "not float64"),
        (a.reshape(2, 3), TypeError, r"float32\[:, 2\]"),
        (frozen, ValueError, "read-only"),
        (None, TypeError, "not None"),
    ]:
        with pytest.raises(error, match=message):
            scale(wrong, 2)


def test_fixed_strides_are_checked_at_every_call():
    second = pydsl.jit("""
    func.func @second(%a: memref<?xi8, strided<[2]>> {pydsl.unsigned}) -> (i8 {pydsl.unsigned}) {
      %c1 = arith.constant 1 : index
      %x = memref.load %a[%c1] : memref<?xi8, strided<[2]>>
      return %x : i8
    }""").second
    a = np.arange(200, 210, dtype=np.uint8)
    assert second(a[::2]) == 202
    with pytest.raises(TypeError, match="strides"):
        second(a[::3])


def test_a_global_lasts_between_calls_and_is_returned_as_a_copy():
    module = pydsl.jit("""
    memref.global "private" @state : memref<2xi32> = dense<0>
    func.func @"add to"(%a: memref<2xi32>, %b: memref<2xi32>) -> memref<2xi32> {
      %state = memref.get_global @state : memref<2xi32>
      linalg.add ins(%state, %a : memref<2xi32>, memref<2xi32>) outs(%state : memref<2xi32>)
      memref.copy %state, %b : memref<2xi32> to memref<2xi32>
      return %state : memref<2xi32>
    }""")
    a, b = np.ones(2, np.int32), np.zeros(2, np.int32)
    first, second = module["add to"](a, b), module["add to"](a, a)
    del module
    assert (first.tolist(), second.tolist()) == ([1, 1], [2, 2])


def test_a_kernels_text_runs():
    softmax = pydsl.compile(lambda x: np.exp(x) / np.exp(x).sum())
    (function,) = dir(module := pydsl.jit(softmax.mlir(pydsl.Tensor[float, None])))
    x = np.arange(8.0)[::2]
    np.testing.assert_allclose(module[function](x), softmax.py_func(x))


def test_wide_arithmetic_links():
    module = pydsl.jit("""
    func.func @f(%x: f64, %n: i32, %d: i64) -> i64 {
      %power = math.fpowi %x, %n : f64, i32
      %wide = arith.fptosi %power : f64 to i128
      %divisor = arith.extsi %d : i64 to i128
      %rest = arith.remsi %wide, %divisor : i128
      %narrow = arith.trunci %rest : i128 to i64
      return %narrow : i64
    }""")
    assert module.f(2, 100, 1001) == 2**100 % 1001


def test_odd_names_and_messages_stay_text():
    module = pydsl.jit(r"""
    func.func @"free \"\\ é"(%ok: i1) {
      cf.assert %ok, "\"{0}\\ %s\00é"
      return
    }""")
    with pytest.raises(AssertionError) as caught:
        module['free "\\ é'](False)
    assert caught.value.args == ('"{0}\\ %s\0é',)


def test_a_routine_is_built_once(monkeypatch):
    built = []

    def build(family, name):
        built.append(name)
        return ir.parse(f"""
        func.func @{name}(%x: f64) -> f64 attributes {{pydsl.routine = "{family}"}} {{
          %y = arith.addf %x, %x : f64
          return %y : f64
        }}""")

    monkeypatch.setattr(driver, "build_routine", build)
    text = """
    func.func private @twice(f64) -> f64 attributes {pydsl.routine = "tests"}
    func.func @f(%x: f64) -> f64 {
      %y = call @twice(%x) : (f64) -> f64
      return %y : f64
    }"""
    assert [pydsl.jit(text).f(x) for x in (1, 2)] == [2, 4] and built == ["twice"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("memref.dma_wait %a[%i], %i : memref<?xi32>", "memref.dma_wait"),
        ("call @missing(%i) : (index) -> ()", "@missing"),
    ],
)
def test_what_cannot_run_is_named_with_its_place(body, message):
    text = "func.func private @missing(index)\n"
    text += f"func.func @f(%a: memref<?xi32>, %i: index) {{\n{body}\nreturn\n}}"
    with pytest.raises(ir.IRError, match=message) as caught:
        pydsl.jit(text)
    assert caught.value.location.line == 3


def test_an_external_global_is_refused():
    text = """memref.global @g : memref<i32>
    func.func @f() -> memref<i32> {
      %g = memref.get_global @g : memref<i32>
      return %g : memref<i32>
    }"""
    with pytest.raises(ir.IRError, match="no initial value"):
        pydsl.jit(text)


def test_mistakes_point_the_way():
    with pytest.raises(TypeError, match="compile"):
        pydsl.jit(lambda x: x)
    with pytest.raises(AttributeError, match="it has: scale"):
        pydsl.jit(SCALE).scael()


def test_run_takes_arguments_and_reports_errors():
    def run(*flags):
        return pydsl_command("run", "-", *flags, stdin=SCALE)

    assert run("--entry=scale", "--args=[[1, 2]], 0.5") == (0, "[[0.5 1. ]]\n1\n", "")
    assert "--entry can name scale" in run()[2]
    assert "takes 2 arguments" in run("--entry=scale")[2]
    assert "float32[:, 2]" in run("--entry=scale", "--args=[1], 0.5")[2]
