"""What the rules for dicts and for sets share: tests of operands, and ways to register methods."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from pydsl.frontend import flow, registry
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.context import call
from pydsl.frontend.frames import innermost
from pydsl.frontend.numbers import truth
from pydsl.frontend.registry import rule
from pydsl.frontend.values import Bound, Record, active_heap, class_of

Test = Callable[..., bool]


def is_a(*classes: type) -> Test:
    """Whether the first argument has one of these very classes, in a translation with boxes."""
    return lambda value, *_: active_heap.get() is not None and class_of(value) in classes


def is_fixed_dict(value: Any) -> bool:
    return isinstance(value, Record) and value.cls is dict


def boxing(function: Any, count: int = 1) -> Callable[..., Any]:
    """A rule that calls a function of the DSL with boxes for its first arguments."""
    return lambda *args: call(function, *map(box.boxed, args[:count]), *args[count:])


def method_of(cls: type, function: Any, name: str = "") -> None:
    name = name or function.__name__
    registry.attribute(cls, name)(lambda receiver: Bound(function, box.boxed(receiver)))

    @rule(getattr(cls, name), when=lambda receiver, *_: issubclass(class_of(receiver), cls))
    def unbound(receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
        return call(function, box.boxed(receiver), *args, **kwargs)


def ordering(when: Test, are_equal: Any, is_within: Any = None) -> None:
    """Make the rules for comparisons from those for `==` and for `<=`, a partial order."""

    def differ(first: Any, second: Any) -> Any:
        return call(operator.not_, are_equal(first, second))

    def is_less(first: Any, second: Any) -> Any:
        holds = truth(is_within(first, second))
        return flow.choose(innermost.get(), holds, lambda: differ(first, second), lambda: False)

    rule(operator.eq, when=when)(are_equal)
    rule(operator.ne, when=when)(differ)
    if is_within is not None:
        rule(operator.le, when=when)(is_within)
        rule(operator.lt, when=when)(is_less)
        rule(operator.ge, when=when)(lambda first, second: is_within(second, first))
        rule(operator.gt, when=when)(lambda first, second: is_less(second, first))
