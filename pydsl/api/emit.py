"""`pydsl.emit`: a kernel's MLIR, in the form that another compiler wants."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from types import FunctionType, MethodType
from typing import Any, Literal

import ir
from pydsl.api.kernel import Kernel, compile
from pydsl.dispatch.binding import Binding
from pydsl.dispatch.dispatcher import HiddenFrames
from pydsl.driver import Compilation
from pydsl.forms import FORMS, in_form
from pydsl.language import typeof
from pydsl.language.types import ArrayType, Bundle, Type
from pydsl.runtime.locking import needs_stack


def emit(
    kernel: Callable[..., Any],
    args: Sequence[Any] = (),
    *,
    form: Literal["memref", "tensor", "affine"] = "memref",
    static: bool = False,
    checks: bool | None = None,
    locations: bool = False,
) -> str:
    """The MLIR of a kernel or a plain function, for these example values or types.

    `static` fixes each extent at the example's. `checks=False` leaves out every run-time check, and
    `checks=True` keeps them all. `locations` gives each op its place in the source.
    """
    if form not in FORMS:
        raise ValueError(f"`form` is one of {', '.join(map(repr, FORMS))}, not {form!r}")
    if not isinstance(args, tuple | list):
        raise TypeError(f"`args` is a tuple of examples, not {type(args).__name__}")
    if isinstance(kernel, MethodType):
        args, kernel = (kernel.__self__, *args), kernel.__func__
    if isinstance(kernel, FunctionType):
        kernel = compile(kernel)
    if not isinstance(kernel, Kernel):
        raise TypeError(f"emit takes a kernel or a Python function, not {type(kernel).__name__}")
    with HiddenFrames():
        bound = kernel._bind(args, {}, examples=True)
        types = static_types(bound) if static else bound.types
        return text_of(kernel, types, form, None if checks is None else bool(checks), locations)


@needs_stack
def text_of(
    kernel: Kernel[..., Any],
    types: tuple[Type, ...],
    form: str,
    checks: bool | None,
    locations: bool,
) -> str:
    settings = kernel._settings
    if checks is not None:
        settings = replace(settings, options=replace(settings.options, checks=checks))
    source = Compilation(kernel._function, types, settings, fixed_results=True)
    return ir.to_text(in_form(source, form, checks), locations=bool(locations)).rstrip() + "\n"


def static_types(bound: Binding) -> tuple[Type, ...]:
    """The types of a call's arguments, with the extents of its arrays."""
    shapes = (shape for each in bound.arguments for shape in _shapes(each.value, each.type))

    def fixed(type: Type) -> Type:
        return replace(type, shape=next(shapes)) if isinstance(type, ArrayType) else type

    return tuple(type.map(fixed) for type in bound.types)


def _shapes(example: Any, type: Type) -> Iterator[tuple[int, ...]]:
    if isinstance(type, ArrayType):
        array = None if example is None or example is type else typeof.as_array(example)
        shape = type.shape if array is None else array.shape
        if not all(isinstance(extent, int) for extent in shape):
            raise TypeError(f"static shapes need an example array or fixed extents, not {type}")
        yield shape
    elif isinstance(type, Bundle):
        items = type.items if example is type else typeof.items_of(example)
        for item, part in zip(items, type.items, strict=False):
            yield from _shapes(item, part)
