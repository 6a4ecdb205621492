"""Reading ops, blocks and regions.

An op with hand-written syntax defines `parse`, which starts after the op's name:

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        source = parser.operand()
        attributes = parser.attr_dict()
        type = parser.colon_type()
        return parser.build(cls, attributes, source=parser.resolve(source, type), out=type)
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from ir import registry
from ir.attributes import Attribute, DictAttr, LocationAttr
from ir.builtin import Module
from ir.core import NO_ATTRIBUTES, Block, BlockArgument, Op, Region, UnregisteredOp, Value
from ir.definition import Properties
from ir.errors import HOOK_ERRORS, IRError, malformed
from ir.fields import Arity, Group, Prop
from ir.kinds import I32_ARRAY
from ir.location import UNKNOWN, FileLocation, Location
from ir.support.deep import TooDeepError, deep
from ir.text.line_cache import LineCache
from ir.text.parse_attributes import AttributeParser
from ir.text.parse_types import UNREGISTERED_HINT, sigil_name
from ir.text.scanner import BARE_ID, SPACE, SUFFIX_ID, token
from ir.text.scopes import Scopes
from ir.text.scopes import Use as Use
from ir.traits import TERMINATOR
from ir.types import Type
from ir.verifier import verify_inputs

T = TypeVar("T")
OpT = TypeVar("OpT", bound=Op)

_use = token(rf"(%{SUFFIX_ID})(?:\s*+#([0-9]{{1,9}}+))?")
_result_group = token(rf"(%{SUFFIX_ID})(?:\s*+:\s*+([0-9]{{1,9}}+))?")
_block_name = token(rf"(\^{SUFFIX_ID})")
#: How most ops begin: with at most one result, and then a bare name.
_plain_start = token(rf"(?:(%{SUFFIX_ID}) = {SPACE})?({BARE_ID})")


class Argument(NamedTuple):
    """An argument of a region's entry block, named before the region's `{`."""

    name: Use
    type: Type
    attributes: Properties = NO_ATTRIBUTES
    location: Location | Use | None = None


class Parser(AttributeParser):
    """Reads one text. Beside the methods here, see those of its base classes, down to `Scanner`."""

    def __init__(
        self,
        text: str,
        file: str = "<string>",
        first_line: int = 1,
        allow_unregistered: bool = False,
    ) -> None:
        super().__init__(text, file, first_line, allow_unregistered)
        self.scopes = Scopes(self)
        self._line_cache = LineCache(self, self.scopes)
        self.op_location: Location = UNKNOWN
        """Where the op being read starts."""
        self._default_dialect = "builtin"
        #: The ops and arguments whose location is an alias that is defined later.
        self._awaiting_location: list[tuple[Op | BlockArgument, Use]] = []
        #: The location that follows a `binding`, by where its name starts.
        self._bound_locations: dict[int, Location | Use] = {}

    # Operands

    def optional_operand(self) -> Use | None:
        return self.scan(_use)

    def operand(self) -> Use:
        """`%name`. `resolve` turns it into a value, once its type is known."""
        use = _use(self.text, self.position)
        if use is None:
            raise self.expected("SSA operand")
        self.position = use.end()
        return use

    def operands(self, brackets: str = "") -> list[Use]:
        """`%a, %b` or none, within `brackets` such as `"()"` if given."""
        if brackets:
            return self.delimited(brackets[0], self.operand, brackets[1])
        return self.separated(self.operand) if self.at("%") else []

    def resolve(self, use: Use, type: Type) -> Value:
        return self.scopes.resolve(use, type)

    def resolve_all(self, uses: Sequence[Use], types: Sequence[Type] | Type) -> list[Value]:
        """With a type for each, or one for all."""
        if isinstance(types, Type):
            return [self.scopes.resolve(use, types) for use in uses]
        if len(uses) != len(types):
            raise self.error(
                f"number of operands and types do not match: got {len(uses)} operands and "
                f"{len(types)} types",
                uses[0].start() if uses else None,
            )
        return list(map(self.scopes.resolve, uses, types))

    def typed_operands(self) -> list[Value]:
        """`%a, %b : i32, f32` or nothing."""
        uses = self.operands()
        if not uses:
            return []
        self.expect(":")
        return self.resolve_all(uses, self.types())

    def binding(self) -> Use:
        """`%name`, then perhaps a location: an argument of a region that is yet to come."""
        name = self.operand()
        if (location := self.trailing_location()) is not None:
            self._bound_locations[name.start()] = location
        return name

    def assignments(self) -> tuple[list[Use], list[Use]]:
        """`(%name = %value, ...)`, as the names and the values."""

        def assignment() -> tuple[Use, Use]:
            name = self.binding()
            self.expect("=")
            return name, self.operand()

        pairs = self.delimited("(", assignment, ")")
        return [name for name, _ in pairs], [value for _, value in pairs]

    # Successors and regions

    def successor(self) -> Block:
        found = self.scan(_block_name)
        if found is None:
            raise self.expected("block name")
        return self.scopes.block(found[1], found.start())

    def successor_and_operands(self) -> tuple[Block, list[Value]]:
        """`^name` or `^name(%a : i32)`."""
        block = self.successor()
        if not self.accept("("):
            return block, []
        values = self.typed_operands()
        self.expect(")")
        return block, values

    def argument(self, with_attributes: bool = False) -> Argument:
        """`%name: type`, then perhaps `{attributes}`, then perhaps a location."""
        name, type = self.operand(), self.colon_type()
        attributes = self.attr_dict() if with_attributes else NO_ATTRIBUTES
        return Argument(name, type, attributes, self.trailing_location())

    @deep
    def region(
        self,
        arguments: Iterable[Argument | tuple[Use, Type]] = (),
        terminator: type[Op] | None = None,
    ) -> Region:
        """`{ ... }`, with its entry block's `arguments` if they came before.

        A `terminator`, without operands, is added unless the region already ends in one.
        """
        start, op_location = self.position, self.op_location
        if not self.accept("{"):
            raise self.expected("'{' to begin a region")
        region = Region()
        self.scopes.enter_region()
        named = [Argument(*argument) for argument in arguments]
        if named and self.at("^"):
            raise self.error("invalid block name in region with named arguments")
        if named or not (self.at("}") or self.at("^")):
            self._block(region.add_block(), named)
        while label := self.scan(_block_name):
            block = region.append(self.scopes.define_block(label[1], label.start()))
            declared = self.delimited("(", self.argument, ")") if self.at("(") else []
            self.expect(":")
            self._block(block, declared)
        if not self.accept("}"):
            raise self.error("this region has no closing '}'", start)
        self.scopes.leave_region()
        self.op_location = op_location
        if terminator is not None:
            block = region.blocks[-1] if region.blocks else region.add_block()
            if block.last is None or not block.last.traits & TERMINATOR:
                block.append(terminator.create(location=op_location))
        return region

    def _block(self, block: Block, arguments: Sequence[Argument]) -> None:
        for name, type, _, location in arguments:
            if name[2]:
                raise self.error("result number not allowed in argument list", name.start())
            value = block.add_argument(type, self.location_at(name.start()))
            self.scopes.define(name, (value,))
            self._locate(value, location or self._bound_locations.pop(name.start(), None))
        text = self.text
        while text[self.position : self.position + 1] not in "}^":
            block.insert(self._line_cache.operation(self._default_dialect, self._operation))

    # Making ops

    def build(
        self, cls: type[OpT], attributes: Properties = NO_ATTRIBUTES, /, **fields: Any
    ) -> OpT:
        """An op from its fields, given as to its constructor, and an attribute dictionary.

        Any result may be given its type; if none is, they are inferred. Whatever else is left
        out is empty, or has its default.
        """
        definition = cls.definition
        entries = dict(attributes)
        for name, given in fields.items():
            field = definition.fields[name]
            if isinstance(field, Prop) and not field.is_absent(given):
                entries[field.key] = field.kind.wrap(given)

        def members(groups: Sequence[Group]) -> list[Any]:
            runs = [
                group.spread(fields[group.name]) if group.name in fields else () for group in groups
            ]
            if groups in definition.segmented:
                entries[groups[0].segments] = I32_ARRAY.wrap(tuple(map(len, runs)))
            return [member for run in runs for member in run]

        for group in definition.regions:
            if group.arity is Arity.ONE and fields.get(group.name) is None:
                fields[group.name] = Region()
        inferred = bool(definition.results) and not any(
            group.init or group.name in fields for group in definition.results
        )
        return self.create(
            cls,
            members(definition.operands),
            None if inferred else members(definition.results),
            entries,
            members(definition.regions),
            members(definition.successors),
        )

    def create(
        self,
        cls: type[OpT],
        operands: Sequence[Value] = (),
        types: Sequence[Type] | None = (),
        attributes: Properties = NO_ATTRIBUTES,
        regions: Sequence[Region] = (),
        successors: Sequence[Block] = (),
    ) -> OpT:
        """An op from its raw parts. `attributes` includes properties; None `types` are inferred."""
        properties, names = attributes, cls.definition.property_names
        if attributes.keys() <= names:
            attributes = NO_ATTRIBUTES
        else:
            properties = {key: value for key, value in attributes.items() if key in names}
            attributes = {key: value for key, value in attributes.items() if key not in names}
        op = cls.create(
            operands, types or (), properties, attributes, regions, successors, self.op_location
        )
        if types is None:
            verify_inputs(op)
            op.add_results(op.infer_types())
        return op

    # Ops

    def module(self) -> Module:
        """The whole text. Unless that is one module, it is put in one."""
        block = Block()
        self.scopes.enter_region()
        try:
            while not self.at_end:
                if self.at("#") or self.at("!"):
                    self.define_alias()
                elif self.at("{-#"):
                    self.file_metadata()
                else:
                    block.insert(self._line_cache.operation(self._default_dialect, self._operation))
        except TooDeepError as error:
            raise self.error(str(error)) from None
        self.scopes.leave_region()
        self.scopes.check_all_defined()
        for subject, alias in self._awaiting_location:
            attr = self.aliases[alias[0]].value if alias[0] in self.aliases else None
            if not isinstance(attr, LocationAttr):
                problem = f"expected location, but found '{attr}'"
                raise self.error(
                    problem if attr else "location alias was never defined", alias.start()
                )
            subject.location = attr.value
        if block.first is block.last and isinstance(block.first, Module):
            return block.first.detach()
        return Module.create(regions=[Region([block])], location=FileLocation(self.file))

    def _operation(self) -> Op:
        start = self.position
        plain = _plain_start(self.text, start)
        if plain is None:
            names = self._result_names()
            name_position = self.position
            name = None if self.at('"') else self.optional_keyword()
        else:
            names = [(plain, 1)] if plain[1] else []
            name, name_position, self.position = plain[2], plain.start(2), plain.end()
        location = self.op_location = self.location_at(name_position)
        try:
            op = self._custom(name, name_position) if name else self._generic()
        except IRError as error:
            if error.location is UNKNOWN:
                error.location = location
            raise
        except HOOK_ERRORS as error:
            raise malformed(name or "generic", location, error) from error
        op.location = location
        if self.text.startswith("loc", self.position):
            self._locate(op, self.trailing_location())
        if len(names) == 1 and names[0][1] == len(op.results):
            self.scopes.define(names[0][0], op.results)
        elif names:
            self._name_results(op, names, start)
        return op

    def _result_names(self) -> list[tuple[Use, int]]:
        def group() -> tuple[Use, int]:
            found = self.scan(_result_group)
            if found is None:
                raise self.expected("valid ssa identifier")
            if found[2] and not int(found[2]):
                raise self.error(
                    "expected named operation to have at least 1 result", found.start()
                )
            return found, int(found[2] or 1)

        if not self.at("%"):
            return []
        names = self.separated(group)
        if not self.accept("="):
            raise self.expected("'=' after SSA name")
        return names

    def _name_results(self, op: Op, names: Sequence[tuple[Use, int]], position: int) -> None:
        if not op.results:
            raise self.error("cannot name an operation with no results", position)
        if (named := sum(count for _, count in names)) != len(op.results):
            raise self.error(
                f"operation defines {len(op.results)} results but was provided {named} to bind",
                position,
            )
        first = 0
        for name, count in names:
            self.scopes.define(name, op.results[first : first + count])
            first += count

    def _custom(self, name: str, position: int) -> Op:
        cls = registry.ops.get(name) or self._find_custom(name, position)
        if not cls.definition.regions:
            return cls.parse(self)
        outer, self._default_dialect = self._default_dialect, cls.default_dialect
        op = cls.parse(self)
        self._default_dialect = outer
        return op

    def _find_custom(self, name: str, position: int) -> type[Op]:
        if "." in name:
            cls = registry.lookup_op(name)
        else:
            cls = registry.lookup_op(f"{self._default_dialect}.{name}")
            cls = cls or registry.lookup_op(f"builtin.{name}")
        if cls is None:
            dialect = name.partition(".")[0]
            known = "." not in name or registry.load_dialect(dialect)
            why = (
                "" if known else f": no dialect '{dialect}' is registered, so use the generic form"
            )
            raise self.error(f"custom op '{name}' is unknown{why}", position)
        return cls

    def _generic(self) -> Op:
        if not self.at('"'):
            raise self.expected("operation name in quotes")
        cls = self._generic_class()
        uses = self.operands("()")
        successors = self._some("[", self.successor, "]")
        properties = self.properties()
        regions = self._some("(", self.region, ")")
        attributes = self.attr_dict()
        if not self.accept(":"):
            raise self.expected("':' followed by operation type")
        type_position = self.position
        signature = self.function_type()
        if len(uses) != len(signature.inputs):
            raise self.error(
                f"expected {len(uses)} operand type{'s' * (len(uses) != 1)} "
                f"but had {len(signature.inputs)}",
                type_position,
            )
        operands = self.resolve_all(uses, signature.inputs)
        # An older syntax puts properties among the attributes.
        if misplaced := attributes.keys() & cls.definition.property_names - properties.keys():
            properties = {**properties, **{key: attributes.pop(key) for key in sorted(misplaced)}}
        for groups in cls.definition.segmented:
            if groups[0].segments not in properties:  # upstream then takes each size to be zero
                properties = {**properties, groups[0].segments: I32_ARRAY.wrap((0,) * len(groups))}
        return cls.create(operands, signature.results, properties, attributes, regions, successors)

    def _some(self, opener: str, item: Callable[[], T], closer: str) -> list[T]:
        """One or more items in brackets, or nothing at all."""
        if not self.accept(opener):
            return []
        items = self.separated(item)
        self.expect(closer)
        return items

    def _generic_class(self) -> type[Op]:
        start = self.position
        name = self.string()
        if not name or "\0" in name:
            raise self.error("an operation's name cannot be empty or hold a null", start)
        if cls := registry.lookup_op(name):
            return cls
        dialect = registry.load_dialect(name.partition(".")[0])
        if dialect is None and not self.allow_unregistered:
            raise self.error(f"'{name}' is of an unregistered dialect; {UNREGISTERED_HINT}", start)
        if dialect is not None and not dialect.is_open:
            raise self.error(f"unregistered operation '{name}' of dialect '{dialect.name}'", start)
        return UnregisteredOp.named(name)

    def properties(self) -> Mapping[str, Attribute]:
        """`<{name = value}>` or nothing."""
        if not self.accept("<"):
            return NO_ATTRIBUTES
        if self.at("{"):
            entries = self.attr_dict()
        elif isinstance(attr := self.attribute(), DictAttr):
            entries = attr.as_dict()
        else:
            entries = {UnregisteredOp.BARE_PROPERTY: attr}
        self.expect(">")
        return entries

    def trailing_location(self) -> Location | Use | None:
        """`loc(...)` or nothing. An alias that is not defined yet is given as its name."""
        if not self.accept("loc"):
            return None
        self.expect("(")
        alias = sigil_name(self.text, self.position) if self.at("#") else None
        location: Location | Use
        if alias and alias[0] not in self.aliases:
            location = alias
            self.skip_to(alias.end())
        else:
            location = self.location()
        self.expect(")")
        return location

    def _locate(self, subject: Op | BlockArgument, location: Location | Use | None) -> None:
        if isinstance(location, Location):
            subject.location = location
        elif location is not None:
            self._awaiting_location.append((subject, location))
