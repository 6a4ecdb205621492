"""Dataclasses that are quick to define, since every first call of a kernel imports dozens."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """A dataclass that is compared by identity. Each method that it lacks saves an `exec`."""
    # Without a docstring, `dataclass` would spend as long again on writing one.
    cls.__doc__ = cls.__doc__ or cls.__name__
    return dataclass(repr=False, eq=False)(cls)


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def frozen_record(cls: type[T]) -> type[T]:
    """A `record` that only type checkers keep from changing."""
    return record(cls)
