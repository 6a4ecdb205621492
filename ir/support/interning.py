"""Interning (MLIR's "uniquing"): equal objects are one object, so that `is` compares them."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any, ClassVar, NoReturn, Self, dataclass_transform

#: `ir` puts the function behind `str` here, so that this module need not import the printer.
hooks: dict[str, Callable[[Any], str]] = {}


@dataclass_transform(eq_default=False, frozen_default=True)
class Interned:
    """A subclass lists annotated fields, as a dataclass does. Lists given for them become tuples.

    Override `normalize` to give equal values one form, and `check` to refuse bad ones.
    """

    __match_args__: ClassVar[tuple[str, ...]] = ()
    _defaults: ClassVar[dict[str, Any]] = {}
    _instances: ClassVar[dict[Any, Any]] = {}

    def __init_subclass__(cls) -> None:
        own = [name for name, kind in cls.__annotations__.items() if "ClassVar" not in str(kind)]
        inherited = cls.__match_args__
        names = (*inherited, *(name for name in own if name not in inherited))
        cls.__match_args__ = names  # type: ignore[misc]
        cls._defaults = cls._defaults | {name: vars(cls)[name] for name in own if name in vars(cls)}
        cls._instances = {}

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        instance: Self
        if not keywords:
            try:
                instance = cls._instances[args]
                return instance
            except (KeyError, TypeError):  # new, or with a list among the arguments
                pass
        fields = cls.normalize(*cls._bind(args, keywords))
        instance = cls._intern(_key(fields), fields)
        if not keywords:
            cls._instances[_key(_frozen(args))] = instance
        return instance

    @classmethod
    def _bind(cls, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        rest = cls.__match_args__[len(args) :]
        given = cls._defaults | keywords
        too_many = len(args) > len(cls.__match_args__) or any(k not in rest for k in keywords)
        if too_many or any(name not in given for name in rest):
            raise TypeError(f"{cls.__name__} takes ({', '.join(cls.__match_args__)})")
        return _frozen((*args, *(given[name] for name in rest)))

    @classmethod
    def _intern(cls, key: object, fields: tuple[Any, ...], **derived: object) -> Self:
        if key not in cls._instances:
            fresh = object.__new__(cls)
            for name, value in (*zip(cls.__match_args__, fields, strict=True), *derived.items()):
                object.__setattr__(fresh, name, value)
            fresh.check()
            cls._instances.setdefault(key, fresh)
        instance: Self = cls._instances[key]
        return instance

    @classmethod
    def normalize(cls, *fields: Any, **_: Any) -> tuple[Any, ...]:
        """The canonical form of the fields, which are given in order."""
        return fields

    def check(self) -> None:
        """Raise `IRError` if the fields make no sense together."""

    @property
    def parameters(self) -> tuple[Any, ...]:
        """The values of the fields, in order."""
        return tuple(getattr(self, name) for name in self.__match_args__)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.parameters

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __str__(self) -> str:
        return hooks["text"](self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"


def _frozen(items: tuple[Any, ...] | list[Any]) -> tuple[Any, ...]:
    return tuple([_frozen(item) if isinstance(item, (list, tuple)) else item for item in items])


def _key(item: object) -> object:
    """Floats count by their bits: -0.0 is not 0.0, and a NaN is itself."""
    if isinstance(item, tuple):
        return tuple([_key(part) if isinstance(part, (tuple, float)) else part for part in item])
    return (float, struct.pack("d", item))
