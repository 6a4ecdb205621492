"""Which calls are tested for floating-point faults, and what happens when a test finds one."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from pydsl.errors import CompileError
from pydsl.frontend import registry, syntax
from pydsl.frontend.context import call, current
from pydsl.frontend.frames import innermost
from pydsl.frontend.iterables import Generated, LazyList
from pydsl.frontend.numbers import opposite, truth
from pydsl.frontend.raising import require
from pydsl.frontend.values import ArrayValue, class_of, is_number, parts, scalar_type
from pydsl.language.types import SCALARS
from pydsl.library import ufuncs
from pydsl.library.arrays import indexing, statistics
from pydsl.library.arrays.arguments import as_operand
from pydsl.library.arrays.operators import element_type_of
from pydsl.library.errstate import faults
from pydsl.library.errstate.faults import Faults, Verdict
from pydsl.library.scalars import attributes

Compute = Callable[[], Any]

_WORDS = {
    "divide": "divide by zero",
    "over": "overflow",
    "under": "underflow",
    "invalid": "invalid value",
}
_WAY_OUT = 'put it under `with np.errstate({}="ignore")` in the kernel, or pass `checks=False`'


def _is_watched() -> bool:
    """Whether a call here must be tested. Asking makes the version depend on the error state."""
    context, frame = current(), innermost.get()
    is_users = frame.has_unions or context.checks_library
    is_users &= frame.function.outermost.__module__ not in registry.wrapping
    if not (is_users and context.options.checks) or context.checked_frame is frame:
        return False
    context.captures.note_errstate()
    return bool(context.options.raises)


@contextmanager
def _checking(frame: object, library: bool) -> Iterator[None]:
    context = current()
    outer = context.checked_frame, context.checks_library
    context.checked_frame, context.checks_library = frame, library
    try:
        yield
    finally:
        context.checked_frame, context.checks_library = outer


@contextmanager
def _tested(name: str) -> Iterator[list[Verdict]]:
    """Compile an operation as a whole, and then act on the verdicts that were added for it.

    So, as in NumPy, an operation in place writes its result before it raises.
    """
    verdicts: list[Verdict] = []
    with _checking(innermost.get(), library=False):
        yield verdicts

    def forbid(found: Faults, kind: str, exception: type[Exception], message: str) -> None:
        require(opposite(truth(found.get(kind, False))), exception, message)

    for kind, action in current().options.raises:
        message = f"{_WORDS[kind]} encountered in {name}"
        for certain, _ in verdicts:
            if action == "raise":
                forbid(certain, kind, FloatingPointError, message)
            else:
                problem = f"{message}, and a kernel cannot take the action `{action}`"
                forbid(certain, kind, CompileError, f"{problem}: {_WAY_OUT.format(kind)}")
    for kind, _ in current().options.raises:
        problem = (
            f"cannot tell whether NumPy would report {_WORDS[kind]} in {name} for these values"
        )
        for _, possible in verdicts:
            forbid(possible, kind, CompileError, f"{problem}: {_WAY_OUT.format(kind)}")


def _verdict(find: Callable[..., Verdict], *args: Any, where: Any = True) -> Verdict:
    """Compile a function of `faults`, and whether each mask that matters is true anywhere."""

    def reduced(masks: Any) -> Faults:
        fields = masks if isinstance(masks, dict) else masks.fields
        chosen = [kind for kind, _ in current().options.raises if kind in fields]
        return {k: call(faults.anywhere, call(operator.and_, fields[k], where)) for k in chosen}

    certain, possible = map(reduced, call(find, *args))
    return certain, possible


def _dtype(value: Any) -> Any:
    return (
        value.dtype if isinstance(value, ArrayValue) else getattr(scalar_type(value), "dtype", None)
    )


def _is_inexact(value: Any) -> bool:
    return _dtype(value) is not None and _dtype(value).kind in "fc"


def _is_numpy(value: Any) -> bool:
    return issubclass(class_of(value), np.ndarray | np.generic)


def _is_lazy(value: Any) -> bool:
    return isinstance(value, LazyList) or (isinstance(value, Generated) and value.cls is list)


def _are_numeric(operands: Any) -> bool:
    return all(is_number(part) or isinstance(part, ArrayValue) for part in parts(operands))


def _with_lists_made(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """A comprehension runs once, so that the operation and its test see the same array."""
    return call(function, *(call(np.asarray, x) if _is_lazy(x) else x for x in args), **kwargs)


# Casts


def _may_not_fit(source: Any, target: Any) -> bool:
    own = _dtype(source)
    if own is None or target is None or target.kind == "b":
        return False
    if target.kind in "iu":
        return own.kind in "fc" and _is_numpy(source) and innermost.get().has_unions
    if own.kind in "fc":
        return np.finfo(target).bits < np.finfo(own).bits
    return bool(target == np.float16 and own.itemsize > 1)


def _casts(sources: Iterable[Any], target: Any, where: Any = True) -> list[Verdict]:
    return [
        _verdict(
            faults.of_cast,
            x if _is_numpy(x) or _is_inexact(x) else call(float, x),
            target,
            where=where,
        )
        for x in sources
        if _may_not_fit(x, target)
    ]


def _doubted(verdicts: list[Verdict]) -> list[Verdict]:
    return [({}, each) for verdict in verdicts for each in verdict]


_CONVERSIONS = (
    *(np.astype, np.array, np.asarray, np.asanyarray, np.ascontiguousarray, np.asfortranarray),
    *(np.concatenate, np.stack, np.hstack, np.vstack, attributes.astype, statistics.cast_result),
    *(cls for cls, scalar in SCALARS.items() if not scalar.python),
)
_FILLS = {np.full: 1, np.full_like: 1, np.where: 1, np.clip: 1, np.select: 1, np.pad: 2}
"""These cast some of their arguments, from this position on."""


@registry.around(*_CONVERSIONS, *_FILLS)
def _conversion(function: Any, args: Any, kwargs: dict[str, Any], compute: Compute) -> Any:
    dtype = kwargs.get("dtype", (*args, None, None)[1])
    is_narrow = any(dtype is t or dtype is np.dtype(t) for t in (np.float16, np.float32))
    if function in (np.array, np.asarray) and is_narrow and _is_lazy(args[0]) and _is_watched():
        wide = call(np.asarray, args[0], np.float64)
        with _tested("cast") as verdicts:
            verdicts += _doubted(_casts([wide], np.dtype(dtype)))
            return call(function, wide, *args[1:], **kwargs)
    result = compute()
    given = (*args[_FILLS[function] :], *kwargs.values()) if function in _FILLS else args[:1]
    sources = [x for x in parts(given) if _may_not_fit(x, _dtype(result))]
    if sources and _is_watched():
        with _tested("cast") as verdicts:
            found = _casts(sources, _dtype(result))
            verdicts += _doubted(found) if function in (np.clip, np.select, np.pad) else found
            if function in _FILLS:
                # A Python float that is first made an array may underflow too.
                floats = [call(np.float64, x) for x in sources if class_of(x) is float]
                verdicts += _doubted(_casts(floats, _dtype(result)))
    return result


@registry.around(operator.setitem, np.copyto, np.fill_diagonal, indexing.fill)
def _store(function: Any, args: Any, kwargs: dict[str, Any], compute: Compute) -> Any:
    given = args[2:] if function is operator.setitem else (*args[1:2], *kwargs.values())
    target = _dtype(args[0]) if args else None
    sources = [x for x in parts(given) if _may_not_fit(x, target)]
    if not (sources and _is_watched()):
        return compute()
    with _tested("cast") as verdicts:
        verdicts += _casts(sources, target, kwargs.get("where", True))
        return compute()


# Ufuncs


@registry.around(*ufuncs.UFUNCS, *ufuncs.OPERATORS)
@registry.around(
    *(f for f, plain in syntax.WITHOUT_ASSIGNMENT.items() if plain in ufuncs.OPERATORS)
)
def _elementwise(function: Any, args: Any, kwargs: dict[str, Any], compute: Compute) -> Any:
    plain = syntax.WITHOUT_ASSIGNMENT.get(function, function)
    ufunc: Any = ufuncs.OPERATORS.get(plain, plain)
    operands, is_operator = args[: ufunc.nin], ufunc is not plain
    if len(operands) < ufunc.nin or (is_operator and not any(map(_is_numpy, operands))):
        return compute()
    given = [_dtype(x) for x in parts((*args, *kwargs.values())) if _is_inexact(x)]
    may_fault = ufunc in faults.FALLIBLE or kwargs or any(each != np.float64 for each in given)
    if not (may_fault and _is_watched()):
        return compute()
    if any(map(_is_lazy, operands)):
        return _with_lists_made(function, args, kwargs)
    if not _are_numeric(operands):
        return compute()
    is_scalar = is_operator and all(map(is_number, operands))
    outs = args[:1] if plain is not function and not is_scalar else args[ufunc.nin :]
    outs, where = parts(kwargs.get("out", outs)), kwargs.get("where", True)
    with _tested("scalar " * is_scalar + ufunc.__name__) as verdicts:
        operands = tuple(map(as_operand, operands))
        dtype = kwargs.get("dtype")
        loop = ufuncs.resolve(ufunc, [*map(element_type_of, operands)], dtype)
        is_exact = loop.inputs[0].kind not in "fc"
        if is_exact and not (innermost.get().has_unions and ufunc in faults.FALLIBLE):
            return compute()
        results = call(plain, *operands, **({} if dtype is None else {"dtype": dtype}))
        results = results if ufunc.nout > 1 else (results,)
        if not _is_numpy(results[0]):
            return compute()
        pairs = list(zip(operands, loop.inputs, strict=True))
        for operand, target in pairs:
            verdicts += _casts([operand], target)
        inputs = tuple(call(faults.converted, *pair) for pair in pairs)
        verdicts.append(
            _verdict(faults.of_ufunc, ufunc, inputs, results[0], is_scalar, where=where)
        )
        for result, out in zip(results, outs, strict=False):
            verdicts += _casts([result], _dtype(out), where)
        return compute()


# Reductions and products, which may reorder


_SUMS = (
    *(np.sum, np.cumsum, np.add.at, np.subtract.at),
    *(np.add.reduce, np.add.accumulate, np.subtract.reduce, np.subtract.accumulate),
)
_CONTRACTIONS = (operator.matmul, operator.imatmul, np.matmul, np.linalg.matmul, np.dot, np.vecdot)
_RESCALING = (np.quantile, np.percentile, np.histogram, np.round, np.around, round)
"""These are taken for products of their operand with itself, which bounds their steps."""
_PRODUCTS = (np.prod, np.cumprod, np.multiply.reduce, np.multiply.accumulate)


def _name(function: Any) -> str:
    owner = getattr(function, "__self__", None)
    return (f"{owner.__name__}." if isinstance(owner, np.ufunc) else "") + str(function.__name__)


def _may_be_inexact(args: Any, kwargs: dict[str, Any]) -> bool:
    return any(
        _is_inexact(x) or _is_lazy(x) or isinstance(x, np.dtype | type)
        for x in parts((*args, *kwargs.values()), _is_lazy)
    )


def _factors(function: Any, args: Any, kwargs: dict[str, Any]) -> list[tuple[Any, ...]]:
    """For each factor of a sum's terms, the arguments that it comes from."""
    operands = (*args, *(kwargs[key] for key in ("a", "array", "b") if key in kwargs))
    if function is np.einsum:
        return [(x,) for x in operands[1:]]
    if function in _CONTRACTIONS:
        return [(x,) for x in operands[:2]]
    if function.__name__ == "at":
        return [operands[::2]]
    numbers = [x for x in (*args[1:], *kwargs.values()) if is_number(x) and _is_inexact(x)]
    return [(*operands[:1], *numbers)] * (2 if function in _RESCALING else 1)


@registry.around(*_SUMS, *_CONTRACTIONS, *_RESCALING, np.einsum)
def _sum(function: Any, args: Any, kwargs: dict[str, Any], compute: Compute) -> Any:
    # Unless it is optimised into products of matrices, `einsum` reports nothing.
    is_silent = function is np.einsum and not kwargs.get("optimize")
    is_pythons = function is round and not (len(args) + len(kwargs) == 2 and _is_numpy(args[0]))
    if is_silent or is_pythons or not (_may_be_inexact(args, kwargs) and _is_watched()):
        return compute()
    if any(map(_is_lazy, args)):
        return _with_lists_made(function, args, kwargs)
    with _tested(_name(function)) as verdicts:
        factors = tuple(call(faults.measure, each) for each in _factors(function, args, kwargs))
        result = compute()
        written = args[0] if function.__name__ == "at" else result
        if results := tuple(filter(_is_inexact, parts(written))):
            is_plain = function not in (*_RESCALING, np.einsum)
            verdicts.append(_verdict(faults.of_sum, factors, results, is_plain))
        return result


@registry.around(*_PRODUCTS)
def _product(function: Any, args: Any, kwargs: dict[str, Any], compute: Compute) -> Any:
    if not (_may_be_inexact(args, kwargs) and _is_watched()):
        return compute()
    if any(map(_is_lazy, args)):
        return _with_lists_made(function, args, kwargs)
    names = ("a", "axis", "dtype", "out", "keepdims", "initial")
    given = dict(zip(names, args, strict=False)) | kwargs
    axis = given.get("axis", None if function in (np.prod, np.cumprod) else 0)
    initial = 1 if given.get("initial") is None else given["initial"]
    with _tested(_name(function)) as verdicts:
        measured = call(faults.measure_product, given.get("a", given.get("array")), axis)
        result = compute()
        if _is_inexact(result):
            verdicts.append(_verdict(faults.of_product, measured, initial, result))
        return result


@registry.around(
    *(
        method
        for ufunc in faults.FALLIBLE
        for method in (ufunc.reduce, ufunc.accumulate, ufunc.at)
        if method not in (*_SUMS, *_PRODUCTS) and (ufunc.nin, ufunc.nout) == (2, 1)
    )
)
def _fold(function: Any, args: Any, kwargs: dict[str, Any], compute: Compute) -> Any:
    if not _is_watched():
        return compute()
    if any(map(_is_lazy, args)):
        return _with_lists_made(function, args, kwargs)
    with _tested(_name(function)) as verdicts:
        result, ufunc = compute(), function.__self__
        written = args[0] if function.__name__ == "at" else result
        if _is_inexact(written) or ufunc in faults.QUOTIENTS:
            operands = _factors(function, args, kwargs)[0]
            verdicts.append(_verdict(faults.of_fold, ufunc, operands, written))
        return result


# The library's other functions


@registry.around(
    *(np.mean, np.var, np.std, np.average, np.median, np.ptp, np.cov, np.corrcoef, np.trace),
    *(np.nansum, np.nanprod, np.nancumsum, np.nancumprod, np.nanmean, np.nanvar, np.nanstd),
    *(np.inner, np.outer, np.tensordot, np.kron, np.cross, np.polyval, np.linspace, np.logspace),
    *(np.diff, np.gradient, np.trapezoid, np.isclose, np.allclose, np.sinc, np.angle),
    *(np.linalg.norm, np.linalg.matrix_power, np.linalg.det, np.linalg.slogdet),
    *(np.linalg.solve, np.linalg.inv, np.linalg.vector_norm, np.nan_to_num),
)
def _composite(function: Any, args: Any, kwargs: dict[str, Any], compute: Compute) -> Any:
    """These take NumPy's own steps, so each step is tested, except inside a `routine`."""
    if not _is_watched():
        return compute()
    with _checking(current().checked_frame, library=True):
        return compute()


def tested_by_steps(*functions: Any) -> None:
    """Add to those functions, from a module that loads later."""
    registry.around(*functions)(_composite)


@registry.primitive
def check_factors(matrix: ArrayValue) -> None:
    """Test a matrix before and after the elimination for its determinant."""
    if _is_watched():
        with _tested("det") as verdicts:
            verdicts.append(_verdict(faults.of_factors, matrix))
