"""The functions of a `pydsl.jit` module. They share the kernel's context, and so its buffers."""

from __future__ import annotations

from typing import Any

from dialects import memref
from dialects.py.attributes import OPAQUE, WORDS
from ir import types as mlir
from ir.core import Value
from pydsl.frontend import facts, models
from pydsl.frontend.context import call
from pydsl.frontend.numbers import materialize, some, truth
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import caller
from pydsl.frontend.values import ArrayValue, Number, describe, is_number
from pydsl.language.kernels import JitFunctionBase
from pydsl.language.types import ANY, ArrayType, Scalar
from pydsl.library.arrays import extents
from pydsl.library.arrays.broadcasting import insist
from pydsl.library.arrays.reshaping import ascontiguousarray, flags
from pydsl.library.foreign.calls import address_in, call_foreign, fact_of
from pydsl.library.foreign.pointers import exposed_buffers


@caller(lambda callee: isinstance(callee, JitFunctionBase))
def call_jit(function: Any, /, *args: Any) -> Any:
    fact_of(function, "jit.signature")
    name, type = function.__name__, function._function.function_type
    try:
        takes, gives, written = function._interface()
    except TypeError as error:
        fail(TypeError, str(error))
    if len(args) != len(takes):
        fail(TypeError, f"{name}() takes {len(takes)} arguments, but {len(args)} were given")
    operands = [
        _operand(f"{name}(): `arg{position}`", *given, position in written)
        for position, given in enumerate(zip(args, takes, type.inputs, strict=True))
    ]
    reached = exposed_buffers()
    results = call_foreign(
        name,
        operands,
        list(map(_in_memory, type.results)),
        address=address_in(function, "jit.address"),
        convention=WORDS,
        unwritten={*operands} - {operands[position] for position in written},
        reached=reached,
        marks=[OPAQUE] if reached else [],
    )
    # A memref that it returns may be a view of any argument.
    arrays = [arg for arg in args if isinstance(arg, ArrayValue)]
    is_writable = all(array.writable is True for array in arrays)
    values = tuple(_result(*pair, is_writable) for pair in zip(results, gives, strict=True))
    return values[0] if len(values) == 1 else values or None


def _in_memory(type: mlir.Type) -> mlir.Type:
    return mlir.MemRefType(type.shape, type.element) if isinstance(type, mlir.TensorType) else type


def _operand(subject: str, value: Any, declared: Any, type: Any, is_written: bool) -> Any:
    """The conversions and the checks of a call from Python."""
    if isinstance(declared, Scalar):
        if not is_number(value):
            fail(TypeError, f"{subject} must be a number ({declared}), not {describe(value)}")
        number = materialize(call(declared.cls, value)).value
        return facts.index_value(facts.recast(number)) if type is mlir.index else number
    misfit = f"{subject} must be {declared}"
    if not isinstance(value, ArrayValue) or value.dtype != declared.dtype:
        fail(TypeError, f"{misfit}, not {describe(value)}")
    insist(value.ndim == declared.ndim, TypeError, f"{misfit}, not {describe(value)}")
    shape = tuple(own if n is None else n for own, n in zip(value.shape, type.shape, strict=True))
    insist(extents.equal_shapes(value.shape, shape), TypeError, misfit)
    if declared.tensor:
        value = ascontiguousarray(value) if value.ndim else value
    elif is_written:
        insist(value.writable, ValueError, f"{subject} is read-only, but the function writes to it")
    if declared.tensor or type.layout is None:
        contiguous = truth(flags(value).fields["c_contiguous"])
        insist(contiguous, TypeError, f"{subject} must be C-contiguous")
        return value.value
    strides, offset = type.strides_and_offset()
    insist(not offset, TypeError, f"{subject} has a fixed offset, which an array cannot have")
    own = memref.metadata(value.value).strides
    for stride, step, extent in zip(strides, own, value.shape, strict=True):
        if stride is not None:
            suits = some([extents.less(extent, 2), extents.equal(step, stride)])
            insist(suits, TypeError, f"{subject} has strides that do not suit {type}")
    return value.value


def _result(value: Value, type: Scalar | ArrayType, is_writable: bool) -> Any:
    if isinstance(type, Scalar):
        return facts.as_int(value) if value.type is mlir.index else Number(value, type)
    shape = tuple(ANY if extent is None else extent for extent in type.shape)
    array = ArrayType(type.dtype, shape, writable=is_writable or type.tensor)
    return models.unflatten(array, iter([value]))
