"""Calls a program of objects, and describes all that each call leaves behind."""

import contextlib

import numpy as np
from reference import Unspecified, bounded_reference

import pydsl
from pydsl.errors import InternalError
from support.comparison import Call
from support.object_graphs import graph_of


def _by_value(leaf):
    """A number that is returned may have the joined type of its paths."""
    return repr(float(leaf) if isinstance(leaf, int | np.integer | np.floating) else leaf)


def states(function, scope, program):
    """The outcome, the arguments, and the globals, which carry over to the next call."""
    for call in program.calls:
        arguments = eval(call, scope, {})
        outcome, _ = Call.of(function, *arguments, unless=(pydsl.CompileError, InternalError))
        spell = _by_value if program.has_unions else repr
        drawn = str(scope["rng"].bit_generator.state) if "rng" in scope else None
        yield graph_of(
            outcome, arguments, scope.get("shared"), drawn, arrays_by_place=True, spell=spell
        )


def expected_states(program):
    """Python's, up to the first call that it does not specify."""
    found = []
    with contextlib.suppress(Unspecified):
        plain = bounded_reference(program.source)
        found.extend(states(plain, plain.__globals__, program))
    return found
