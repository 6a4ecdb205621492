"""The family `cffi` of foreign functions. It is imported only once a kernel has met one."""

from __future__ import annotations

from typing import Any, NamedTuple

import _cffi_backend as backend

from pydsl.language.captures import Address

_FFI = backend.FFI()


class CType(NamedTuple):
    """What compiled code needs to know of a type of cffi's."""

    kind: str
    """As in cffi, but an array is a pointer, and a number has the name of its dtype."""
    name: str
    parts: tuple[CType, ...] = ()
    """What a pointer points to, or a function's result and then its parameters."""

    def __str__(self) -> str:
        return f"`{self.name}`"


def _describe(ctype: Any) -> CType:
    if ctype.kind == "function":
        parts = tuple(map(_describe, (ctype.result, *ctype.args)))
        return CType("variadic" if ctype.ellipsis else "function", ctype.cname, parts)
    if ctype.kind in ("pointer", "array"):
        return CType("pointer", ctype.cname, (_describe(ctype.item),))
    kind = {"float": "float32", "double": "float64", "_Bool": "bool"}.get(ctype.cname, ctype.kind)
    is_other = ctype.cname == "char" or any(word in ctype.cname for word in _NOT_INTEGERS)
    if kind in ("primitive", "enum") and not is_other:
        kind = f"{'u' * (int(_FFI.cast(ctype, -1)) > 0)}int{8 * _FFI.sizeof(ctype)}"
    return CType(kind, ctype.cname)


_NOT_INTEGERS = ("double", "float", "wchar_t", "char16_t", "char32_t")


def type_of(thing: Any, spelling: str = "") -> CType:
    """The type of a function or a pointer, or that which an `FFI` knows by a spelling."""
    return _describe(thing.typeof(spelling) if spelling else _FFI.typeof(thing))


def find(thing: Any, member: str) -> Any:
    """`address`, or `type` and perhaps a spelling."""
    what, _, spelling = member.partition(" ")
    if what == "type":
        try:
            return repr(type_of(thing, spelling))
        except Exception as error:  # Each kind of `FFI` has its own class for a bad spelling.
            raise LookupError from error
    if not isinstance(thing, _FFI.CData):
        thing = _FFI.addressof(thing.__self__, thing.__name__)
    return Address(_FFI.cast("intptr_t", thing))
