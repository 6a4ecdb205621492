"""Native memory as Python classes, and the primitives of the run-time library.

Every value is one 64-bit word. A `Struct` is an address whose annotated fields are consecutive
words. Python code reads and writes such fields directly, and `library.translate` turns the same
spelling into loads and stores, so each layout is declared once.
"""

from __future__ import annotations

import ctypes
from typing import Any, ClassVar, Self

WORD = 8

_C_TYPES: dict[int, Any] = {8: ctypes.c_uint8, 32: ctypes.c_int32, 64: ctypes.c_int64}


class StructField:
    """A member of a `Struct`. `type` is its annotation, as text."""

    offset: int
    type: str

    def __init__(self, bits: int = 64, inline: int = 0, shared: bool = False) -> None:
        self.bits = bits
        self.inline = inline
        self.shared = shared

    def __get__(self, address: int | None, owner: object = None) -> Any:
        if address is None:
            return self
        return _C_TYPES[self.bits].from_address(address + self.offset).value

    def __set__(self, address: int, value: int) -> None:
        _C_TYPES[self.bits].from_address(address + self.offset).value = value


def narrow(bits: int) -> Any:
    """A field that uses only the start of its word."""
    return StructField(bits=bits)


def inline(words: int) -> Any:
    """Room for several words. Reading the field gives their address."""
    return StructField(inline=words)


def shared() -> Any:
    """A field that threads share, so that every access is atomic."""
    return StructField(shared=True)


class Struct(int):
    """The address of a record, which starts with its base class's fields. Null is false."""

    SIZE: ClassVar[int] = 0
    __slots__ = ()

    def __init_subclass__(cls, start: int | None = None) -> None:
        offset = cls.SIZE if start is None else start
        for name, annotation in cls.__annotations__.items():
            field = vars(cls).get(name) or StructField()
            field.offset, field.type = offset, annotation
            setattr(cls, name, field)
            offset += WORD * (field.inline or 1)
        cls.SIZE = offset

    @classmethod
    def offset_of(cls, name: str) -> int:
        field: StructField = getattr(cls, name)
        return field.offset

    def following(self) -> Self:
        """The next record of an array."""
        return type(self)(self + self.SIZE)


class Words(Struct):
    """The address of an array of words."""

    def __getitem__(self, index: int) -> int:
        return ctypes.c_int64.from_address(self + WORD * index).value

    def __setitem__(self, index: int, value: int) -> None:
        ctypes.c_int64.from_address(self + WORD * index).value = value


class CFunction:
    """A C function, named by the variable that holds this. Types are spelled as in LLVM.

    A `double` travels as its bits, and a narrow result is sign-extended.
    """

    def __init__(self, takes: str = "i64", returns: str = "i64") -> None:
        self.takes = takes
        self.returns = returns

    def __call__(self, *arguments: Any) -> Any:
        raise NotImplementedError("only native code can call this")


class Primitive(CFunction):
    """An operation that the translator expands itself."""


stack = Primitive()
"""`stack(size)`: the address of that many bytes, which last until the function returns."""
address = Primitive()
"""`address(record.field)`: where that field lies."""
symbol = Primitive()
"""`symbol("name")`: the address of data that the linker supplies."""
static = Primitive()
"""`static("name", size)`: the address of that many bytes, zero at first, that last for ever."""
fetch_add = Primitive()
"""`fetch_add(record.field, n)`: add atomically, giving the old value."""
exchange = Primitive()
"""`exchange(record.field, n)`: store atomically, giving the old value."""
claim = Primitive()
"""`claim(record.field, n)`: store atomically if the field is 0, giving whether it was."""
overflows = Primitive()
"""`overflows(a, b)`: whether the product does not fit a signed word."""
invoke = Primitive()
"""`invoke(code, *words)`: call generated code, giving its status."""
pause = Primitive()
"""`pause()`: tell the processor that this thread is spinning."""
