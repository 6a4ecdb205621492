"""The patterns of `match`. Each gives whether it matches, and notes what it would bind."""

from __future__ import annotations

import ast
import operator
from typing import Any

from pydsl.errors import CompileError
from pydsl.frontend.context import call
from pydsl.frontend.frames import Frame
from pydsl.frontend.numbers import Condition, every, some, truth
from pydsl.frontend.syntax import refuse
from pydsl.frontend.values import Record, Variant, describe, is_optional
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
    for pattern in node.patterns:
        if isinstance(pattern, ast.MatchStar):
            raise refuse(pattern)
    if is_optional(subject):
        raise CompileError("this may be None", help="test it with `is not None` before the `match`")
    if isinstance(subject, Variant):
        raise CompileError(f"{describe(subject)} cannot be matched as a sequence")
    if isinstance(subject, range) or (isinstance(subject, Record) and subject.cls is range):
        raise CompileError("a range cannot be matched as a sequence", help="index it instead")
    if not isinstance(subject, tuple | list) or len(subject) != len(node.patterns):
        return False
    pairs = zip(node.patterns, subject, strict=True)
    return every([matches(frame, pattern, item, bindings) for pattern, item in pairs])
