"""Tables that hold the same types share their outlined code, although their shapes differ.

That code is compiled for a *representative* shape. What it adds to that is then added to the
table's own.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pydsl.datatypes.dicts import HASH, INDEX, Buckets
from pydsl.datatypes.dicts.keys import keeps_hashes
from pydsl.frontend import registry
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.boxes.heap import the_heap
from pydsl.frontend.boxes.shapes import Shape
from pydsl.frontend.context import call
from pydsl.frontend.values import BoxValue
from pydsl.language.types import INT


def index_shape() -> Shape:
    return the_heap().shape_at(INDEX, Buckets)


def shared(is_cold: bool = False, changes: bool = False) -> Callable[[Any], Any]:
    """Outline a function whose first argument is a table, which it `changes` or only indexes."""

    def outline(function: Any) -> Any:
        registry.outlined(function, is_cold)

        @box.step
        def on_representative(table: Any, *args: Any) -> Any:
            table = box.boxed(table)
            if changes:
                box.mark_changed(table)
            table.shape.store(INDEX, index_shape().type, None)
            if keeps_hashes(table):
                table.shape.store(HASH, INT, None)
            representative = table.shape.representative()
            try:
                return call(function, BoxValue(table.value, representative), *args)
            finally:
                table.shape.include(representative)

        return on_representative

    return outline
