"""Mapping patterns: `case {"op": "add", "by": n, **rest}`."""

from __future__ import annotations

import ast
import operator
from collections.abc import Mapping
from typing import Any

from pydsl.datatypes.dicts import methods
from pydsl.frontend import flow
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.context import call
from pydsl.frontend.frames import Frame
from pydsl.frontend.numbers import Condition, truth
from pydsl.frontend.patterns import Bindings, matches
from pydsl.frontend.unions.splitting import split
from pydsl.frontend.values import OrNone, Variant, class_of
from pydsl.frontend.walking import PATTERNS, evaluate


@PATTERNS.on(ast.MatchMapping)
def _mapping(frame: Frame, node: ast.MatchMapping, subject: Any, bindings: Bindings) -> Condition:
    """Each step gives None, or True and the values that have been bound."""
    keys = [evaluate(frame, key) for key in node.keys]
    names: list[str] = []

    def from_key(mapping: Any, position: int, bound: Bindings) -> Any:
        if position == len(keys):
            if node.rest is not None:
                bound = bound | {node.rest: call(_without, box.boxed(mapping), tuple(keys))}
            names[:] = bound
            return True, *bound.values()

        def with_value() -> Any:
            more, value = dict(bound), call(operator.getitem, mapping, keys[position])
            holds = matches(frame, node.patterns[position], value, more)
            return flow.choose(frame, holds, lambda: from_key(mapping, position + 1, more), _none)

        has_key = truth(call(operator.contains, mapping, keys[position]))
        return flow.choose(frame, has_key, with_value, _none)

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


def _without(mapping: Any, keys: Any) -> Any:
    rest = methods.make(dict, mapping)
    for key in keys:
        del rest[key]
    return rest
