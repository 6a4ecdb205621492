"""Notes on whether LLVM vectorised the loops that our passes left scalar."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from pydsl.explorer.llvm_remarks import vectorizer_remarks
from pydsl.explorer.notes import Note
from pydsl.explorer.origins import Origins, ScalarLoop

_VECTORIZED = re.compile(r"vectorized loop \(vectorization width: ([^,)]+)")
_BLOCK_CALL = re.compile(r"call void @llvm\.(memset|memcpy|memmove)\.")
_OBSTACLE = "loop not vectorized: "
_UNCOUNTED = "how often it runs is not known when it starts"

_REASONS = {
    # A part of LLVM's message, and its meaning. Of several, the first here is the most telling.
    "unsafe dependent memory": "an iteration may use an element that another writes",
    "call instruction": "it calls a function that has no vector form",
    "library call": "it calls a function that has no vector form",
    "early exit": "a check in it may stop it part of the way",
    "could not determine number of loop iterations": _UNCOUNTED,
    "reorder floating-point": "that would reorder floating-point arithmetic (see `fastmath=True`)",
    "identified as reduction": "each iteration needs a value from the one before",
    "cannot identify array bounds": "it indexes memory in no regular way",
    "reorder memory operations": "its arrays may overlap",
    "control flow": "its branches are too involved",
    "not beneficial": "LLVM expects no gain from it",
}


def notes_on_scalar_loops(
    origins: Origins, unoptimized: str, optimized: Iterable[tuple[str, int]]
) -> Iterator[Note]:
    """`optimized` has each line of the IR after LLVM's passes, with the number of its origin."""
    messages_of: dict[ScalarLoop, list[str]] = {}
    calls = [(number, line) for line, number in optimized if _BLOCK_CALL.search(line)]
    for number, message in [*vectorizer_remarks(unoptimized), *calls]:
        if (loop := origins[number].loop) and "explicitly disabled" not in message:
            messages_of.setdefault(loop, []).append(message)
    largest = {loop.location: loop for loop in sorted(messages_of, key=lambda loop: loop.size)}
    for loop in largest.values():
        yield _verdict(loop, messages_of[loop])


def _verdict(loop: ScalarLoop, messages: list[str]) -> Note:
    location, text = loop.location, "\n".join(messages)
    if found := _VECTORIZED.search(text):
        return Note(location, "vector", f"vectorised, {found[1]} elements at a time", "gain")
    if all(map(_BLOCK_CALL.search, messages)) and (found := _BLOCK_CALL.search(text)):
        return Note(location, "vector", f"done by a call of `{found[1]}`", "gain")
    reasons = [] if loop.is_counted else [_UNCOUNTED]
    reasons += [reason for sign, reason in _REASONS.items() if sign in text.lower()]
    reasons += [f'LLVM says "{m.removeprefix(_OBSTACLE)}"' for m in messages if _OBSTACLE in m]
    return Note(location, "vector", ": ".join(["not vectorised", *reasons[:1]]), "cost")
