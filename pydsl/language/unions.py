"""The types of values whose class, dtype or rank depends on the path that led to them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pydsl.language.types import SCALARS, ArrayType, Constant, Marshaller, Scalar, Type

Member = Scalar | Constant
"""A class of number, or one Python number, which needs no payload."""
TAG = Scalar(np.dtype(np.int8))


def scalar_of(member: Member) -> Scalar:
    return SCALARS[type(member.value)] if isinstance(member, Constant) else member


def holds(type: Scalar, members: Iterable[Member]) -> bool:
    """Whether converting to the type's dtype keeps every value of these members."""
    return all(_holds(type.dtype, member) for member in members)


@functools.lru_cache(1024)
def _holds(dtype: np.dtype[Any], member: Member) -> bool:
    if isinstance(member, Scalar):
        # NumPy calls it safe to round a 64-bit integer to float64.
        rounds = member.kind in "iu" and member.dtype.itemsize == 8 and dtype.kind in "fc"
        return np.can_cast(member.dtype, dtype) and not rounds
    value = member.value.item() if isinstance(member.value, np.generic) else member.value
    if not np.can_cast(scalar_of(member).dtype, dtype, "same_kind") and (
        type(value) is not int or dtype.kind != "u"
    ):
        return False
    try:
        with np.errstate(all="ignore"):
            return bool(dtype.type(value).item() == value or value != value)
    except OverflowError:
        return False


@dataclass(frozen=True, slots=True)
class UnionType(Type):
    """One of several numbers: the number converted to `carrier`, a tag, and the payloads.

    The tag is the position of the member. Most uses need only the converted number, and the other
    leaves are then dead code.
    """

    members: tuple[Member, ...]
    carrier: Scalar

    def __str__(self) -> str:
        classes = dict.fromkeys(str(scalar_of(member)) for member in self.members)
        return " or ".join(classes) if self.payloads else str(self.carrier)

    @property
    def payloads(self) -> list[np.dtype[Any]]:
        """The dtypes of the run-time members, but for the carrier's own."""
        dtypes = dict.fromkeys(m.dtype for m in self.members if isinstance(m, Scalar))
        return [dtype for dtype in dtypes if dtype != self.carrier.dtype]

    @property
    def is_lossless(self) -> bool:
        """Whether the converted number always has the value of the member."""
        return holds(self.carrier, self.members)

    @property
    def is_derived(self) -> bool:
        """Whether the converted number is no member's payload."""
        return all(self.payload_of(m) for m in self.members if isinstance(m, Scalar))

    @property
    def wraps(self) -> bool:
        """Whether the carrier is uint64 and a member may be a negative int, which it wraps."""
        return self.carrier.dtype == np.uint64 and not self.is_lossless

    def position(self, member: Member) -> int:
        """The tag of a member, or of a constant whose whole class is one."""
        return self.members.index(member if member in self.members else scalar_of(member))

    def payload_of(self, member: Scalar) -> int:
        """Which of the leaves holds a run-time member."""
        return 0 if member.dtype == self.carrier.dtype else 2 + self.payloads.index(member.dtype)

    def leaves(self) -> list[Scalar | ArrayType]:
        return [self.carrier, TAG, *map(Scalar, self.payloads)]

    def box(self, plan: Marshaller) -> None:
        def chosen(leaves: tuple[Any, ...]) -> object:
            # The tag is undefined in an optional that is None.
            member = self.members[int(leaves[1]) % len(self.members)]
            if isinstance(member, Constant):
                return member.value
            return member.cls(leaves[self.payload_of(member)])

        plan.make_through(chosen)
        plan.make_tuple(tuple(self.leaves()))


@dataclass(frozen=True, slots=True)
class VariantType(Type):
    """One of several arrays, or a number: a tag, and then the leaves of every member.

    Unlike numbers, these have no type in common, so every use branches on the tag.
    """

    members: tuple[Type, ...]
    has_absent_parts = True

    def __str__(self) -> str:
        return " or ".join(map(str, self.members))

    def children(self) -> tuple[Type, ...]:
        return TAG, *self.members

    def map(self, change: Callable[[Type], Type]) -> Type:
        return VariantType(tuple(member.map(change) for member in self.members))

    def box(self, plan: Marshaller) -> None:
        plan.make_through(lambda items: items[1 + items[0]])
        plan.make_tuple(self.children())
