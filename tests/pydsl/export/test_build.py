"""`pydsl build`: what a C program sees."""

import ctypes
import enum
import re
import shutil
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest
from scipy import special

import pydsl
from pydsl import Array, Tensor, f64, prange
from support import ROOT
from support.c_caller import agree, build, run_c
from support.commands import pydsl_command, require_tool

TABLE = np.arange(12.0).reshape(3, 4).T
CALLS = np.zeros(1, np.int64)
ALIAS = CALLS[:]


def add(out, a, b):
    out[:] = a + b


def views(a):
    made = a * 2
    return made[::-1], made.T, a[1:], made[0, 0]


def numbers(flag, small, wide, single, n):
    return (small if flag else -small), wide + np.uint64(1), single * 2, n * 0.5, not flag


def look_up(i):
    return TABLE[i] + TABLE[0, 1]


def total(a):
    found = 0.0
    for i in prange(len(a)):
        found += a[i]
    return found


def square(a):
    return a @ a


def gram(a):
    return a.T @ a


def test_strides_overlap_and_extents_of_one_mean_what_they_do_in_numpy(tmp_path):
    def fresh():
        return np.arange(40.0)

    shifted, grid = fresh(), fresh().reshape(5, 8)
    calls = [
        [fresh(), fresh(), fresh()],
        [shifted[1:], shifted[:-1], shifted[:-1]],
        [fresh(), fresh()[::-1], np.ones(1)],
        [fresh(), np.ones(1), fresh()],
        [fresh()[::2], np.broadcast_to(np.ones(1), 20), fresh()[20:]],
        [np.ones(0), np.ones(0), np.ones(1)],
    ]
    scalars = [True, np.int8(-7), np.uint64(2**63), np.float32(1.5), -3]
    cases = [
        (add, "f64[?], f64[?], f64[?]", calls),
        (views, "f64[?,?]", [[grid], [grid.T], [grid[:1]]]),
        (numbers, "bool, i8, u64, f32, int", [scalars]),
        (look_up, "int", [[2], [-1]]),
        (total, "f64[?]", [[fresh()], [fresh()[::3]]]),
    ]
    agree(tmp_path, cases)


def test_two_functions_with_one_routine_link_together_and_need_only_libc(tmp_path):
    a = np.arange(81.0).reshape(9, 9)
    agree(tmp_path, [(square, "f64[?,?]", [[a]]), (gram, "f64[?,?]", [[a], [a[:1]]])])
    command = [require_tool("nm", "binutils"), "--extern-only", tmp_path / "gram.o"]
    symbols = [
        line.split()[-2:] for line in subprocess.check_output(command, text=True).splitlines()
    ]
    assert [name for kind, name in symbols if kind != "U"] == ["gram", "gram_free"]
    needed = {name for kind, name in symbols if kind == "U"}
    assert needed <= {"malloc", "free", "madvise", "memcpy", "memmove", "memset", "snprintf"}


def middle(a):
    return np.sort(a), np.median(a)


def test_sorts_need_no_numpy(tmp_path):
    a = np.sin(np.arange(300.0))
    agree(tmp_path, [(middle, "f64[?]", [[a], [a[::-40]]])])


class Mode(enum.Enum):
    INDEX = "i"
    RAISE = "r"
    DIVIDE = "d"
    ALLOCATE = "a"
    RECURSE = "e"


class TooLargeError(ValueError):
    pass


def depth(n):
    return 0 if n == 0 else (depth(n - 1) * 3 + n) % 1000


def risky(a: Array[f64, "N", 2], b: Array[f64, "N"], mode=Mode.INDEX, n=0):  # noqa: F821
    scratch = b + 1
    if mode is Mode.RAISE:
        raise TooLargeError(f"{n} is over 100% of {b[1]:.2f}, {np.float32(0.1) * n}, {n > 0}, {b}")
    if mode is Mode.DIVIDE:
        return 1 / n
    if mode is Mode.ALLOCATE:
        return np.ones(n)[::-1].cumsum()[-1]
    if mode is Mode.RECURSE:
        return depth(n)
    return scratch[n]


def test_errors_come_back_as_statuses_with_messages(tmp_path):
    build(tmp_path, risky, "")
    body = r"""
    double data[8] = {0, 2.5}, result;
    pydsl_f64_2d a = pydsl_f64_2d_of(data, 3, 2), wide = pydsl_f64_2d_of(data, 2, 3);
    pydsl_f64_1d b = pydsl_f64_1d_of(data, 3), other = pydsl_f64_1d_of(data, 4);
    pydsl_f64_1d negative = pydsl_f64_1d_of(data, -1), null = pydsl_f64_1d_of(0, 3);
    pydsl_error e;
    #define FAILS(status, a, b, mode, n) \
        if (risky(a, b, mode, n, &result, &e) != status) return 1; \
        if (risky(a, b, mode, n, 0, 0) != status) return 2; \
        printf("%s:%d %s: %s\n", e.file, (int)e.line, e.type, e.message);
    FAILS(PYDSL_INDEX_ERROR, &a, &b, risky_Mode_INDEX, -4)
    FAILS(PYDSL_VALUE_ERROR, &a, &b, risky_Mode_RAISE, 7)
    FAILS(PYDSL_ZERO_DIVISION_ERROR, &a, &b, risky_Mode_DIVIDE, 0)
    FAILS(PYDSL_MEMORY_ERROR, &a, &b, risky_Mode_ALLOCATE, 1LL << 55)
    FAILS(PYDSL_VALUE_ERROR, &a, &b, risky_Mode_ALLOCATE, 1LL << 61)
    FAILS(PYDSL_RECURSION_ERROR, &a, &b, risky_Mode_RECURSE, -1)
    FAILS(PYDSL_VALUE_ERROR, &a, &b, 5, 0)
    FAILS(PYDSL_TYPE_ERROR, &wide, &b, 0, 0)
    FAILS(PYDSL_TYPE_ERROR, &a, &other, 0, 0)
    FAILS(PYDSL_TYPE_ERROR, &a, &negative, 0, 0)
    FAILS(PYDSL_TYPE_ERROR, &a, &null, 0, 0)
    FAILS(PYDSL_TYPE_ERROR, &a, 0, 0, 0)
    if (risky(&a, &b, risky_Mode_RECURSE, 5000, &result, 0)) return 3;
    """
    lines = run_c(tmp_path, ["risky"], body).decode().splitlines()
    places, messages = zip(*(line.split(" ", 1) for line in lines), strict=True)
    assert places[1] == f"test_build.py:{risky.__code__.co_firstlineno + 3}"
    assert set(places[6:]) == {":0"}
    assert messages == (
        "IndexError: index -4 is out of bounds for axis 0 with size 3",
        "TooLargeError: 7 is over 100% of 2.50, 0.7, True, <float64[:] array>",
        "ZeroDivisionError: division by zero",
        "MemoryError: unable to allocate an array",
        "ValueError: an array's extents are negative or too big",
        "RecursionError: maximum recursion depth exceeded",
        "ValueError: `mode` is 5, which is no Mode",
        "TypeError: `a` must be float64[:, 2], not of shape (2, 3)",
        "TypeError: N is 3 in `a`, but 4 in `b`",
        *["TypeError: `b` is null or unaligned, or its extents are negative or too big"] * 3,
    )


def earliest(stamps: Array[pydsl.i64, None], n: int):
    return min(stamps, default=np.inf), np.full(1, stamps[0] if n else 0.5)


def test_a_result_that_its_c_type_would_change_is_an_error(tmp_path):
    build(tmp_path, earliest, "")
    body = r"""
    int64_t data[2] = {(1LL << 53) + 1, 7};
    pydsl_i64_1d one = pydsl_i64_1d_of(data, 1), both = pydsl_i64_1d_of(data, 2);
    pydsl_f64_1d filled;
    double least;
    if (earliest(&one, 0, &least, &filled, 0) != PYDSL_VALUE_ERROR) return 1;
    if (earliest(&both, 1, &least, &filled, 0) != PYDSL_VALUE_ERROR) return 2;
    if (earliest(&both, 0, &least, &filled, 0)) return 3;
    printf("%g %g", least, filled.data[0]);
    """
    assert run_c(tmp_path, ["earliest"], body) == b"7 0.5"


def complains(a, small, byte, wide, half, z, w, flag):
    raise ValueError(f'{{"kind": é {a} {small} {byte} {wide} {half} {z} {w:.1f} {flag}')


def test_a_message_shows_each_type_of_number(tmp_path):
    build(tmp_path, complains, "f32[?,?], i8, u8, u64, f16, c64, c128, bool")
    body = """
    float data[4];
    pydsl_f32_2d a = pydsl_f32_2d_of(data, 2, 2);
    pydsl_c64 z = {0.1f, -2};
    pydsl_c128 w = {1.26, 3};
    pydsl_error error;
    if (complains(&a, -7, 200, UINT64_MAX, 0x3E00, &z, &w, false, &error)) puts(error.message);
    """
    assert run_c(tmp_path, ["complains"], body).decode() == (
        f'{{"kind": é <float32[:, :] array> -7 200 {2**64 - 1} 1.5 (0.1-2j) (1.3+3.0j) False\n'
    )


def chosen(n: int, mode=Mode.INDEX):
    return (Mode.DIVIDE if n else mode), (n * 0.5 if n > 0 else None)


def test_an_enum_and_an_optional_number_as_results(tmp_path):
    build(tmp_path, chosen, "")
    body = r"""
    int64_t mode;
    bool present;
    double half;
    if (chosen(3, chosen_Mode_RAISE, &mode, &present, &half, 0)) return 1;
    printf("%d %d %g ", mode == chosen_Mode_DIVIDE, present, half);
    if (chosen(0, chosen_Mode_RAISE, &mode, &present, &half, 0)) return 2;
    printf("%d %d", mode == chosen_Mode_RAISE, present);
    """
    assert run_c(tmp_path, ["chosen"], body) == b"1 1 1.5 1 0"


def squeezed(a):
    return np.squeeze(a)


def doubled(t: Tensor[f64, None]):
    return t * 2


def test_what_the_code_cannot_take_is_refused(tmp_path):
    build(tmp_path, squeezed, "f64[?]")
    build(tmp_path, doubled, "f64[?]")
    body = """
    double data[4] = {1, 2, 3, 4};
    pydsl_f64_1d one = pydsl_f64_1d_of(data, 1), strided = {data, {2}, {2}, 0}, result;
    pydsl_error error;
    if (squeezed(&strided, &result, 0) || result.owner || result.data != data) return 1;
    if (doubled(&one, &result, 0) || result.data[0] != 2) return 2;
    doubled_free(result.owner);
    if (squeezed(&one, &result, &error)) puts(error.message);
    if (doubled(&strided, &result, &error)) puts(error.message);
    """
    assert run_c(tmp_path, ["squeezed", "doubled"], body).decode().splitlines() == [
        "squeezed cannot take arrays that have an extent of 1 that is not fixed",
        "`t` is a Tensor, so it must be C-contiguous",
    ]


class Pair(NamedTuple):
    low: float
    high: float


def größe(double, N, error, result, _Bool, pair):  # fmt: skip
    """Ends */ and starts /* a comment, ??/
    and says nothing."""
    CALLS[0] += 1
    return Pair(double + N + error + result + _Bool + pair[0] * pair[1], CALLS[0])


def test_odd_names_and_the_shared_library(tmp_path):
    build(tmp_path, größe, "float, float, float, float, float, (float, float)")
    (tmp_path / "both.cpp").write_text('#define N 3\n#include "größe.h"\n#include "größe.h"\n')
    compiler = require_tool("g++", "g++")
    subprocess.run([compiler, "-Wall", "-Werror", "-c", "both.cpp"], cwd=tmp_path, check=True)
    function = ctypes.CDLL(tmp_path / "libgröße.so").gru00f6u00dfe
    low, calls = ctypes.c_double(), ctypes.c_int64()
    for count in (1, 2):
        arguments = map(ctypes.c_double, range(1, 8))
        assert function(*arguments, ctypes.byref(low), ctypes.byref(calls), None) == 0
        assert (low.value, calls.value) == (57, count)


def outgoing(x: float):
    return special.erf(x)


def loud(x: float):
    print(x)


def maybe(a):
    return a if a[0] else None


def aliased():
    CALLS[0] = 1
    return ALIAS[0]


@pydsl.compile
def spectrum(a):
    return np.abs(np.fft.fft(a))


@pydsl.compile
def exp(x: float):
    return np.exp(x)


@pytest.mark.parametrize(
    ("function", "types", "message"),
    [
        ("loud", "", r"test_build.py:\d+:\d+: error: an exported function cannot print"),
        ("spectrum", "f64[?]", r"test_build.py:\d+:\d+: error: .* cannot call `np.fft.fft`"),
        ("outgoing", "", r"test_build.py:\d+:\d+: error: an exported function cannot call `erf`"),
        ("maybe", "f64[?]", "or None, and C needs one type"),
        ("aliased", "", "global arrays which overlap"),
        ("exp", "", "cannot be called `exp`: give another with --name"),
        ("doubled", "f32[?]", r"its annotation, float64\[:\], does not fit"),
        ("add", "f64[?]", "needs an example value or a type for `a`"),
    ],
)
def test_what_cannot_be_exported_is_refused(tmp_path, function, types, message):
    command = ["build", f"{__file__}:{function}", "--args", types, "-o", tmp_path / "out"]
    status, _, errors = pydsl_command(*command)
    assert status == 1
    assert re.search(message, errors), errors
    assert not list(tmp_path.iterdir())


def test_without_a_linker_there_is_no_shared_library(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    command = ["build", f"{__file__}:exp", "--name", "my_exp", "-o", tmp_path / "new" / "e"]
    status, _, errors = pydsl_command(*command)
    assert (status, "no shared library" in errors) == (0, True)
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == ["e.h", "e.o"]


def test_the_example_prints_numpys_numbers(tmp_path):
    require_tool("gcc", "gcc")
    folder = shutil.copytree(ROOT / "examples" / "export", tmp_path / "export")
    commands = re.findall(r"^ \*   (.*)", (folder / "main.c").read_text(), re.MULTILINE)
    script = " && ".join(commands).replace("pydsl", f"{sys.executable} -m pydsl")
    ours = subprocess.check_output(script, shell=True, cwd=folder, text=True)
    theirs = subprocess.check_output([sys.executable, "model.py"], cwd=folder, text=True)
    assert ours.splitlines()[-2:] == theirs.splitlines()
