"""Functions from outside under `functools.cache`. Each call of a kernel gives one an empty memo."""

from __future__ import annotations

import functools
from typing import Any

from pydsl.language.boxes import Converters, Family
from pydsl.language.types import BOOL

FUNCTION, TYPED = "function", "typed"
MEMO, HAS_MEMO = "_memo", "_has_memo"
WRAPPER: Any = type(functools.cache(len))


class Wrappers(Family, of=[WRAPPER]):
    fields = {FUNCTION: None, TYPED: None, MEMO: None, HAS_MEMO: BOOL}

    def converters(self, cls: type, fields: tuple[str, ...]) -> Converters:
        """No kernel makes or changes one."""
        return Converters(
            lambda it: (it.__wrapped__, it.cache_parameters()[TYPED] or None), cls, None
        )
