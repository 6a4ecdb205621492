"""Numba's compiled functions, and the names that code written for it uses."""

from __future__ import annotations

import contextlib
import enum
import functools
from typing import Any

import numba
import numpy as np
from numba.core import errors, types
from numba.core.dispatcher import Dispatcher
from numba.core.typing.templates import builtin_registry
from numba.np.numpy_support import as_dtype, from_dtype
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc

from pydsl.errors import CompileError
from pydsl.frontend import optionals
from pydsl.frontend.callouts import call_python
from pydsl.frontend.context import call
from pydsl.frontend.outside import capture
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import caller, hands_on, rule
from pydsl.frontend.unions.calls import each_member
from pydsl.frontend.unions.splitting import found_in
from pydsl.frontend.values import (
    ArrayValue,
    UnionValue,
    class_of,
    describe,
    is_known,
    is_number,
    parts,
    scalar_type,
)
from pydsl.language import ranges
from pydsl.language.types import (
    DTYPES,
    INT,
    SCALARS,
    ArrayType,
    Bundle,
    Constant,
    Type,
    is_typed_container,
)
from pydsl.language.unions import VariantType
from pydsl.library.arrays import control, windows
from pydsl.library.arrays.attributes import PYTHON_CLASSES
from pydsl.library.arrays.broadcasting import runs_by_columns
from pydsl.library.arrays.operators import element_type_of
from pydsl.library.foreign import numba_abi, ufuncs
from pydsl.library.foreign.calls import address_in, fact_of
from pydsl.runtime.foreign_numba import Call

# The names

rule(numba.prange)(functools.partial(call, ranges.prange))
rule(numba.pndindex)(functools.partial(call, ranges.pndindex))
hands_on(numba.prange)


@rule(numba.get_num_threads)
def _get_num_threads() -> Any:
    return call_python(numba.get_num_threads, (), {}, INT, isolated=True)


@rule(numba.get_thread_id)
def _get_thread_id() -> Any:
    raise CompileError(
        "`numba.get_thread_id` is not supported, since no result may depend on the threads",
        help="loop over `prange(get_num_threads())`, and index by the loop's variable",
    )


@caller(lambda callee: isinstance(callee, numba_abi.NUMBERS))
def _convert(type: Any, value: Any, /) -> Any:
    name = capture("attribute", type, "name")
    return call(bool if name == "bool" else np.dtype(name).type, value)


def check_not_overloaded(stub: Any) -> None:
    """A function whose body does nothing may be only a name for what `@overload` supplies."""
    if any(function is stub for function, _ in builtin_registry.globals):
        raise CompileError(
            f"`{stub.__name__}` is a stub, and only Numba can run its `@overload`",
            help="write its body in Python, supply it with `@pydsl.implements`, "
            "or call it through an `@njit` function",
        )


# @vectorize and @guvectorize


@caller(lambda callee: isinstance(callee, DUFunc | GUFunc))
def call_vectorized(function: Any, /, *arguments: Any, **options: Any) -> Any:
    """Without signatures, it compiles a loop for the first arguments that no other takes."""
    if isinstance(function, DUFunc) and not function._frozen:
        counts = function.nin, function.nout
        operands, outs = ufuncs.split_arguments(
            function.__name__, counts, arguments, options.get("out")
        )
        if not _has_loop(function.ufunc, operands, outs):
            _compiling(function, function.add, _element_types(operands))
    elif isinstance(function, GUFunc) and function.is_dynamic and not function._frozen:
        inputs, outputs = function.expected_ndims()
        counts = len(inputs), len(outputs)
        operands, outs = ufuncs.split_arguments(
            function.__name__, counts, arguments, options.get("out")
        )
        if any(out is None for out in outs):
            fail(TypeError, f"Too few arguments for function '{function.__name__}'")
        if not _has_loop(function.ufunc, operands, outs):
            signature = function._get_function_type(*_element_types([*operands, *outs]))
            _compiling(function, function.add, signature)
            function.build_ufunc()
    return ufuncs.call_ufunc(function, *arguments, **options)


def _has_loop(ufunc: Any, operands: Any, outs: Any) -> bool:
    try:
        return bool(ufunc.types and ufuncs.resolve(ufunc, operands, outs))
    except TypeError:
        return False


def _element_types(operands: Any) -> tuple[Any, ...]:
    return tuple(from_dtype(element_type_of(operand).dtype) for operand in operands)


def _compiling(function: Any, step: Any, *arguments: Any) -> Any:
    try:
        return step(*arguments)
    except errors.NumbaError as error:
        problem = f"Numba cannot compile `{function.__name__}` for these arguments"
        raise CompileError(f"{problem}: {str(error).strip()}") from None


# @njit


@caller(lambda callee: isinstance(callee, Dispatcher))
def call_jitted(dispatcher: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Call Numba's own code if it can take the arguments as they are, or else its dispatcher."""
    if unions := found_in((args, tuple(kwargs.values())), UnionValue):
        return each_member(call_jitted, (dispatcher, *args), kwargs, unions[0])
    name = dispatcher.__name__
    try:
        bound = dispatcher._compiler.pysig.bind(*args, **kwargs)
    except TypeError as error:
        fail(TypeError, f"{name}() {error}")
    request, overload = _compiling(dispatcher, _choose_overload, dispatcher, args, kwargs)
    fact_of(dispatcher, request.key("signature"))
    if overload is None:
        return call_python(dispatcher, args, kwargs, Constant(None), name=name)  # It will raise.
    result = _result_type(name, overload.signature.return_type)
    is_isolated = all(map(is_number, parts((args, tuple(kwargs.values()))))) and all(
        part.writable for part in result.walk() if isinstance(part, ArrayType)
    )

    def through_python() -> Any:
        value = call_python(dispatcher, args, kwargs, result, isolated=is_isolated, name=name)
        if isinstance(result, ArrayType) and result.layout == "C":
            windows.note_contiguous(value)
        return value

    bound.apply_defaults()
    pairs = list(zip(bound.arguments.values(), overload.signature.args, strict=True))

    def directly() -> Any:
        address = address_in(dispatcher, request.key("address"))
        return numba_abi.call_code(name, address, pairs, overload.signature.return_type)

    suits = numba_abi.can_call(pairs, overload.signature.return_type)
    return control.choose(suits, directly, through_python)


optionals.TAKING_NONE.add(call_jitted)


def _choose_overload(dispatcher: Any, args: Any, kwargs: Any) -> tuple[Call, Any]:
    """An array whose layout is not known is taken to have any, unless Numba needs it contiguous."""

    def attempt(unknown: str) -> tuple[Call, Any]:
        given = tuple(_numba_type(value, unknown) for value in (*args, *kwargs.values()))
        request = Call(given, tuple(kwargs))
        try:
            return request, request.compiled(dispatcher)
        except TypeError:  # Several signatures suit it equally.
            return request, None

    with contextlib.suppress(errors.NumbaError):
        if (found := attempt("A"))[1] is not None:
            return found
    return attempt("C")


def _numba_type(value: Any, unknown: str) -> Any:
    if (scalar := scalar_type(value)) is not None:
        return from_dtype(scalar.dtype)
    if isinstance(value, ArrayValue):
        layout = "F" if runs_by_columns(value) else unknown
        layout = "C" if windows.is_known_contiguous(value) else layout
        return types.Array(from_dtype(value.dtype), value.ndim, layout, value.writable is False)
    if isinstance(value, tuple):
        items = [_numba_type(item, unknown) for item in value]
        return types.BaseTuple.from_types(items, type(value))
    if issubclass(cls := class_of(value), enum.Enum):
        return numba.typeof(next(iter(cls)))
    # Numba writes its changes back to a list or a set, but it would be given only a copy.
    if is_known(value) and not isinstance(value, list | set):
        if is_typed_container(type(value)):
            capture("attribute", capture("attribute", value, "_numba_type_"), "name")
        with contextlib.suppress(ValueError):
            return numba.typeof(value)
    raise CompileError(
        f"{describe(value)} cannot be passed to Numba",
        help="pass numbers, arrays or tuples, or make the function that takes it plain",
    )


def _result_type(name: str, type: Any) -> Type:
    """What Python gets for a value of Numba's, whose numbers lose their width."""
    if type == types.none:
        return Constant(None)
    if isinstance(type, numba_abi.NUMBERS):
        return SCALARS[PYTHON_CLASSES[as_dtype(type).kind]]
    if isinstance(type, types.Array) and isinstance(type.dtype, numba_abi.NUMBERS):
        dtype = np.dtype(as_dtype(type.dtype).str)
        if dtype in DTYPES.values():
            return ArrayType(
                dtype, (None,) * type.ndim, "C" if type.layout == "C" else "A", type.mutable
            )
    if isinstance(type, types.BaseTuple):
        items = tuple(_result_type(name, item) for item in type)
        return Bundle(items, getattr(type, "instance_class", tuple), getattr(type, "fields", ()))
    if isinstance(type, types.Optional):
        return VariantType((_result_type(name, type.type), Constant(None)))
    raise CompileError(
        f"`{name}` returns {type}, which a kernel cannot take from Numba",
        help="have it return numbers, arrays or tuples of them",
    )
