"""List comprehensions, and generator expressions, which become their consumers' loops."""

from __future__ import annotations

import ast
import contextlib
import copy
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ir.core import Block, Op, Value
from pydsl.errors import CompileError
from pydsl.frontend import flow, held_items, loops
from pydsl.frontend.context import call, current, inside, is_visible
from pydsl.frontend.expressions import condition
from pydsl.frontend.flow import Outcome
from pydsl.frontend.frames import Cell, Frame, innermost
from pydsl.frontend.iterables import (
    Counted,
    Generated,
    LazyList,
    in_order,
    iterate,
    kept,
)
from pydsl.frontend.raising import Unreachable
from pydsl.frontend.scopes import reads, stores, walrus_targets
from pydsl.frontend.values import (
    UNBOUND,
    BoxValue,
    InMemory,
    active_heap,
    class_of,
    is_number,
    parts,
)
from pydsl.frontend.walking import EXPRESSIONS, assign, evaluate

_SHORT = 16


class _Draft(NamedTuple):
    """What compiling a comprehension aside has shown."""

    changes_items: bool = False
    """Whether computing an item may write to an array that an earlier one holds."""
    assigns: bool = False
    """Whether it assigns a variable, by `:=` or `nonlocal`."""
    items: Sequence[Any] = ()
    has_effects: bool = False


def _is_in(part: Any, ops: set[Op]) -> bool:
    if not isinstance(part, InMemory) or is_visible(part.value):
        return True
    owner = part.value.owner
    return (owner if isinstance(owner, Op) else owner.parent_op) in ops


def _is_data(value: Any) -> bool:
    """Whether it cannot change, and adding or comparing it runs none of the user's code."""
    return is_number(value) or isinstance(value, InMemory) or class_of(value) is str


class Generator(Generated):
    """A generator expression. The statement that makes it consumes it, so it copies variables."""

    def __init__(self, frame: Frame, node: ast.GeneratorExp | ast.ListComp) -> None:
        self.node = node
        self.first = iterate(evaluate(frame, node.generators[0].iter))
        for name in walrus_targets(node) & frame.cells.keys():
            # The consumer's loop carries only the cells that it finds.
            frame.variables.setdefault(frame.cells[name], UNBOUND)
        targets = stores(*(clause.target for clause in node.generators))
        first, *others = node.generators
        self.outer_targets = reads(node.elt, *first.ifs, *others) & frame.shadowed - targets
        """Those of the comprehensions around it that it reads as it runs."""
        variables = {key: value for key, value in frame.variables.items() if key not in targets}
        self.frame = dataclasses.replace(
            frame, variables=variables, shadowed=frame.shadowed | targets
        )

    def _source(self, own: Frame, depth: int) -> Any:
        if depth == 0:
            return self.first
        with own.entered():
            return evaluate(own, self.node.generators[depth].iter)

    def _bind(self, own: Frame, depth: int, item: Any) -> tuple[Frame, bool | Value]:
        """The frame with one clause's target assigned, and whether the item passes its tests."""
        clause = self.node.generators[depth]
        inner = dataclasses.replace(own, variables=dict(own.variables))
        with inner.entered():
            assign(inner, clause.target, item)
            passes = not clause.ifs or condition(inner, ast.BoolOp(ast.And(), clause.ifs))
        return inner, passes

    def _element(self, own: Frame) -> Any:
        with own.entered():
            return evaluate(own, self.node.elt)

    def run(self, frame: Frame, loop: loops.LoopSyntax, body: loops.Body) -> Outcome:
        def nest(own: Frame, depth: int) -> Outcome:
            if depth == len(self.node.generators):
                return body(self._element(own))

            def each(item: Any) -> Outcome:
                inner, passes = self._bind(own, depth, item)
                return flow.branch(
                    frame, passes, lambda: nest(inner, depth + 1), lambda: flow.fall_through(frame)
                )

            clause = self.node.generators[depth]
            own_loop = loop._replace(site=clause, name=getattr(clause.target, "id", None))
            return loops.for_each(frame, own_loop, self._source(own, depth), each)

        if self.outer_targets and (loads := current().loads) is not None:
            loads.append((self.frame, self))
        return nest(self.frame, 0)

    def _draft(self, is_thorough: bool, enters_rows: bool) -> _Draft:
        """Compile the loops aside. A thorough draft inlines calls, and carries the cells."""
        flat, frame, context = copy.copy(self), innermost.get(), current()
        while enters_rows and isinstance(row := flat.node.elt, ast.ListComp):
            flat.node = ast.GeneratorExp(row.elt, [*flat.node.generators, *row.generators])
        targets = stores(*(clause.target for clause in flat.node.generators))
        flat.frame = dataclasses.replace(self.frame, shadowed=self.frame.shadowed | targets)
        cells = frame.shared()
        own = dataclasses.replace(frame, variables=dict(frame.variables), guesses=None)
        items: list[Any] = []
        assigned: set[object] = set()

        def body(item: Any) -> Outcome:
            items.append(item)
            assigned.update(c for c, value in cells.items() if own.variables[c] is not value)
            return flow.fall_through(own)

        carried = [c for c in cells if is_thorough and isinstance(c, Cell) and c.volatile]
        inlined = context.inlines_calls
        context.inlines_calls |= is_thorough
        try:
            with inside(Block()) as block, own.entered():
                flat.run(own, loops.LoopSyntax(self, carried, False), body)
        finally:
            context.inlines_calls = inlined
            frame.variables.update(cells)
        # A loop whose types were guessed wrong has left items of the attempts before.
        live = {op for top in block for op in top.walk()}
        items = [item for item in items if all(_is_in(part, live) for part in parts(item))]
        has_effects = is_thorough and held_items.has_effects(block)
        return _Draft(held_items.may_change(block, items), bool(assigned), items, has_effects)

    def _inspect(self) -> _Draft:
        """An error in a draft is left for the real loop to report, if it has it too."""
        draft = _Draft()
        # A nested list may compile only unrolled, as it does when it is taken as one item.
        for enters_rows in () if self.frame.is_ours else (True, False):
            with contextlib.suppress(CompileError):
                draft = self._draft(False, enters_rows)
                if draft.changes_items or draft.assigns:
                    draft = self._draft(True, enters_rows)._replace(assigns=draft.assigns)
                break
        return draft

    def _completed(self, draft: _Draft) -> list[Any] | LazyList:
        """All the items, computed before the consumer takes the first."""
        is_flat = not isinstance(self.node.elt, ast.ListComp)
        if is_flat and (views := held_items.as_views(self, draft.items)) is not None:
            return views
        try:
            return list(self.unrolled())
        except CompileError as error:
            raise CompileError(
                "computing an item of this list may change an array that an earlier item holds",
                help="put a `.copy()` of the array in the list",
            ) from error

    def can_follow(self, others: Sequence[ast.expr]) -> bool:
        """Whether it makes no difference if these later arguments of its call come first."""
        if self.frame.is_ours or not others:
            return True
        frame, context = innermost.get(), current()
        own = dataclasses.replace(frame, variables=dict(frame.variables), guesses=None)
        before, inlined, context.inlines_calls = frame.shared(), context.inlines_calls, True
        try:
            with inside(Block()) as block, own.entered():
                evaluate(own, ast.copy_location(ast.Tuple(list(others), ast.Load()), others[0]))
                assigns = any(own.variables.get(cell) is not old for cell, old in before.items())
            is_inert = not (block.first or reads(*others) & frame.cells.keys())
            draft = _Draft() if is_inert else self._draft(True, False)
        except (CompileError, Unreachable):
            return True  # The real code meets this too.
        finally:
            context.inlines_calls = inlined
            frame.variables.update(before)
        return not (assigns or draft.assigns or draft.has_effects or held_items.has_effects(block))

    def in_turn(self) -> Any:
        """A list comprehension, for a consumer that takes every item in turn."""
        draft = self._inspect()
        if not all(map(_is_data, parts(list(draft.items)))) and active_heap.get():
            return call(list, self)
        return self._completed(draft) if draft.changes_items else self

    def listed(self, is_row: bool = False) -> Any:
        """The items as a list or, if their number is a run-time value, as a lazy one."""
        first, (clause, *others) = self.first, self.node.generators
        if not isinstance(first, Counted) or first.mark is not None:
            return call(list, self)
        length, element = first.length(), self.node.elt
        if isinstance(length, int) and length <= _SHORT:
            return list(self.unrolled())
        draft = _Draft() if is_row else self._inspect()
        if any(isinstance(part, BoxValue) for part in parts(list(draft.items))):
            return call(list, self)
        if draft.changes_items:
            return self._completed(draft)
        # The loop that fills an array from a lazy list carries no variables.
        if others or clause.ifs or draft.assigns:
            self.cls = list
            return self

        def item(position: Value) -> Any:
            own, _ = self._bind(self.frame, 0, first.nth(position))
            if not isinstance(element, ast.ListComp):
                return self._element(own)
            with own.entered():
                row = Generator(own, element).listed(is_row=True)
                return list(row.unrolled()) if isinstance(row, Generator) else row

        return LazyList(0, length, item)

    def is_users(self) -> bool:
        return not self.frame.is_ours

    def without_state(self, keep: Callable[[Any], Any]) -> Any:
        """The library's generator expressions stand for `map`, `filter` and the like."""
        is_mixed = isinstance(self.first, tuple) and len({*map(class_of, self.first)}) > 1
        if self.is_users() or len(self.node.generators) > 1 or is_mixed:
            return None
        adapter = copy.copy(self)
        adapter.first = iterate(keep(self.first))
        return adapter

    def is_over_a_tuple(self) -> bool:
        first, *others = self.node.generators
        return isinstance(self.first, tuple) and not (first.ifs or others)

    def in_order(self) -> Iterator[Any]:
        def nest(own: Frame, depth: int) -> Iterator[Any]:
            if depth == len(self.node.generators):
                item = self._element(own)
                with own.entered():
                    item = item if own.is_ours else kept(item)
                yield item
                return
            for item in in_order(self._source(own, depth)):
                inner, passes = self._bind(own, depth, item)
                if not isinstance(passes, bool):
                    raise CompileError(
                        "the `if` of this comprehension is not known at compile time",
                        help="a list has a fixed length here: select with a mask instead",
                    )
                if passes:
                    yield from nest(inner, depth + 1)

        return nest(self.frame, 0)


@EXPRESSIONS.on(ast.SetComp, ast.DictComp)
def _table(frame: Frame, node: ast.SetComp | ast.DictComp) -> Any:
    if isinstance(node, ast.DictComp) and not node.value:
        raise CompileError(
            "`**` in a dict comprehension is not supported",
            help="add a clause such as `for key, value in other.items()`",
        )
    cls = set if isinstance(node, ast.SetComp) else dict
    return call(cls, Generator(frame, _as_generator(node)))


@functools.lru_cache(maxsize=1024)
def _as_generator(node: ast.SetComp | ast.DictComp) -> ast.GeneratorExp:
    """Each pass must meet the same nodes, since they identify sites."""
    item = node.elt if isinstance(node, ast.SetComp) else ast.Tuple([node.key, node.value])
    item = item if isinstance(node, ast.SetComp) else ast.copy_location(item, node)
    return ast.copy_location(ast.GeneratorExp(item, node.generators), node)


@EXPRESSIONS.on(ast.GeneratorExp, ast.ListComp)
def _comprehension(
    frame: Frame, node: ast.GeneratorExp | ast.ListComp, is_lazy: bool = True
) -> Any:
    """A generator expression that is not lazy stands for a list comprehension."""
    generator = Generator(frame, node)
    generator.frame.is_generator |= is_lazy and isinstance(node, ast.GeneratorExp)
    return generator if isinstance(node, ast.GeneratorExp) else call(list, generator)
