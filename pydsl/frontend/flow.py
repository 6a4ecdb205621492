"""Branches, and the jumps that leave them.

Compiling some statements gives an `Outcome`: each way in which they can end (by falling through,
or by a `break`, `continue` or `return`), with a flag that says whether they did and the
variables as they stand on that path. Paths keep their own variables until they are joined, so a
jump does not disturb the types of the code that it skips. Code that always raises has no paths.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from dialects import scf
from ir import builder
from ir.core import Block, Region, Value
from pydsl.errors import CompileError
from pydsl.frontend import lattice, models
from pydsl.frontend.context import current, inside
from pydsl.frontend.frames import Cell, Frame, Variables
from pydsl.frontend.numbers import negate
from pydsl.frontend.raising import Unreachable
from pydsl.frontend.values import UNBOUND, MaybeType, type_of
from pydsl.language.types import Type
from pydsl.language.unions import TAG

NEXT = "next"
RETURN = "return"
RESULT = ("result",)
"""The key of the value that a `return` or a conditional expression gives."""
TAG_SUFFIX = ".tag"
"""It ends the name of the SSA value that says which type a variable has."""

Types = dict[Hashable, Type]
"""Keyed as variables are."""


class Path(NamedTuple):
    variables: Variables
    taken: bool | Value = True

    def flatten(self, types: Types) -> list[Value]:
        """The leaves of some of the variables, each converted to its type."""
        values = [(self.variables.get(key, UNBOUND), type) for key, type in types.items()]
        return [leaf for value, type in values for leaf in models.flatten(value, type, self.taken)]


Outcome = dict[Hashable, Path]
Code = Callable[[], Outcome]


def fall_through(frame: Frame) -> Outcome:
    return {NEXT: Path(frame.variables)}


def attempt(code: Code) -> Outcome:
    try:
        return code()
    except Unreachable as end:
        end.emit()
        return {}


class Join:
    """The join of the paths that leave an op's regions: which results carry their variables."""

    def __init__(
        self, frame: Frame, sides: Sequence[Outcome], flags: dict[Hashable, bool | Value]
    ) -> None:
        """`flags` are those of paths that need no result to tell whether they were taken."""
        exits = dict.fromkeys(exit for side in sides for exit in side)
        self.flags = flags if len(exits) > 1 else dict.fromkeys(exits, True)
        self.kept: dict[Hashable, Variables] = {exit: {} for exit in exits}
        self.types: dict[Hashable, Types] = {exit: {} for exit in exits}
        self.mixes_types = False
        for exit in exits:
            paths = [side[exit].variables for side in sides if exit in side]
            for key in {**paths[0], **paths[-1]}:
                first, last = paths[0].get(key, UNBOUND), paths[-1].get(key, UNBOUND)
                if first is last and (len(paths) > 1 or lattice.stays_valid(first)):
                    self.kept[exit][key] = first
                else:
                    types = [type_of(path.get(key, UNBOUND)) for path in paths]
                    type = lattice.settled(frame, functools.reduce(lattice.join, types))
                    self.types[exit][key] = lattice.leaving(type)
                    self.mixes_types |= lattice.differ_in_kind(types[0], types[-1])

    def send(self, side: Outcome) -> list[Value]:
        leaves = []
        for exit, types in self.types.items():
            path = side.get(exit)
            if exit not in self.flags:
                leaves.append(models.as_flag(path is not None and path.taken))
            leaves += models.undefined(*types.values()) if path is None else path.flatten(types)
        return leaves

    def receive(self, leaves: Iterator[Value]) -> Outcome:
        outcome = {}
        for exit, types in self.types.items():
            if (taken := self.flags.get(exit)) is None:
                name_value(taken := next(leaves), exit)
            outcome[exit] = Path(self.kept[exit] | rebuild(types, leaves), taken)
        return outcome


def rebuild(types: Types, leaves: Iterator[Value]) -> Variables:
    variables = {}
    for key, type in types.items():
        own = [next(leaves) for _ in models.leaf_types(type)]
        for leaf, leaf_type in zip(own, type.leaves(), strict=True):
            name_value(leaf, key, TAG_SUFFIX if leaf_type is TAG else "")
        if isinstance(type, MaybeType):
            own[0].name = f"{own[0].name}_is_set"
        variables[key] = models.unflatten(type, iter(own))
    return variables


def name_value(value: Value, key: Hashable, suffix: str = "") -> None:
    """Name an SSA value after its variable. A key that is a tuple starts with the name."""
    if value.name is None and value.constant is None:
        first = key[0] if isinstance(key, tuple) else key
        value.name = (first.name if isinstance(first, Cell) else str(first)) + suffix


def branch(frame: Frame, condition: bool | Value, then: Code, otherwise: Code) -> Outcome:
    """Compile a two-way choice; if the condition is known, only the side that it takes."""
    if isinstance(condition, bool):
        return attempt(then if condition else otherwise)
    before = frame.variables
    blocks = Block(), Block()
    sides = []
    for block, code in zip(blocks, (then, otherwise), strict=True):
        frame.variables = dict(before)
        with inside(block):
            sides.append(attempt(code))
    if not all(sides):
        return _raise_or_continue(condition, blocks, sides)
    flags: dict[Hashable, bool | Value] = {}
    for side, other, is_then in ((sides[0], sides[1], True), (sides[1], sides[0], False)):
        if len(side) == 1 and (exit := next(iter(side))) not in other:
            flags[exit] = condition if is_then else negate(condition)
    join = Join(frame, sides, flags)
    if join.mixes_types:
        current().numbers.need_known(condition)
    for block, side in zip(blocks, sides, strict=True):
        with inside(block):
            types = [value.type for value in scf.Yield(join.send(side)).operands]
    op = scf.If(condition, types, Region([blocks[0]]), Region([blocks[1]]))
    return join.receive(iter(op.results))


def _raise_or_continue(condition: Value, blocks: Sequence[Block], sides: list[Outcome]) -> Outcome:
    """One side always raises, so the other can simply follow it."""
    raising = 1 if sides[0] else 0
    with builder.at_end(blocks[raising]):
        scf.Yield()
    scf.If(negate(condition) if raising else condition, (), Region([blocks[raising]]), Region())
    splice(blocks[1 - raising])
    return sides[1 - raising]


def splice(block: Block) -> None:
    """Move a block's ops to the insertion point."""
    for op in block:
        builder.insert(op.detach())


def proceed(frame: Frame, outcome: Outcome, code: Code, exit: Hashable = NEXT) -> Outcome:
    """Go on with `code` on one path of an outcome, and leave the others as they are."""
    if exit not in outcome:
        return outcome
    others = {key: path for key, path in outcome.items() if key != exit}
    if len(others) == 1:
        others = {key: Path(path.variables) for key, path in others.items()}
    frame.variables = outcome[exit].variables
    return branch(frame, outcome[exit].taken if others else True, code, lambda: others)


def land(frame: Frame, outcome: Outcome, jump: Hashable) -> Outcome:
    """Make this the target of a jump, and join it with the path that fell through."""
    if jump in outcome and NEXT not in outcome:
        return {NEXT if exit == jump else exit: path for exit, path in outcome.items()}
    return proceed(frame, outcome, lambda: fall_through(frame), jump)


def choose(
    frame: Frame, condition: bool | Value, then: Callable[[], Any], otherwise: Callable[[], Any]
) -> Any:
    """The value of one of two expressions, of which only the chosen one is evaluated."""
    return lattice.single(either(frame, condition, then, otherwise))


def either(
    frame: Frame, condition: bool | Value, then: Callable[[], Any], otherwise: Callable[[], Any]
) -> Any:
    """Like `choose`, but values that have no join give a `Conflict`."""
    if isinstance(condition, bool):
        return then() if condition else otherwise()

    def side(evaluate: Callable[[], Any]) -> Code:
        def code() -> Outcome:
            value = evaluate()
            return {NEXT: Path(frame.variables | {RESULT: value})}

        return code

    outcome = branch(frame, condition, side(then), side(otherwise))
    if not outcome:
        raise Unreachable
    frame.variables = outcome[NEXT].variables
    return frame.variables.pop(RESULT)


def tentatively(frame: Frame, code: Callable[[], Any]) -> Any:
    """The value of some code. If that is refused, it leaves no ops behind."""
    before, draft = dict(frame.variables), Block()
    try:
        with inside(draft):
            return code()
    except CompileError:
        frame.variables, draft = before, Block()
        raise
    finally:
        splice(draft)
