"""A function as C sees it: its arguments and results one by one, with their names and types."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from types import FunctionType
from typing import NamedTuple

from pydsl import system
from pydsl.errors import UsageError
from pydsl.language.annotations import declared_types, signature_of
from pydsl.language.types import ArrayType, Bundle, OptionalType, Scalar, Type

_RESERVED = frozenset(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl complex concept const const_cast consteval
    constexpr constinit continue decltype default delete do double dynamic_cast else enum errno
    explicit export extern false float for friend goto if imaginary inline int linux long main
    mutable namespace new noexcept noreturn not not_eq nullptr operator or or_eq private protected
    public register reinterpret_cast requires restrict return short signed sizeof static
    static_assert static_cast stderr stdin stdout struct switch template this thread_local throw
    true try typedef typeid typename typeof typeof_unqual union unix unsigned using virtual void
    volatile wchar_t while xor xor_eq
    """.split()  # noqa: SIM905
)
"""The keywords of C and C++, and the macros of their headers that look like variables."""


class Leaf(NamedTuple):
    """A parameter of the C function."""

    name: str
    type: Scalar | ArrayType
    holds: Type
    """The kernel's type that it represents."""

    @property
    def is_by_value(self) -> bool:
        """How an argument is passed. Platforms differ on how they would pass the others."""
        return isinstance(self.type, Scalar) and self.type.kind != "c"


@dataclass(frozen=True)
class CInterface:
    name: str
    arguments: list[Leaf]
    results: list[Leaf]

    @classmethod
    def of(
        cls, name: str, function: FunctionType, types: tuple[Type, ...], result: Type
    ) -> CInterface:
        pairs = zip(signature_of(function, follow_wrapped=False).parameters, types, strict=True)
        arguments = [leaf for key, type in pairs for leaf in leaves_of(key, type)]
        return cls(name, arguments, list(leaves_of("result", result)))

    @property
    def free(self) -> str:
        return f"{self.name}_free"


def leaves_of(name: str, type: Type) -> Iterator[Leaf]:
    """A bundle's items are named after it. Constants are compiled in, and so left out."""
    if isinstance(type, OptionalType):
        type = Bundle(type.children(), names=("is_present", "value"))
    if isinstance(type, Bundle):
        for key, item in zip(type.names or range(len(type.items)), type.items, strict=True):
            yield from leaves_of(f"{name}_{key}", item)
    else:
        # C is not told whether an array is writable.
        parts = [type] if isinstance(type, ArrayType) else type.leaves()
        yield from (Leaf(name, part, type) for part in parts)


def with_annotations(function: FunctionType, types: tuple[Type, ...]) -> tuple[Type, ...]:
    """Types that promise all that the annotations do, since Python would have checked those."""
    declared = declared_types(function)
    names = signature_of(function, follow_wrapped=False).parameters
    return tuple(
        given.map(functools.partial(_narrowed, name, wanted))
        if isinstance(wanted := declared.get(name), ArrayType)
        else given
        for name, given in zip(names, types, strict=True)
    )


def _narrowed(name: str, wanted: ArrayType, given: Type) -> Type:
    if not isinstance(given, ArrayType | Scalar):
        return given
    if isinstance(given, ArrayType) and (given.dtype, given.ndim) == (wanted.dtype, wanted.ndim):
        pairs = list(zip(wanted.shape, given.shape, strict=True))
        if all(None in pair or pair[0] == pair[1] for pair in pairs):
            shape = tuple(other if extent is None else extent for extent, other in pairs)
            return dataclasses.replace(wanted, shape=shape)
    raise UsageError(f"--args gives `{name}` a type that its annotation, {wanted}, does not fit")


def escaped(name: str) -> str:
    """A name with only the characters that every C compiler takes."""
    spelled = re.sub(r"[^\x00-\x7f]", lambda found: f"u{ord(found[0]):04x}", name)
    return re.sub(r"\W", "_", spelled)


def is_reserved(name: str) -> bool:
    return name in _RESERVED or name.lower().startswith(("_", "pydsl_")) or name.endswith("_t")


def symbol_for(name: str) -> str:
    """The name of the C function. One of the C library's would replace it for the whole program."""
    symbol = escaped(name).lstrip("_")
    if not symbol.isidentifier() or is_reserved(symbol) or system.is_in_c_library(symbol):
        raise UsageError(f"a C function cannot be called `{name}`: give another with --name")
    return symbol
