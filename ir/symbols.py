"""Symbols and the tables that hold them."""

from __future__ import annotations

from ir.attributes import Attribute, StringAttr, SymbolRefAttr
from ir.core import Op, UnregisteredOp
from ir.traits import SYMBOL_TABLE


def _string(op: Op, key: str) -> str | None:
    found = op.properties.get(key) or op.attributes.get(key)
    return found.value if isinstance(found, StringAttr) else None


def symbol_name(op: Op) -> str | None:
    return _string(op, "sym_name")


def visibility(op: Op) -> str:
    return _string(op, "sym_visibility") or "public"


def nearest_table(op: Op) -> Op | None:
    """The innermost symbol table around `op`."""
    return next((outer for outer in op.ancestors() if outer.traits & SYMBOL_TABLE), None)


def symbols_of(table: Op) -> dict[str, Op]:
    return {name: op for op in table.children() if (name := symbol_name(op)) is not None}


def _may_be_table(op: Op) -> bool:
    return bool(op.traits & SYMBOL_TABLE) or (
        isinstance(op, UnregisteredOp) and len(op.regions) == 1
    )


class SymbolTables:
    """Resolves references, reading each table once. Make a new one after changing symbols."""

    def __init__(self) -> None:
        self._tables: dict[Op, dict[str, Op]] = {}
        self._nearest: dict[Op, Op] = {}

    def _table_around(self, user: Op) -> Op | None:
        """Like `nearest_table`, but it climbs a deep nest only once."""
        climbed: list[Op] = []
        for outer in user.ancestors():
            table = outer if _may_be_table(outer) else self._nearest.get(outer)
            if table is not None:
                self._nearest.update(dict.fromkeys(climbed, table))
                return table
            climbed.append(outer)
        return None

    def lookup(self, user: Op, reference: Attribute | str) -> Op | None:
        if isinstance(reference, SymbolRefAttr):
            path = [reference.name, *reference.nested]
        elif isinstance(reference, str):
            path = [reference]
        else:
            return None
        found = self._table_around(user)
        # An unknown op is taken for the table only if it holds the name.
        while isinstance(found, UnregisteredOp) and path[0] not in self._symbols(found):
            found = self._table_around(found)
        for name in path:
            if found is None or not _may_be_table(found):
                return None
            found = self._symbols(found).get(name)
        return found

    def _symbols(self, table: Op) -> dict[str, Op]:
        if table not in self._tables:
            self._tables[table] = symbols_of(table)
        return self._tables[table]
