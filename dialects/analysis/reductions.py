"""Reduction recognition: which loop-carried values can be computed in pieces and then combined."""

from __future__ import annotations

import builtins
from typing import NamedTuple

from dialects import arith, complex, py, scf, ub
from dialects.analysis.chains import IDENTITIES, Kind, Order, UseChain, sources_of
from dialects.analysis.conditions import alternatives
from dialects.analysis.invariance import backward_slice
from ir import builder
from ir.analysis.effects import only_reads
from ir.core import Op, Value
from ir.types import ComplexType, FloatType, IndexType, IntegerType, i1


class LoopReduction(NamedTuple):
    """How to compute a value in pieces, whose iterations may be any."""

    kind: Kind
    is_checked: bool = False
    """Whether it raises on overflow."""

    def start(self, initial: Value) -> Value:
        """Build what each piece starts from, given what the whole loop starts from."""
        if isinstance(self.kind, Order) or self.kind not in IDENTITIES:
            return initial
        if isinstance(initial.type, ComplexType):
            return complex.constant(builtins.complex(IDENTITIES[self.kind], -0.0), initial.type)
        return arith.constant(IDENTITIES[self.kind], initial.type)

    def combine(self, partial: Value, piece: Value) -> Value:
        """Build the combination of the pieces so far with the next one."""
        if isinstance(self.kind, Order):
            return arith.Select(self.kind.prefers(partial, piece), piece, partial).result
        if self.is_checked:
            py.CheckOverflow.of_operation(self.kind.name, partial, piece)
        return builder.insert(self.kind.create([partial, piece], [partial.type])).result


class LastValue(NamedTuple):
    """A value that iterations only replace. Of consecutive pieces, the last that does so counts."""

    chain: UseChain
    leader: tuple[int, Order] | None = None
    """For an arg-reduction: the position of the extremum with which it is replaced."""


def reduction_of(loop: scf.For, position: int) -> LoopReduction | None:
    """A value that can be computed alone, and in any order."""
    chain = _chain(loop, position)
    return _as_reduction(chain, loop) if chain and not _others_chosen(chain, loop) else None


def exact_reductions(loop: scf.For, checked: bool = False) -> dict[Value, LoopReduction]:
    """The carried integers that are the same in any order. Unless `checked`, they cannot raise."""
    found = {
        value: reduction_of(loop, position)
        for position, value in enumerate(loop.carried)
        if isinstance(value.type, IntegerType | IndexType)
    }
    return {
        value: each for value, each in found.items() if each and (checked or not each.is_checked)
    }


def classify_carried(loop: scf.For, is_vouched: bool) -> list[LoopReduction | LastValue | None]:
    """How to compute each carried value in consecutive pieces, if that can be done.

    With `is_vouched`, a value that is replaced is taken to be read only by the same iteration.
    """
    chains = [_chain(loop, position) for position in range(len(loop.carried))]
    found = [
        _classify(loop, position, chain, is_vouched) if chain else None
        for position, chain in enumerate(chains)
    ]
    for position, (chain, each) in enumerate(zip(chains, found, strict=True)):
        if chain and isinstance(each, LoopReduction) and isinstance(each.kind, Order):
            others = _others_chosen(chain, loop)
            for place, follower in enumerate(found):
                if isinstance(follower, LastValue) and _in_step(loop, chain, follower.chain):
                    found[place] = follower._replace(leader=(position, each.kind))
                    others -= follower.chain.values.keys()
            found[position] = None if others else each
    return found


def _chain(loop: scf.For, position: int, updates: bool = True) -> UseChain | None:
    carried, end = loop.carried[position], loop.body.entry.last
    if not isinstance(carried.type, IntegerType | IndexType | FloatType | ComplexType):
        return None
    others = [value for place, value in enumerate(loop.yielded) if place != position]
    chain = UseChain([carried], lambda op, _: op is end, updates)
    chain.reads += [loop] * (not chain.values.keys().isdisjoint(others))
    # A handler outside the loop reads it, through a slot.
    chain.reads += [loop] * any(_is_from_slot(v) and not loop.contains(v) for v in chain.values)
    if (last := loop.yielded[position]) not in chain.values:
        chain.overwrites.append(last)
    return chain


def _is_from_slot(value: Value) -> bool:
    return isinstance(value.owner, py.Exchange)


def _as_reduction(chain: UseChain, loop: scf.For) -> LoopReduction | None:
    choices, kind = chain.choices(loop), chain.kind
    if kind is None or chain.reads or chain.overwrites:
        return None
    # A piece passes a comparison more often than the whole loop would.
    if choices is None or not all(map(only_reads, choices)):
        return None
    return LoopReduction(kind, chain.is_checked)


def _classify(
    loop: scf.For, position: int, chain: UseChain, is_vouched: bool
) -> LoopReduction | LastValue | None:
    if reduction := _as_reduction(chain, loop):
        return reduction
    plain = _chain(loop, position, updates=False)
    if plain is None or (plain.reads and not is_vouched):
        return None
    choices = [value.owner for value in plain.values if alternatives(value)]
    conditions = [op.operands[0] for op in choices if isinstance(op, Op)]
    if plain.values.keys().isdisjoint(backward_slice([*plain.overwrites, *conditions], loop)):
        return LastValue(plain)
    # This is how a variable that may be unbound notes that it is bound.
    is_flag = chain.kind is arith.OrI and loop.carried[position].type is i1
    return LoopReduction(arith.OrI) if is_flag and not chain.overwrites else None


def _others_chosen(chain: UseChain, loop: scf.For) -> set[Value]:
    """The values besides an extremum that change when it does."""
    results = (value for op in chain.choices(loop) or () for value in op.results)
    return {value for value in results if value not in chain.values}


def _in_step(loop: scf.For, leader: UseChain, follower: UseChain) -> bool:
    """Whether two variables are replaced on exactly the same paths."""
    starts = tuple(next(iter(chain.values)) for chain in (leader, follower))
    pending = [tuple(loop.yielded[start.index - 1] for start in starts)]
    for first, second in pending:
        if ub.POISON in (first.constant, second.constant) or (first, second) == starts:
            continue
        if (first in leader.values) != (second in follower.values):
            return False
        if first in leader.values:
            if _control(first) is not _control(second) or first in starts:
                return False
            pairs = zip(sources_of(first), sources_of(second), strict=True)
            pending += [pair for pair in pairs if pair not in pending]
    return True


def _control(value: Value) -> object:
    """What decides which of its sources a value is."""
    owner = value.owner
    return owner.operands[0] if alternatives(value) and isinstance(owner, Op) else owner
