"""Which run-time checks are left, where, and why."""

from __future__ import annotations

import enum
import re
import textwrap
from collections.abc import Iterator

from dialects import cf, memref, py, scf, vector
from dialects.py.attributes import FORK
from ir.core import BlockArgument, Op, Value
from ir.location import FileLocation
from pydsl.explorer.notes import Note, Tone, listed
from pydsl.explorer.origins import is_cold, loops_around

CheckKey = tuple[FileLocation, str]
"""A place, and what is checked there: `bounds`, `overflow` or an exception and its message."""

_ARITHMETICAL = ("bounds", "overflow")
_MAX_MESSAGE = 40


class _Fate(enum.IntEnum):
    """From best to worst. Of several copies of a check, the worst is the one to report."""

    REMOVED = enum.auto()
    HOISTED = enum.auto()
    OUTSIDE_LOOPS = enum.auto()
    IN_OUTER_LOOP = enum.auto()
    IN_LOOP = enum.auto()


_WORDS: dict[_Fate, tuple[str, Tone]] = {
    _Fate.REMOVED: ("no {} needed", "gain"),
    _Fate.HOISTED: ("{} moved before the loop (a checked copy is the fallback)", "gain"),
    _Fate.OUTSIDE_LOOPS: ("{}, outside any loop", "plain"),
    _Fate.IN_OUTER_LOOP: ("{} in an outer loop only", "plain"),
    _Fate.IN_LOOP: ("{} in the loop", "cost"),
}


def checks_in(module: Op) -> Iterator[tuple[CheckKey, Op]]:
    for op in module.walk():
        if (kind := _kind(op)) and (place := op.location.find_file()):
            yield (place, kind), op


def _kind(op: Op) -> str | None:
    match op:
        case py.CheckIndex():
            return "bounds"
        case py.CheckOverflow():
            return "overflow"
        case py.RaiseUnless():
            text = " ".join(item for item in op.arguments if isinstance(item, str))
            shown = re.sub(r"\{\d[^{}]*\}", "…", text) if op.values else text.format()
            return _exception(op.exception, shown)
        case cf.Assert():
            return _exception("AssertionError", op.message)
    return None


def _exception(name: str, message: str) -> str:
    printable = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message)
    brief = textwrap.shorten(printable.replace("`", "'"), _MAX_MESSAGE, placeholder="…")
    return f'{name} ("{brief}")' if brief else name


def notes_on_checks(inserted: list[CheckKey], module: Op) -> Iterator[Note]:
    """Compare the checks that there were at first with those in the optimised module."""
    fates = dict.fromkeys(inserted, (_Fate.REMOVED, ""))
    for check, op in checks_in(module):
        fate = _fate(op)
        fates[check] = max(fate, fates.get(check, fate))
    kinds: dict[tuple[FileLocation, _Fate, str], list[str]] = {}
    for (place, kind), fate in fates.items():
        # Library code guards against much that the user never thought of.
        if fate[0] is not _Fate.REMOVED or kind in _ARITHMETICAL:
            kinds.setdefault((place, *fate), []).append(kind)
    for (place, outcome, reason), names in kinds.items():
        template, tone = _WORDS[outcome]
        sentence = template.format(_spelled(names)) + (f", since {reason}" if reason else "")
        yield Note(place, "checks", sentence, tone)


def _spelled(kinds: list[str]) -> str:
    noun = "check" if len(kinds) == 1 else "checks"
    is_arithmetical = set(kinds).issubset(_ARITHMETICAL)
    return f"{listed(kinds)} {noun}" if is_arithmetical else f"{noun} for {listed(kinds)}"


def _fate(check: Op) -> tuple[_Fate, str]:
    loops = loops_around(check)
    if not loops:
        return _Fate.OUTSIDE_LOOPS, ""
    if is_cold(check):
        return _Fate.HOISTED, ""
    if any(op is not loops[0] and _repeats(op) for op in loops[0].walk()):
        return _Fate.IN_OUTER_LOOP, ""
    return _Fate.IN_LOOP, _reason(check, loops[0])


def _repeats(op: Op) -> bool:
    return isinstance(op, scf.For | scf.While) or FORK in op.attributes


def _reason(check: Op, loop: Op) -> str:
    """What the checked value depends on, that no test before the loop could know."""
    kind = _kind(check)
    inputs = check.operands if kind in _ARITHMETICAL else check.operands[:1]
    if all(value.constant is not None for value in inputs):
        return ""  # a plain `raise`, on some path
    subject = "the index" if kind == "bounds" else "it"
    carried = None
    for value in _sources(list(inputs), loop):
        if isinstance(value.owner, memref.Load | vector.Load | vector.MaskedLoad | vector.Gather):
            return f"{subject} depends on an array's contents"
        is_counter = isinstance(loop, scf.For) and value is loop.variable
        if isinstance(value, BlockArgument) and not is_counter:
            carried = carried or value
    if carried is not None:
        name = f"`{carried.name}`" if carried.name else "a value"
        return f"{subject} depends on {name} from the iteration before"
    return "no test before the loop was found to cover it"


def _sources(pending: list[Value], loop: Op) -> Iterator[Value]:
    """These values and all that they are computed from, as far as that is inside the loop."""
    seen = set()
    while pending:
        value = pending.pop()
        if value in seen or not loop.contains(value):
            continue
        seen.add(value)
        yield value
        if isinstance(value.owner, Op):
            pending += [operand for op in value.owner.walk() for operand in op.operands]
