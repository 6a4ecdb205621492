"""Writing ops, blocks and regions.

An op with hand-written syntax defines `print`, which starts right after the op's name:

    def print(self, printer: Printer) -> None:
        printer.write(" ", self.source)
        printer.attr_dict(self)
        printer.write(" : ", self.source.type)
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from typing_extensions import override

from ir.analysis.dominance import predecessors
from ir.attributes import LocationAttr
from ir.core import Block, BlockArgument, Op, Region, UnregisteredOp, Value
from ir.definition import Properties
from ir.location import Location
from ir.parametric import Parametric
from ir.support.deep import deep
from ir.support.interning import Interned
from ir.text.attribute_printer import AttributePrinter
from ir.text.literals import quoted
from ir.text.names import SSANames
from ir.traits import ISOLATED, TERMINATOR
from ir.types import Type

#: Deeper regions are not indented further, so that the text stays linear in the number of ops.
_MAX_INDENT = 200
#: Lone surrogates that no text holds, to mark the fields of a template.
_OPEN, _CLOSE = "\ud800", "\ud801"
_TO_FORMAT_STRING = str.maketrans({"{": "{{", "}": "}}", _OPEN: "{", _CLOSE: "}"})


class Printer(AttributePrinter):
    """Writes an op and all that it holds. A method adds no space unless its docstring shows one."""

    def __init__(
        self,
        generic: bool = False,
        locations: bool = False,
        aliases: bool = False,
        pinned: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(aliases, pinned)
        self.generic = generic
        self.locations = locations
        self.indent = 0
        """In spaces, for `newline`."""
        self.pieces: list[str] = []
        self.names: dict[Value | Block, str] = {}
        self._result_lists: dict[Op, str] = {}
        self._default_dialect = "builtin"
        self._templates: dict[object, str] = {}

    def text_of(self, op: Op) -> str:
        """The whole text of `op`, after the aliases and before the resources that it uses."""
        scope = op
        while not scope.traits & ISOLATED and scope.parent_op is not None:
            scope = scope.parent_op
        self.names = names = SSANames(scope, self.generic)
        self._result_lists = names.result_lists
        self.operation(op)
        if self.has_clash:
            return Printer(self.generic, self.locations, True, self.pinned).text_of(op)
        resources = self._resource_section() if self._use_aliases else ""
        return self._alias_definitions() + "".join(self.pieces) + resources

    def write(self, *items: Any) -> None:
        """Strings, numbers, values, blocks, types and attributes; a list of them gets commas."""
        for item in items:
            self.pieces.append(item if type(item) is str else self.show(item))

    def show(self, item: Any) -> str:
        """What `write` would write."""
        if isinstance(item, (Value, Block)):
            return self.names[item]
        if isinstance(item, Interned):
            return self.spell(item)
        if isinstance(item, (str, int)):
            return str(item)
        return ", ".join([self.show(member) for member in item])

    def newline(self) -> None:
        self.pieces.append("\n" + " " * min(self.indent, _MAX_INDENT))

    def typed_operands(self, values: Sequence[Value]) -> None:
        """`%a, %b : i32, f32`, or nothing."""
        if values:
            self.write(values, " : ", [value.type for value in values])

    def function_type(
        self, inputs: Iterable[Type | Value], results: Iterable[Type | Value]
    ) -> None:
        """`(i32, f32) -> f32`, from types or from values."""
        self.write("(", _types(inputs), ") -> ", self.result_types(_types(results)))

    def arrow_types(self, results: Sequence[Type | Value]) -> None:
        """` -> i32`, ` -> (i32, f32)`, or nothing."""
        if results:
            self.write(" -> ", self.result_types(_types(results)))

    def assignments(self, names: Iterable[Value], values: Iterable[Value]) -> None:
        """`(%name = %value, ...)`."""
        pairs = zip(names, values, strict=True)
        self.write("(", [f"{self.show(name)} = {self.show(value)}" for name, value in pairs], ")")

    def successor_and_operands(self, block: Block, values: Sequence[Value]) -> None:
        """`^name` or `^name(%a : i32)`."""
        self.write(block)
        if values:
            self.write("(", values, " : ", _types(values), ")")

    def argument(self, argument: BlockArgument, attributes: Properties | None = None) -> str:
        """`%name: type`, then any attributes, and the location if those are being printed."""
        text = f"{self.names[argument]}: {self.spell(argument.type)}"
        if attributes:
            text += f" {self.dictionary(attributes)}"
        return text + self._trailing_location(argument.location)

    def attr_dict(self, op: Op, elide: Collection[str] = (), keyword: bool = False) -> None:
        """` {a = 1}` or ` attributes {a = 1}`, unless it would be empty.

        It holds the attributes and properties, less those in `elide` (by their MLIR names), those
        at their defaults and the segment sizes.
        """
        if entries := attr_dict_entries(op, elide):
            self.write(" attributes " if keyword else " ", self.dictionary(entries))

    @deep
    def region(
        self,
        region: Region,
        arguments: bool = True,
        terminator: bool = True,
        empty_block: bool = False,
    ) -> None:
        """`{ ... }`. The flags say whether to show the entry block's `arguments`, its `terminator`
        (even if not, one with attributes is shown) and the label of an `empty_block`.
        """
        self.pieces.append("{")
        incoming = predecessors(region) if len(region.blocks) > 1 else {}
        for block in region.blocks:
            if block is not region.entry:
                self._label(block)
                self._predecessors(incoming[block])
            elif (arguments and block.arguments) or (empty_block and block.first is None):
                self._label(block)
            last = block.last
            is_implied = last and last.traits & TERMINATOR and not last.attributes
            hidden = last if is_implied and not terminator and block is region.entry else None
            self.indent += 2
            line = "\n" + " " * min(self.indent, _MAX_INDENT)
            for op in block:
                if op is not hidden:
                    self.pieces.append(line)
                    self.operation(op)
            self.indent -= 2
        self.newline()
        self.pieces.append("}")

    def _label(self, block: Block) -> None:
        self.newline()
        self.write(block)
        if block.arguments:
            self.write("(", map(self.argument, block.arguments), ")")
        self.write(":")

    def _predecessors(self, blocks: Sequence[Block]) -> None:
        if not blocks:
            self.write("  // no predecessors")
        else:
            self.write("  // pred: " if len(blocks) == 1 else f"  // {len(blocks)} preds: ", blocks)

    def operation(self, op: Op, named: bool = True) -> None:
        results = op.results
        if results and named:
            names = self.names[results[0]] if len(results) == 1 else self._result_lists[op]
            self.pieces.append(f"{names} = ")
        if op.regions or op.successors or (type(op).print is not Op.print and not self.generic):
            self._body(op)
        else:
            self._templated_body(op)
        if self.locations:
            self.pieces.append(self._trailing_location(op.location))

    def _body(self, op: Op) -> None:
        """All of an op but its results' names and its location."""
        if self.generic or not op.has_custom_syntax() or not _fits_declaration(op):
            self._generic(op)
            return
        outer = self._default_dialect
        dialect, _, mnemonic = op.name.partition(".")
        self.pieces.append(mnemonic if dialect == outer and "." not in mnemonic else op.name)
        self._default_dialect = op.default_dialect
        op.print(self)
        self._default_dialect = outer

    def _templated_body(self, op: Op) -> None:
        """Ops that differ only in their operands' names share one format string."""
        key = self._default_dialect, op.structural_key()
        template = self._templates.get(key)
        if template is None:
            self._templates[key] = ""
        elif not template:
            template = self._templates[key] = self._template(op)
        if template:
            self.pieces.append(template.format(*map(self.names.__getitem__, op.operands)))
        else:
            self._body(op)

    def _template(self, op: Op) -> str:
        """The op's body as a format string, with a numbered field for each operand."""
        placeholders = Block([value.type for value in op.operands]).arguments
        for value in placeholders:
            self.names[value] = f"{_OPEN}{value.index}{_CLOSE}"
        copy = op.recreate(placeholders, [value.type for value in op.results])
        outer, self.pieces = self.pieces, []
        self._body(copy)
        text, self.pieces = "".join(self.pieces), outer
        return "" if "\n" in text else text.translate(_TO_FORMAT_STRING)

    def _generic(self, op: Op) -> None:
        operands = ", ".join([self.names[value] for value in op.operands])
        self.pieces.append(f"{quoted(op.name)}({operands})")
        if op.successors:
            self.write("[", op.successors, "]")
        if op.properties:
            bare = op.properties.get(UnregisteredOp.BARE_PROPERTY)
            self.write(" <", bare or self.dictionary(op.properties), ">")
        if op.regions:
            outer, self._default_dialect = self._default_dialect, ""
            for region in op.regions:
                self.write(" (" if region is op.regions[0] else ", ")
                self.region(region, empty_block=True)
            self.write(")")
            self._default_dialect = outer
        # Upstream numbers the aliases in the types before those in the attributes.
        inputs = ", ".join([self.spell(value.type) for value in op.operands])
        results = self.result_types([value.type for value in op.results])
        if op.attributes:
            self.write(" ", self.dictionary(op.attributes))
        self.pieces.append(f" : ({inputs}) -> {results}")

    def _trailing_location(self, location: Location) -> str:
        if not self.locations:
            return ""
        text = self.spell(LocationAttr(location))
        return f" loc({text})" if self._use_aliases else f" {text}"

    @override
    def _custom_syntax(self, item: Parametric) -> str:
        outer, self.pieces = self.pieces, []
        item.print(self)
        text, self.pieces = "".join(self.pieces), outer
        return text


def attr_dict_entries(op: Op, elide: Collection[str]) -> Properties:
    """The attributes and properties that an op's custom syntax leaves to its dictionary."""
    definition = op.definition
    entries = {key: value for key, value in op.attributes.items() if key not in elide}
    if op.properties is not definition.defaults:
        for key, value in op.properties.items():
            is_default = value is definition.defaults.get(key)
            if key not in elide and key in definition.props and not is_default:
                entries[key] = value
    return entries


def _fits_declaration(op: Op) -> bool:
    """Whether the custom form reads back: its one dictionary is split by the declared names."""
    declared = op.definition.property_names
    return declared.issuperset(op.properties) and declared.isdisjoint(op.attributes)


def _types(items: Iterable[Type | Value]) -> list[Type]:
    return [item.type if isinstance(item, Value) else item for item in items]
