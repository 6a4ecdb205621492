"""Hands a call that asks for a structured dtype to `library.records`, which loads only then."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

import numpy as np

from pydsl import lazy
from pydsl.frontend.registry import lookup, rule
from pydsl.frontend.values import is_known
from pydsl.library.arrays import creation  # noqa: F401 (its rules come first)


def _is_structured(dtype: Any) -> bool:
    if isinstance(dtype, np.dtype | list | str) and is_known(dtype):
        with contextlib.suppress(TypeError, ValueError, SyntaxError):
            return np.dtype(dtype).names is not None
    return False


def _register(function: Any) -> None:
    @rule(function)
    @functools.wraps(lookup(function)[0].function)  # for the signature in the reference
    def make(*args: Any, **kwargs: Any) -> Any:
        if not _is_structured(args[1] if len(args) > 1 else kwargs.get("dtype")):
            return NotImplemented
        return lazy.load(lazy.RECORD_RULES).make(function, args, kwargs)


for _function in (
    *(np.empty, np.zeros, np.ones, np.empty_like, np.zeros_like, np.ones_like),
    *(np.array, np.asarray, np.astype),
):
    _register(_function)
