"""Kinds of op property: the attributes that one may hold, their Python values and their syntax."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from typing_extensions import override

from ir.attributes import (
    UNIT,
    AffineMapAttr,
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    DictAttr,
    FloatAttr,
    IntegerAttr,
    IntegerSetAttr,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    TypedAttribute,
)
from ir.elements import ElementsAttr
from ir.errors import IRError
from ir.types import FunctionType, Type, f32, f64, i1, i32, i64, index

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer


class Kind:
    """A constraint on a property. The base accepts one class of attribute, and converts nothing.

    `wrap` passes an attribute through, so a constructor takes either it or the Python value.
    """

    _openers: tuple[str, ...] = ()  # the tokens that one starts with, if not any attribute's

    def __init__(self, description: str, attribute_class: type[Attribute] = Attribute) -> None:
        self.description = description
        self.attribute_class = attribute_class

    def accepts(self, attr: Attribute) -> bool:
        return isinstance(attr, self.attribute_class)

    def wrap(self, value: Any) -> Attribute:
        return value if isinstance(value, Attribute) else self.from_python(value)

    def from_python(self, value: Any) -> Attribute:
        raise TypeError(f"expected {self.description}, got {value!r}")

    def unwrap(self, attr: Any) -> Any:
        return attr

    def is_next(self, parser: Parser) -> bool:
        """Whether one starts here. This decides an optional group that begins with a property."""
        return any(map(parser.at, self._openers)) if self._openers else parser.at_attribute()

    def parse(self, parser: Parser) -> Attribute:
        """A dialect's attribute may be written without its name."""
        if self.attribute_class.qualified_name and not parser.at("#"):
            return self.attribute_class.parse(parser)
        return parser.attribute()

    def print(self, printer: Printer, attr: Any) -> None:
        if self.attribute_class.qualified_name:
            attr.print(printer)
        else:
            printer.write(attr)


class _Boxed(Kind):
    """An attribute whose one field, `value`, is the Python value."""

    def __init__(self, description: str, box: Any, content: type = object) -> None:
        super().__init__(description, box)
        self.from_python = box  # type: ignore[method-assign]
        self.content = content

    @override
    def accepts(self, attr: Any) -> bool:
        return isinstance(attr, self.attribute_class) and isinstance(
            self.unwrap(attr), self.content
        )

    @override
    def unwrap(self, attr: Any) -> Any:
        return attr.value


class _SymbolName(_Boxed):
    _openers = ("@",)

    @override
    def parse(self, parser: Parser) -> Attribute:
        return StringAttr(parser.symbol())

    @override
    def print(self, printer: Printer, attr: StringAttr) -> None:
        printer.write(SymbolRefAttr(attr.value))


class _String(_Boxed):
    _openers = ('"',)

    @override
    def parse(self, parser: Parser) -> Attribute:
        return StringAttr(parser.string()) if parser.at('"') else parser.attribute()


class _SymbolRef(Kind):
    @override
    def accepts(self, attr: Attribute) -> bool:
        return isinstance(attr, SymbolRefAttr) and not attr.nested

    @override
    def from_python(self, value: str) -> Attribute:
        return SymbolRefAttr(value)

    @override
    def unwrap(self, attr: SymbolRefAttr) -> str:
        return attr.name


class _UnitFlag(Kind):
    @override
    def from_python(self, value: object) -> Attribute:
        return UNIT

    @override
    def unwrap(self, attr: Attribute) -> bool:
        return True


class _Dictionary(Kind):
    @override
    def from_python(self, value: Mapping[str, Attribute]) -> Attribute:
        return DictAttr(value)

    @override
    def unwrap(self, attr: DictAttr) -> dict[str, Attribute]:
        return attr.as_dict()


class NumberKind(Kind):
    """An integer or float of one type, which custom formats leave out."""

    def __init__(self, description: str, type: Type, box: Any = IntegerAttr) -> None:
        super().__init__(description, box)
        self.box: Callable[[Any, Type], Attribute] = box
        self.type = type

    @override
    def accepts(self, attr: Any) -> bool:
        return type(attr) is self.box and attr.type is self.type

    @override
    def from_python(self, value: Any) -> Attribute:
        return self.box(value, self.type)

    @override
    def unwrap(self, attr: Any) -> Any:
        return bool(attr.value) if self.type is i1 else attr.value

    @override
    def parse(self, parser: Parser) -> Attribute:
        return parser.attribute(self.type)

    @override
    def print(self, printer: Printer, attr: Attribute) -> None:
        printer.write(printer.untyped(attr))


class DenseArrayKind(Kind):
    """`array<i64: 1, 2>` as a tuple, written `[1, 2]`."""

    _openers = ("[",)

    def __init__(self, description: str, element: Type) -> None:
        super().__init__(description, DenseArrayAttr)
        self.element = element

    @override
    def accepts(self, attr: Attribute) -> bool:
        return isinstance(attr, DenseArrayAttr) and attr.element is self.element

    @override
    def from_python(self, value: Iterable[int]) -> Attribute:
        return DenseArrayAttr(self.element, tuple(value))

    @override
    def unwrap(self, attr: Any) -> Any:
        return tuple(map(bool, attr.values)) if self.element is i1 else attr.values

    @override
    def parse(self, parser: Parser) -> Attribute:
        if not parser.at("["):
            return parser.attribute()
        values = parser.delimited("[", lambda: parser.number(self.element), "]")
        return DenseArrayAttr(self.element, values)

    @override
    def print(self, printer: Printer, attr: DenseArrayAttr) -> None:
        printer.write(printer.parameter(self.unwrap(attr)))


class _ArrayOf(Kind):
    _openers = ("[",)

    def __init__(self, item: Kind) -> None:
        super().__init__(f"array of {item.description}", ArrayAttr)
        self.item = item

    @override
    def accepts(self, attr: Attribute) -> bool:
        return isinstance(attr, ArrayAttr) and all(map(self.item.accepts, attr.items))

    @override
    def from_python(self, value: Iterable[Any]) -> Attribute:
        return ArrayAttr(tuple(map(self.item.wrap, value)))

    @override
    def unwrap(self, attr: ArrayAttr) -> tuple[Any, ...]:
        return tuple(map(self.item.unwrap, attr.items))


def array_of(item: Kind) -> Kind:
    """An `ArrayAttr` of one kind of item, as a tuple."""
    return _ArrayOf(item)


def instance_of(attribute_class: type[Attribute]) -> Kind:
    """Any attribute of that class, unconverted."""
    return Kind(attribute_class.qualified_name or attribute_class.__name__, attribute_class)


class IntegerEnum(NumberKind):
    """One of some keywords, stored as its number: `IntegerEnum("predicate", "eq ne slt")`."""

    def __init__(self, description: str, cases: str | Mapping[str, int], type: Type = i64) -> None:
        if isinstance(cases, str):
            cases = {case: number for number, case in enumerate(cases.split())}
        super().__init__(f"{description} ({', '.join(cases)})", type)
        self.numbers = dict(cases)
        self.cases = {number: case for case, number in cases.items()}

    @override
    def accepts(self, attr: Any) -> bool:
        return super().accepts(attr) and attr.value in self.cases

    @override
    def from_python(self, value: str) -> Attribute:
        if value not in self.numbers:
            raise IRError(f"expected {self.description}, got {value!r}")
        return IntegerAttr(self.numbers[value], self.type)

    @override
    def unwrap(self, attr: IntegerAttr) -> str:
        return self.cases[attr.value]

    @override
    def is_next(self, parser: Parser) -> bool:
        return any(parser.at(case) or parser.at(f'"{case}"') for case in self.numbers)

    @override
    def parse(self, parser: Parser) -> Attribute:
        return self.from_python(parser.choice(self.numbers))

    @override
    def print(self, printer: Printer, attr: Any) -> None:
        printer.write(printer.name(self.unwrap(attr)))


class EnumAttr(Attribute):
    """A dialect's attribute that holds one of some keywords. Declare one with `enum`."""

    cases: ClassVar[tuple[str, ...]]
    value: str

    def check(self) -> None:
        if self.value not in self.cases:
            raise IRError(f"expected one of {', '.join(self.cases)}; got {self.value!r}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        value = parser.choice(cls.cases)
        parser.expect(">")
        return cls(value)

    def print(self, printer: Printer) -> None:
        printer.write(f"<{self.value}>")


class FlagsAttr(Attribute):
    """A dialect's attribute that holds a set of keywords. Declare one with `flags`."""

    cases: ClassVar[tuple[str, ...]]
    everything: ClassVar[str | None]
    separator: ClassVar[str]
    value: frozenset[str]

    @classmethod
    def normalize(cls, *fields: Any) -> tuple[Any, ...]:
        words = frozenset(fields[0].split() if isinstance(fields[0], str) else fields[0]) - {"none"}
        if unknown := words - {*cls.cases, cls.everything}:
            raise IRError(f"expected some of {', '.join(cls.cases)}; got {min(unknown)!r}")
        return (frozenset(cls.cases) if cls.everything in words else words,)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        words = ("none", *cls.cases, *([cls.everything] if cls.everything else []))
        parser.expect("<")
        found = [parser.choice(words)]
        while parser.accept(cls.separator.strip()):
            found.append(parser.choice(words))
        parser.expect(">")
        return cls(frozenset(found))

    def print(self, printer: Printer) -> None:
        words = [case for case in self.cases if case in self.value]
        if self.everything and len(words) == len(self.cases):
            words = [self.everything]
        printer.write(f"<{self.separator.join(words) or 'none'}>")


class _Keywords(_Boxed):
    _openers = ("<", "#")

    @override
    def wrap(self, value: Any) -> Attribute:
        return super().wrap(frozenset(value) if isinstance(value, set) else value)


def _declare(base: type[Attribute], name: str, **members: object) -> Kind:
    """Register an attribute class under `name`, and give the kind that holds it."""
    members["__reduce__"] = lambda self: (_restore, (name, self.value))
    return _Keywords(f"#{name} attribute", type(name, (base,), members, name=name))


def _restore(name: str, value: object) -> Attribute:
    attribute_class: Callable[[object], Attribute] = Attribute.registered[name]
    return attribute_class(value)


def enum(name: str, cases: str) -> Kind:
    """Declare `#name<case>`, held as a string: `enum("vector.kind", "add mul")`."""
    return _declare(EnumAttr, name, cases=tuple(cases.split()))


def flags(name: str, cases: str, everything: str | None = None, separator: str = ", ") -> Kind:
    """Declare `#name<a, b>`, held as a frozenset. `everything` is the word for all the cases."""
    words = tuple(cases.split())
    return _declare(FlagsAttr, name, cases=words, everything=everything, separator=separator)


ANY = Kind("any attribute")
TYPED = Kind("typed attribute", TypedAttribute)
ELEMENTS = Kind("constant vector/tensor attribute", ElementsAttr)
UNIT_FLAG = _UnitFlag("unit attribute", type(UNIT))
BOOL = NumberKind("bool attribute", i1)
I32 = NumberKind("32-bit signless integer attribute", i32)
I64 = NumberKind("64-bit signless integer attribute", i64)
INDEX = NumberKind("index attribute", index)
F32 = NumberKind("32-bit float attribute", f32, FloatAttr)
F64 = NumberKind("64-bit float attribute", f64, FloatAttr)
STRING = _String("string attribute", StringAttr)
SYMBOL_NAME = _SymbolName("string attribute", StringAttr)
SYMBOL_REF = _SymbolRef("flat symbol reference attribute", SymbolRefAttr)
TYPE = _Boxed("any type attribute", TypeAttr)
FUNCTION_TYPE = _Boxed("type attribute of function type", TypeAttr, FunctionType)
AFFINE_MAP = _Boxed("AffineMap attribute", AffineMapAttr)
INTEGER_SET = _Boxed("IntegerSet attribute", IntegerSetAttr)
DICTIONARY = _Dictionary("dictionary of named attribute values", DictAttr)
I32_ARRAY = DenseArrayKind("i32 dense array attribute", i32)
I64_ARRAY = DenseArrayKind("i64 dense array attribute", i64)
BOOL_ARRAY = DenseArrayKind("i1 dense array attribute", i1)
I64_LIST = array_of(I64)
