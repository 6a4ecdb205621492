"""`@compile` on a class: its functions as one module."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

from pydsl.dispatch.dispatcher import Dispatcher, HiddenFrames
from pydsl.language.annotations import CONST, declared_types, signature_of


def as_module(cls: type, decorate: Callable[[Any], Any]) -> type:
    """Make a kernel of each function of a class, and give the class one `mlir()` for all."""
    kernels: dict[str, Dispatcher] = {}
    for name, member in list(vars(cls).items()):
        function = getattr(member, "__func__", member)
        if isinstance(function, FunctionType | Dispatcher) and not name.startswith("__"):
            if isinstance(function, FunctionType):
                setattr(cls, name, member := decorate(member))
            kernels[name] = getattr(member, "__func__", member)
    if "mlir" in kernels or not kernels:
        raise TypeError(f"@compile needs {cls.__name__} to have functions, and none named `mlir`")
    cls.mlir = staticmethod(functools.partial(_module_text, kernels))  # type: ignore[attr-defined]
    return cls


def _module_text(kernels: dict[str, Dispatcher], /, **examples: Sequence[Any]) -> str:
    """One module of the public functions that are annotated or are given example arguments."""
    from pydsl.driver import tidied_together

    if unknown := sorted(examples.keys() - kernels.keys()):
        raise TypeError(f"mlir() got arguments for `{unknown[0]}`, which the class does not have")
    chosen = [
        (kernel, examples.get(name, ()))
        for name, kernel in kernels.items()
        if name in examples or (name[0] != "_" and _is_annotated(kernel.py_func))
    ]
    if not chosen:
        raise TypeError(f"annotate the functions, or give examples: mlir({min(kernels)}=(...))")
    with HiddenFrames():
        entries = [(k._function, k._bind(a, {}, True).types, k._options) for k, a in chosen]
        return f"{tidied_together(entries)}\n"


def _is_annotated(function: Callable[..., Any]) -> bool:
    declared = declared_types(function)
    parameters = signature_of(function, follow_wrapped=False).parameters.values()
    return all(
        p.default is not p.empty or declared.get(p.name, CONST) is not CONST for p in parameters
    )
