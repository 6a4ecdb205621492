"""The pieces of a declarative format. Each reads its part of an op's text, and writes it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from typing_extensions import override

from ir import registry
from ir.attributes import UNIT, Attribute
from ir.core import Op, Region
from ir.fields import Arity, Group, Prop
from ir.text.custom import Directive
from ir.text.parser import Parser
from ir.text.printer import Printer, attr_dict_entries
from ir.traits import SINGLE_BLOCK
from ir.types import Type

#: What has been read of an op: a list for each group of operands, types, regions or successors,
#: under its element's `key`, and the properties and attributes under `ATTRIBUTES`.
Parts = dict[str, Any]
ATTRIBUTES = "attr-dict"


class Element:
    """The base of the elements of a format. `space` is printed before the element."""

    space = ""

    def parse(self, parser: Parser, parts: Parts) -> None:
        raise NotImplementedError

    def print(self, printer: Printer, op: Op) -> None:
        raise NotImplementedError

    def is_next(self, parser: Parser) -> bool:
        """Whether it starts here, for an element that may begin an optional group."""
        raise TypeError(f"{type(self).__name__} cannot begin an optional group")

    def is_present(self, op: Op) -> bool:
        """Whether the op has anything for it to print."""
        return False

    def get(self, op: Op) -> Any:
        """What a custom directive prints."""
        raise NotImplementedError

    def store(self, parts: Parts, value: Any) -> None:
        """Take what a custom directive has read."""
        raise NotImplementedError

    def recall(self, parts: Parts) -> Any:
        """What has been read, for a custom directive's `ref`."""
        raise NotImplementedError


class Literal(Element):
    """A keyword or punctuation, written in backticks."""

    def __init__(self, text: str) -> None:
        self.text = text

    @override
    def parse(self, parser: Parser, parts: Parts) -> None:
        if not parser.accept(self.text):
            raise parser.error(f"expected '{self.text}'")

    @override
    def print(self, printer: Printer, op: Op) -> None:
        printer.pieces.append(self.space + self.text)

    @override
    def is_next(self, parser: Parser) -> bool:
        return parser.at(self.text)


class Whitespace(Element):
    """A space, a new line, or nothing where a space would otherwise go."""

    def __init__(self, text: str) -> None:
        self.text = text

    @override
    def parse(self, parser: Parser, parts: Parts) -> None:
        pass

    @override
    def print(self, printer: Printer, op: Op) -> None:
        if self.text == "\\n":
            printer.newline()
        else:
            printer.write(self.text)


class Members(Element):
    """A group of an op's operands, results, regions or successors; without a `field`, all."""

    opener = ""

    def __init__(self, source: str, field: Group | None) -> None:
        self.source = source
        self.field = field
        self.key = field.name if field else source
        self.arity = field.arity if field else Arity.MANY

    def members(self, op: Op) -> Sequence[Any]:
        return self.field.members(op) if self.field else getattr(op, self.source)

    def parse_one(self, parser: Parser) -> Any:
        raise NotImplementedError

    @override
    def parse(self, parser: Parser, parts: Parts) -> None:
        if self.arity is Arity.ONE:
            parts[self.key] = [self.parse_one(parser)]
        elif not self.is_next(parser):
            parts[self.key] = []
        elif self.arity is Arity.OPTIONAL:
            parts[self.key] = [self.parse_one(parser)]
        else:
            parts[self.key] = parser.separated(lambda: self.parse_one(parser))

    @override
    def print(self, printer: Printer, op: Op) -> None:
        printer.pieces.append(self.space + ", ".join([printer.names[m] for m in self.members(op)]))

    @override
    def is_next(self, parser: Parser) -> bool:
        return parser.at(self.opener)

    @override
    def is_present(self, op: Op) -> bool:
        return bool(self.members(op))

    def _unpacked(self, members: Sequence[Any]) -> Any:
        return members if self.arity is Arity.MANY else members[0] if members else None

    @override
    def get(self, op: Op) -> Any:
        return self._unpacked(self.members(op))

    @override
    def store(self, parts: Parts, value: Any) -> None:
        if value is not None:
            parts[self.key] = list(value) if self.arity is Arity.MANY else [value]

    @override
    def recall(self, parts: Parts) -> Any:
        return self._unpacked(parts.get(self.key, ()))


class OperandList(Members):
    opener = "%"

    @override
    def parse_one(self, parser: Parser) -> Any:
        return parser.operand()


class SuccessorList(Members):
    opener = "^"

    @override
    def parse_one(self, parser: Parser) -> Any:
        return parser.successor()


class RegionList(Members):
    opener = "{"

    def __init__(self, field: Group | None, cls: type[Op]) -> None:
        super().__init__("regions", field)
        self.cls = cls

    @override
    def parse_one(self, parser: Parser) -> Region:
        implicit = self.cls.implicit_terminator
        region = parser.region((), registry.lookup_op(implicit) if implicit else None)
        if self.cls.traits & SINGLE_BLOCK and not region.blocks:
            region.add_block()
        return region

    @override
    def print(self, printer: Printer, op: Op) -> None:
        printer.write(self.space)
        for number, region in enumerate(self.members(op)):
            last = region.entry.last if region.blocks else None
            is_implied = last and last.name == self.cls.implicit_terminator and not last.operands
            printer.write(", " if number else "")
            printer.region(region, terminator=not is_implied)

    @override
    def is_present(self, op: Op) -> bool:
        return any(region.blocks for region in self.members(op))


class TypeList(Members):
    """`type($x)`."""

    def __init__(self, source: str, field: Group | None) -> None:
        super().__init__(source, field)
        self.key = type_key(self.key)

    @override
    def members(self, op: Op) -> Sequence[Type]:
        return [value.type for value in super().members(op)]

    @override
    def parse_one(self, parser: Parser) -> Type:
        return parser.type()

    @override
    def print(self, printer: Printer, op: Op) -> None:
        printer.pieces.append(self.space + ", ".join(map(printer.spell, self.members(op))))

    @override
    def is_next(self, parser: Parser) -> bool:
        return parser.at_type()


def type_key(name: str) -> str:
    return f"type({name})"


class FunctionalType(Element):
    def __init__(self, inputs: TypeList, results: TypeList) -> None:
        self.inputs = inputs
        self.results = results

    @override
    def parse(self, parser: Parser, parts: Parts) -> None:
        type = parser.function_type()
        parts[self.inputs.key], parts[self.results.key] = type.inputs, type.results

    @override
    def print(self, printer: Printer, op: Op) -> None:
        printer.write(self.space)
        printer.function_type(self.inputs.members(op), self.results.members(op))


class Property(Element):
    """`$name` for a property. `is_silent` marks a unit flag that its optional group implies."""

    is_qualified = False
    is_silent = False
    is_guarded = False

    def __init__(self, field: Prop) -> None:
        self.field = field

    @override
    def parse(self, parser: Parser, parts: Parts) -> None:
        field, start = self.field, parser.position
        attr: Attribute
        if self.is_silent:
            attr = UNIT
        elif field.default is None and not self.is_guarded and not self.is_next(parser):
            return
        else:
            attr = parser.attribute() if self.is_qualified else field.kind.parse(parser)
        if not field.kind.accepts(attr):
            raise parser.error(f"expected {field.kind.description} for '{field.key}'", start)
        parts[ATTRIBUTES][field.key] = attr

    @override
    def print(self, printer: Printer, op: Op) -> None:
        attr = op.properties.get(self.field.key)
        if attr is None and self.field.default is not None and not self.is_silent:
            attr = self.field.kind.wrap(self.field.default)
        if attr is None or self.is_silent:
            return
        printer.pieces.append(self.space)
        if self.is_qualified:
            printer.write(attr)
        else:
            self.field.kind.print(printer, attr)

    @override
    def is_next(self, parser: Parser) -> bool:
        return parser.at_attribute() if self.is_qualified else self.field.kind.is_next(parser)

    @override
    def is_present(self, op: Op) -> bool:
        attr = op.properties.get(self.field.key)
        return attr is not None and attr is not op.definition.defaults.get(self.field.key)

    @override
    def get(self, op: Op) -> Any:
        return self.field.get(op)

    @override
    def store(self, parts: Parts, value: Any) -> None:
        if not self.field.is_absent(value):
            parts[ATTRIBUTES][self.field.key] = self.field.kind.wrap(value)

    @override
    def recall(self, parts: Parts) -> Any:
        attr = parts[ATTRIBUTES].get(self.field.key)
        return self.field.default if attr is None else self.field.kind.unwrap(attr)


class AttrDict(Element):
    """`attr-dict`. `elided` holds the properties that other elements print."""

    def __init__(self, keyword: bool, elided: set[str]) -> None:
        self.keyword = keyword
        self.elided = elided

    @override
    def parse(self, parser: Parser, parts: Parts) -> None:
        if parser.text.startswith("attributes" if self.keyword else "{", parser.position):
            start, entries = parser.position, parser.attr_dict(self.keyword)
            for key in entries.keys() & parts[ATTRIBUTES].keys():
                raise parser.error(f"attribute '{key}' occurs more than once", start)
            self.store(parts, entries)

    @override
    def print(self, printer: Printer, op: Op) -> None:
        if op.attributes or op.properties is not op.definition.defaults:
            printer.attr_dict(op, self.elided, self.keyword)

    @override
    def get(self, op: Op) -> Any:
        return attr_dict_entries(op, self.elided)

    @override
    def store(self, parts: Parts, value: Any) -> None:
        parts[ATTRIBUTES].update(value or {})


class PropDict(AttrDict):
    """`prop-dict`: the properties that no other element prints, as `<{...}>`."""

    def __init__(self, elided: set[str]) -> None:
        super().__init__(False, elided)
        self.keys: set[str] = set()

    @override
    def parse(self, parser: Parser, parts: Parts) -> None:
        self.store(parts, parser.properties())

    @override
    def print(self, printer: Printer, op: Op) -> None:
        entries = attr_dict_entries(op, self.elided - self.keys)
        if entries := {key: entries[key] for key in entries.keys() & self.keys}:
            printer.write(" <", printer.dictionary(entries), ">")


class Given(Element):
    """An input to a custom directive: a string, or `ref` of an element read earlier."""

    def __init__(self, source: Element | str) -> None:
        self.source = source

    @override
    def get(self, op: Op) -> Any:
        return self.source if isinstance(self.source, str) else self.source.get(op)

    @override
    def recall(self, parts: Parts) -> Any:
        return self.source if isinstance(self.source, str) else self.source.recall(parts)


class Custom(Element):
    """`custom<Name>(...)`."""

    def __init__(self, directive: Directive, arguments: Sequence[Element]) -> None:
        self.directive = directive
        self.arguments = arguments
        self.inputs = [argument for argument in arguments if isinstance(argument, Given)]
        self.outputs = [argument for argument in arguments if not isinstance(argument, Given)]

    @override
    def parse(self, parser: Parser, parts: Parts) -> None:
        found = self.directive.parse(parser, *[given.recall(parts) for given in self.inputs])
        values = [found] if len(self.outputs) == 1 else found or ()
        for output, value in zip(self.outputs, values, strict=True):
            output.store(parts, value)

    @override
    def print(self, printer: Printer, op: Op) -> None:
        printer.write(self.space)
        self.directive.print(printer, op, *[argument.get(op) for argument in self.arguments])

    @override
    def is_present(self, op: Op) -> bool:
        return any(output.is_present(op) for output in self.outputs)


class OptionalGroup(Element):
    """`(a $b^)?` or `(a $b^):(c)?`. The anchor, in either branch, decides which is printed."""

    def __init__(
        self, then: Sequence[Element], otherwise: Sequence[Element], anchor: Element
    ) -> None:
        self.then = then
        self.otherwise = otherwise
        self.anchor = anchor
        self.first = next(element for element in then if not isinstance(element, Whitespace))
        self.is_inverted = anchor in otherwise

    @override
    def parse(self, parser: Parser, parts: Parts) -> None:
        elements = self.then
        if isinstance(self.first, Custom):  # only trying it tells whether it is there
            start = parser.position
            self.first.parse(parser, parts)
            rest = self.then[self.then.index(self.first) + 1 :]
            elements = rest if parser.position != start else self.otherwise
        elif not self.first.is_next(parser):
            elements = self.otherwise
        for element in elements:
            element.parse(parser, parts)

    @override
    def print(self, printer: Printer, op: Op) -> None:
        chosen = self.anchor.is_present(op) != self.is_inverted
        for element in self.then if chosen else self.otherwise:
            element.print(printer, op)


class Clauses(Element):
    """`oilist(...)`: clauses that each start with a keyword, in any order, at most once each."""

    def __init__(self, clauses: Sequence[Sequence[Element]]) -> None:
        self.clauses = clauses

    @override
    def parse(self, parser: Parser, parts: Parts) -> None:
        seen = []
        while clause := next((c for c in self.clauses if c[0].is_next(parser)), None):
            if clause in seen:
                raise parser.error("this clause can appear at most once")
            seen.append(clause)
            for element in clause:
                element.parse(parser, parts)

    @override
    def print(self, printer: Printer, op: Op) -> None:
        for clause in self.clauses:
            if any(element.is_present(op) for element in clause):
                for element in clause:
                    element.print(printer, op)
