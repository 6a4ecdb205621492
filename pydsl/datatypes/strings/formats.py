"""Writes out the text of f-strings, `str`, `repr` and `format`, and spells containers."""

from __future__ import annotations

import enum
import re
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from typing import Any

from pydsl.datatypes.objects.values import is_object
from pydsl.datatypes.strings import conversions, splitting
from pydsl.datatypes.strings.sequence import appended
from pydsl.datatypes.strings.views import blank, in_python, string
from pydsl.frontend import facts, lattice
from pydsl.frontend.context import call
from pydsl.frontend.exceptions.caught import Caught
from pydsl.frontend.raising import Shown
from pydsl.frontend.registry import implements, rule
from pydsl.frontend.text import (
    Text,
    formatted_at_once,
    has_own_text,
    print_all,
    unformattable,
    written,
)
from pydsl.frontend.unions.splitting import split
from pydsl.frontend.values import (
    BoxValue,
    InMemory,
    Number,
    OrNone,
    Record,
    Single,
    StringValue,
    UnionValue,
    Variant,
    active_heap,
    class_of,
    scalar_type,
)

_SPEC = re.compile(r"(?:(.)?([<>^]))?(0)?([1-9][0-9]{0,8})?([bdosxX])?", re.DOTALL)
"""The format specs that are compiled: a fill, an alignment, zeros, a width and a type."""
_SHOWS_DICT = sys.version_info >= (3, 12)
_VIEWS = [
    type(getattr(cls(), name)())
    for cls in (dict, OrderedDict)
    for name in ("keys", "values", "items")
]
_CONVERSIONS = {"s": str, "r": repr, "a": ascii}


@rule(written)
def _written(text: Any) -> Any:
    if not isinstance(text, Text):
        return string(text)
    pieces = [piece for piece in text.pieces if piece != ""]
    parts = tuple(string(p if isinstance(p, str) else _field(*p)) for p in pieces)
    return parts[0] if len(parts) == 1 else call(_joined, parts)


def _joined(parts: Any) -> Any:
    made = blank(str, 0, sum(len(part) for part in parts))
    for part in parts:
        made = appended(made, part)
    return made


def _field(value: Any, conversion: str, spec: Any) -> Any:
    if isinstance(value, Variant | UnionValue | OrNone):
        return split(value, lambda member: string(formatted_at_once(member, conversion, spec)))
    if isinstance(value, Shown):
        caught = Caught(value.value)
        field = f"{{0{value.path}{'!' * len(conversion)}{conversion}:{{1}}}}"
        return in_python(str, "format", field, caught, spec)
    if isinstance(value, Single) and issubclass(class_of(value), enum.Enum):
        texts = [string(formatted_at_once(each, conversion, spec)) for each in class_of(value)]  # type: ignore[attr-defined]
        return lattice.pick(texts, facts.recast(value.value))
    if _is_instance(value) and not conversion:
        return call(format, value, spec)
    if conversion or (spec == "" and _is_container(value)):
        value = _converted(value, conversion or "s")
    parsed = _SPEC.fullmatch(spec) if isinstance(spec, str) else None
    fill, align, zeros, width, kind = parsed.groups() if parsed else [None] * 5
    type = scalar_type(value)
    if type is not None and type.kind == "b" and spec == "":
        return call(_spelled_bool, value)
    if parsed and type is not None and type.kind in "iu" and kind != "s" and not (zeros and align):
        value, align = (
            call(conversions.digits, value, conversions.DIGITS[kind or "d"]),
            align or ">",
        )
    elif not parsed or class_of(value) is not str or zeros or kind not in ("s", None):
        return _by_cpython(format, value, spec)
    if width is None:
        return value
    if zeros:
        return call(splitting.zfill, value, int(width))
    return call(_aligned, value, align or "<", int(width), ord(fill or " "))


def _is_instance(value: Any) -> bool:
    return is_object(value) or has_own_text(value)


def _converted(value: Any, conversion: str) -> Any:
    type = scalar_type(value)
    if type is not None and type.kind in "biu" and (type.python or conversion == "s"):
        return _field(value, "", "")
    if class_of(value) is str and conversion != "a":
        return value if conversion == "s" else call(conversions.quoted, string(value))
    if conversion != "a" and (
        isinstance(value, tuple | list) or _is_container(value) or _is_instance(value)
    ):
        return string(call(_CONVERSIONS[conversion], value))
    return _by_cpython(_CONVERSIONS[conversion], value)


def _by_cpython(function: Any, value: Any, *more: Any) -> Any:
    if not isinstance(value, Number | InMemory | StringValue | Text | str | bytes):
        raise unformattable(value)
    return in_python(str, function, value, *more)


def _spelled_bool(value: Any) -> Any:
    return "True" if value else "False"


def _aligned(text: Any, align: str, width: int, fill: int) -> Any:
    margin = max(width - len(text), 0)
    before = margin if align == ">" else margin // 2 if align == "^" else 0
    return splitting.padded(text, before, margin - before, fill)


def _is_container(value: Any = None) -> bool:
    return (
        isinstance(value, BoxValue | Record | dict | set | frozenset)
        and active_heap.get() is not None
    )


implements(str, when=_is_container)(lambda value: repr(value))


@rule(repr, when=_is_container)
def _repr(value: Any) -> Any:
    """The rule of last resort for a box. Another family may have its own."""
    if (spell := _SPELLINGS.get(class_of(value))) is None:
        raise unformattable(value)
    return call(spell, value)


@implements(print_all)
def _print_all(items: Any, sep: Any = None, end: Any = None, flush: Any = False) -> None:
    print((" " if sep is None else sep).join(f"{item!s}" for item in items), end=end)


def _listed(items: Any) -> Any:
    return ", ".join(f"{item!r}" for item in items)


def _paired(pairs: Any) -> Any:
    return "{" + ", ".join(f"{key!r}: {value!r}" for key, value in pairs) + "}"


def _deque(items: Any) -> Any:
    limit = "" if items.maxlen is None else f", maxlen={items.maxlen}"
    return f"deque([{_listed(items)}]{limit})"


def _ordered(items: Any) -> Any:
    if not items:
        return "OrderedDict()"
    return f"OrderedDict({_paired(items.items()) if _SHOWS_DICT else list(items.items())})"


def _range(numbers: Any) -> Any:
    step = "" if numbers.step == 1 else f", {numbers.step}"
    return f"range({numbers.start}, {numbers.stop}{step})"


_SPELLINGS: dict[type, Any] = {
    list: lambda items: f"[{_listed(items)}]",
    tuple: lambda items: f"({_listed(items)}{',' if len(items) == 1 else ''})",
    set: lambda items: f"{{{_listed(items)}}}" if items else "set()",
    frozenset: lambda items: f"frozenset({{{_listed(items)}}})" if items else "frozenset()",
    dict: lambda items: _paired(items.items()),
    defaultdict: lambda items: f"defaultdict({items.default_factory!r}, {_paired(items.items())})",
    Counter: lambda items: f"Counter({_paired(items.most_common()) if items else ''})",
    deque: _deque,
    range: _range,
    OrderedDict: _ordered,
    **dict.fromkeys(_VIEWS, lambda items: f"{type(items).__name__}([{_listed(items)}])"),
}
