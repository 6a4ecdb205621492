"""Choosing the names of values and blocks, as upstream chooses them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ir.core import Block, Op, Region, Value

_illegal_character = re.compile(r"[^a-zA-Z0-9$._\-]")


class SSANames(dict[Value | Block, str]):
    """The printed name of each value and block under `root`.

    A region's values are numbered before those of the regions inside it. In custom form, regions
    that cannot see each other reuse names.
    """

    def __init__(self, root: Op, generic: bool) -> None:
        self.result_lists: dict[Op, str] = {}
        """What goes before the `=` of each op with several results."""
        self._generic = generic
        self._next_value = self._next_argument = self._next_conflict = 0
        self._taken: dict[str, None] = {}
        if root.results:
            self._name_results(root)
        pending = [(region, self._checkpoint()) for region in root.regions]
        while pending:
            region, checkpoint = pending.pop()
            self._restore(checkpoint)
            inner = self._name_region(region)
            checkpoint = self._checkpoint()
            pending += [(child, checkpoint) for child in inner]

    def __missing__(self, subject: Value | Block) -> str:
        return "<<UNKNOWN SSA VALUE>>" if isinstance(subject, Value) else "^INVALIDBLOCK"

    def _checkpoint(self) -> tuple[int, int, int, int]:
        return self._next_value, self._next_argument, self._next_conflict, len(self._taken)

    def _restore(self, checkpoint: tuple[int, int, int, int]) -> None:
        if not self._generic:
            self._next_value, self._next_argument, self._next_conflict, _ = checkpoint
        while len(self._taken) > checkpoint[-1]:
            self._taken.popitem()

    def _name_region(self, region: Region) -> list[Region]:
        """Name what is directly in a region, and give the regions inside it."""
        inner: list[Region] = []
        for number, block in enumerate(region.blocks):
            self[block] = f"^bb{number}"
            hints: Sequence[str] = ()
            if number == 0 and region.parent is not None and not self._generic:
                hints = region.parent.argument_names(region)
            for argument in block.arguments:
                hint = argument.name or _item(hints, argument.index)
                if not hint and number == 0:
                    hint = f"arg{self._next_argument}"
                    self._next_argument += 1
                self[argument] = self._fresh(hint)
            for op in block:
                if op.results:
                    self._name_results(op)
                if op.regions:
                    inner += op.regions
        return inner

    def _name_results(self, op: Op) -> None:
        hints = () if self._generic else op.result_names()
        if len(op.results) != 1:
            self._name_groups(op, hints)
        elif hint := (result := op.results[0]).name or (hints[0] if hints else ""):
            self[result] = self._fresh(hint)
        else:  # by far the commonest case
            self[result] = f"%{self._next_value}"
            self._next_value += 1

    def _name_groups(self, op: Op, hints: Sequence[str]) -> None:
        """Each result with a name of its own starts a group."""
        groups: list[tuple[str, list[Value]]] = []
        for result in op.results:
            hint = result.name or _item(hints, result.index)
            if hint or not groups:
                groups.append((self._fresh(hint), []))
            groups[-1][1].append(result)
        for name, members in groups:
            for number, member in enumerate(members):
                self[member] = f"{name}#{number}" if len(members) > 1 else name
        self.result_lists[op] = ", ".join(
            f"{name}:{len(members)}" if len(members) > 1 else name for name, members in groups
        )

    def _fresh(self, hint: str) -> str:
        if not hint:
            self._next_value += 1
            return f"%{self._next_value - 1}"
        stem = _illegal_character.sub(_escape, hint)
        name = stem = f"%_{stem}" if stem[0].isdigit() else f"%{stem}"
        while name in self._taken:
            name = f"{stem}_{self._next_conflict}"
            self._next_conflict += 1
        self._taken[name] = None
        return name


def _item(hints: Sequence[str], position: int) -> str:
    return hints[position] if position < len(hints) else ""


def _escape(found: re.Match[str]) -> str:
    return "_" if found[0] == " " else found[0].encode("utf-8", "replace").hex().upper()
