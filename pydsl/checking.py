"""`kernel.check(...)`: the kernel against its plain function, and which stage is to blame."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pydsl.codegen import LLVM_OPTIMIZER
from pydsl.comparison import Copies, Outcome, WithinPromise
from pydsl.pipeline import STAGES
from pydsl.types import Scalar

if TYPE_CHECKING:
    from pydsl.kernel import Kernel

OPTIONAL = (*(stage.name for stage in STAGES if stage.optional), LLVM_OPTIMIZER)


def without(kernel: Kernel[..., Any], stages: Iterable[str]) -> Kernel[..., Any]:
    """The same kernel, compiled without some optional stages."""
    settings = dataclasses.replace(kernel._settings, without=tuple(stages), cache=False)
    return type(kernel)(kernel.py_func, settings)


def first_stage_to_blame(
    kernel: Kernel[..., Any], is_wrong: Callable[[Kernel[..., Any]], object]
) -> str | None:
    """For a kernel that is wrong: the first optional stage that makes it so, if one does."""
    for count in range(len(OPTIONAL)):
        if is_wrong(without(kernel, OPTIONAL[count:])):
            return OPTIONAL[count - 1] if count else None
    return OPTIONAL[-1]


def check(kernel: Kernel[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    values = [*args, *kwargs.values()]
    for position, value, type in kernel._bind(args, kwargs).arguments:
        if position is not None and isinstance(type, Scalar):
            values[position] = type.cls(value)  # as an annotation converts it

    def outcome(function: Callable[..., Any]) -> Outcome:
        def call(*given: Any) -> Any:
            keywords = dict(zip(kwargs, given[len(args) :], strict=True))
            return function(*given[: len(args)], **keywords)

        return Outcome.of(call, Copies(tuple(values)))

    names = [*_positional_names(kernel.py_func, len(args)), *kwargs]
    comparison, wanted = WithinPromise(tuple(values)), outcome(kernel.py_func)

    def difference(candidate: Kernel[..., Any]) -> str | None:
        return next(comparison.differences(outcome(candidate), wanted, names), None)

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
