"""SSA values. Each knows its users, so replacing one takes time only for its uses."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from ir.attributes import Attribute
from ir.location import UNKNOWN, Location
from ir.traits import CONSTANT
from ir.types import Type

if TYPE_CHECKING:
    from ir.core import Block, Op


class Value:
    """An SSA value. `name` is a hint for the printer."""

    __slots__ = ("_users", "index", "name", "type")

    type: Type
    index: int
    name: str | None
    # A single use is stored as the op itself; several as a count for each user.
    _users: Op | dict[Op, int] | None

    if TYPE_CHECKING:

        @property
        def owner(self) -> Op | Block: ...

    @property
    def block(self) -> Block | None:
        """The block in which the value is defined."""
        raise NotImplementedError

    @property
    def users(self) -> list[Op]:
        """Each op that uses the value, once."""
        users = self._users
        if users is None:
            return []
        return list(users) if isinstance(users, dict) else [users]

    @property
    def is_used(self) -> bool:
        return self._users is not None

    @property
    def only_user(self) -> Op | None:
        """The op that uses the value, if exactly one does."""
        users = self._users
        if isinstance(users, dict):
            return next(iter(users)) if len(users) == 1 else None
        return users

    @property
    def constant(self) -> Attribute | None:
        """The attribute that the value always equals, if a constant op defines it."""
        return None

    def replace_uses(self, new: Value, where: Callable[[Op], bool] | None = None) -> None:
        """Make the users, or those for which `where` holds, use `new` instead."""
        if new is self:
            return
        for user in self.users:
            if where is None or where(user):
                for value in user.operands:
                    if value is self:
                        self._drop_use(user)
                        new._add_use(user)
                user.operands = tuple([new if v is self else v for v in user.operands])

    def _add_use(self, op: Op) -> None:
        users = self._users
        if users is None:
            self._users = op
        elif isinstance(users, dict):
            users[op] = users.get(op, 0) + 1
        else:
            self._users = {op: 2} if users is op else {users: 1, op: 1}

    def _drop_use(self, op: Op) -> None:
        users = self._users
        if not isinstance(users, dict):
            self._users = None
        elif users[op] > 1:
            users[op] -= 1
        else:
            del users[op]
            if not users:
                self._users = None


class OpResult(Value):
    """A result of an op."""

    __slots__ = ("owner",)
    owner: Op

    def __init__(self, owner: Op, index: int, type: Type) -> None:
        self.owner = owner
        self.index = index
        self.type = type
        self.name = self._users = None

    @property
    def block(self) -> Block | None:
        return self.owner.parent

    @property
    def constant(self) -> Attribute | None:
        owner = self.owner
        return owner.fold(()) if owner.traits & CONSTANT else None  # type: ignore[return-value]

    def __repr__(self) -> str:
        return f"<{self.owner.name} #{self.index}: {self.type}>"


class BlockArgument(Value):
    """A value that a block receives when it is entered."""

    __slots__ = ("location", "owner")
    owner: Block

    def __init__(self, owner: Block, index: int, type: Type, location: Location = UNKNOWN) -> None:
        self.owner = owner
        self.index = index
        self.type = type
        self.location = location
        self.name = self._users = None

    @property
    def block(self) -> Block:
        return self.owner

    def __repr__(self) -> str:
        return f"<block argument #{self.index}: {self.type}>"
