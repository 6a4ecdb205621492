"""Predictive commoning: a loop carries what it stores for the next iteration to load."""

from __future__ import annotations

from collections.abc import Iterator

from dialects import arith, memref, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.effects import summarize
from dialects.analysis.linear_forms import Form, LinearForms, build_form
from dialects.scf.builders import flatten
from dialects.scf.editing import add_carried
from dialects.transforms.loops.hoist_loads import load_before
from ir import builder
from ir.core import Block, Value
from ir.types import FloatType, IntegerType


def recurrences(loop: scf.For, aliases: Aliases) -> Iterator[tuple[memref.Store, memref.Load]]:
    """Each store that is the only write to its array, with a load that gets its value next."""
    forms, body = LinearForms(), list(loop.body.entry)
    for store in body if arith.constant_int(loop.step) == 1 else ():
        if not isinstance(store, memref.Store) or loop.contains(store.memref):
            continue
        earlier = _subscripts_at(store, loop, forms, Form.of(loop.variable) - 1)
        if earlier in (None, [*map(forms.form, store.indices)]):
            continue
        for load in (op for op in body if isinstance(op, memref.Load)):
            is_next = load.memref is store.memref and [*map(forms.form, load.indices)] == earlier
            if is_next and _is_only_write(store, loop, aliases):
                yield store, load


def carry(loop: scf.For, store: memref.Store, load: memref.Load) -> None:
    forms = LinearForms()
    subscripts = _subscripts_at(store, loop, forms, forms.form(loop.lower) - 1)
    with builder.before(loop):
        indices = flatten(map(build_form, subscripts or ()))
    initial, _ = load_before(loop, store.memref, indices)

    def through(_: Block, value: Value) -> Value:
        load.replace([value])
        return store.value

    add_carried(loop, initial, through)


def _subscripts_at(
    store: memref.Store, loop: scf.For, forms: LinearForms, iteration: Form
) -> list[Form] | None:
    """None unless each is linear in the loop's variable, and in nothing else that varies."""
    found = []
    for position in store.indices:
        line = forms.form(position).split(loop.variable)
        if line is None or line[0].constant is None or any(map(loop.contains, line[1].atoms)):
            return None
        found.append(line[0] * iteration + line[1])
    return found


def _is_only_write(store: memref.Store, loop: scf.For, aliases: Aliases) -> bool:
    others = summarize([op for op in loop.body.entry if op is not store], aliases)
    if others.is_unknown or aliases.may_overlap_itself(store.memref):
        return False
    is_number = isinstance(store.value.type, IntegerType | FloatType)
    return is_number and not any(aliases.may_conflict(store.memref, b) for b in others.writes)
