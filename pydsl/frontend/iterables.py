"""What a `for` can run over. A rule for `iter` gives one of these, or a tuple to unroll."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ir.core import Value
from pydsl.frontend.values import Extent, Symbolic


@dataclass(frozen=True, eq=False)
class Counted(Symbolic):
    """The items `item(k)`, for each index k from `start` up to `stop`, which may be lower."""

    start: Extent
    stop: Extent
    item: Callable[[Value], Any]
    parallel: bool = False
    cls: type = type(iter(()))


class Generated(Symbolic):
    """Items that only running a loop can give, as a generator expression's are."""

    cls = type(item for item in ())

    def run(self, loops: Any, body: Callable[[Any], Any], carried: Any) -> Any:
        raise NotImplementedError
