"""Declarative op formats, in the language of upstream's `assemblyFormat`."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import Any

from ir.constraints import Bindings, Same
from ir.core import Op, Region, Value
from ir.fields import Arity, Field, Group, Prop, Typed
from ir.kinds import I32_ARRAY, UNIT_FLAG
from ir.text import directives as _  # noqa: F401 (registers the shared directives)
from ir.text import format_elements as elements
from ir.text.custom import directives
from ir.text.format_elements import ATTRIBUTES, Element, Parts, type_key
from ir.text.parser import Parser
from ir.text.printer import Printer
from ir.types import Type

_tokens = re.compile(r'`[^`]*`|"[^"]*"|\$?[\w-]+|\S').findall
_ALL_OPERAND_TYPES = type_key("operands")
_ALL_RESULT_TYPES = type_key("results")


class Format:
    """The parser and printer that an op's `format` describes."""

    def __init__(self, cls: type[Op]) -> None:
        self.cls = cls
        self.elements = _FormatParser(cls).read()
        _Spacer().space(self.elements)
        definition = cls.definition
        self._parsers = [e.parse for e in self.elements if not isinstance(e, elements.Whitespace)]
        self._operands = [(field, type_key(field.name)) for field in definition.operands]
        self._results = [(field, type_key(field.name)) for field in definition.results]
        self._variables = [
            (field.constraint, key)
            for field, key in self._operands + self._results
            if isinstance(field.constraint, Same)
        ]
        self._typed_props = [(p.typed, p.key) for p in definition.props.values() if p.typed]
        self._has_own_inference = cls.infer_types is not Op.infer_types

    def print(self, printer: Printer, op: Op) -> None:
        for element in self.elements:
            element.print(printer, op)

    def parse(self, parser: Parser) -> Op:
        attributes: dict[str, Any] = {}
        parts: Parts = {ATTRIBUTES: attributes}
        for parse in self._parsers:
            parse(parser, parts)
        if _ALL_OPERAND_TYPES in parts and "operands" not in parts:
            self._split_operand_types(parser, parts)
        bound: Bindings = {}
        for variable, key in self._variables:
            if variable not in bound and parts.get(key):
                bound[variable] = parts[key][0]
        for variable, key in self._typed_props:
            if type := getattr(attributes.get(key), "type", None):
                bound.setdefault(variable, type)
        definition = self.cls.definition
        operands = self._resolve_operands(parser, parts, bound)
        types = self._result_types(parser, parts, bound)
        for groups in definition.segmented:
            combined = "operands" if groups is definition.operands else _ALL_RESULT_TYPES
            if combined not in parts:
                attributes[groups[0].segments] = _segment_sizes(groups, parts)
        if not (definition.regions or definition.successors):
            return parser.create(self.cls, operands, types, attributes)
        for group in definition.regions:
            if group.arity is Arity.ONE:
                parts.setdefault(group.name, [Region()])
        regions = parts.get("regions") or _joined(definition.regions, parts)
        successors = parts.get("successors") or _joined(definition.successors, parts)
        return parser.create(self.cls, operands, types, attributes, regions, successors)

    def _split_operand_types(self, parser: Parser, parts: Parts) -> None:
        """Give each group of operands its part of `type(operands)`."""
        types = parts[_ALL_OPERAND_TYPES]
        uses = _joined(self.cls.definition.operands, parts)
        parser.resolve_all(uses, types)
        for field, key in self._operands:
            count = len(parts.get(field.name, ()))
            parts[key], types = types[:count], types[count:]

    def _resolve_operands(self, parser: Parser, parts: Parts, bound: Bindings) -> list[Value]:
        resolve = parser.scopes.resolve
        if "operands" in parts:
            uses = parts["operands"]
            if _ALL_OPERAND_TYPES in parts:
                return parser.resolve_all(uses, parts[_ALL_OPERAND_TYPES])
            types = [
                t
                for field, key in self._operands
                for t in _types(field, parts.get(key), bound) or ()
            ]
            return parser.resolve_all(uses, types)
        values: list[Value] = []
        for field, key in self._operands:
            uses = parts.get(field.name, ())
            if key in parts:
                values += parser.resolve_all(uses, parts[key])
            else:
                type = field.constraint.infer(bound)
                for use in uses:
                    values.append(resolve(use, type))
        return values

    def _result_types(self, parser: Parser, parts: Parts, bound: Bindings) -> Sequence[Type] | None:
        """None leaves them to the op's `infer_types`."""
        types: list[Type] = parts.get(_ALL_RESULT_TYPES, [])
        if _ALL_RESULT_TYPES in parts:
            return types
        for field, key in self._results:
            found = _types(field, parts.get(key), bound)
            if found is None or (not found and key not in parts and self._has_own_inference):
                return None
            types += found
        return types


def _types(field: Typed, given: Sequence[Type] | None, bound: Bindings) -> Sequence[Type] | None:
    if given is not None or field.arity is not Arity.ONE:
        return given or ()
    type = field.constraint.infer(bound)
    return None if type is None else (type,)


def _joined(groups: Sequence[Group], parts: Parts) -> list[Any]:
    return [member for group in groups for member in parts.get(group.name, ())]


def _segment_sizes(groups: Sequence[Group], parts: Parts) -> Any:
    sizes = []
    for group in groups:
        key = group.name if group.source == "operands" else type_key(group.name)
        sizes.append(1 if group.arity is Arity.ONE else len(parts.get(key, ())))
    return I32_ARRAY.wrap(tuple(sizes))


@functools.cache
def format_of(cls: type[Op]) -> Format:
    return Format(cls)


class _FormatParser:
    """Parses the text of a format into elements. A mistake in it raises `TypeError`."""

    def __init__(self, cls: type[Op]) -> None:
        self.cls = cls
        self.tokens: list[str] = _tokens(cls.format or "")[::-1]
        self.elided: set[str] = set()

    def fault(self, problem: str) -> TypeError:
        return TypeError(f"the format of '{self.cls.name}' {problem}")

    def next(self) -> str:
        if not self.tokens:
            raise self.fault("ends too early")
        return self.tokens.pop()

    def accept(self, token: str) -> bool:
        return self.tokens[-1:] == [token] and bool(self.tokens.pop())

    def expect(self, token: str) -> None:
        if (found := self.next()) != token:
            raise self.fault(f"has '{found}' where '{token}' should be")

    def read(self) -> list[Element]:
        found = []
        while self.tokens:
            found.append(self.element())
        for element in found:
            if isinstance(element, elements.PropDict):
                element.keys = self.cls.definition.props.keys() - self.elided
                self.elided |= element.keys
        return found

    def element(self) -> Element:
        token = self.next()
        if token.startswith("`"):
            text = token[1:-1]
            return elements.Whitespace(text) if text in ("", " ", "\\n") else elements.Literal(text)
        if token.startswith('"'):
            return elements.Given(token[1:-1])
        if token.startswith("$"):
            return self.variable(self.field(token))
        match token:
            case "(":
                return self.optional_group()
            case "attr-dict" | "attr-dict-with-keyword":
                return elements.AttrDict(token != "attr-dict", self.elided)
            case "prop-dict":
                return elements.PropDict(self.elided)
            case "operands" | "regions" | "successors":
                return self.members(token, None)
            case "custom":
                return self.custom()
            case "type" | "functional-type" | "qualified" | "ref" | "oilist":
                self.expect("(")
                element = self.call(token)
                self.expect(")")
                return element
        raise self.fault(f"has an unexpected '{token}'")

    def call(self, name: str) -> Element:
        if name == "type":
            return self.types()
        if name == "functional-type":
            inputs = self.types()
            self.expect(",")
            return elements.FunctionalType(inputs, self.types())
        if name == "oilist":
            return self.clauses()
        element = self.element()
        if isinstance(element, elements.Property) and name == "qualified":
            element.is_qualified = True
        return elements.Given(element) if name == "ref" else element

    def field(self, token: str) -> Field:
        definition = self.cls.definition
        field = definition.fields.get(token[1:]) or definition.props.get(token[1:])
        if field is None:
            raise self.fault(f"names '{token}', which is not a field")
        return field

    def variable(self, field: Field) -> Element:
        if isinstance(field, Prop):
            self.elided.add(field.key)
            return elements.Property(field)
        assert isinstance(field, Group)
        return self.members(field.source, field)

    def members(self, source: str, field: Group | None) -> Element:
        if source == "results":
            raise self.fault("names a result outside type(...)")
        if source == "regions":
            return elements.RegionList(field, self.cls)
        return (elements.OperandList if source == "operands" else elements.SuccessorList)(
            source, field
        )

    def types(self) -> elements.TypeList:
        token = self.next()
        if token in ("operands", "results"):
            return elements.TypeList(token, None)
        field = self.field(token)
        if not isinstance(field, Typed):
            raise self.fault(f"takes the type of '{token}', which has none")
        return elements.TypeList(field.source, field)

    def custom(self) -> Element:
        self.expect("<")
        name = self.next()
        if name not in directives:
            raise self.fault(f"uses custom<{name}>, which is not registered")
        self.expect(">")
        self.expect("(")
        arguments = []
        while not self.accept(")"):
            arguments.append(self.element())
            self.accept(",")
        return elements.Custom(directives[name], arguments)

    def optional_group(self) -> Element:
        anchors: list[Element] = []

        def branch() -> list[Element]:
            found: list[Element] = []
            while not self.accept(")"):
                found.append(self.element())
                if self.accept("^"):
                    anchors.append(found[-1])
            return _guarded(found)

        then, otherwise = branch(), []
        if self.accept(":"):
            self.expect("(")
            otherwise = branch()
        self.expect("?")
        if len(anchors) != 1:
            raise self.fault("needs exactly one anchor (^) in each optional group")
        return elements.OptionalGroup(then, otherwise, anchors[0])

    def clauses(self) -> Element:
        clauses: list[list[Element]] = [[]]
        while self.tokens[-1:] != [")"]:
            if self.accept("|"):
                clauses.append([])
            clauses[-1].append(self.element())
        return elements.Clauses([_guarded(clause) for clause in clauses])


def _guarded(branch: list[Element]) -> list[Element]:
    """Inside an optional group, properties are required, and unit flags are implied."""
    for element in branch:
        if isinstance(element, elements.Property):
            element.is_guarded = True
            element.is_silent = element.field.kind is UNIT_FLAG and element is not branch[0]
    return branch


class _Spacer:
    """Decides which elements have a space before them, by upstream's rules."""

    def __init__(self) -> None:
        self.wants_space = True
        self.after_punctuation = False

    def space(self, sequence: Sequence[Element]) -> None:
        for element in sequence:
            match element:
                case elements.Literal(text=text):
                    hugging = ">)}]," if self.after_punctuation else "<>(){}[],"
                    if self.wants_space and (len(text) > 1 or text not in hugging):
                        element.space = " "
                    self.wants_space = text not in ("<", "(", "{", "[")
                    self.after_punctuation = not (text[0].isalpha() or text[0] == "_")
                case elements.Whitespace(text="\\n") | elements.Property(is_silent=True):
                    pass
                case elements.Whitespace(text=text):
                    self.wants_space, self.after_punctuation = False, not text
                case elements.AttrDict():
                    self.after_punctuation = False
                case elements.OptionalGroup():
                    self.space([*element.then, *element.otherwise])
                case elements.Clauses():
                    self.space([part for clause in element.clauses for part in clause])
                case _:
                    if self.wants_space or not self.after_punctuation:
                        element.space = " "
                    self.wants_space, self.after_punctuation = True, False
