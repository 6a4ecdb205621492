"""Uses of a value that is one of several arrays, or a number. Each is compiled for every member."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from pydsl.frontend.outside import load_attribute
from pydsl.frontend.registry import fallback_attribute
from pydsl.frontend.unions.splitting import Arguments, Keywords, by_tag, found_in, with_each
from pydsl.frontend.values import Variant


def call_with_variants(function: Any, args: Arguments, kwargs: Keywords) -> Any:
    """Call a library function, whose rules know only plain values. `NotImplemented` if all are."""
    only_holds = bool(args) and isinstance(args[0], tuple | list)
    skipped = int(only_holds and function in (operator.getitem, len, iter))
    variants = found_in((args[skipped:], list(kwargs.values())), Variant)
    if not variants:
        return NotImplemented
    first = variants[0]

    def on(member: Any) -> Any:
        return with_each(lambda x: member if x is first else x, function, args, kwargs)

    return _each_member(first, on)


def _each_member(variant: Variant, use: Callable[[Any], Any]) -> Any:
    return by_tag(variant.tag.value, len(variant.members), lambda k: use(variant.members[k]))


@fallback_attribute(Variant)
def _attribute(variant: Variant, name: str) -> Any:
    if name in ("shape", "dtype"):
        # These have no join, so they stay apart until they are used.
        return Variant(variant.tag, tuple(load_attribute(each, name) for each in variant.members))
    return _each_member(variant, lambda member: load_attribute(member, name))
