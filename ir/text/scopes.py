"""The parser's name scopes, for values and blocks."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ir.core import Block, UnregisteredOp, Value
from ir.errors import IRError
from ir.text.scanner import Scanner
from ir.types import Type

#: `%name` or `%name#1` in the text, before its type is known. The groups are the name and number.
Use = re.Match[str]


@dataclass(slots=True)
class _RegionNames:
    values: list[str] = field(default_factory=list)
    blocks: dict[str, Block] = field(default_factory=dict)
    #: Where each block that has no label yet was first named.
    undefined_blocks: dict[Block, int] = field(default_factory=dict)


class Scopes:
    """A value's name is in scope throughout its region, nested regions included."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self.values: dict[str, Sequence[Value]] = {}
        #: Placeholders for values used before their definition, by name and number.
        self._forward_references: dict[str, dict[int, tuple[Value, Use]]] = {}
        self._regions: list[_RegionNames] = []

    def enter_region(self) -> None:
        self._regions.append(_RegionNames())

    def leave_region(self) -> None:
        names = self._regions.pop()
        for position in names.undefined_blocks.values():
            raise self._scanner.error("reference to an undefined block", position)
        for name in names.values:
            del self.values[name]

    def check_all_defined(self) -> None:
        for placeholders in self._forward_references.values():
            for _, use in placeholders.values():
                raise self._scanner.error(
                    f"use of undeclared SSA value name '{use[1]}'", use.start()
                )

    def resolve(self, use: Use, type: Type | None) -> Value:
        """The value that `use` names. Without a `type`, it must have been defined already."""
        group = self.values.get(use[1])
        number = int(use[2]) if use[2] else 0
        if group is None:
            value = self._placeholder(use, number, type)
        elif number < len(group):
            value = group[number]
        else:
            raise self._scanner.error("reference to invalid result number", use.start())
        if value.type is not type and type is not None:
            raise self._scanner.error(
                f"use of value '{use[1]}' expects different type than prior uses: "
                f"'{type}' vs '{value.type}'",
                use.start(),
            )
        return value

    def _placeholder(self, use: Use, number: int, type: Type | None) -> Value:
        placeholders = self._forward_references.setdefault(use[1], {})
        if number not in placeholders:
            if type is None:
                raise self._scanner.error(f"cannot infer the type of '{use[1]}'", use.start())
            owner = UnregisteredOp.named("builtin.forward_reference").create((), (type,))
            placeholders[number] = owner.result, use
        return placeholders[number][0]

    def define(self, use: Use, values: Sequence[Value]) -> None:
        name = use[1]
        if name in self.values:
            first = self.values[name][0]
            place = getattr(first, "location", None) or getattr(first.owner, "location", None)
            raise IRError(
                f"redefinition of SSA value '{name}'",
                self._scanner.location_at(use.start()),
                [("previously defined here", place)],
            )
        self.values[name] = values
        self._regions[-1].values.append(name)
        if name in self._forward_references:
            self._replace_placeholders(use, values)

    def _replace_placeholders(self, definition: Use, values: Sequence[Value]) -> None:
        for number, (placeholder, use) in self._forward_references.pop(definition[1]).items():
            if number >= len(values):
                raise self._scanner.error("reference to invalid result number", use.start())
            if values[number].type is not placeholder.type:
                raise IRError(
                    f"definition of SSA value '{use[1]}#{number}' has type '{values[number].type}'",
                    self._scanner.location_at(definition.start()),
                    [
                        (
                            f"previously used here with type '{placeholder.type}'",
                            self._scanner.location_at(use.start()),
                        )
                    ],
                )
            placeholder.replace_uses(values[number])

    def block(self, name: str, position: int) -> Block:
        """The block of the current region with that name, whose label may be yet to come."""
        names = self._regions[-1]
        if name not in names.blocks:
            names.blocks[name] = Block()
            names.undefined_blocks[names.blocks[name]] = position
        return names.blocks[name]

    def define_block(self, name: str, position: int) -> Block:
        block = self.block(name, position)
        if self._regions[-1].undefined_blocks.pop(block, None) is None:
            raise self._scanner.error(f"redefinition of block '{name}'", position)
        return block
