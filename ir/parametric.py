"""The base classes of all types and attributes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self

from ir.support.interning import Interned

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer


class Parametric(Interned):
    """A type or an attribute. A dialect's own is declared with a name, and fields as parameters:

        class Poly(Type, name="poly.poly"):
            degree: int

    That reads and prints as `!poly.poly<3>`. Override `parse` and `print`, which handle all that
    follows the name, for another syntax. With `alias = "p"`, it prints as `!p`, defined at the top.
    """

    qualified_name: ClassVar[str] = ""
    alias: ClassVar[str] = ""
    registered: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, name: str = "") -> None:
        super().__init_subclass__()
        if name:
            cls.qualified_name = name
            cls.registered[name] = cls

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if not cls.__match_args__:
            return cls()
        values = parser.delimited("<", parser.parameter, ">")
        try:
            return cls(*values)
        except TypeError:
            expected = ", ".join(cls.__match_args__)
            raise parser.error(f"expected {cls.qualified_name}<{expected}>") from None

    def print(self, printer: Printer) -> None:
        if self.parameters:
            printer.write("<", [printer.parameter(value) for value in self.parameters], ">")


class Type(Parametric):
    """The type of a value."""

    registered: ClassVar[dict[str, type[Type]]] = {}


class Attribute(Parametric):
    """A compile-time constant."""

    registered: ClassVar[dict[str, type[Attribute]]] = {}
