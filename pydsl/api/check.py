"""`kernel.check(...)`: the kernel against its plain function, and which stage is to blame."""

from __future__ import annotations

import contextlib
import inspect
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pydsl.api.comparison import Comparison, Copies, NDArray, Outcome
from pydsl.dispatch.dispatcher import Dispatcher
from pydsl.language.types import Bundle, Scalar, Type
from pydsl.pipeline import OPTIONAL


def without(kernel: Dispatcher, stages: Iterable[str]) -> Dispatcher:
    """The same kernel, compiled without some optional stages."""
    return kernel._with_settings(without=tuple(stages), cache=False)


def first_stage_to_blame(
    kernel: Dispatcher, is_wrong: Callable[[Dispatcher], object]
) -> str | None:
    """For a kernel that is wrong: the first optional stage that makes it so, if one does."""
    for count in range(len(OPTIONAL)):
        if is_wrong(without(kernel, OPTIONAL[count:])):
            return OPTIONAL[count - 1] if count else None
    return OPTIONAL[-1]


def check(kernel: Dispatcher, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    bound, values = kernel._bind(args, kwargs), [*args, *kwargs.values()]
    for position, value, type in bound.arguments:
        if position is not None and isinstance(type, Scalar):
            values[position] = type.cls(value)  # as an annotation converts it
    outside = _writable_arrays_outside(kernel, bound.types)

    def run(function: Callable[..., Any]) -> tuple[Outcome, list[NDArray]]:
        def call(*given: Any) -> Any:
            keywords = dict(zip(kwargs, given[len(args) :], strict=True))
            return function(*given[: len(args)], **keywords)

        with _restoring(outside):
            outcome = Outcome.of(call, Copies(tuple(values)))
            if outside:  # of which the result may be a view
                outcome.result = Copies((outcome.result,)).values[0]
            return outcome, [array.copy() for array in outside]

    names = [*_positional_names(kernel.py_func, len(args)), *kwargs]
    on_tensors = any(getattr(leaf, "tensor", False) for leaf in Bundle(bound.types).leaves())
    comparison = Comparison(tuple(values), has_views=not on_tensors)
    wanted, wanted_outside = run(kernel.py_func)

    def difference(candidate: Dispatcher) -> str | None:
        got, got_outside = run(candidate)
        found = [comparison.differences(got, wanted, names)]
        for pair in zip(got_outside, wanted_outside, strict=True):
            found.append(comparison.between("an outside array after the call", *pair))
        return next(itertools.chain(*found), None)

    if (found := difference(kernel)) is None:
        return
    if stage := first_stage_to_blame(kernel, difference):
        blame = f"The first optional stage that changes the answer is '{stage}'."
    else:
        blame = "It differs with every optional stage left out, too."
    raise AssertionError(f"{kernel.__name__}() differs from its plain function: {found}.\n{blame}")


def _positional_names(function: Callable[..., Any], count: int) -> list[str]:
    named = inspect.getargs(function.__code__)
    fixed = named.args[: function.__code__.co_argcount]
    return [*fixed, *(f"{named.varargs}[{k}]" for k in range(count))][:count]


def _writable_arrays_outside(kernel: Dispatcher, types: tuple[Type, ...]) -> list[NDArray]:
    """The globals and attributes that the kernel may write. They cannot be passed as copies."""
    version, values = kernel._find(kernel._request(types))
    passed = [values[place] for place, _ in version.manifest.outside_values]
    arrays = [value for value in passed if isinstance(value, np.ndarray)]
    written = version.manifest.written[len(version.manifest.written) - len(arrays) :]
    return [a for a, flag in zip(arrays, written, strict=True) if flag and a.flags.writeable]


@contextlib.contextmanager
def _restoring(arrays: Sequence[NDArray]) -> Iterator[None]:
    saved = [array.copy() for array in arrays]
    try:
        yield
    finally:
        for array, contents in zip(arrays, saved, strict=True):
            array[...] = contents
