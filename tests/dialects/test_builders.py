"""Building modules from Python, with the dialects' builders."""

import copy
import inspect
import pickle

import numpy as np
import pytest

import ir
import pydsl
from dialects import arith, func, memref, scf
from ir.types import MemRefType, f32, f64, i32

MATRIX = MemRefType([None, None], f64)


def build_matmul():
    module = ir.Module()
    with module.body:

        @func.define(f64, f64, f64, private=True)
        def multiply_add(x, y, total):
            return arith.AddF(total, arith.MulF(x, y).result)

        @func.define(MATRIX, MATRIX, MATRIX)
        def matmul(a, b, c):
            def entry(i, j):
                def step(k, total):
                    x, y = memref.Load(a, [i, k]), memref.Load(b, [k, j])
                    return multiply_add(x.result, y.result, total)

                (total,) = scf.for_loop(0, memref.extent(a, 1), 1, [arith.constant(0, f64)], step)
                return memref.Store(total, c, [i, j])

            rows, columns = memref.extents(c)
            scf.for_loop(
                0, rows, 1, [], lambda i: scf.for_loop(0, columns, 1, [], lambda j: entry(i, j))
            )

    return module


@pytest.mark.parametrize("form", [copy.deepcopy, str], ids=["built", "text"])
def test_a_built_matmul_agrees_with_numpy(form):
    random = np.random.default_rng(0).random
    a, b, c = random((5, 7)), random((7, 3)), np.empty((5, 3))
    pydsl.jit(form(build_matmul())).matmul(a, b, c)
    np.testing.assert_allclose(c, a @ b)


def test_modules_are_cloned_compared_and_pickled():
    module = build_matmul()
    assert ir.equivalent(module, pickle.loads(pickle.dumps(module)))
    changed = module.clone()
    changed.find(memref.Store)[0].erase()
    assert not ir.equivalent(module, changed)


def leaked(x):
    inside = []
    scf.for_loop(0, 4, 1, [], lambda i: inside.append(arith.NegF(x).result))
    return arith.NegF(inside[0])  # here


def mixed(x):
    return arith.AddF(x, arith.constant(1, f64))  # here


def bare_number(x):
    return arith.AddF(x, 1.0)  # here


def narrowing(x):
    return arith.ExtF(arith.ExtF(x, f64).result, f32)  # here


def unterminated(x):
    scf.For(*[arith.constant(n, i32) for n in (0, 4, 1)])  # here


def wrong_call(x):
    with ir.builder.detached():
        other = func.define(i32)(lambda n: n)
    return other(x)  # here


@pytest.mark.parametrize("body", [leaked, mixed, bare_number, narrowing, unterminated, wrong_call])
def test_a_mistake_is_reported_at_its_line(body):
    lines, first = inspect.getsourcelines(body)
    module = ir.Module()
    with module.body, pytest.raises(ir.IRError) as caught:
        func.define(f32)(body)
    assert caught.value.location.file == __file__
    assert lines[caught.value.location.line - first].endswith("# here\n")
    assert not module.find(func.Func)
