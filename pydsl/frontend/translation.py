"""One translation from start to end, and the module that it leaves."""

from __future__ import annotations

import contextvars
import importlib
from collections.abc import Sequence
from types import FunctionType

from dialects import func
from ir import builder
from ir import types as mlir
from ir.attributes import UNIT, Attribute
from ir.builtin import Module
from ir.core import Op, Region
from ir.deep import TooDeepError
from ir.location import FileLocation
from pydsl import conventions
from pydsl.errors import CompileError
from pydsl.frontend import assignments, comprehensions, context, lattice  # noqa: F401
from pydsl.frontend.binding import python_function
from pydsl.frontend.calls import compile_call
from pydsl.frontend.functions import Functions, Version
from pydsl.frontend.scopes import parameters
from pydsl.frontend.tensors import settle_writes
from pydsl.program import Options, Program
from pydsl.types import Constant, EnumType, Type, leaves


def translate(function: FunctionType, types: Sequence[Type], options: Options) -> Program:
    """Compile a function for one type for each of its parameters."""
    # The library builds on the front end, so it cannot be imported above.
    importlib.import_module("pydsl.library")
    try:
        return contextvars.Context().run(_translate, function, tuple(types), options)
    except TooDeepError as error:
        place = FileLocation(function.__code__.co_filename, function.__code__.co_firstlineno, 1)
        raise CompileError(str(error), place, help="split the function") from None


def _translate(python: FunctionType, types: tuple[Type, ...], options: Options) -> Program:
    on_tensors = any(getattr(leaf, "tensor", False) for type in types for leaf in leaves(type))
    functions = Functions(compile_call, on_tensors)
    functions.captures.index(python)
    context.active.set(context.Context(options, functions.captures, on_tensors))
    function = python_function(python, with_defaults=False)
    names = [parameter.arg for parameter in parameters(function.node)]
    created: list[Op] = []
    with builder.detached(function.source.location(function.node)) as point:
        point.created = created
        entry = functions.version(function, dict(zip(names, types, strict=True)), options, None)
        module = _assemble(functions, entry)
    # Drafts that were thrown away may still count as users of values that were kept.
    kept = set(module.walk())
    for op in created:
        if op not in kept:
            op.set_operands(())
    if on_tensors:
        settle_writes(module)
    return Program(
        module,
        entry.symbol,
        types,
        entry.result or Constant(None),
        functions.captures,
        list(entry.global_arrays.items()),
        functions.bindings,
    )


def _assemble(functions: Functions, entry: Version) -> Module:
    """A module of the entry function and of those that it reaches."""
    module = Module()
    by_symbol = {version.symbol: version for version in functions.finished}
    order = [by_symbol.pop(entry.symbol)]
    with module.body:
        for version in order:
            for call in _define(version).find(func.Call):
                if call.callee in by_symbol and conventions.tag_of(call) is None:
                    order.append(by_symbol.pop(call.callee))
    conventions.declare_stand_ins(module)
    return module


def _define(version: Version) -> func.Func:
    body, function = version.body, version.function
    assert body is not None
    results = [] if version.result is None else [version.result]
    inputs = tuple(argument.type for argument in body.arguments)
    type = mlir.FunctionType(inputs, tuple(t for r in results for t in lattice.leaf_types(r)))
    with builder.located(function.source.location(function.node)):
        op = func.Func(
            version.symbol, type, None if version.is_entry else "private", body=Region([body])
        )
    if version.is_entry:
        op.arg_attrs = _signedness([*version.signature.values(), *version.global_arrays.values()])
        op.res_attrs = _signedness(results)
    return op


def _signedness(types: Sequence[Type]) -> list[dict[str, Attribute]] | None:
    unsigned = [
        not isinstance(leaf, EnumType) and leaf.dtype.kind == "u"
        for type in types
        for leaf in leaves(type)
    ]
    marks = [{conventions.UNSIGNED: UNIT} if flag else {} for flag in unsigned]
    return marks if any(unsigned) else None  # type: ignore[return-value]
