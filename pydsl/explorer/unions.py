"""Notes on variables whose type a loop has to keep track of as it runs."""

from __future__ import annotations

from collections.abc import Iterator

from dialects import scf
from ir.builtin import Module
from pydsl.explorer.notes import Note
from pydsl.frontend.flow import TAG_SUFFIX

_SENTENCE = (
    "the type of `{}` depends on the path taken, so each pass keeps track of it: "
    "give it one type before the loop and inside it, as with `np.float32(0)` or `int(...)`"
)


def notes_on_unions(module: Module) -> Iterator[Note]:
    # Peeled iterations come first, so the last loop of a place is the one that matters.
    loops = {op.location: op for op in module.walk() if isinstance(op, scf.For | scf.While)}
    for location, loop in loops.items():
        for name in (value.name or "" for value in loop.regions[0].entry.arguments):
            if name.endswith(TAG_SUFFIX):
                yield Note(
                    location, "union", _SENTENCE.format(name.removesuffix(TAG_SUFFIX)), "cost"
                )
