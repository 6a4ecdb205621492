"""`Schedule` and `autotune`."""

import json
import os
import random
from pathlib import Path

import numpy as np
import pytest

import pydsl
from support.python_oracle import assert_same_as_python, load_module

RANDOM = np.random.default_rng(0).random


def refusal(function, schedule, *args):
    with pytest.raises(pydsl.CompileError) as caught:
        pydsl.compile(function, schedule=schedule)(*args)
    return caught.value


def matmul(a, b, c):
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i][j] += a[i, k] * b[k, j]


def plain_matmul(a, b, c):
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]


def blocked(s, size=4):
    s.interchange(s.tile("i", size), s.tile("k", 5), s.tile("j", 16), "i", "k", "j")
    s.vectorize("j", 4)
    s.unroll("k", 2)
    s.parallelize("i.tile")


def matrices(rows=13):
    return RANDOM((rows, 11)), RANDOM((11, 37)), RANDOM((rows, 37))


@pytest.mark.parametrize("function", [matmul, plain_matmul])
def test_a_blocked_matmul_keeps_every_bit(function):
    assert_same_as_python(function, matrices(), matrices(1), matrices(0), schedule=blocked)


def test_hints_reach_llvm_and_checks_still_raise():
    a, b, c = matrices()
    kernel = pydsl.compile(plain_matmul, schedule=blocked)
    assert "fmul <4 x double>" in kernel.specialize(a, b, c).llvm_ir()
    with pytest.raises(IndexError):
        kernel(a, b, c[:-1].copy())


def with_total(a, b, c):
    for i in range(a.shape[0]):
        scale = c[i, 0]
        for j in range(b.shape[1]):
            s = 0.0
            for k in range(a.shape[1]):
                s += a[i, k] * b[k, j]
            c[i, j] = s * scale


def flat_matmul(a, b, c, n, p, m):
    for i in range(n):
        for j in range(m):
            c[i * m + j] = 0
            for k in range(p):
                c[i * m + j] += a[i * p + k] * b[k * m + j]


def register_tile(*points):
    def schedule(s):
        s.interchange(s.tile("i", 4), s.tile("j", 16), *points)
        s.unroll("i", 4)
        s.vectorize("j", 16)

    return schedule


def test_a_total_between_the_loops_becomes_an_array():
    assert_same_as_python(with_total, matrices(), matrices(0), schedule=blocked)


def test_flat_subscripts_may_still_count_from_the_end_or_fail():
    a, b, c = (each.ravel() for each in matrices())
    calls = [(a, b, c, 13, 11, m) for m in (37, 5, -2)]
    assert_same_as_python(flat_matmul, *calls, schedule=blocked)
    with pytest.raises(IndexError):
        pydsl.compile(flat_matmul, schedule=blocked)(a, b, c, 14, 11, 37)


@pytest.mark.parametrize("order", ["ijk", "kij"])
def test_a_small_tile_stays_in_registers(order):
    args, schedule = matrices(), register_tile(*order)
    assert_same_as_python(plain_matmul, args, schedule=schedule)
    text = pydsl.compile(plain_matmul, schedule=schedule).specialize(*args).stages["lanes"]
    assert f"-> ({', '.join(['vector<16xf64>'] * 4)})" in text


def test_a_jam_that_would_change_the_result_is_only_an_unrolling():
    assert_same_as_python(seidel, (RANDOM((9, 9)), 9), schedule=lambda s: s.unroll("i", 2))


def seidel(a, n):
    for i in range(1, n - 1):
        for j in range(1, n - 1):
            a[i, j] = (a[i - 1, j + 1] + a[i, j - 1]) / 2


def test_an_illegal_interchange_names_both_accesses():
    error = refusal(seidel, lambda s: s.interchange("j", "i"), RANDOM((5, 5)), 5)
    assert "cannot interchange('j', 'i')" in error.message
    assert "the write to `a`" in error.message
    assert "the read of `a`" in error.message
    lines = str(error).splitlines()
    assert lines[1].index("a[i - 1, j + 1]") == lines[2].index("-" * 15)
    assert lines[1].index("a[i, j] =") == lines[3].index("^" * 7)


def two_passes(x, y, shift: pydsl.Const[int]):
    for i in range(1, len(x) - 1):
        x[i] *= 2
    for i in range(1, len(x) - 1):
        y[i] = x[i + shift]


def test_fusion_needs_the_producer_to_stay_ahead():
    def fused(s):
        s.fuse("i", "i#2")

    assert_same_as_python(two_passes, *[(RANDOM(9), RANDOM(9), k) for k in (0, -1)], schedule=fused)
    assert "would swap" in refusal(two_passes, fused, RANDOM(9), RANDOM(9), 1).message


def test_array_operations_are_named_by_their_variables():
    def product(a, b):
        c = a @ b
        d = c + 1
        return d  # noqa: RET504

    def steps(s):
        s.interchange("c.0", "c.2", "c.1")
        s.parallelize(s.tile("d.0", 2))

    a = np.arange(20).reshape(4, 5)
    assert_same_as_python(product, (a, a.T.copy()), schedule=steps)
    assert "c.0, c.1, c.2, d.0, d.1" in refusal(product, lambda s: s.unroll("e", 2), a, a.T).message


def total(a):
    result = 0.0
    for i in range(len(a)):
        for j in range(i):
            result += a[i, j]
    return result


def triangle(a):
    for i in range(len(a)):
        a[i, i] = 0
        for j in range(i):
            a[i, j] = 1


def handed_down(a):
    for i in range(1, len(a)):
        a[i, 0] = a[i - 1, 3]
        for j in range(1, len(a)):
            a[i, j] += a[i, 0]


def with_scratch(a):
    for i in range(len(a)):
        row = np.ones(4)
        for j in range(len(a)):
            a[i, j] = row[i]


def flat_diagonals(a, n):
    flat = a.reshape(-1)
    for i in range(n):
        for j in range(n + 1):
            flat[i * n + j] += i


def chatty(a):
    for i in range(len(a)):
        print(i)


@pytest.mark.parametrize(
    ("function", "schedule", "reason"),
    [
        (total, lambda s: s.vectorize("j"), "needs the `result`"),
        (total, lambda s: s.vectorize("i"), "needs the `result`"),
        (triangle, lambda s: s.interchange("j", "i"), "depends on `i`"),
        (triangle, lambda s: s.vectorize(s.tile("i", 2)), "not over tiles"),
        (handed_down, lambda s: s.interchange("j", "i"), "what lies between the loops would swap"),
        (with_scratch, lambda s: s.interchange("j", "i"), "lies between"),
        (flat_diagonals, lambda s: s.parallelize("i"), "at once"),
        (seidel, lambda s: s.parallelize("j"), "at once"),
        (chatty, lambda s: s.parallelize("i"), "the call at line"),
    ],
)
def test_other_refusals(function, schedule, reason):
    args = (RANDOM((4, 4)), 4)[: function.__code__.co_argcount]
    assert reason in refusal(function, schedule, *args).message


def test_a_total_can_be_tiled_and_unrolled():
    assert (
        pydsl.compile(total, schedule=lambda s: s.unroll(s.tile("j", 3), 2))(np.ones((9, 9))) == 36
    )


def test_overlapping_arguments_are_refused_and_not_miscompiled():
    a = RANDOM((6, 6))
    assert "would swap" in refusal(plain_matmul, blocked, a, a, a).message


@pytest.mark.parametrize("seed", range(int(os.environ.get("PYDSL_TEST_PROGRAMS", 20))))
def test_whatever_is_accepted_keeps_the_result(seed, tmp_path):
    rng = random.Random(seed)

    def element():
        index = [
            f"{rng.choice([name] * 4 + ['k', '3'])} + {rng.choice([0, 0, 1, -1])}" for name in "ij"
        ]
        return f"a[{', '.join(index)}]"

    loops = "".join(f"{' ' * n}for {v} in range(1, len(a) - 1):\n" for n, v in enumerate("ijk", 1))
    source = f"def f(a):\n{loops}    {element()} = {element()} * 3 + {element()} + i - j * k"
    function, args = load_module(tmp_path, source).f, (np.arange(49).reshape(7, 7),)
    accepted = 0
    for attempt in range(4):

        def schedule(s, is_trivial=attempt == 0):
            names = ["i", "j", "k", s.tile(rng.choice("ijk"), 2)]
            if not is_trivial:
                s.interchange(*rng.sample(names, rng.randint(2, 4)))
                rng.choice([s.parallelize, str, str])(rng.choice(names))

        try:
            assert_same_as_python(function, args, schedule=schedule)
            accepted += 1
        except pydsl.CompileError as error:
            assert error.message.startswith("cannot ")
    assert accepted


def test_autotune_checks_skips_and_remembers(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("PYDSL_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("pydsl.tuning.SECONDS_PER_CANDIDATE", 0)

    def schedule(s, size, shared):
        s.interchange(s.tile("k", size), "i", "k", "j")
        s.parallelize(shared)

    def tune():
        return pydsl.autotune(plain_matmul, schedule, args, {"size": [2, 8], "shared": "ki"})

    args = matrices()
    before = args[2].copy()
    tuned = tune()
    assert tuned.tuned["shared"] == "i"
    assert "4/4" in capsys.readouterr().err
    np.testing.assert_array_equal(args[2], before)
    tuned(*args)
    np.testing.assert_allclose(args[2], before + args[0] @ args[1])

    (saved,) = Path(tmp_path, "tuning").iterdir()
    steps = "tile:k:8;interchange:k.tile:i:k:j;parallelize:i"
    saved.write_text(json.dumps({"format": 1, "kernel": "plain_matmul", "steps": steps}))
    assert tune().tuned == {"size": 8, "shared": "i"}
    assert capsys.readouterr().err == ""
    saved.write_text("[damaged")
    assert tune().tuned["shared"] == "i"
