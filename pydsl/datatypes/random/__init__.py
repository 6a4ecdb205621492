"""Random generators at the call boundary. Their rules are in `library/random`.

Compiled code holds a generator as its *state*: arrays that are views of the object's own memory,
and that keep it alive. So it is counted, stored and passed as arrays are, and a draw is a write.
"""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pydsl.datatypes.random import loans
from pydsl.datatypes.random.states import CLASSES, state_types
from pydsl.language.callouts import interludes
from pydsl.language.types import Bundle, Conversion, Datatype, Marshaller, Type


@dataclass(frozen=True, slots=True)
class RandomType(Datatype):
    """A generator, a bit generator or a seed sequence, of exactly this class."""

    cls: type
    is_stateful = True

    def __str__(self) -> str:
        return self.cls.__name__

    @classmethod
    def of(cls, value: Any) -> Type:
        return cls(type(value))

    @staticmethod
    def fingerprint(thing: Any) -> object:
        return (thing if isinstance(thing, type) else type(thing)).__qualname__

    @staticmethod
    def save(thing: Any) -> Any:
        if isinstance(thing, np.random.Generator):
            return RandomType.save(thing.bit_generator)
        if isinstance(thing, np.random.BitGenerator):
            return thing.state, RandomType.save(thing.seed_seq)
        if isinstance(thing, np.random.RandomState):
            return thing.get_state(legacy=False)
        if isinstance(thing, np.random.SeedSequence):
            return thing.__reduce__()[2]
        return thing.getstate() if isinstance(thing, random.Random) else None

    @staticmethod
    def restore(thing: Any, saved: Any) -> None:
        if isinstance(thing, np.random.Generator):
            RandomType.restore(thing.bit_generator, saved)
        elif isinstance(thing, np.random.BitGenerator):
            thing.state = saved[0]
            RandomType.restore(thing.seed_seq, saved[1])
        elif saved is not None:
            thing.__setstate__(saved)

    def children(self) -> tuple[Type, ...]:
        return state_types(self.cls)

    def conversion(self) -> Conversion:
        return Conversion(self.cls, Bundle(self.children()), loans.borrow, loans.lender_of)

    def unbox(self, plan: Marshaller, value: Any) -> None:
        Bundle(self.children()).unbox(plan, plan.convert(value, loans.borrow))

    def box(self, plan: Marshaller) -> None:
        plan.make_through(loans.lender_of)
        plan.make_tuple(self.children())

    def objects(self) -> Iterator[Any]:
        yield self.cls


def run_method(name: str, owner: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Have Python draw, in the middle of a kernel. It gives an `out` array back as None."""
    with loans.Returned(owner):
        result = getattr(owner, name)(*args, **kwargs)
    return None if kwargs.get("out") is not None else result


def run_function(name: str, owner: Any, /, *args: Any) -> Any:
    """Likewise for a function of `np.random` that does more than its hidden generator's method."""
    with loans.Returned(owner):
        return getattr(np.random.mtrand, name)(*args)


def make(maker: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The state of a new generator, which no other thread can have."""
    return loans.borrow(maker(*args, **kwargs), is_shared=False)


def derive(name: str, owner: Any, /, *args: Any) -> Any:
    """The state of a generator that another one makes: a child, or a copy that has jumped."""
    made = run_method(name, owner, *args)
    return loans.borrow(made[0] if name == "spawn" else made, is_shared=False)


Datatype.by_class.update(dict.fromkeys(CLASSES, RandomType))
interludes.append(loans.AllReturned)
