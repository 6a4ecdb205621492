"""NumPy's distributions. Numbers as parameters go to its C functions, and arrays to the method."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pydsl.datatypes.random.states import HAS_NORMAL, NORMAL
from pydsl.errors import CompileError
from pydsl.frontend.context import call
from pydsl.frontend.registry import routine
from pydsl.frontend.values import ArrayValue, describe
from pydsl.language.types import FLOAT, INT, Constant, Scalar
from pydsl.library.arrays.arguments import as_dtype, known
from pydsl.library.random.arguments import (
    LEGACY,
    METHODS,
    NEW,
    are_numbers,
    as_data,
    method,
    result_of,
    shape_of,
)
from pydsl.library.random.streams import (
    Stream,
    arrays_of,
    filled,
    in_c,
    in_python,
    is_legacy,
    libm,
    next_double,
    next_normal,
    usually,
)

LONG = Scalar(np.dtype("long"))
"""The elements of a `RandomState`'s integer arrays."""
_LARGE = 1e9
"""A bound on counts that is far below NumPy's own, on any system."""
_BINOMIAL_WORDS = 24
"""Room for a `binomial_t`, which only spares work that depends on the parameters."""

USUAL: dict[str, Callable[..., Any]] = {
    "beta": lambda a, b: a > 0 and b > 0,
    "binomial": lambda n, p: 0 <= n < _LARGE and 0 <= p <= 1,
    "chisquare": lambda df: df > 0,
    "exponential": lambda scale=1.0: scale > 0,
    "f": lambda dfnum, dfden: dfnum > 0 and dfden > 0,
    "gamma": lambda shape, scale=1.0: shape > 0 and scale > 0,
    "geometric": lambda p: 0 < p <= 1,
    "gumbel": lambda loc=0.0, scale=1.0: scale > 0,
    "hypergeometric": lambda ngood, nbad, nsample: False,
    "laplace": lambda loc=0.0, scale=1.0: scale > 0,
    "logistic": lambda loc=0.0, scale=1.0: scale > 0,
    "lognormal": lambda mean=0.0, sigma=1.0: sigma > 0,
    "logseries": lambda p: 0 < p < 1,
    "negative_binomial": lambda n, p: 0 < n < _LARGE and 1e-6 < p <= 1,
    "noncentral_chisquare": lambda df, nonc: df > 0 and nonc > 0,
    "noncentral_f": lambda dfnum, dfden, nonc: dfnum > 0 and dfden > 0 and nonc > 0,
    "normal": lambda loc=0.0, scale=1.0: scale > 0,
    "pareto": lambda a: a > 0,
    "poisson": lambda lam=1.0: 0 <= lam < _LARGE,
    "power": lambda a: a > 0,
    "rayleigh": lambda scale=1.0: scale > 0,
    "standard_cauchy": lambda: True,
    "standard_exponential": lambda: True,
    "standard_gamma": lambda shape: shape > 0,
    "standard_normal": lambda: True,
    "standard_t": lambda df: df > 0,
    "triangular": lambda left, mode, right: left <= mode <= right and left < right,
    "uniform": lambda low=0.0, high=1.0: 0 < high - low < math.inf,
    "vonmises": lambda mu, kappa: kappa > 0,
    "wald": lambda mean, scale: mean > 0 and scale > 0,
    "weibull": lambda a: a > 0,
    "zipf": lambda a: a > 1,
    "random": lambda: True,
}
"""Each distribution's parameters, and for which of their values it is sure to raise nothing."""
_DISCRETE = "binomial geometric hypergeometric logseries negative_binomial poisson zipf"
_UNCHANGED = "gumbel laplace logistic poisson random triangular uniform"
"""A `RandomState` draws these as a `Generator` does. NumPy exports none of its other ways."""


def _uniform(stream: Any, low: Any, high: Any) -> Any:
    return in_c(stream, "uniform", FLOAT, low, high - low)


def _binomial(stream: Any, n: Any, p: Any) -> Any:
    return in_c(stream, "binomial", INT, p, int(n), np.zeros(_BINOMIAL_WORDS, np.int64))


@routine
def _polar(stream: Any) -> Any:
    """Marsaglia's polar method. It makes two variates, and the `RandomState` keeps one."""
    (state,) = arrays_of(stream)
    flags, floats = state.view(np.int32), state.view(np.float64)
    if flags[2 * HAS_NORMAL]:
        kept = float(floats[NORMAL])
        flags[2 * HAS_NORMAL], floats[NORMAL] = 0, 0.0
        return kept
    x = y = square = 0.0
    while not 0.0 < square < 1.0:
        x = 2.0 * next_double(stream) - 1.0
        y = 2.0 * next_double(stream) - 1.0
        square = x * x + y * y
    factor = float(np.sqrt(-2.0 * libm("log", square) / np.float64(square)))
    flags[2 * HAS_NORMAL], floats[NORMAL] = 1, factor * x
    return factor * y


def _standard_normal(stream: Any) -> Any:
    return _polar(stream) if is_legacy(stream) else next_normal(stream)


def _normal(stream: Any, loc: Any, scale: Any) -> Any:
    return loc + scale * _standard_normal(stream)


def _lognormal(stream: Any, mean: Any, sigma: Any) -> Any:
    return libm("exp", _normal(stream, mean, sigma))


def _legacy_exponential(stream: Any, scale: Any = 1.0) -> Any:
    return scale * -libm("log", 1.0 - next_double(stream))


def _rounds_products() -> bool:
    """Whether NumPy was built without fused multiply-adds, so that these formulas have its bits."""
    scaled = 0.1 + 0.7 * np.random.default_rng(0).standard_normal(64)
    return np.array_equal(np.random.default_rng(0).normal(0.1, 0.7, 64), scaled)


_NORMALS = {"standard_normal": _standard_normal, "normal": _normal, "lognormal": _lognormal}
_SHARED: dict[str, Any] = {"random": next_double, "uniform": _uniform}
_SHARED |= _NORMALS if _rounds_products() else {}
_FORMULAS: dict[type, dict[str, Any]] = {
    NEW: {**_SHARED, "binomial": _binomial},
    LEGACY: _SHARED | dict.fromkeys(("standard_exponential", "exponential"), _legacy_exponential),
}
"""The native draws that are more than a call of `random_NAME` with the parameters."""
_FILLS = {"random": "standard_uniform", "standard_normal": "", "standard_exponential": ""}
"""NumPy has a loop for these, under this name if not under their own."""


def _plainly(stream: Any, name: Any, scalar: Any, *parameters: Any) -> Any:
    return in_c(stream, name, scalar, *parameters)


def _fill(stream: Any, name: Any, size: Any, dtype: Any) -> Any:
    made = np.empty(size, dtype)
    in_c(stream, name, None, made.size, made)
    return made


def draw(name: str, stream: Stream, size: Any, *parameters: Any) -> Any:
    parameters = tuple(map(as_data, parameters))
    scalar = INT if name in _DISCRETE.split() else FLOAT
    is_array = size is not None or any(map(shape_of, parameters))
    element = LONG if stream.cls is LEGACY and is_array and scalar == INT else scalar

    def by_method() -> Any:
        result = result_of(element, size, *parameters)
        return in_python(stream, name, result, parameters, {"size": size})

    formula = _FORMULAS[stream.cls].get(name)
    is_exported = stream.cls is NEW or name in _UNCHANGED.split()
    is_native = are_numbers("iuf", *parameters) and (is_exported or formula)
    if not is_native or (name == "binomial" and not are_numbers("iu", parameters[0])):
        return by_method()
    if size is not None and is_exported and name in _FILLS and formula is not _standard_normal:
        return call(_fill, stream, f"{_FILLS[name] or name}_fill", size, FLOAT.dtype)
    floats = [call(float, each) for each in parameters]
    given = (formula, stream) if formula else (_plainly, stream, name, scalar)
    native = functools.partial(call, filled, size, element.dtype, *given, *floats)
    return usually(call(USUAL[name], *floats), native, by_method)


def _with_size(name: str) -> Callable[..., Any]:
    """The rule for a method that takes its parameters, and then `size`."""
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    own = inspect.signature(USUAL[name]).parameters.values()
    first, last = inspect.Parameter("self", kind), inspect.Parameter("size", kind, default=None)

    def rule(stream: Stream, *given: Any) -> Any:
        return draw(name, stream, given[-1], *given[:-1])

    rule.__signature__ = inspect.Signature([first, *own, last])  # type: ignore[attr-defined]
    return rule


for _name in USUAL:
    method(_name, NEW, LEGACY)(_with_size(_name))
METHODS[LEGACY, "random_sample"] = METHODS[LEGACY, "random"]
method("rand", LEGACY)(lambda self, *shape: draw("random", self, shape or None))
method("randn", LEGACY)(lambda self, *shape: draw("standard_normal", self, shape or None))


def _standard(
    name: str, stream: Stream, size: Any, dtype: Any, out: Any, *parameters: Any, **options: Any
) -> Any:
    """A `Generator`'s methods that also take `dtype` and `out`."""
    dtype, parameters = as_dtype(dtype), tuple(map(as_data, parameters))
    keywords = {"size": size, "dtype": dtype, "out": out, **options}
    if out is not None:
        if not isinstance(out, ArrayValue):
            raise CompileError(f"`out` must be an array, not {describe(out)}")
        in_python(stream, name, Constant(None), parameters, keywords, written=[out])
        return out
    if dtype == np.float64 and not options:
        return draw(name, stream, size, *parameters)
    if dtype == np.float32 and name in _FILLS and not options:
        stem = _FILLS[name] or name
        if size is None:
            return call(float, in_c(stream, f"{stem}_f", Scalar(dtype)))
        return call(_fill, stream, f"{stem}_fill_f", size, dtype)
    result = result_of(Scalar(dtype), size, *parameters)
    return in_python(
        stream, name, FLOAT if result == Scalar(dtype) else result, parameters, keywords
    )


def _sized(name: str, self: Stream, size: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return _standard(name, self, size, dtype, out)


for _name in ("random", "standard_normal"):
    method(_name, NEW)(functools.partial(_sized, _name))


@method("standard_exponential", NEW)
def _standard_exponential(
    self: Stream, size: Any = None, dtype: Any = None, method: Any = "zig", out: Any = None
) -> Any:
    options = {} if known(method, "method") == "zig" else {"method": method}
    return _standard("standard_exponential", self, size, dtype, out, **options)


@method("standard_gamma", NEW)
def _standard_gamma(
    self: Stream, shape: Any, size: Any = None, dtype: Any = None, out: Any = None
) -> Any:
    return _standard("standard_gamma", self, size, dtype, out, shape)


def _vectors(
    name: str, stream: Stream, scalar: Scalar, size: Any, *args: Any, **kwargs: Any
) -> Any:
    """A distribution of vectors, which are as long as its first parameter."""
    args = tuple(map(as_data, args))
    result = result_of(scalar, size, core=shape_of(args[0])[-1:])
    return in_python(stream, name, result, args, {"size": size, **kwargs})


@method("dirichlet", NEW, LEGACY)
def _dirichlet(self: Stream, alpha: Any, size: Any = None) -> Any:
    return _vectors("dirichlet", self, FLOAT, size, alpha)


@method("multivariate_normal", NEW, LEGACY)
def _multivariate_normal(
    self: Stream,
    mean: Any,
    cov: Any,
    size: Any = None,
    check_valid: Any = "warn",
    tol: Any = 1e-8,
    **options: Any,
) -> Any:
    options |= {"check_valid": check_valid, "tol": tol}
    return _vectors("multivariate_normal", self, FLOAT, size, mean, cov, **options)


@method("multivariate_hypergeometric", NEW)
def _multivariate_hypergeometric(
    self: Stream, colors: Any, nsample: Any, size: Any = None, method: Any = "marginals"
) -> Any:
    return _vectors("multivariate_hypergeometric", self, INT, size, colors, nsample, method=method)


@method("multinomial", NEW, LEGACY)
def _multinomial(self: Stream, n: Any, pvals: Any, size: Any = None) -> Any:
    n, pvals = as_data(n), as_data(pvals)
    rank = 0 if size is not None else max(len(shape_of(n)), len(shape_of(pvals)) - 1)
    core: Any = (*(None,) * rank, *shape_of(pvals)[-1:])
    result = result_of(LONG if self.cls is LEGACY else INT, size, core=core)
    return in_python(self, "multinomial", result, (n, pvals, size))
