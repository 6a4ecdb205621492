"""Bytearrays that a kernel makes, or finds outside. One that is an argument is an array."""

from __future__ import annotations

from typing import Any

import numpy as np

from pydsl.datatypes.lists import ITEM
from pydsl.language.boxes import Converters, Family
from pydsl.language.types import SCALARS


def _fill(data: bytearray, items: tuple[Any, ...]) -> None:
    """To clear it raises if an array views it, to which the kernel may have written too."""
    data.clear()
    data.extend(items)


class Bytearrays(Family, of=[bytearray]):
    columns = {ITEM: SCALARS[np.uint8]}

    def converters(self, cls: type, fields: tuple[str, ...]) -> Converters:
        return Converters(lambda data: (np.array(data, np.uint8),), bytearray, _fill)
