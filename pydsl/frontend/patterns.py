"""The patterns of `match`. Each gives whether it matches, and notes what it would bind."""

from __future__ import annotations

import ast
import operator
from collections import deque
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from pydsl.errors import CompileError
from pydsl.frontend.context import call
from pydsl.frontend.flow import choose
from pydsl.frontend.frames import Frame
from pydsl.frontend.iterables import unpack, with_star
from pydsl.frontend.numbers import Condition, as_bool, every, some, truth
from pydsl.frontend.outside import capture, load_attribute
from pydsl.frontend.raising import Shown, fail
from pydsl.frontend.scopes import stores
from pydsl.frontend.special_methods import may_run_code
from pydsl.frontend.unions.splitting import split
from pydsl.frontend.values import (
    OrNone,
    Record,
    UnionValue,
    Variant,
    class_of,
    is_optional,
)
from pydsl.frontend.walking import PATTERNS, evaluate
from pydsl.language.captures import MISSING, has_plain_instances

_MATCHING_THEMSELVES = (bool, bytearray, bytes, dict, float, frozenset, int, list, set, str, tuple)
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
    names: Bindings = dict.fromkeys(sorted(stores(node)))
    if not (names or may_run_code(subject)):
        return some([matches(frame, pattern, subject, {}) for pattern in node.patterns])

    def first_of(patterns: list[ast.pattern]) -> Any:
        if not patterns:
            return None
        own: Bindings = {}
        holds = matches(frame, patterns[0], subject, own)
        sides = lambda: (True, *(own[name] for name in names)), partial(first_of, patterns[1:])
        return choose(frame, holds, *sides)

    return _outcome(first_of(node.patterns), names, bindings)


@PATTERNS.on(ast.MatchSequence)
def _sequence(frame: Frame, node: ast.MatchSequence, subject: Any, bindings: Bindings) -> Condition:
    own: Bindings = {}
    return _outcome(_match_sequence(frame, node, own, subject), own, bindings)


def _match_sequence(frame: Frame, node: ast.MatchSequence, own: Bindings, subject: Any) -> Any:
    if isinstance(subject, OrNone | Variant):
        return split(subject, partial(_match_sequence, frame, node, own))
    if class_of(subject) is range:
        raise CompileError("a range cannot be matched as a sequence", help="index it instead")
    if not issubclass(class_of(subject), tuple | list | deque):
        return None
    count = len(node.patterns)
    star = next(
        (k for k, each in enumerate(node.patterns) if isinstance(each, ast.MatchStar)), None
    )
    relation = (operator.eq, count) if star is None else (operator.ge, count - 1)
    fits = truth(call(relation[0], call(len, subject), relation[1]))

    def match_items() -> Any:
        if star is None:
            items = unpack(subject, count)
        elif isinstance(subject, tuple | list):
            stop = len(subject) - (count - star - 1)
            items = (*subject[:star], list(subject[star:stop]), *subject[stop:])
        else:
            items = call(with_star, subject, star, count - star - 1)
        pairs = zip(node.patterns, items, strict=True)
        return _all_match(frame, pairs, own)

    return choose(frame, fits, match_items, _none)


def _all_match(
    frame: Frame, pairs: Iterable[Any], own: Bindings, bound: Bindings | None = None
) -> Any:
    """What `_outcome` takes, for patterns with their subjects."""
    tests: list[Condition] = []
    rest, bound = list(pairs), dict(bound or {})
    while rest:
        # A user's `__eq__` or property runs only if all before it has matched.
        if may_run_code(rest[0][1]) and (so_far := every(tests)) is not True:
            return choose(frame, so_far, partial(_all_match, frame, rest, own, bound), _none)
        tests.append(matches(frame, *rest.pop(0), bound))
    if (found := every(tests)) is False:
        return None
    own.update(bound)
    return as_bool(found), *bound.values()


def _outcome(found: Any, own: Bindings, bindings: Bindings) -> Condition:
    """`found` is None, or whether the subpatterns match and then the values of `own`."""
    if found is None:
        return False
    holds, *values = found.value if is_optional(found) else found
    bindings.update(zip(own, values, strict=True))
    return every([not is_optional(found) or truth(found.is_present), truth(holds)])


@PATTERNS.on(ast.MatchClass)
def _instance(frame: Frame, node: ast.MatchClass, subject: Any, bindings: Bindings) -> Condition:
    cls, patterns = evaluate(frame, node.cls), [*node.patterns, *node.kwd_patterns]
    if not patterns:
        return truth(call(isinstance, subject, cls))
    names = capture("attribute", cls, "__match_args__")
    if names is MISSING:
        names = (None,) * issubclass(cls, _MATCHING_THEMSELVES)
    own: Bindings = {}

    def match_attributes(member: Any) -> tuple[Any, ...] | None:
        if isinstance(member, OrNone | Variant | UnionValue):
            return split(member, match_attributes)  # type: ignore[no-any-return]
        if isinstance(member, Shown):
            raise CompileError(
                "a pattern cannot look inside an exception", help="match on its class alone"
            )
        if call(isinstance, member, cls) is False:
            return None
        if len(node.patterns) > len(names):
            fail(TypeError, f"{cls.__name__}() accepts {len(names)} positional sub-patterns")
        wanted = [*names[: len(node.patterns)], *node.kwd_attrs]
        is_instance = has_plain_instances(class_of(member))
        has_all = every(truth(call(hasattr, member, name)) for name in wanted if is_instance)

        def match_all() -> Any:
            items = [member if name is None else load_attribute(member, name) for name in wanted]
            return _all_match(frame, zip(patterns, items, strict=True), own)

        return choose(frame, has_all, match_all, _none)  # type: ignore[no-any-return]

    return _outcome(match_attributes(subject), own, bindings)


@PATTERNS.on(ast.MatchStar)
def _rest(frame: Frame, node: ast.MatchStar, subject: Any, bindings: Bindings) -> Condition:
    if node.name is not None:
        bindings[node.name] = subject
    return True


@PATTERNS.on(ast.MatchMapping)
def _mapping(frame: Frame, node: ast.MatchMapping, subject: Any, bindings: Bindings) -> Condition:
    """Each step gives None, or True and the values that have been bound."""
    keys = [evaluate(frame, key) for key in node.keys]
    names: list[str] = []

    def from_key(mapping: Any, position: int, bound: Bindings) -> Any:
        if position == len(keys):
            if node.rest is not None:
                bound = bound | {node.rest: _without(mapping, keys)}
            names[:] = bound
            return True, *bound.values()

        def with_value() -> Any:
            more, value = dict(bound), call(operator.getitem, mapping, keys[position])
            holds = matches(frame, node.patterns[position], value, more)
            return choose(frame, holds, lambda: from_key(mapping, position + 1, more), _none)

        has_key = truth(call(operator.contains, mapping, keys[position]))
        return choose(frame, has_key, with_value, _none)

    def attempt(value: Any) -> Any:
        if isinstance(value, OrNone | Variant):
            return split(value, attempt)
        return from_key(value, 0, {}) if issubclass(class_of(value), Mapping) else None

    if (found := attempt(subject)) is None:
        return False
    bindings.update(
        zip(names, (found.value if isinstance(found, OrNone) else found)[1:], strict=True)
    )
    return truth(found.is_present) if isinstance(found, OrNone) else True


def _none() -> None:
    return None


def _without(mapping: Any, keys: list[Any]) -> Any:
    if isinstance(mapping, Record):
        return Record(dict, {k: v for k, v in mapping.fields.items() if k not in keys})
    rest = call(dict, mapping)
    for key in keys:
        call(operator.delitem, rest, key)
    return rest
