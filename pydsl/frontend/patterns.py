"""The patterns of `match`. Each gives whether it matches, and notes what it would bind."""

from __future__ import annotations

import ast
import operator
from collections import deque
from typing import Any

from pydsl.errors import CompileError
from pydsl.frontend.context import call
from pydsl.frontend.flow import choose
from pydsl.frontend.frames import Frame
from pydsl.frontend.iterables import unpack, with_star
from pydsl.frontend.numbers import Condition, as_bool, every, some, truth
from pydsl.frontend.values import Record, Variant, class_of, describe, is_optional
from pydsl.frontend.walking import PATTERNS, evaluate

Bindings = dict[str, Any]
matches = PATTERNS.visit
"""(frame, pattern, subject, bindings)."""


@PATTERNS.on(ast.MatchValue)
def _value(frame: Frame, node: ast.MatchValue, subject: Any, bindings: Bindings) -> Condition:
    return truth(call(operator.eq, subject, evaluate(frame, node.value)))


@PATTERNS.on(ast.MatchSingleton)
def _singleton(frame: Frame, node: ast.MatchSingleton, subject: Any, _: Bindings) -> Condition:
    return truth(call(operator.is_, subject, node.value))


@PATTERNS.on(ast.MatchAs)
def _capture(frame: Frame, node: ast.MatchAs, subject: Any, bindings: Bindings) -> Condition:
    if node.name is not None:
        bindings[node.name] = subject
    return node.pattern is None or matches(frame, node.pattern, subject, bindings)


@PATTERNS.on(ast.MatchOr)
def _alternatives(frame: Frame, node: ast.MatchOr, subject: Any, bindings: Bindings) -> Condition:
    own: Bindings = {}
    tests = [matches(frame, pattern, subject, own) for pattern in node.patterns]
    if own:
        raise CompileError("a `|` pattern cannot bind names", help="write one `case` for each")
    return some(tests)


@PATTERNS.on(ast.MatchSequence)
def _sequence(frame: Frame, node: ast.MatchSequence, subject: Any, bindings: Bindings) -> Condition:
    if is_optional(subject):
        raise CompileError("this may be None", help="test it with `is not None` before the `match`")
    if isinstance(subject, Variant):
        raise CompileError(f"{describe(subject)} cannot be matched as a sequence")
    if isinstance(subject, range) or (isinstance(subject, Record) and subject.cls is range):
        raise CompileError("a range cannot be matched as a sequence", help="index it instead")
    if not issubclass(class_of(subject), tuple | list | deque):
        return False
    count = len(node.patterns)
    star = next(
        (k for k, each in enumerate(node.patterns) if isinstance(each, ast.MatchStar)), None
    )
    relation = (operator.eq, count) if star is None else (operator.ge, count - 1)
    fits = truth(call(relation[0], call(len, subject), relation[1]))
    own: Bindings = {}

    def match_items() -> tuple[Any, ...]:
        if star is None:
            items = unpack(subject, count)
        elif isinstance(subject, tuple | list):
            stop = len(subject) - (count - star - 1)
            items = (*subject[:star], list(subject[star:stop]), *subject[stop:])
        else:
            items = call(with_star, subject, star, count - star - 1)
        pairs = zip(node.patterns, items, strict=True)
        found = every([matches(frame, pattern, item, own) for pattern, item in pairs])
        return as_bool(found), *own.values()

    if (found := choose(frame, fits, match_items, lambda: None)) is None:
        return False
    holds, *values = found.value if is_optional(found) else found
    bindings.update(zip(own, values, strict=True))
    return every([fits, truth(holds)])


@PATTERNS.on(ast.MatchStar)
def _rest(frame: Frame, node: ast.MatchStar, subject: Any, bindings: Bindings) -> Condition:
    if node.name is not None:
        bindings[node.name] = subject
    return True
