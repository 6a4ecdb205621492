"""The inline functions over the whole range, against libm in long double."""

import functools
import itertools
import math
import os

import numpy as np
import pytest

import pydsl

LANES = 8
COUNT = int(os.environ.get("PYDSL_ACCURACY_SAMPLES", 1 << 13))
TYPES = {"f32": np.float32, "f64": np.float64}


def erf(x):
    return np.vectorize(math.erf, otypes=[np.float64])(x.astype(np.float64))


# For each op, its reference and the most ulps by which it may differ.
FUNCTIONS = {
    "exp": (np.exp, 1.1),
    "exp2": (np.exp2, 1.1),
    "expm1": (np.expm1, 1.5),
    "sinh": (np.sinh, 2.6),
    "cosh": (np.cosh, 2),
    "tanh": (np.tanh, 2.6),
    "asinh": (np.arcsinh, 2.6),
    "acosh": (np.arccosh, 2.6),
    "atanh": (np.arctanh, 2.6),
    "cbrt": (np.cbrt, 0.6),
    "erf": (erf, 2),
    "log": (np.log, 1.1),
    "log2": (np.log2, 1.1),
    "log10": (np.log10, 1.1),
    "log1p": (np.log1p, 1.6),
    "sin": (np.sin, 1.6),
    "cos": (np.cos, 1.6),
    "tan": (np.tan, 2),
    "asin": (np.arcsin, 2.6),
    "acos": (np.arccos, 2.6),
    "atan": (np.arctan, 2),
    "atan2": (np.arctan2, 2),
    "powf": (np.power, 1.1),
    "remf": (np.fmod, 0),
}
BINARY = ("atan2", "powf", "remf")


@functools.cache
def compiled(name, type, exponent=None):
    """The op applied to arrays, a vector at a time."""
    vector, buffer = f"vector<{LANES}x{type}>", f"memref<?x{type}>"
    second = f"vector.load %b[%i] : {buffer}, {vector}"
    if exponent is not None:
        second = f"arith.constant dense<{float(exponent)}> : {vector}"
    dialect = "arith" if name == "remf" else "math"
    kernel = pydsl.jit(f"""
    func.func @apply(%a: {buffer}, %b: {buffer}, %out: {buffer}) {{
      %zero = arith.constant 0 : index
      %lanes = arith.constant {LANES} : index
      %size = memref.dim %a, %zero : {buffer}
      scf.for %i = %zero to %size step %lanes {{
        %x = vector.load %a[%i] : {buffer}, {vector}
        %y = {second}
        %z = {dialect}.{name} {"%x, %y" if name in BINARY else "%x"} : {vector}
        vector.store %z, %out[%i] : {buffer}, {vector}
      }}
      return
    }}""").apply

    def apply(x, y=None):
        padded = [np.resize(a, -(-len(x) // LANES) * LANES) for a in (x, x if y is None else y)]
        out = np.empty_like(padded[0])
        kernel(*padded, out)
        return out[: len(x)]

    return apply


def special_values(dtype):
    info = np.finfo(dtype)
    sizes = [0, 0.5, 1, 1.5, 2, 3, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal]
    sizes += [2.0**info.nmant + 1, 2.0 ** (info.nmant + 1), 1 - info.epsneg, 1 + info.eps]
    return np.array(sizes + [-size for size in sizes], dtype)


def samples(dtype, rng):
    """Every binade alike, then the ranges where each function is hardest."""
    info = np.finfo(dtype)
    top, bottom = np.log(info.max), np.log(info.smallest_subnormal)
    turns = np.round(2.0 ** rng.uniform(0, 40, COUNT)).astype(np.longdouble)
    parts = [
        np.frombuffer(rng.bytes(COUNT * info.bits // 8), dtype),
        rng.choice([-1, 1], COUNT) * 2.0 ** rng.uniform(-60, 45, COUNT),
        *[rng.uniform(-bound, bound, COUNT) for bound in (1, 2, 7, 40, 1.6 * top)],
        *[rng.uniform(edge - 2, edge + 2, COUNT // 4) for edge in (top, -top, bottom)],
        1 + rng.normal(size=COUNT) * 2.0 ** rng.uniform(-info.nmant, 0, COUNT),
        turns * np.arccos(np.longdouble(0)),
        special_values(dtype),
    ]
    return np.concatenate([part.astype(dtype) for part in parts])


def pairs(name, dtype, rng):
    x = samples(dtype, rng)
    size = np.abs(x)
    if name == "atan2":
        close = x, (x * rng.uniform(-2, 2, len(x))).astype(dtype)
    elif name == "remf":
        # Quotients that are nearly whole, on either side of what a float can hold.
        close = x, (x / np.round(2.0 ** rng.uniform(0, 56, len(x)))).astype(dtype)
    else:
        reach = 1.1 * np.log(np.finfo(dtype).max)
        close = size, (rng.uniform(-reach, reach, len(x)) / np.log(size)).astype(dtype)
    whole = x, rng.integers(-9, 9, len(x)).astype(dtype)
    grid = np.array(list(itertools.product(special_values(dtype), repeat=2))).T
    return np.concatenate([(x, rng.permutation(x)), close, whole, grid], axis=1)


def worst_error(found, exact):
    """In ulps, with its position. NaNs, infinities and the signs of zeros must agree."""
    info, rounded = np.finfo(found.dtype), exact.astype(found.dtype)
    ulp = np.spacing(np.minimum(np.abs(rounded), np.nextafter(info.max, 0)))
    errors = np.where(np.isfinite(rounded), np.abs(found - exact) / ulp, 0)
    errors[np.isnan(errors)] = np.inf
    errors[np.isnan(found) != np.isnan(rounded)] = np.inf
    errors[np.isinf(rounded) & (found != rounded)] = np.inf
    errors[~np.isnan(rounded) & (np.signbit(found) != np.signbit(rounded))] = np.inf
    return float(errors.max()), errors.argmax()


@pytest.fixture(autouse=True)
def quietly():
    if np.finfo(np.longdouble).nmant <= 52:
        pytest.skip("needs a long double that is wider than a double")
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_whole_range(name, type):
    (reference, limit), rng = FUNCTIONS[name], np.random.default_rng(0)
    inputs = pairs(name, TYPES[type], rng) if name in BINARY else [samples(TYPES[type], rng)]
    exact = reference(*[x.astype(np.longdouble) for x in inputs])
    error, position = worst_error(compiled(name, type)(*inputs), exact)
    print(f"{name} {type}: {error:.2f} ulp")
    assert error <= limit, f"at {[x[position] for x in inputs]}"


@pytest.mark.parametrize("exponent", [-2, -1.5, -1, -0.5, 0.5, 1, 1.5, 2, 3, 4])
def test_constant_exponents(exponent):
    x = samples(np.float64, np.random.default_rng(0))
    exact = np.power(x.astype(np.longdouble), np.full(len(x), exponent, np.longdouble))
    error, position = worst_error(compiled("powf", "f64", exponent)(x), exact)
    print(f"x ** {exponent}: {error:.2f} ulp")
    assert error <= 2.6, f"at {x[position]}"


@pytest.mark.parametrize("type", TYPES)
def test_exact_results_are_exact(type):
    dtype = TYPES[type]
    info = np.finfo(dtype)
    twos = np.arange(info.minexp - info.nmant, info.maxexp).astype(dtype)
    powers_of_two = np.ldexp(dtype(1), twos.astype(int))
    assert (compiled("exp2", type)(twos) == powers_of_two).all()
    assert (compiled("log2", type)(powers_of_two) == twos).all()
    assert (compiled("powf", type)(np.full_like(twos, 2), twos) == powers_of_two).all()
    tens = range(-30, 30)
    assert list(compiled("log10", type)(np.array([f"1e{n}" for n in tens], dtype))) == list(tens)
    cases = [(b, n, b**n) for b in range(2, 2000) for n in range(54) if b**n < 2 << info.nmant]
    base, exponent, power = np.array(cases, dtype).T
    assert (compiled("powf", type)(base, exponent) == power).all()
    roots = np.arange(-255, 256, dtype=dtype)
    assert (compiled("cbrt", type)(roots * roots * roots) == roots).all()


def test_a_huge_angle_leaves_its_neighbours_alone():
    x = np.random.default_rng(0).uniform(-100, 100, 64 * LANES)
    mixed = np.where(np.arange(len(x)) % LANES == 0, 1e300, x)
    sine = compiled("sin", "f64")
    assert (sine(mixed) == np.where(mixed == x, sine(x), math.sin(1e300))).all()


def test_halves_go_through_singles():
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    assert worst_error(compiled("exp", "f16")(x), np.exp(x.astype(np.longdouble)))[0] <= 0.51
