"""`Array`, `Tensor` and `Const`, and reading them from a function's signature."""

from __future__ import annotations

import contextlib
import enum
import inspect
import operator
import sys
import typing
import weakref
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from pydsl.errors import CompileError
from pydsl.language.types import DTYPES, SCALARS, ArrayType, Scalar

if sys.version_info >= (3, 14):
    import annotationlib

_MAX_ALIASES = 32
"""How many aliases of aliases are followed. Python lets them form a cycle."""


class Marker(enum.Enum):
    CONST = "Const"


CONST = Marker.CONST
Declared = Scalar | ArrayType | Marker

_settled: weakref.WeakKeyDictionary[Any, dict[object, Declared | None]] = (
    weakref.WeakKeyDictionary()
)
"""For each kernel's function, what its late annotations meant when it was decorated."""


class _Shaped:
    _is_tensor: ClassVar[bool]

    def __class_getitem__(cls, items: Any) -> ArrayType:
        element, *extents = items if isinstance(items, tuple) else (items,)
        dtype = None
        with contextlib.suppress(TypeError):
            dtype = None if element is None else np.dtype(unaliased(element))
        if dtype is None or dtype not in DTYPES.values():
            example = f"{cls.__name__}[f32, None]"
            raise TypeError(f"{element!r} is not a type of number; write, for one, {example}")
        shape = tuple(map(_extent, extents))
        return ArrayType(dtype, shape, writable=not cls._is_tensor, tensor=cls._is_tensor)


class Array(_Shaped):
    """`Array[f32, 4, "N", None]`: an `ndarray`, compiled as a `memref`.

    Each extent is fixed, named (equal wherever the name occurs) or free.
    """

    _is_tensor = False


class Tensor(_Shaped):
    """`Tensor[f32, 4, "N", None]`: an `ndarray`, compiled as a read-only `tensor` value."""

    _is_tensor = True


class Const:
    """`Const[int]`: a parameter whose value is compiled in."""

    def __class_getitem__(cls, item: object) -> Marker:
        return CONST


def _extent(extent: Any) -> int | str | None:
    if extent is None or isinstance(extent, str):
        return extent
    if hasattr(extent, "__index__") and extent >= 0:
        return operator.index(extent)
    raise TypeError(f"an extent is a whole number, a name or None, not {extent!r}")


def unaliased(annotation: Any) -> Any:
    """What a name that a `type` statement made stands for, with its arguments put in."""
    for _ in range(_MAX_ALIASES):
        alias = typing.get_origin(annotation) or annotation
        if type(alias).__name__ != "TypeAliasType":  # `typing_extensions` has one too.
            return annotation
        given = dict(zip(alias.__type_params__, typing.get_args(annotation), strict=False))
        annotation = alias.__value__
        if isinstance(annotation, typing.TypeVar):
            annotation = given.get(annotation)
        elif given and typing.get_origin(annotation) and annotation.__parameters__:
            annotation = annotation[tuple(given.get(p, p) for p in annotation.__parameters__)]
    return None


def meaning(annotation: object) -> Declared | None:
    """What an evaluated annotation declares, if it is one that pydsl knows."""
    annotation = unaliased(annotation)
    if isinstance(annotation, Declared):
        return annotation
    if annotation is Const:
        return CONST
    if isinstance(annotation, type):
        return SCALARS.get(annotation)
    if typing.get_origin(annotation) is typing.Annotated:
        base, *extras = typing.get_args(annotation)
        return next(filter(None, map(meaning, [*extras, base])), None)
    return None


def signature_of(function: Callable[..., Any], follow_wrapped: bool = True) -> inspect.Signature:
    """`inspect.signature`, also where an annotation names what only type checkers import."""
    if sys.version_info >= (3, 14):
        lenient = annotationlib.Format.FORWARDREF
        return inspect.signature(function, follow_wrapped=follow_wrapped, annotation_format=lenient)
    return inspect.signature(function, follow_wrapped=follow_wrapped)


def written_annotations(function: Any) -> dict[str, Any]:
    """A function's annotations, with text in place of those that Python cannot evaluate."""
    if sys.version_info >= (3, 14):
        try:
            found = annotationlib.get_annotations(function, format=annotationlib.Format.FORWARDREF)
        except Exception as error:
            about = f"the annotations of `{function.__name__}`"
            raise CompileError(f"cannot evaluate {about}: {error}", help="mend them") from None
        return {name: getattr(value, "__forward_arg__", value) for name, value in found.items()}
    return dict(getattr(function, "__annotations__", {}))


def settle(function: Any) -> None:
    """Evaluate annotations now, as far as can be. By the first call, a loop may have moved on."""
    if function in _settled:
        return
    try:
        is_kept = function.__annotations__ is not None  # Python keeps what this evaluates.
    except Exception:
        is_kept = False
    settled = _settled[function] = {}
    with contextlib.suppress(CompileError):
        for name, annotation in written_annotations(function).items():
            with contextlib.suppress(Exception):
                found = meaning(evaluate(function, annotation))
                if isinstance(annotation, str) or not is_kept:
                    settled[_key(function, name, annotation)] = found


def _key(function: Any, name: str, annotation: object) -> tuple[str, object]:
    """It changes if the function is given other annotations."""
    is_lazy = getattr(function, "__annotate__", None) is not None
    return name, is_lazy or (isinstance(annotation, str) and annotation)


def declared_types(function: Callable[..., Any]) -> dict[str, Declared]:
    """What the annotations say of each parameter and, under "return", of the result."""
    declared, settled = {}, _settled.get(function, {})
    for name, annotation in written_annotations(function).items():
        key = _key(function, name, annotation)
        found = settled[key] if key in settled else _declaration(function, name, annotation)
        if found is not None:
            declared[name] = found
    return declared


def _declaration(function: Any, name: str, written: object) -> Declared | None:
    """What cannot be evaluated is taken to be for type checkers, unless it looks like ours."""
    annotation = written
    try:
        annotation = evaluate(function, written)
        return meaning(annotation)
    except Exception as error:
        text = str(written).strip("'\"")
        if isinstance(annotation, str):
            is_ours = text.partition("[")[0].rpartition(".")[2] in ("Array", "Tensor", "Const")
            advice = "a postponed annotation sees only globals and variables that the body uses"
        else:
            is_ours = not isinstance(error, NameError)
            advice = "an alias of `Array` or `Tensor` must name its type of number and its extents"
        if not is_ours:
            return None
        message = f"cannot evaluate `{text}`, the annotation of `{name}`: {error}"
        raise CompileError(message, help=advice) from None


def evaluate(function: Any, annotation: object) -> object:
    """The value of an annotation that is text. Quotes in a postponed one take a second turn."""
    for _ in range(2):
        if isinstance(annotation, str):
            annotation = eval(annotation, function.__globals__, _variables(function))
    return annotation


def _variables(function: Any) -> dict[str, Any]:
    variables = {p.__name__: p for p in getattr(function, "__type_params__", ())}
    for holder in filter(inspect.isfunction, (function, getattr(function, "__annotate__", None))):
        for name, cell in zip(holder.__code__.co_freevars, holder.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):
                variables[name] = cell.cell_contents
    return variables
