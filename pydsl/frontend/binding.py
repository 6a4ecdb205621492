"""Matching a call's arguments to a function's parameters, and to their annotations."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Sequence
from inspect import Parameter
from types import FunctionType
from typing import Any

from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call, current
from pydsl.frontend.facts import Bounded
from pydsl.frontend.frames import Closure, innermost
from pydsl.frontend.outside import capture
from pydsl.frontend.raising import fail, require
from pydsl.frontend.source import is_ours, source_of
from pydsl.frontend.values import (
    ArrayValue,
    Extent,
    InMemory,
    Number,
    Record,
    Variant,
    describe,
    is_number,
    parts,
)
from pydsl.language import extensions
from pydsl.language.annotations import CONST, declared_types
from pydsl.language.kernels import plain_function
from pydsl.language.types import ArrayType, Scalar


def python_function(function: FunctionType, with_defaults: bool = True) -> Closure:
    """A Python function, ready to compile."""
    source = source_of(function)
    defaults, keyword_defaults = function.__defaults__ or (), function.__kwdefaults__ or {}
    if not is_ours(function):
        capture("attribute", function, "__code__")
        if defaults and with_defaults:
            defaults = capture("attribute", function, "__defaults__")
        if keyword_defaults:
            captures = current().captures
            captures.read("attribute", function, "__kwdefaults__")
            # A plan passes an entry function's defaults as they are now, so those are only watched.
            take = capture if with_defaults else captures.read
            names = capture("contents", keyword_defaults)
            found = {name: take("item", keyword_defaults, name) for name in names}
            keyword_defaults = found if with_defaults else keyword_defaults
    return Closure(source.node, source, function, defaults, keyword_defaults)


def substitute(callee: Any) -> Any:
    """What a user has supplied for a function. Inside that, the function is still itself."""
    supplied = next((new for old, new in extensions.supplied.items() if old is callee), callee)
    if supplied is callee:
        return callee
    is_inside = innermost.get().function.outermost is plain_function(supplied)
    return callee if is_inside else supplied


def _signature(function: Closure) -> inspect.Signature:
    given = function.node.args
    positional = [(p.arg, Parameter.POSITIONAL_ONLY) for p in given.posonlyargs]
    positional += [(p.arg, Parameter.POSITIONAL_OR_KEYWORD) for p in given.args]  # type: ignore[misc]
    defaults = [Parameter.empty] * (len(positional) - len(function.defaults)) + [*function.defaults]
    listed = [Parameter(*pair, default=d) for pair, d in zip(positional, defaults, strict=True)]
    if given.vararg is not None:
        listed.append(Parameter(given.vararg.arg, Parameter.VAR_POSITIONAL))
    for keyword in given.kwonlyargs:
        default = function.keyword_defaults.get(keyword.arg, Parameter.empty)
        listed.append(Parameter(keyword.arg, Parameter.KEYWORD_ONLY, default=default))
    if given.kwarg is not None:
        listed.append(Parameter(given.kwarg.arg, Parameter.VAR_KEYWORD))
    return inspect.Signature(listed)


def bind(
    function: Closure, name: str, args: Sequence[Any], kwargs: dict[str, Any]
) -> dict[str, Any]:
    """Each parameter's value, in the order of the signature."""
    values = bind_signature(_signature(function), name, args, kwargs)
    if (rest := function.node.args.kwarg) is not None:
        values[rest.arg] = Record(dict, values[rest.arg])
    return values


def bind_signature(
    signature: inspect.Signature, name: str, args: Sequence[Any], kwargs: dict[str, Any]
) -> dict[str, Any]:
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        names = [p.name for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        advice = f"it takes {', '.join(f'`{n}`' for n in names)}" if names else ""
        takes_any = len(names) < len(signature.parameters)
        problem = f"cannot be called like this: {error}"
        if unknown := [key for key in kwargs if key not in names and not takes_any]:
            problem = f"does not support the keyword `{unknown[0]}`"
        raise CompileError(f"`{name}` {problem}", help=advice) from None
    bound.apply_defaults()
    return dict(bound.arguments)


def convert_arguments(kernel: FunctionType, arguments: dict[str, Any]) -> dict[str, Any]:
    """Convert scalars and check arrays, as a call of the kernel from Python would."""
    converted = dict(arguments)
    named: dict[str, Extent] = {}
    for name, declared in declared_types(kernel).items():
        value = arguments.get(name)
        if value is None:
            continue
        if declared is CONST and any(isinstance(p, Number | InMemory) for p in parts(value)):
            raise CompileError(
                f"`{name}` of `{kernel.__name__}` is `Const`, but this is a run-time value",
                help="pass a literal, a global or another `Const` parameter",
            )
        if isinstance(value, Variant) and declared is not CONST:
            raise CompileError(
                f"`{name}` of `{kernel.__name__}` is {declared}, but this is {describe(value)}",
                help="give the argument one type on every path",
            )
        subject = f"{kernel.__name__}() argument '{name}' must be {declared}"
        if isinstance(declared, Scalar):
            if not is_number(value):
                fail(TypeError, f"{subject}, not {describe(value)}")
            converted[name] = call(declared.cls, value)
        elif isinstance(declared, ArrayType):
            converted[name] = _checked_array(value, declared, named, subject)
    return converted


def _checked_array(
    value: Any, declared: ArrayType, named: dict[str, Extent], subject: str
) -> ArrayValue:
    dtype, ndim = declared.dtype, declared.ndim
    if not isinstance(value, ArrayValue) or (value.dtype, value.ndim) != (dtype, ndim):
        fail(TypeError, f"{subject}, not {describe(value)}")
    for axis, (extent, wanted) in enumerate(zip(value.shape, declared.shape, strict=True)):
        if isinstance(wanted, str):
            wanted = named.setdefault(wanted, extent)
        if wanted is not None and not facts.same_extent(extent, wanted):
            equal = (Bounded(extent) == wanted).value
            require(equal, TypeError, f"{subject}: axis {axis} has {{}}, not {{}}", extent, wanted)
            facts.assume_equal(extent, wanted)
    return dataclasses.replace(value, writable=False) if declared.tensor else value
