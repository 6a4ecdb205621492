"""What annotations do when one function calls another."""

from __future__ import annotations

import dataclasses
from types import FunctionType
from typing import Any

from dialects import arith
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call, pure
from pydsl.frontend.raising import fail, require
from pydsl.frontend.values import ArrayValue, Extent, Number, describe, is_number, parts
from pydsl.language.annotations import CONST, declared_types
from pydsl.language.types import ArrayType, Scalar


def constant_parameters(function: FunctionType) -> list[str]:
    return [name for name, declared in declared_types(function).items() if declared is CONST]


def convert_arguments(kernel: FunctionType, arguments: dict[str, Any]) -> dict[str, Any]:
    """Convert scalars and check arrays, as a call of the kernel from Python would."""
    converted = dict(arguments)
    named: dict[str, Extent] = {}
    for name, declared in declared_types(kernel).items():
        value = arguments.get(name)
        if value is None:
            continue
        if declared is CONST and any(
            isinstance(part, Number | ArrayValue) for part in parts(value)
        ):
            raise CompileError(
                f"`{name}` of `{kernel.__name__}` is `Const`, but this is a run-time value",
                help="pass a literal, a global or another `Const` parameter",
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
            equal = pure(arith.CmpI("eq", facts.index_value(extent), facts.index_value(wanted)))
            require(equal, TypeError, f"{subject}: axis {axis} has {{}}, not {{}}", extent, wanted)
            facts.assume_equal(extent, wanted)
    return dataclasses.replace(value, writable=False) if declared.tensor else value
