"""Wrappers through which `jit` calls an `llvm.func`, whose conventions are C's."""

from __future__ import annotations

from collections.abc import Iterator

from dialects import func, llvm
from dialects.llvm.export.literals import members_of
from ir import builder
from ir.builtin import Module
from ir.core import Value
from ir.symbols import symbols_of
from ir.types import FunctionType, Type, i64
from pydsl.runtime.runner_utils import dtype_name

_SUFFIX = ".from_python"


def python_name(function: func.Func) -> str:
    return function.sym_name.removesuffix(_SUFFIX)


def wrap_llvm_functions(module: Module) -> None:
    """Add a `func.func` for each external `llvm.func` that takes and gives numbers and pointers."""
    symbols = symbols_of(module)
    for name, op in symbols.items():
        if not isinstance(op, llvm.Func) or not op.body.blocks or name + _SUFFIX in symbols:
            continue
        type = op.function_type
        is_public = op.linkage == "external" and op.sym_visibility != "private"
        leaves = [leaf for result in type.results for _, leaf in _leaves(result)]
        can_cross = all(dtype_name(str(_crossing(t))) for t in (*type.inputs, *leaves))
        if is_public and can_cross and not type.variadic:
            with builder.at_end(module.body.entry, op.location):
                _wrap(op, FunctionType([*map(_crossing, type.inputs)], [*map(_crossing, leaves)]))


def _crossing(type: Type) -> Type:
    """A pointer crosses as its address."""
    return i64 if type is llvm.ptr else type


def _leaves(type: Type, path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Type]]:
    if isinstance(type, llvm.StructType | llvm.ArrayType):
        for position, member in enumerate(members_of(type)):
            yield from _leaves(member, (*path, position))
    else:
        yield path, type


def _wrap(function: llvm.Func, type: FunctionType) -> None:
    own = function.function_type
    wrapper = func.Func(function.sym_name + _SUFFIX, type)
    with wrapper.body:
        arguments = [
            value if value.type is wanted else llvm.IntToPtr(value, wanted).result
            for value, wanted in zip(wrapper.arguments, own.inputs, strict=True)
        ]
        call = llvm.Call(arguments, next(iter(own.results), None), function.sym_name)
        call.convention, call.arg_attrs = function.convention, function.arg_attrs
        results: list[Value] = []
        for whole in call.results:
            for path, leaf in _leaves(whole.type):
                part = llvm.ExtractValue(whole, path).result if path else whole
                results.append(llvm.PtrToInt(part, i64).result if leaf is llvm.ptr else part)
        func.Return(results)
