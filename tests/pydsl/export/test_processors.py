"""Code for other processors, run on an emulator that has no more instructions than they do."""

import platform
import re

import numpy as np
import pytest

from pydsl.backend.target import CpuTarget, llvm
from pydsl.export.processors import choose_target
from pydsl.runtime.library import memory, standalone
from pydsl.runtime.library.translate import translate
from support.c_caller import Machine, agree
from support.commands import pydsl_command

MACHINES = {
    "neon": Machine(("--target", "aarch64-linux-gnu"), "aarch64", "cortex-a53"),
    "avx2": Machine(("--cpu", "haswell"), "x86_64", "Haswell"),
    "sse": Machine(("--cpu", "x86-64"), "x86_64", "Opteron_G1"),
}


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def elementwise(x, k):
    return np.where(k > 0, np.tanh(x), np.log1p(x * x)) + np.floor(x), np.sin(x), k // 3


def reductions(x):
    return x.sum(), x.min(), x.argmax(), (x > 0).sum(axis=0)


def product(a, b):
    return a @ b


def spiral(z, w):
    return np.exp(z) * w + np.sqrt(z), abs(w)


def halves(h, scale):
    return h * scale + h, h[0] / scale, np.float16(float(h[1]) / 3)


def normal(*shape, dtype=np.float64):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


@pytest.mark.parametrize("isa", MACHINES)
def test_code_runs_on_its_processor(isa, tmp_path):
    if isa != "neon" and platform.machine() != "x86_64":
        pytest.skip("needs a C compiler for x86-64")
    single, with_nan = normal(5, 37, dtype=np.float32), normal(9, 21)
    with_nan[4, 13] = np.nan
    z = (normal(19) + 1j * normal(20)[1:]).astype(np.complex64)
    cases = [
        (softmax, "f32[?,?]", [[single], [single.T]]),
        (elementwise, "f64[67], i8[67]", [[normal(67), (normal(68)[1:] * 30).astype(np.int8)]]),
        (reductions, "f64[?,?]", [[normal(9, 21)], [with_nan]]),
        (product, "f32[?,?], f32[?,?]", [[normal(23, 5, dtype=np.float32), single]]),
        (spiral, "c64[?], c64", [[z, z[3]]]),
        (halves, "f16[?], f16", [[normal(21, dtype=np.float16), np.float16(1.7)]]),
    ]
    agree(tmp_path, cases, MACHINES[isa])


@pytest.mark.parametrize(
    ("triple", "cpu", "isa", "has_fma"),
    [
        ("x86_64-linux-gnu", None, "sse", False),
        ("x86_64", "sandybridge", "sse", False),
        ("x86_64-pc-linux-gnu", "x86-64-v3", "avx2", True),
        ("x86_64-linux-musl", "x86-64-v4", "avx512", True),
        ("x86_64", "icelake-server", "avx512", True),
        ("arm64", "neoverse-n1", "neon", True),
    ],
)
def test_the_processor_decides_width_and_fma(triple, cpu, isa, has_fma):
    target = choose_target(triple, cpu)
    assert (target.isa, target.has_fma) == (isa, has_fma)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target x86_64 --cpu pentium9", "knows no processor 'pentium9'"),
        ("--target aarch64 --cpu haswell", "knows no processor 'haswell'"),
        ("--target wasm32", "--target may be x86_64-linux-gnu, aarch64-linux-gnu"),
        ("--target aarch64-pc-windows-msvc", "cannot compile for"),
    ],
)
def test_an_unknown_processor_is_refused(options, message):
    status, _, errors = pydsl_command("build", f"{__file__}:softmax", *options.split())
    assert status == 1
    assert message in errors


def test_code_for_macos_calls_only_what_its_c_library_has():
    llvm().initialize_all_targets()
    llvm().initialize_all_asmprinters()
    target = CpuTarget("arm64-apple-darwin23.0.0", "apple-m1")
    assembly = target.assembly(translate([memory, standalone], target.triple), "tidy")
    called = set(re.findall(r"\tbl?\t_(\w+)$", assembly, re.MULTILINE))
    defined = set(re.findall(r"^_(\w+):", assembly, re.MULTILINE))
    threads = {"pthread_self", "pthread_get_stackaddr_np", "pthread_get_stacksize_np"}
    standard = {"malloc", "calloc", "free", "memcpy", "memset"}
    assert {name for name in called - defined if "Py" not in name} - standard == threads
