"""List comprehensions, and generator expressions, which become their consumers' loops."""

from __future__ import annotations

import ast
import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

from ir.core import Value
from pydsl.errors import CompileError
from pydsl.frontend import flow, loops
from pydsl.frontend.expressions import condition
from pydsl.frontend.flow import Outcome
from pydsl.frontend.frames import Frame
from pydsl.frontend.iterables import MAX_UNROLL, Counted, Generated, LazyList, iterate, unrolled
from pydsl.frontend.scopes import stores
from pydsl.frontend.walking import EXPRESSIONS, assign, evaluate

_SHORT = 16


class Generator(Generated):
    """A generator expression. The statement that makes it consumes it, so it copies variables."""

    def __init__(self, frame: Frame, node: ast.GeneratorExp | ast.ListComp) -> None:
        self.node = node
        self.first = iterate(evaluate(frame, node.generators[0].iter))
        targets = stores(*(clause.target for clause in node.generators))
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

        return nest(self.frame, 0)

    def listed(self) -> list[Any] | LazyList | Generator:
        """The items as a list or, if their number is a run-time value, as a lazy one."""
        first, (clause, *others) = self.first, self.node.generators
        if not isinstance(first, Counted) or first.mark is not None:
            return list(self.unrolled())
        length, element = first.length(), self.node.elt
        if isinstance(length, int) and length <= _SHORT:
            return list(self.unrolled())
        if others or clause.ifs:
            self.cls = list
            return self

        def item(position: Value) -> Any:
            own, _ = self._bind(self.frame, 0, first.nth(position))
            if not isinstance(element, ast.ListComp):
                return self._element(own)
            with own.entered():
                row = Generator(own, element).listed()
                return list(row.unrolled()) if isinstance(row, Generator) else row

        return LazyList(0, length, item)

    def unrolled(self) -> tuple[Any, ...]:
        def nest(own: Frame, depth: int) -> Iterator[Any]:
            if depth == len(self.node.generators):
                yield self._element(own)
                return
            for item in unrolled(self._source(own, depth)):
                inner, passes = self._bind(own, depth, item)
                if not isinstance(passes, bool):
                    raise CompileError(
                        "the `if` of this comprehension is not known at compile time",
                        help="a list has a fixed length here: select with a mask instead",
                    )
                if passes:
                    yield from nest(inner, depth + 1)

        items = tuple(itertools.islice(nest(self.frame, 0), MAX_UNROLL + 1))
        if len(items) > MAX_UNROLL:
            raise CompileError(
                f"a comprehension can have at most {MAX_UNROLL:,} items", help="use an array"
            )
        return items


@EXPRESSIONS.on(ast.GeneratorExp, ast.ListComp)
def _comprehension(frame: Frame, node: ast.GeneratorExp | ast.ListComp) -> Generator | list[Any]:
    generator = Generator(frame, node)
    return generator if isinstance(node, ast.GeneratorExp) else list(generator.unrolled())
