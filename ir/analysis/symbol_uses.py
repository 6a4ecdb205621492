"""The uses of symbols, and whether all of a symbol's uses can be seen."""

from __future__ import annotations

from ir.attributes import Attribute, SymbolRefAttr
from ir.core import Op
from ir.symbols import SymbolTables, visibility
from ir.traits import SYMBOL


class SymbolUses(SymbolTables):
    """Finds references at any depth in an op's properties and attributes."""

    def __init__(self) -> None:
        super().__init__()
        self._references: dict[Attribute, list[SymbolRefAttr]] = {}

    def of(self, op: Op) -> list[Op]:
        """The symbols that the op itself names; `@a::@b` names both."""
        found = []
        for attribute in (*op.properties.values(), *op.attributes.values()):
            if attribute not in self._references:
                self._references[attribute] = _references_in(attribute)
            for reference in self._references[attribute]:
                for depth in range(len(reference.nested) + 1):
                    prefix = SymbolRefAttr(reference.name, reference.nested[:depth])
                    found.append(self.lookup(op, prefix))
        return [symbol for symbol in found if symbol is not None]


def _references_in(attribute: Attribute) -> list[SymbolRefAttr]:
    found = []
    seen: set[Attribute] = set()
    pending: list[object] = [attribute]
    while pending:
        item = pending.pop()
        if isinstance(item, SymbolRefAttr):
            found.append(item)
        elif isinstance(item, tuple):
            pending += item
        elif isinstance(item, Attribute) and item not in seen:
            seen.add(item)
            pending += item.parameters
    return found


def is_private(op: Op, root: Op) -> bool:
    """Whether an op is a symbol that nothing outside `root` can refer to."""
    if not op.traits & SYMBOL:
        return False
    return visibility(op) == "private" or (visibility(op) == "nested" and root.parent is None)
