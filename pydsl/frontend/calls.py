"""What a call compiles to: a constant, a rule's ops, a function's body, or a `func.call`."""

from __future__ import annotations

import ast
import dataclasses
import functools
import inspect
import sys
from types import FunctionType, MethodType
from typing import Any

from ir.support.deep import deep
from pydsl import lazy
from pydsl.errors import CompileError
from pydsl.frontend import advice, registry, syntax
from pydsl.frontend.binding import bind, bind_signature, python_function, substitute
from pydsl.frontend.context import location
from pydsl.frontend.folding import compare_with_folding, fold
from pydsl.frontend.frames import Closure, innermost
from pydsl.frontend.functions import Functions
from pydsl.frontend.optionals import present
from pydsl.frontend.outside import capture, check_iteration, lift
from pydsl.frontend.raising import Shown, UnknownClassError
from pydsl.frontend.special_methods import call_special
from pydsl.frontend.string_arguments import watching
from pydsl.frontend.text import Thrown
from pydsl.frontend.unions import attributes, narrowing  # noqa: F401 (it registers rules)
from pydsl.frontend.unions.calls import call_with_members
from pydsl.frontend.unions.splitting import Arguments, Keywords, found_in, split
from pydsl.frontend.values import (
    ArrayValue,
    Bound,
    OrNone,
    Record,
    Symbolic,
    Variant,
    active_heap,
    class_of,
    describe,
    is_known,
    parts,
)
from pydsl.language.annotations import signature_of
from pydsl.language.extensions import Intrinsic
from pydsl.language.kernels import InterpretedBase, KernelBase


def call_from_code(functions: Functions, callee: Any, args: Arguments, kwargs: Keywords) -> Any:
    """Compile a call, and see to it if a number's class has made its result a variant."""
    uses = watching.get()
    strings = uses.note_call(callee, (*args, *kwargs.values())) if uses else set()
    value = compile_call(functions, callee, args, kwargs)
    if uses:
        uses.inherit(value, strings)
    may_vary = isinstance(value, Variant | tuple | list) and not innermost.get().is_ours
    if not (may_vary and found_in(value, Variant)):
        return value
    is_library = registry.lookup(callee.function if isinstance(callee, Bound) else callee)
    if not is_library or any(
        map(_is_variant, parts((callee, args, *kwargs.values()), _is_variant))
    ):
        return value
    functions.has_split_types = True
    if not functions.narrows:
        return value
    return narrowing.with_one_type(value, lambda: compile_call(functions, callee, args, kwargs))


def _is_variant(value: Any) -> bool:
    return isinstance(value, Variant)


@deep
def compile_call(functions: Functions, callee: Any, args: Arguments, kwargs: Keywords) -> Any:
    if isinstance(callee, Bound):
        return compile_call(functions, callee.function, (callee.receiver, *args), kwargs)
    if isinstance(callee, Closure):
        return functions.call(callee, bind(callee, callee.name, args, kwargs))
    rules = registry.lookup(callee)
    is_library = bool(rules) or (inspect.isbuiltin(callee) and callee in syntax.SPELLINGS)
    if rules and args and isinstance(args[0], Shown) and is_known(args[1:]) and not kwargs:
        # What follows would ask for its class.
        return _compute(functions, callee, is_library, args, kwargs)
    if is_library and (value := call_with_members(callee, args, kwargs)) is not NotImplemented:
        return value
    if (value := call_special(callee, args)) is not NotImplemented:
        return value
    for adapt in (*registry.interceptors, *(registry.adapters if active_heap.get() else ())):
        if (value := adapt(callee, args, kwargs)) is not NotImplemented:
            return value
    if not rules and (supplied := substitute(callee)) is not callee:
        return compile_call(functions, supplied, args, kwargs)
    compute = functools.partial(_compute, functions, callee, is_library, args, kwargs)
    wrapper = registry.wrappers.get(callee) if is_library else None
    return compute() if wrapper is None else wrapper(callee, args, kwargs, compute)


def _compute(
    functions: Functions, callee: Any, is_library: bool, args: Arguments, kwargs: Keywords
) -> Any:
    if (value := fold(callee, args, kwargs)) is not NotImplemented:
        return value
    for rule in registry.lookup(callee):
        if (value := _apply(functions, rule, callee, args, kwargs)) is not NotImplemented:
            compare_with_folding(callee, args, kwargs, value)
            return value
    if is_library:
        if callee in syntax.WITHOUT_ASSIGNMENT and not isinstance(args[0], list):
            return compile_call(functions, syntax.WITHOUT_ASSIGNMENT[callee], args, kwargs)
        if registry.load_late_rules():
            return _compute(functions, callee, is_library, args, kwargs)
        raise _wrong_types(callee, args)
    if isinstance(callee, type):
        return _construct(callee, args, kwargs)
    if isinstance(callee, FunctionType) and not registry.is_numpy(callee):
        return _call_function(functions, callee, args, kwargs)
    return _call_object(functions, callee, args, kwargs)


def _call_function(
    functions: Functions, callee: FunctionType, args: Arguments, kwargs: Keywords
) -> Any:
    try:
        function = python_function(callee)
        if _is_stub(function) and "numba" in sys.modules:
            lazy.load(lazy.FOREIGN_RULES["numba.",]).check_not_overloaded(callee)
        return functions.call(function, bind(function, function.name, args, kwargs))
    except CompileError as error:
        kernel, caller = functions.stack[0].outermost, innermost.get().function.outermost
        if advice.is_third_party(callee, kernel) and not advice.is_third_party(caller, kernel):
            raise advice.at_the_call(error, callee, location()) from None
        if not advice.has_text(error.location):
            error.location = None  # The call's place is filled in.
        raise


def _is_stub(function: Closure) -> bool:
    """Whether the body is only `pass`, a docstring, `...` or a `return` of None."""
    body = function.node.body
    for statement in body if isinstance(body, list) else [ast.Return(body)]:
        match statement:
            case ast.Pass() | ast.Expr(ast.Constant()) | ast.Return(None | ast.Constant(None)):
                continue
        return False
    return True


def _apply(
    functions: Functions, rule: registry.Rule, callee: Any, args: Arguments, kwargs: Keywords
) -> Any:
    try:
        if rule.when is not None and not rule.when(*args):
            return NotImplemented
    except UnknownClassError:
        return NotImplemented
    except TypeError as error:
        if error.__traceback__ is not None and error.__traceback__.tb_next is not None:
            raise
        return NotImplemented
    if rule.is_dsl:
        function = python_function(rule.function)  # type: ignore[arg-type]
        return functions.inline(function, bind(function, registry.name_of(callee), args, kwargs))
    try:
        return rule.function(*args, **kwargs)
    except TypeError:
        bind_signature(inspect.signature(rule.function), registry.name_of(callee), args, kwargs)
        raise


def _construct(cls: type, args: Arguments, kwargs: Keywords) -> Any:
    name = cls.__name__
    if issubclass(cls, BaseException) and not kwargs:
        return Thrown(cls, args)
    for construct in filter(None, map(registry.constructors.get, cls.__mro__)):
        if (value := construct(cls, *args)) is not NotImplemented:
            return value
    if issubclass(cls, tuple) and "_fields" in vars(cls):
        capture("attribute", cls, "__new__")  # which holds the defaults
        values = bind_signature(signature_of(cls), name, args, kwargs)
        check_iteration(cls)
        return tuple.__new__(cls, values.values())
    if _is_simple_dataclass(cls):
        capture("attribute", cls, "__init__")
        signature = signature_of(cls)
        values = bind_signature(signature, name, args, kwargs)
        given = signature.bind(*args, **kwargs).arguments
        return Record(cls, {k: v if k in given else lift(v) for k, v in values.items()})
    if registry.is_numpy(cls) or cls.__module__ == "builtins":
        raise advice.unsupported(cls)
    raise CompileError(
        f"`{name}` cannot be made in a kernel",
        help="plain Python classes can be: keep a list or a dict in an attribute, not as a base",
    )


def _is_simple_dataclass(cls: type) -> bool:
    """Whether constructing it does nothing but store its arguments."""
    if not dataclasses.is_dataclass(cls) or hasattr(cls, "__post_init__"):
        return False
    code = getattr(cls.__init__, "__code__", None)
    if code is None or code.co_filename[0] != "<":  # The user wrote the constructor.
        return False
    return all(f.init and f.default_factory is dataclasses.MISSING for f in dataclasses.fields(cls))


def _call_object(functions: Functions, callee: Any, args: Arguments, kwargs: Keywords) -> Any:
    if isinstance(callee, Variant):
        return split(callee, lambda member: compile_call(functions, member, args, kwargs))
    for accepts, caller in registry.callers:
        if accepts(callee):
            return compile_call(functions, caller, (callee, *args), kwargs)
    if isinstance(callee, MethodType):
        function, receiver = (capture("attribute", callee, n) for n in ("__func__", "__self__"))
        return compile_call(functions, function, (receiver, *args), kwargs)
    if isinstance(callee, Intrinsic):
        from pydsl.frontend.intrinsics import call_intrinsic

        return call_intrinsic(capture("attribute", callee, "_emit"), args, kwargs)
    if isinstance(callee, InterpretedBase):
        from pydsl.frontend.callouts import call_python

        return call_python(callee, args, kwargs, callee.result)
    if isinstance(callee, functools.partial):
        function, leading = (capture("attribute", callee, name) for name in ("func", "args"))
        given = capture("attribute", callee, "keywords")
        keywords = {key: capture("item", given, key) for key in capture("contents", given)}
        return compile_call(functions, substitute(function), (*leading, *args), keywords | kwargs)
    if isinstance(callee, KernelBase):
        function = python_function(capture("attribute", callee, "py_func"))
        arguments = bind(function, function.name, args, kwargs)
        return functions.call(function, arguments, callee._options)
    if isinstance(callee, OrNone):
        return compile_call(functions, present(callee), args, kwargs)
    cls = class_of(callee)
    if isinstance(inspect.getattr_static(cls, "__call__", None), FunctionType | KernelBase):
        method = capture("attribute", cls, "__call__")
        return compile_call(functions, method, (callee, *args), kwargs)
    if isinstance(callee, Symbolic) or not callable(callee):
        raise CompileError(f"{describe(callee)} is not a function, so it cannot be called")
    raise advice.unsupported(callee)


def _wrong_types(callee: Any, args: Arguments) -> CompileError:
    action = syntax.SPELLINGS.get(callee) or f"`{registry.name_of(callee)}`"
    types = " and ".join(map(describe, args)) or "no arguments"
    way_out = "the language guide lists what each operation accepts"
    if any(isinstance(arg, ArrayValue) for arg in args):
        way_out = advice.for_arrays(callee) or way_out
    return CompileError(f"{action} is not supported for {types}", help=way_out)
