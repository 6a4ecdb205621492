"""Finds the type of a NumPy function's result by calling it, while compiling, on tiny arrays.

So the type is that of the NumPy which is installed, for any keywords. The samples have the dtypes
and ranks of the real arguments. Each call checks its result, in case no sample showed its type.
"""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pydsl.errors import CompileError
from pydsl.frontend import facts, registry
from pydsl.frontend.callouts import call_python
from pydsl.frontend.context import call
from pydsl.frontend.iterables import OneShot
from pydsl.frontend.text import is_plain
from pydsl.frontend.unions.splitting import replaced
from pydsl.frontend.values import ArrayValue, Number, class_of, describe, is_number, parts
from pydsl.language.types import DTYPES, SCALARS, ArrayType, Bundle, Constant, Type
from pydsl.language.unions import VariantType
from pydsl.library.arrays.arguments import as_array, plain_number

Array = np.ndarray[Any, Any]
Fill = Callable[[Array], Any]
"""Makes a sample's elements from 1, 2, 3 and so on."""

SMALL = 8
"""A sample keeps static extents and constant ints up to this size."""
MAX_ELEMENTS = 1 << 16
_USUAL: list[Fill] = [np.positive, np.ones_like, np.zeros_like]
_UNUSUAL: list[Fill] = [
    *(np.positive, np.negative, np.zeros_like, lambda x: x * np.nan, lambda x: x * (1 + 1j)),
    lambda x: x - x.mT if x.ndim > 1 and x.shape[-1] == x.shape[-2] else x,  # complex eigenvalues
    lambda x: np.where(x == 1, 100, 1),  # complex roots
]


class Traits(NamedTuple):
    """What the usual samples do not show of a function."""

    by_value: int = 0
    """The result's type depends on the values of this many leading arguments."""
    sees_memory: bool = False
    """It must be given each array where it is, and may return a view of any memory."""


class _Recipe(NamedTuple):
    """How to make a sample for each argument."""

    extent: int
    integer: int
    flags: dict[Any, bool]
    fill: Fill = np.positive
    keeps_constants: bool = True
    writable: bool = False


def delegate(function: Any, traits: Traits, /, *args: Any, **kwargs: Any) -> Any:
    """Compile a call of NumPy itself."""
    name = registry.name_of(function)
    given = [_as_data(name, value) for value in (*args, *kwargs.values())]
    given[: traits.by_value] = [
        x if is_number(x) else as_array(x) for x in given[: traits.by_value]
    ]

    def split(values: Sequence[Any]) -> tuple[Sequence[Any], dict[str, Any]]:
        return values[: len(args)], dict(zip(kwargs, values[len(args) :], strict=True))

    def run(samples: Sequence[Any]) -> Any:
        positional, keywords = split(samples)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return function(*positional, **keywords)

    outcomes = [found for trials in _cases(given, traits) if (found := _first(run, trials))]
    result = _merged(name, [value for value, _ in outcomes]) if outcomes else None
    isolated = not traits.sees_memory and all(is_isolated for _, is_isolated in outcomes)
    passed = given if isolated else [tuple(x) if type(x) is list else x for x in given]
    return call_python(function, *split(passed), result, isolated=isolated)


def _as_data(name: str, value: Any) -> Any:
    def convert(part: Any) -> Any:
        if isinstance(part, OneShot) or class_of(part) in (range, list):
            return call(np.array, part)
        if is_number(part := plain_number(part)) or isinstance(part, ArrayValue):
            return part
        is_class = isinstance(part, type) and part.__module__ in ("builtins", "numpy")
        if is_class or isinstance(part, np.ufunc) or (is_plain(part) and not callable(part)):
            return part
        raise CompileError(
            f"`{name}` runs in NumPy, so it cannot be given {describe(part)}",
            help="give it numbers and arrays, or call it from an `@pydsl.interpreted` function",
        )

    return replaced(value, convert)


_Trial = tuple[list[Any], bool]
"""Sample arguments, and whether they are writable."""


def _cases(given: list[Any], traits: Traits) -> Iterator[Iterator[_Trial]]:
    """For each case in which the result's type may differ, the trials until NumPy accepts one."""
    flags = [x for x in dict.fromkeys(parts(given[traits.by_value :], _is_leaf)) if _is_flag(x)]
    choices = itertools.product([False, True], repeat=len(flags))
    for extent, integer, chosen in itertools.product((3, 2), (1, 0), choices):
        recipe = _Recipe(extent, integer, dict(zip(flags, chosen, strict=True)))
        for fill in _UNUSUAL if traits.by_value else [np.positive]:
            yield _trials(given, recipe, traits.by_value, fill)


def _is_leaf(value: Any) -> bool:
    return not isinstance(value, tuple | list | slice)


def _is_flag(value: Any) -> bool:
    return isinstance(value, Number) and value.type.kind == "b"


def _trials(given: list[Any], first: _Recipe, count: int, fill: Fill) -> Iterator[_Trial]:
    """NumPy checks extents and values against each other, so the first samples may not do."""
    shapes = [x.shape for x in parts(given) if isinstance(x, ArrayValue)]
    lengths = [len(x) for x in given if isinstance(x, tuple | list)]
    lengths += [n for shape in shapes for n in map(facts.canonical, shape) if isinstance(n, int)]
    rank = max(map(len, shapes), default=1)
    extents = [n for n in dict.fromkeys([first.extent, *lengths, 2, 16]) if n**rank <= MAX_ELEMENTS]
    for writable, keeps, extent, usual in itertools.product(
        (False, True), (True, False), (*filter(None, extents), 1), _USUAL
    ):
        recipe = first._replace(extent=extent, fill=usual, keeps_constants=keeps, writable=writable)
        unusual = recipe._replace(fill=fill, keeps_constants=False)
        leading = [_unusual(value, unusual) for value in given[:count]]
        rest = replaced(given[count:], lambda value, recipe=recipe: _sample(value, recipe))  # type: ignore[misc]
        yield [*leading, *rest], writable


def _sample(value: Any, recipe: _Recipe) -> Any:
    if isinstance(value, ArrayValue):
        kept = range(SMALL + 1 if recipe.keeps_constants else 2)
        extents = map(facts.canonical, value.shape)
        shape = [n if isinstance(n, int) and n in kept else recipe.extent for n in extents]
        return _filled(shape, value.dtype, recipe)
    if isinstance(value, Number):
        return value.cls(recipe.flags.get(value, recipe.integer if value.type.kind in "iu" else 1))
    is_int = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if is_int and not (recipe.keeps_constants and -SMALL <= value <= SMALL):
        return type(value)(recipe.integer)
    return value


def _unusual(value: Any, recipe: _Recipe) -> Any:
    """A sample of an argument whose value matters, even if it is a constant."""
    if isinstance(value, ArrayValue):
        return _sample(value, recipe)
    scalar = SCALARS[class_of(value)]
    return scalar.cls(_filled([2], scalar.dtype, recipe)[1])


def _filled(shape: Sequence[int], dtype: np.dtype[Any], recipe: _Recipe) -> Array:
    counted = np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape)
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        sample = np.array(recipe.fill(counted)).astype(dtype)
    sample.flags.writeable = recipe.writable
    return sample


def _first(run: Callable[[Any], Any], trials: Iterator[_Trial]) -> tuple[Any, bool] | None:
    """The first result, and whether NumPy neither wrote to its arguments nor returned views."""
    for samples, writable in trials:
        try:
            value = run(samples)
        except Exception:
            continue
        arrays = [
            [x for x in parts(side) if isinstance(x, np.ndarray)] for side in (value, samples)
        ]
        pairs = [*itertools.product(*arrays), *itertools.combinations(arrays[0], 2)]
        return value, not writable and not any(np.may_share_memory(x, y) for x, y in pairs)
    return None


def _merged(name: str, values: Sequence[Any]) -> Type:
    """The type of all these results. Where their dtypes or ranks differ, it has a variant."""
    first = values[0]
    if not any(isinstance(value, tuple | list) for value in values):
        members = tuple(dict.fromkeys(_type_of(name, value) for value in values))
        return members[0] if len(members) == 1 else VariantType(members)
    if any(type(value) is not type(first) or len(value) != len(first) for value in values):
        raise CompileError(
            f"how many results `{name}` gives here is not known at compile time",
            help="write its flags as literals, and give several coordinates as a tuple of arrays",
        )
    items = tuple(_merged(name, column) for column in zip(*values, strict=True))
    return Bundle(items, type(first), getattr(first, "_fields", ()))


def _type_of(name: str, value: Any) -> Type:
    if type(value) is np.ndarray and value.dtype in DTYPES.values():
        return ArrayType(np.dtype(value.dtype.str), (None,) * value.ndim)
    if value is None or type(value) in SCALARS:
        return Constant(None) if value is None else SCALARS[type(value)]
    kind = f"an array of {value.dtype}" if type(value) is np.ndarray else type(value).__name__
    raise CompileError(f"`{name}` gives {kind} here, which a kernel cannot hold")
