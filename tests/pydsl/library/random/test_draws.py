"""Draws have the bits of NumPy's and CPython's, and leave the generators in the same state."""

import math
import random
import sys

import numpy as np
import pytest

from support.python_oracle import refusal
from support.random_oracle import SHARED, same_draws

BITS = (np.random.PCG64, np.random.PCG64DXSM, np.random.MT19937, np.random.Philox, np.random.SFC64)
GENERATORS = [np.random.Generator(bits(1)) for bits in BITS]
RNG = GENERATORS[0]
LEGACY = [np.random.RandomState(1), np.random.RandomState(np.random.PCG64(2))]
TABLE, P = np.arange(12.0).reshape(3, 4), np.array([0.1, 0.2, 0.3, 0.4])


def distributions(r, s, n):
    return (
        *(r.beta(s, 2), r.chisquare(n), r.exponential(), r.exponential(s, n), r.f(2, n)),
        *(r.gamma(s), r.gamma(2, s, size=(n, 2)), r.geometric(s), r.gumbel(), r.laplace(1, s)),
        *(r.hypergeometric(5, 4, n), r.logistic(), r.lognormal(), r.logseries(s), r.pareto(s)),
        *(r.negative_binomial(n, s), r.noncentral_chisquare(2, s), r.noncentral_f(2, 3, s)),
        *(r.power(s), r.rayleigh(), r.standard_cauchy(), r.standard_exponential(2), r.zipf(2.5)),
        *(r.standard_gamma(s), r.standard_normal(), r.standard_t(n), r.triangular(0, s, 1)),
        *(r.vonmises(0, s), r.wald(1, s), r.weibull(s), r.binomial(1000, s, 4), r.binomial(n, s)),
        *(r.poisson(100.0), r.poisson(s, n), r.uniform(-s, n), r.uniform(size=()), r.random()),
        *(r.normal(n, s), r.random((n, 2)), r.normal(0.3, s, 30_001)),
    )


def test_every_distribution_in_one_version():
    cases = [(r, s, n) for r in GENERATORS for s, n in [(0.7, 3), (0.05, 1)]]
    kernel = same_draws(distributions, *cases, (RNG, -1.0, 2), (RNG, 1.5, 2), (RNG, math.nan, 2))
    assert len(kernel._versions) == 1
    same_draws(distributions, *[(r, 0.7, 3) for r in LEGACY], (LEGACY[0], 1.0, 2))


def test_edges_of_parameters():
    def edges(r, which, x):
        if which == 0:
            return r.normal(1, x)
        if which == 1:
            return r.poisson(x)
        if which == 2:
            return r.uniform(-x, x)
        if which == 3:
            return r.binomial(3, x)
        return r.exponential(x) if which == 4 else r.triangular(0, x, x)

    values = (0.0, -0.0, 1.0, -1.0, 1e308, math.inf, math.nan)
    for r in (RNG, LEGACY[0]):
        same_draws(lambda *a: float(edges(*a)), *[(r, k, x) for k in range(6) for x in values])


def test_arrays_as_parameters_and_as_outputs():
    def draws(r, x, p):
        out, narrow = np.empty(5), np.empty(3, np.float32)
        r.standard_normal(out=x[1])
        r.standard_exponential(dtype=np.float32, out=narrow)
        return (
            *(r.random(out=out), narrow, r.normal(x, 1), r.normal(p, [1, 2, 3, 4], (2, 4))),
            *(r.poisson(p), r.random(dtype=np.float32), r.standard_normal(3, dtype=np.float32)),
            *(r.dirichlet(p), r.dirichlet([1, 2], 3), r.multinomial(5, p, size=2)),
            *(
                r.multivariate_normal([0, 1], np.eye(2), 3),
                r.multivariate_hypergeometric([3, 4], 2),
            ),
            *(r.standard_gamma(2.0, dtype=np.float32), r.standard_exponential(2, method="inv")),
        )

    same_draws(draws, (RNG, TABLE, P), (RNG, TABLE, -P), (RNG, TABLE, P[:2]))


def test_integers():
    def new(r, a, b):
        return (
            *(r.integers(a, b, endpoint=True), r.integers(a, b), r.integers(a, b, 3)),
            *(r.integers(9, dtype=np.uint8), r.integers(0, 2, 3, dtype=bool), r.integers(2**63)),
            *(r.integers(a, b, dtype=int), r.integers(0, 2**64, dtype=np.uint64)),
            r.integers([1, 2], 7),
        )

    def old(r, a, b):
        return r.randint(a, b, dtype=np.int64), r.randint(a, b, 3, np.int64), r.randint(7)

    ends = [(0, 1), (-5, 6), (0, 2**32), (0, 2**32 + 1), (-(2**63), 2**63 - 1), (3, 3), (4, 3)]
    same_draws(new, *[(r, *pair) for r in GENERATORS for pair in ends])
    same_draws(old, *[(r, *pair) for r in LEGACY for pair in ends])


def choices(r, x, p, n):
    r.shuffle(x)
    r.shuffle(x[:, 0])
    return (
        *(r.choice(n), r.choice(n, 3), r.choice(p), r.choice(p, (2, 2)), r.choice(4, p=p)),
        *(r.choice(p, p=p), r.choice([-1, 1]), r.choice(n, 2, replace=False), r.choice(4, 2, p=p)),
        *(r.permutation(n), r.permutation(x), r.permutation(p), r.choice(3, p=[0.5, 0.25, 0.25])),
    )


@pytest.mark.parametrize("r", [RNG, LEGACY[0]])
def test_choices_and_shuffles(r):
    odd = [P * 2, P - [0.2, -0.2, 0, 0], P + 1e-9, P[:3], P * np.nan, np.array([0, 0, 1.0, 0])]
    same_draws(choices, *[(r, TABLE, p, 5) for p in (P, *odd)], (r, TABLE, P, 0), (r, TABLE, P, 1))


def test_along_axes():
    def draws(r, x):
        r.shuffle(x, axis=1)
        return r.choice(x), r.choice(x, 2, axis=1), r.permuted(x, axis=1), r.permutation(x, 1)

    same_draws(draws, (RNG, TABLE))


def test_lists():
    def draws(r, items):
        for shuffle_once in range(2):
            random.shuffle(items) if shuffle_once else r.shuffle(items)
        np.random.shuffle(items)
        picked = random.choices(items, k=3), random.choices("abcde", weights=items[:5], k=2)
        samples = random.sample(items, 3), random.sample(range(1000), 8)
        return picked, samples, random.choice(items), r.choice(items), r.permutation(items)

    same_draws(draws, *[(RNG, list(range(n))) for n in (7, 50, 5, 2, 0)])


def test_functions_of_np_random():
    def draws(n):
        first = np.random.randn(), np.random.rand(2, n), np.random.ranf(), np.random.beta(1, 2)
        np.random.seed(n)
        return first, np.random.randn(n), np.random.randint(n, size=2), np.random.random_sample()

    same_draws(draws, (3,), (4,), (-1,))


def test_methods_of_random():
    def draws(r, n, s):
        return (
            *(r.random(), r.uniform(1, n), r.gauss(n, s), r.normalvariate(0, s), r.expovariate(s)),
            *(r.betavariate(s, 2), r.lognormvariate(0, n), r.paretovariate(2), r.triangular(0, n)),
            *(r.vonmisesvariate(0, s), r.weibullvariate(1, 2), r.choice((1, 2.5, n))),
        )

    cases = [(random.Random(k), k, s) for k in (1, 5, 9, 5000) for s in (0.5, 1.0, 2.5, 0.0, -1.0)]
    same_draws(draws, *cases)


def test_integers_of_random():
    def draws(a, b, step, bits):
        found = random.getrandbits(bits), random.randint(a, b), random.randrange(a, b, step)
        return found, random.randrange(b)

    same_draws(
        draws,
        *[(-3, 1 << bits, 1 + bits % 3, bits + 1) for bits in range(63)],
        *[(0, sys.maxsize, 1, 0), (-(2**63), 2**63 - 1, 2**62, 1), (1, 1, 1, 1), (2, 1, 1, 1)],
        *[(1, 9, 0, 1), (1, 9, -1, 1), (1, 9, 1, -1)],
    )


def test_no_pass_moves_repeats_or_drops_a_draw():
    def draws(r, n):
        r.random()
        r.random(n)
        rows = np.array([[r.random() for _ in range(n)] for _ in range(n)])
        columns, total = np.zeros((n, n)), 1
        for j in range(n):
            for i in range(n):
                columns[i, j] = random.random() + np.random.randn()
        for i in range(n):
            total += random.randint(0, 9) * i
        is_found = any(r.random() < 0.2 for _ in range(n))
        return rows, columns, total, is_found, r.random() - r.random(), SHARED.random()

    same_draws(draws, (RNG, 50))


def test_acceptance_tests_are_exact():
    def accepts(r, bounds, exponents):
        out = np.zeros((len(bounds), 3), bool)
        for i in range(len(bounds)):
            u, y = bounds[i], exponents[i]
            out[i, 0] = r.random() < math.exp(-abs(y))
            out[i, 1] = u < math.exp(y)
            out[i, 2] = math.exp(0.5 * y) >= u
        return out

    rng = np.random.default_rng(2)
    near = np.concatenate([rng.uniform(-740, 709, 20_000), rng.uniform(-2, 0, 20_000)])
    gaps = rng.choice([-1, 0, 1], 40_000) * 10.0 ** rng.uniform(-16, -1, 40_000)
    edges = [0.0, -0.0, -1.0, 1.0, 5e-324, 705.0, -800.0, math.inf, -math.inf, math.nan]
    pairs = [grid.ravel() for grid in np.meshgrid(edges, edges)]
    overflow = np.ones(1), np.array([710.0])
    kernel = same_draws(accepts, (RNG, np.exp(near + gaps), near), (RNG, *pairs), (RNG, *overflow))
    assert "arith.bitcast" in kernel.specialize(RNG, *pairs).stages["squeeze"]


def test_a_long_comprehension_is_a_loop():
    kernel = same_draws(lambda: [random.gauss(0, 1) for _ in range(1001)], ())
    assert len(kernel.mlir()) < 100_000


def test_errors_can_be_caught():
    def draws(r):
        total = 0
        for i in range(6):
            try:
                total += int(r.integers(0, i % 2))
                total += random.randint(1, i - 2)
            except ValueError:
                total += 100
        return total

    same_draws(draws, (RNG,))


class Loaded(random.Random):
    def getrandbits(self, k):
        return super().getrandbits(k) | 1


def test_refusals():
    assert "`Generator.bit_generator` is not" in refusal(lambda r: r.bit_generator, RNG).message
    assert "did you mean `normal`" in refusal(lambda r: r.nromal(), RNG).help
    assert "keyword `sigma`" in refusal(lambda r: r.normal(sigma=1), RNG).message
    assert "`RandomState.get_state`" in refusal(lambda: np.random.get_state()).message
    for other in (Loaded(1), random.SystemRandom()):
        assert refusal(lambda r: r.randint(1, 6), other).location.line
