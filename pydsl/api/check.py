"""`kernel.check(...)`: the kernel against its plain function, and which stage is to blame."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pydsl.api.comparison import Comparison, Copies, Outcome
from pydsl.api.states import Used, has_objects, picture, restoring, stateful_in
from pydsl.dispatch.dispatcher import Dispatcher
from pydsl.dispatch.manifests import decode
from pydsl.language.typeof import has_memory
from pydsl.language.types import Bundle, Scalar, Type, has_stateful_datatype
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
    names = [*_positional_names(kernel.py_func, len(args)), *kwargs]
    named = {id(value): f"`{name}`" for name, value in zip(names, values, strict=True)}
    changing, used = _changing_outside(kernel, bound.types)
    changing += stateful_in(values)
    outside = [(named.get(id(thing)) or _outside_name(thing), thing) for thing in changing]

    def run(function: Callable[..., Any]) -> tuple[Outcome, list[tuple[str, Any]]]:
        def call(*given: Any) -> Any:
            keywords = dict(zip(kwargs, given[len(args) :], strict=True))
            return function(*given[: len(args)], **keywords)

        with restoring(outside, used):
            outcome = Outcome.of(call, Copies(tuple(values), kept=changing))
            left = outside
            if used or has_objects(outcome.result):
                left, outcome.result = [*outside, ("the result", outcome.result)], None
            elif outside:  # of which the result may be a view
                outcome.result = Copies((outcome.result,)).values[0]
            return outcome, picture(left, used)

    on_tensors = any(getattr(leaf, "tensor", False) for leaf in Bundle(bound.types).leaves())
    comparison = Comparison(tuple(values), has_views=not on_tensors)
    wanted, wanted_outside = run(kernel.py_func)

    def difference(candidate: Dispatcher) -> str | None:
        got, got_outside = run(candidate)
        # Where one has more parts than the other, an earlier pair differs.
        pairs = zip(got_outside, wanted_outside, strict=False)
        later = (comparison.between(f"{a[0]} after the call", a[1], b[1]) for a, b in pairs)
        found = comparison.differences(got, wanted, names)
        return next(itertools.chain(found, itertools.chain.from_iterable(later)), None)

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


def _outside_name(thing: Any) -> str:
    return f"an outside {'array' if isinstance(thing, np.ndarray) else type(thing).__name__}"


def _changing_outside(kernel: Dispatcher, types: tuple[Type, ...]) -> tuple[list[Any], Used]:
    """What the kernel may change, but cannot be given copies of: globals, attributes and boxes."""
    version, values = kernel._find(kernel._request(types))
    passed = [values[place] for place, _ in version.manifest.outside_values]
    arrays = [np.asanyarray(value) for value in passed if has_memory(value)]
    written = version.manifest.written[len(version.manifest.written) - len(arrays) :]
    arrays = [a for a, flag in zip(arrays, written, strict=True) if flag and a.flags.writeable]
    used: dict[type, set[str]] = {}
    for form in (decode(each, values) for each in version.manifest.forms):
        used.setdefault(form.cls, set()).update(name for name, _ in form.fields)
    return [
        *arrays,
        *filter(has_stateful_datatype, passed),
        *(thing for thing, _ in version.boxed(values)),
    ], used
