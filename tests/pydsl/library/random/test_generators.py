"""Generators as objects: at the boundary, among threads, and in the tools."""

import copy
import pickle
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest

import pydsl
from pydsl import prange
from support.commands import pydsl_command, run_script
from support.python_oracle import refusal
from support.random_oracle import SHARED, same_draws
from support.upstream import upstream_llvm_ir

RNG, STANDARD = np.random.default_rng(1), random.Random(1)


class Walker:
    def __init__(self, seed):
        self.rng, self.other, self.x = np.random.default_rng(seed), random.Random(seed), 0.0

    def step(self):
        self.x += self.rng.normal() + self.other.gauss(0, 1)


@dataclass
class Settings:
    rng: object
    scale: float


def test_attributes_share_one_version():
    kernel = same_draws(lambda w: (w.rng.random(), w.other.gauss()), (Walker(1),), (Walker(2),))
    assert len(kernel._versions) == 1
    same_draws(lambda s: s.rng.normal(0, s.scale), (Settings(RNG, 2.0),))


def test_in_objects_that_are_given_and_made():
    def walk(given, count):
        walkers = [*given, *(Walker(seed) for seed in range(count))]
        for walker in walkers:
            walker.step()
        return walkers

    same_draws(walk, ([Walker(7), Walker(8)], 2))


def test_made_from_seeds():
    def make(rng, n):
        total, children = 0.0, np.random.SeedSequence(n).spawn(2)
        for seed in range(n):
            own = np.random.Generator(np.random.MT19937(seed)) if seed else SHARED
            total += own.random() + np.random.default_rng([seed, n]).random()
        legacy, far = np.random.RandomState(n), np.random.Generator(np.random.PCG64(1).jumped(n))
        return total, legacy.randn(), legacy, far, rng.spawn(n), np.random.default_rng(children[1])

    same_draws(make, (RNG, 3), (RNG, -1))


def test_identity_and_none():
    kernel = pydsl.compile(lambda r, n: np.random.default_rng(r or n) if n else None)
    assert kernel(RNG, 1) is RNG and kernel(RNG, 0) is None
    assert kernel(None, 4).random() == np.random.default_rng(4).random()


def test_passed_twice():
    def draws(a, b, n):
        return [a.gauss() + b.random() + b.gauss() * a.gauss() for _ in range(n)]

    same_draws(draws, (STANDARD, STANDARD, 500), (STANDARD, random.Random(2), 500))


@pydsl.interpreted(returns=float)
def in_python(other):
    return random.gauss(0, 1) + np.random.randn() + SHARED.random() + other.gauss(0, 1)


def test_python_draws_in_between():
    def draws(n):
        own, total = random.Random(n), 0.0
        for _ in range(n):
            total += random.gauss(0, 1) + np.random.randn() + SHARED.random() + own.gauss(0, 1)
            total += in_python(own) + in_python(own)
        return float(total)

    same_draws(draws, (3,))


def test_another_bit_generator_behind_np_random():
    def draws():
        np.random.seed(3)
        return np.random.randn(4), np.random.rand()

    kernel, usual = same_draws(draws, ()), np.random.get_bit_generator()
    np.random.set_bit_generator(np.random.SFC64(1))
    try:
        assert repr(kernel()) == repr(draws())
    finally:
        np.random.set_bit_generator(usual)


def test_replaced_functions_are_noticed(monkeypatch):
    kernel = same_draws(lambda: np.random.rand() + random.random() + SHARED.random(), ())
    monkeypatch.setattr(np.random, "rand", lambda: 1.0)
    monkeypatch.setattr(random, "random", lambda: 2.0)
    monkeypatch.setitem(globals(), "SHARED", np.random.default_rng(9))
    assert kernel() == 3.0 + np.random.default_rng(9).random()

    kernel, own = same_draws(lambda r: r.uniform(0, 1), (STANDARD,)), random.Random()
    own.random = lambda: 0.5
    with pytest.raises(TypeError, match=r"its own `\.random`"):
        kernel(own)
    monkeypatch.setattr(random.Random, "random", lambda self: 0.5, raising=False)
    with pytest.raises(pydsl.CompileError, match=r"`Random\.random` has been replaced"):
        kernel(STANDARD)


def noise():
    return random.random()


def test_a_prange_on_one_generator_runs_in_order():
    def count(n):
        hits = 0
        for _ in prange(n, independent=True):
            hits += noise() < 0.5
        return hits

    def wrapped(bits, out):
        for i in prange(len(out)):
            out[i] = np.random.Generator(bits).random()

    with pytest.warns(pydsl.PerformanceWarning, match="random generator"):
        same_draws(count, (100_000,))
    with pytest.warns(pydsl.PerformanceWarning, match="random generator"):
        pydsl.compile(wrapped)(np.random.PCG64(1), out := np.empty(9))
    assert out.tolist() == np.random.default_rng(1).random(9).tolist()


@pytest.mark.filterwarnings("error")
def test_a_prange_that_makes_its_generators_uses_threads():
    def simulate(out):
        for i in prange(len(out)):
            rng, own = np.random.default_rng(i), random.Random(i)
            first = rng.normal(size=5000)[-1] + own.gauss(0, 1)
            own.seed(i + 1)
            out[i] = first + own.gauss(0, 1) + rng.hypergeometric(5, 4, 3)

    kernel = same_draws(simulate, (np.zeros(200),))
    assert "pydsl_parallel" in kernel.specialize(np.zeros(200)).llvm_ir()


@pydsl.compile
def fill(first, second, out):
    for i in range(len(out)):
        out[i] = first.random() + second.random()


def test_threads_lose_and_repeat_no_draw():
    count, rounds = 100_000, 8
    pair = np.random.Generator(np.random.MT19937(1)), np.random.default_rng(2)
    expected = copy.deepcopy(pair)

    def work(turn):
        if turn % 4 == 3:
            return [each.random(count) for each in pair]
        return fill(*pair[:: -1 if turn % 2 else 1], np.empty(count))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(rounds), timeout=60))
    assert [r.random() for r in pair] == [r.random(count * rounds + 1)[-1] for r in expected]


def test_nothing_is_held_after_a_call():
    rng = np.random.default_rng(1)
    kernel = pydsl.compile(lambda r, s: r.normal(0, s))
    kernel(rng, 1.0)
    references = sys.getrefcount(rng)
    kernel(rng, 1.0)
    assert sys.getrefcount(rng) == references
    with pytest.raises(ValueError, match="scale < 0") as caught:
        kernel(rng, -1.0)
    (other := threading.Thread(target=rng.random, daemon=True)).start()
    other.join(10)
    assert not other.is_alive() and caught.traceback


def test_check_restores_and_compares_states():
    def draws(rng, walker):
        return rng.spawn(1), rng.random(), walker.rng.random(), random.gauss(), np.random.randn()

    rng, walker, before = np.random.default_rng(1), Walker(2), random.getstate()
    pydsl.compile(draws).check(rng, walker)
    assert random.getstate() == before
    assert (rng.random(), walker.rng.random()) == (
        np.random.default_rng(1).random(),
        Walker(2).rng.random(),
    )

    def drawing(r):
        r.random()

    kernel = pydsl.compile(lambda r: None)
    kernel.py_func = drawing
    with pytest.raises(AssertionError, match=r"`r` after the call is .a Generator in the state"):
        kernel.check(rng)


def mixed(rng, n):
    drawn = rng.normal(size=n).sum() + rng.random() + rng.hypergeometric(3, 4, 2)
    return drawn + np.random.randn() + random.gauss(0, 1) + np.random.default_rng(n).integers(9)


def test_upstream_lowers_the_text():
    assert "random_bounded_uint64" in upstream_llvm_ir(pydsl.compile(mixed).mlir(RNG, 3))


def test_a_pickled_kernel_has_its_own_copy_of_a_generator():
    rng = np.random.default_rng(3)
    data = pickle.dumps(pydsl.compile(lambda: rng.random()))
    assert pickle.loads(data)() == pickle.loads(data)() == rng.random()


def test_other_forms_refuse(tmp_path):
    (file := tmp_path / "draws.py").write_text(
        "import random, pydsl\n@pydsl.compile\ndef f(): return random.random()\n"
    )
    status, _, errors = pydsl_command("build", f"{file}:f", "-o", tmp_path / "f.o")
    assert status and "cannot draw from a `Random`" in errors
    with pytest.raises(pydsl.CompileError, match="no tensor form"):
        pydsl.emit(pydsl.compile(lambda r: r.random()), (RNG,), form="tensor")
    assert "`is`" in refusal(lambda a, b: a is b, RNG, RNG).message


WARM = """
import random, sys
import numpy as np
import pydsl

@pydsl.compile
def draws(seed):
    own = np.random.default_rng(seed)
    np.random.seed(seed)
    random.seed(seed)
    return own.normal() + np.random.rand() + random.random() + random.uniform(0, 1), own

pydsl.compile(lambda x: x + 1)(1)
print("pydsl.datatypes.random" in sys.modules)
print(draws(3)[0] == draws.py_func(3)[0], "ir" in sys.modules)
"""


def test_a_warm_start_needs_no_compiler(tmp_path):
    settings = {"PYDSL_CACHE_DIR": str(tmp_path / "cache"), "PYDSL_CACHE": "1"}
    assert run_script(tmp_path, WARM, **settings) == ["False", "True", "True"]
    assert run_script(tmp_path, **settings) == ["False", "True", "False"]
