"""Kernels as pickles. One that a worker cannot import travels by value, through cloudpickle.

cloudpickle sends a function's bytecode and the globals that it uses. To compile it, a worker also
needs its source and the meaning of its annotations. No machine code is sent.
"""

from __future__ import annotations

import contextlib
import functools
import io
import linecache
import pickle
import sys
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

import numpy as np
from cloudpickle import cloudpickle

from pydsl.dispatch import cache
from pydsl.dispatch.reads import importable_name, imported
from pydsl.errors import CompileError
from pydsl.language import extensions
from pydsl.language.annotations import declared_types, meaning, unaliased, written_annotations
from pydsl.language.kernels import KernelBase
from pydsl.language.types import has_stateful_datatype

MAX_SHARED = 64
"""How many kernels a worker keeps, so that each task need not load or compile its own."""

Reduced = str | tuple[Any, ...]

_COPIED = {*functools.WRAPPER_ASSIGNMENTS} - {"__annotations__", "__annotate__"}
_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def reduce_kernel(kernel: Any) -> Reduced:
    if _is_importable(kernel):
        return str(kernel.__qualname__)
    rules = _rules_of_main()
    pickler = _Pickler(file := io.BytesIO())
    pickler.dump((kernel, rules))
    # Two copies must not share an array that they could write, unless loading twice is worse:
    # rules that arrive again would make every kernel of the worker stale.
    return _load, (_PYTHON, file.getvalue(), bool(rules) or not pickler.has_state)


def _is_importable(kernel: Any) -> bool:
    by_value = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    is_listed = any(f"{kernel.__module__}.".startswith(f"{name}.") for name in by_value)
    return importable_name(kernel) is not None and not is_listed


def _rules_of_main() -> list[tuple[Any, Any]]:
    """What `@implements` was given in a module that no worker imports."""
    rules = extensions.supplied.items()
    return [(target, function) for target, function in rules if function.__module__ == "__main__"]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.has_state = False
        self.texts: dict[str, str] = {}

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, KernelBase) and not _is_importable(thing):
            return _reduce_by_value(thing)
        if isinstance(thing, np.ndarray):
            self.has_state |= thing.flags.writeable
        self.has_state |= has_stateful_datatype(thing)
        is_sent = type(thing) is FunctionType and not cloudpickle._should_pickle_by_reference(thing)
        reduced = super().reducer_override(_unannotated(thing) if is_sent else thing)
        if reduced is NotImplemented or len(reduced) == 2:
            return reduced
        make, arguments, state, _, _, fill = reduced
        if isinstance(thing, FunctionType):
            source = thing.__code__.co_filename, self._text_of(thing)
            state = fill, state, _annotations(thing)
            return _make_function, (*source, make, *arguments), state, None, None, _fill_function
        name = importable_name(thing)
        origin = name and (_program(), name, cloudpickle._get_or_create_tracker_id(thing))
        return _make_class, (origin, make, *arguments), (fill, state), None, None, _fill_class

    def _text_of(self, function: FunctionType) -> str:
        file = function.__code__.co_filename
        if file not in self.texts:
            self.texts[file] = "".join(linecache.getlines(file, function.__globals__))
        return self.texts[file] or _typed_text(function)


def _load(python: str, payload: bytes, may_share: bool) -> Any:
    if python != _PYTHON:
        raise pickle.UnpicklingError(
            f"this kernel holds bytecode of Python {python}, which {_PYTHON} cannot run: "
            "define it in a module that both sides can import"
        )
    return _load_shared(payload) if may_share else _load_afresh(payload)


def _load_afresh(payload: bytes) -> Any:
    kernel, rules = pickle.loads(payload)
    for target, function in rules:
        extensions.implements(target)(function)
    return kernel


_load_shared = functools.lru_cache(MAX_SHARED)(_load_afresh)


# Kernels. Their state comes second, because a function's globals may lead back to its kernel.


def _reduce_by_value(kernel: Any) -> Reduced:
    public = {
        name: value
        for name, value in vars(kernel).items()
        if name in _COPIED or not name.startswith("_")
    }
    state = (kernel.py_func, kernel._settings, public)
    return _make_kernel, (type(kernel),), state, None, None, _fill_kernel


def _make_kernel(cls: Any) -> Any:
    return cls.__new__(cls)


def _fill_kernel(kernel: Any, state: tuple[FunctionType, Any, dict[str, Any]]) -> None:
    function, settings, public = state
    type(kernel).__init__(kernel, function, settings)
    vars(kernel).update(public)


# Functions


def _unannotated(function: FunctionType) -> FunctionType:
    """A copy for cloudpickle, which fails on annotations that only type checkers can evaluate."""
    code, closure = function.__code__, function.__closure__
    copy = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    for name in (*_COPIED, "__kwdefaults__", "__dict__"):
        setattr(copy, name, getattr(function, name))
    return copy


def _annotations(function: FunctionType) -> dict[str, Any]:
    """Late annotations and aliases, evaluated: the globals that they name may not travel."""
    annotations: dict[str, Any] = {}
    with contextlib.suppress(CompileError):
        for name, written in written_annotations(function).items():
            with contextlib.suppress(Exception):
                annotations[name] = unaliased(written)
        for name, declared in declared_types(function).items():
            if meaning(annotations.get(name)) != declared:
                annotations[name] = declared
    return annotations


def _typed_text(function: FunctionType) -> str:
    """The source of a function that is in no file, such as one from the prompt."""
    from pydsl.frontend.source import source_of

    with contextlib.suppress(CompileError):
        return "".join(source_of(function).lines)
    return ""


def _make_function(
    file: str, text: str, make: Callable[..., Any], code: CodeType, *rest: Any
) -> Any:
    """Unless this machine has the same text under the same name, it gets a name of its own."""
    if text and text != "".join(linecache.getlines(file)):
        file = f"{file} [{cache.digest(text)[:12]}]"
        # An entry without a modification time is never evicted.
        linecache.cache[file] = (len(text), None, io.StringIO(text).readlines(), file)
    return make(_moved(code, file), *rest)


def _moved(code: CodeType, file: str) -> CodeType:
    constants = [_moved(c, file) if isinstance(c, CodeType) else c for c in code.co_consts]
    return code.replace(co_filename=file, co_consts=tuple(constants))


def _fill_function(function: FunctionType, parts: tuple[Any, Any, dict[str, Any]]) -> None:
    fill, state, annotations = parts
    fill(function, state)
    function.__annotations__ = {**function.__annotations__, **annotations}


# Classes


def _program() -> object:
    return getattr(sys.modules.get("__main__"), "__file__", None)


def _make_class(origin: Any, make: Callable[..., Any], *arguments: Any) -> Any:
    """A worker that runs the same program uses its own class.

    Plain `pickle` gives the arguments that class, and an enum's members would equal none of a
    copy's. Telling cloudpickle of the choice makes the arguments that it brings agree too.
    """
    if origin:
        program, name, tracker = origin
        if program == _program() and isinstance(own := imported(*name), type):
            return cloudpickle._lookup_class_or_track(tracker, own)
    return make(*arguments)


def _fill_class(cls: type, parts: tuple[Any, Any]) -> None:
    fill, state = parts
    if importable_name(cls) is None:
        fill(cls, state)
