"""Variables that live in boxes, since a recursion or a suspended iterator shares them."""

from __future__ import annotations

from typing import Any

from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.frames import Cell
from pydsl.frontend.numbers import truth
from pydsl.frontend.raising import require
from pydsl.frontend.values import UNBOUND
from pydsl.language.boxes import Family
from pydsl.language.types import BOOL

VALUE, IS_BOUND = "value", "_is_bound"


class variable:
    """The class of their boxes, as messages name it."""


class Variables(Family, of=[variable]):
    fields = {VALUE: None, IS_BOUND: BOOL}


def create(cell: Cell) -> Any:
    return box.new(variable, label=cell.name)


def load(holder: Any, exception: type[Exception], message: str) -> Any:
    require(truth(box.get(holder, IS_BOUND)), exception, message)
    return box.get(holder, VALUE)


def store(holder: Any, value: Any) -> None:
    if value is not UNBOUND:
        box.put(holder, VALUE, value)
    box.put(holder, IS_BOUND, value is not UNBOUND)
