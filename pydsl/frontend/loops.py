"""Loops, and the fixpoint of the types that they carry.

A loop is compiled with a guess at those types. If its body gives back wider ones, the guess is
widened and compilation goes on regardless; only the outermost loop then starts again. So a nest
takes a few passes however deep it is.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from dialects import arith, scf, ub
from dialects.py.attributes import PARALLEL
from ir.core import Block, Region, Value
from ir.support.deep import deep
from ir.types import i64, index
from pydsl.errors import CompileError
from pydsl.frontend import facts, flow, lattice, models
from pydsl.frontend.context import constant, current, inside, pure
from pydsl.frontend.facts import Bounded
from pydsl.frontend.flow import NEXT, Code, Outcome, Path, Types
from pydsl.frontend.frames import Frame
from pydsl.frontend.iterables import MAX_UNROLL, Counted, Generated, iterate
from pydsl.frontend.lattice import SAME
from pydsl.frontend.members import unite
from pydsl.frontend.numbers import truth
from pydsl.frontend.unions.model import carrier_from_members
from pydsl.frontend.values import UNBOUND, Conflict, Number, type_of
from pydsl.language.types import ANY, BOOL, INT, Type
from pydsl.language.unions import UnionType, VariantType

Body = Callable[[Any], Outcome]
# Each pass widens some type, and a chain of variables that feed one another takes one for each.
MAX_PASSES = 200


class LoopSyntax(NamedTuple):
    """What the syntax says of a loop."""

    site: Hashable
    carried: Sequence[Hashable]
    """The variables that the body may assign, and that a later pass or later code may read."""
    may_jump_out: bool
    name: str | None = None


def for_each(frame: Frame, loop: LoopSyntax, iterable: Any, body: Body) -> Outcome:
    """Run `body` on each item. Any path of its outcome but NEXT leaves the loop."""
    items = iterate(iterable)
    if isinstance(items, Generated):
        outcome: Outcome = items.run(frame, loop, body)
        return outcome
    if not isinstance(items, Counted):
        if len(items) > MAX_UNROLL:
            raise CompileError(
                f"a loop over a tuple is unrolled, and this has more than {MAX_UNROLL:,} items",
                help="loop over an array instead",
            )
        return _unroll(frame, items, 0, body)
    if not loop.may_jump_out:
        return _fixpoint(frame, lambda: _counted(frame, loop, items, body))
    if items.mark is not None:
        name = "a `prange`" if items.mark == PARALLEL else "an `affine_range`"
        raise CompileError(
            f"{name} loop cannot be left by `break` or `return`", help="use `range` here"
        )
    return _counted_with_jumps(frame, loop, items, body)


def hidden_key(frame: Frame, name: str, loop: LoopSyntax) -> Hashable:
    """For a variable of the compiler's. Recursion in the library can nest a loop in itself."""
    keys = ((name, loop.site, depth) for depth in itertools.count())
    return next(key for key in keys if key not in frame.variables)


def while_true(
    frame: Frame, loop: LoopSyntax, test: Callable[[], bool | Value], body: Code
) -> Outcome:
    """Run `body` for as long as `test` holds."""
    done = ("done", loop.site)

    def step() -> Outcome:
        return flow.branch(frame, test(), body, lambda: {done: Path(frame.variables)})

    outcome = _fixpoint(frame, lambda: _repeated(frame, loop, step))
    return flow.land(frame, outcome, done)


@deep
def _unroll(frame: Frame, items: Sequence[Any], start: int, body: Body) -> Outcome:
    outer = frame.unrolled
    for position in range(start, len(items)):
        frame.unrolled = (*outer, position)
        try:
            outcome = flow.attempt(lambda: body(items[position]))  # noqa: B023
        finally:
            frame.unrolled = outer
        if list(outcome) != [NEXT]:
            return flow.proceed(frame, outcome, lambda: _unroll(frame, items, position + 1, body))  # noqa: B023
        frame.variables = outcome[NEXT].variables
    return flow.fall_through(frame)


def _fixpoint(frame: Frame, build: Code) -> Outcome:
    """Rebuild the outermost loop until no loop of the nest has guessed a type wrong."""
    if frame.guesses is not None:
        return build()
    entry, frame.guesses = frame.variables, {}
    try:
        for _ in range(MAX_PASSES):
            frame.variables, frame.guessed_wrong = dict(entry), False
            try:
                with inside(Block()) as draft:
                    outcome = build()
            except CompileError:
                if not frame.guessed_wrong:
                    raise
            if not frame.guessed_wrong:
                flow.splice(draft)
                return outcome
    finally:
        frame.guesses = None
    raise CompileError("the types of this loop's variables do not converge")


class _Carried:
    """The variables that one loop carries, at their guessed types."""

    def __init__(self, frame: Frame, loop: LoopSyntax) -> None:
        assert frame.guesses is not None
        self.frame = frame
        self.entry = frame.variables
        self.guess = frame.guesses.setdefault((loop.site, frame.unrolled), {})
        self.keys = loop.carried
        self.types = self._guessed()
        self.is_right = True
        self.initial = Path(self.entry).flatten(self.types)

    def _guessed(self) -> Types:
        types = {}
        for key in self.keys:
            type = type_of(self.entry.get(key, UNBOUND))
            if key in self.guess:
                type = lattice.join(self.guess[key], type)
            types[key] = lattice.map_extents(self._widen(type), lambda e: ANY if e is SAME else e)
        return types

    def _widen(self, type: Type) -> Type:
        return lattice.widen(lattice.settled(self.frame, type))

    def enter(self, leaves: Sequence[Value]) -> None:
        self.frame.variables = self.entry | flow.rebuild(self.types, iter(leaves))

    def repeat(self, path: Path | None) -> list[Value]:
        """The leaves for the next pass, if the guess can hold the variables on this path."""
        if path is None:
            return models.undefined(*self.types.values())
        for key, type in self.types.items():
            found = type_of(path.variables.get(key, UNBOUND))
            wider = self._widen(lattice.join(type, found))
            if wider != type:
                if isinstance(wider, Conflict) and wider is not found:
                    wider = dataclasses.replace(wider, in_loop=True)
                if isinstance(wider, UnionType) and key not in self.guess:
                    # The first guess may have been a whole class where one constant will do.
                    others = [member for member in wider.members if member != type]
                    wider = others[0] if len(others) == 1 else unite(others) or wider
                self.guess[key] = _for_next_attempt(wider)
                self.is_right, self.frame.guessed_wrong = False, True
        return path.flatten(self.types) if self.is_right else models.undefined(*self.types.values())

    def leave(self, op: scf.For, yielded: Sequence[Value]) -> None:
        """Go on after the loop. A tag that every pass sets alike only says whether any has run."""
        results: list[Value] = list(op.results)
        position = 0
        for type in self.types.values():
            count = len(type.leaves())
            for at in range(position + 1, position + count) if isinstance(type, UnionType) else ():
                if (known := arith.constant_value(yielded[at])) is not None:
                    has_run = (Bounded(op.operands[0]) < op.operands[1]).value
                    last = constant(known, yielded[at].type)
                    results[at] = pure(arith.Select(has_run, last, self.initial[at]))
                elif yielded[at].constant is ub.POISON:
                    results[at] = self.initial[at]
            if isinstance(type, UnionType) and type.is_derived and not type.is_lossless:
                # The loop then need not convert each number that it keeps.
                results[position] = carrier_from_members(type, results[position : position + count])
            position += count
        self.enter(results)

    def corrected(self, outcome: Outcome) -> Outcome:
        """After a wrong guess the IR is discarded, but what follows should see the better types."""
        if self.is_right:
            return outcome
        types = self._guessed()
        better = flow.rebuild(types, iter(models.undefined(*types.values())))
        for exit, path in outcome.items():
            if exit == NEXT or exit[0] == "done":  # type: ignore[index]
                path.variables.update(better)
        return outcome


def _for_next_attempt(type: Type) -> Type:
    """That attempt has other values for the extents, and takes them from before the loop.

    An array of a variant may have none there, so it keeps those of the function's own block.
    """
    outermost = next(iter(current().open_blocks)) if isinstance(type, VariantType) else None
    return lattice.map_extents(
        type, lambda e: SAME if isinstance(e, Value) and e.block is not outermost else e
    )


def _counted(frame: Frame, loop: LoopSyntax, items: Counted, body: Body) -> Outcome:
    carried = _Carried(frame, loop)
    block = Block([index, *(value.type for value in carried.initial)])
    counter = block.arguments[0]
    counter.name = loop.name
    least, greatest = facts.bounds(items.start)[0], facts.bounds(items.stop)[1] - 1
    facts.set_bounds(counter, least, max(least, greatest))
    with inside(block):
        carried.enter(block.arguments[1:])
        outcome = flow.attempt(lambda: body(items.item(counter)))
        yielded = scf.Yield(carried.repeat(outcome.get(NEXT))).operands
    start, stop, step = map(facts.index_value, (items.start, items.stop, 1))
    op = scf.For(start, stop, step, carried.initial, body=Region([block]))
    if items.mark is not None:
        op.set_attribute(items.mark, items.mark_value)
    carried.leave(op, yielded)
    return carried.corrected(flow.fall_through(frame))


def _repeated(frame: Frame, loop: LoopSyntax, step: Code) -> Outcome:
    """An `scf.while` that runs `step` until it ends by another path than NEXT."""
    carried = _Carried(frame, loop)
    before = Block(value.type for value in carried.initial)
    with inside(before):
        carried.enter(before.arguments)
        outcome = flow.attempt(step)
        again = outcome.pop(NEXT, None)
        leaves = carried.repeat(again)
    join = flow.Join(frame, [outcome], {})
    with inside(before):
        passed = [*leaves, *join.send(outcome)]
        scf.Condition(models.as_flag(again is not None and again.taken), passed)
    types = [value.type for value in passed]
    after = Block(types)
    with inside(after):
        scf.Yield(after.arguments[: len(leaves)])
    op = scf.While(carried.initial, types, Region([before]), Region([after]))
    return carried.corrected(join.receive(iter(op.results[len(leaves) :])))


def _counted_with_jumps(frame: Frame, loop: LoopSyntax, items: Counted, body: Body) -> Outcome:
    key = hidden_key(frame, loop.name or "counter", loop)
    frame.variables[key] = facts.as_int(items.start)
    stop = facts.recast(facts.index_value(items.stop))
    least, greatest = facts.bounds(items.start)
    greatest = max(greatest, facts.bounds(items.stop)[1])

    def test() -> bool | Value:
        counter = facts.set_bounds(frame.variables[key].value, least, greatest)
        return truth(Number(pure(arith.CmpI("slt", counter, stop)), BOOL))

    def step() -> Outcome:
        counter = frame.variables[key].value
        frame.variables[key] = Number(pure(arith.AddI(counter, constant(1, i64))), INT)
        return body(items.item(facts.recast(counter)))

    outcome = while_true(frame, loop._replace(carried=[key, *loop.carried]), test, step)
    for path in outcome.values():
        path.variables.pop(key, None)
    return outcome
