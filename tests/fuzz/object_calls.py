"""Calls a program of objects, and describes all that each call leaves behind."""

import contextlib

from reference import Unspecified, bounded_reference

import pydsl
from pydsl.errors import InternalError
from support.comparison import Call
from support.object_graphs import graph_of


def states(function, scope, calls):
    """The outcome, the arguments and the global `shared`, which carries over to the next call."""
    for call in calls:
        arguments = eval(call, scope, {})
        outcome, _ = Call.of(function, *arguments, unless=(pydsl.CompileError, InternalError))
        yield graph_of(outcome, arguments, scope.get("shared"), arrays_by_place=True)


def expected_states(program):
    """Python's, up to the first call that it does not specify."""
    found = []
    with contextlib.suppress(Unspecified):
        plain = bounded_reference(program.source)
        found.extend(states(plain, plain.__globals__, program.calls))
    return found
