"""How a call finds a generator's method, and how a kernel makes generators."""

from __future__ import annotations

import functools
import inspect
import operator
import random
from typing import Any

import numpy as np

from pydsl.datatypes.random import RandomType, derive, make, run_function
from pydsl.datatypes.random.states import BIT_GENERATORS, CLASSES
from pydsl.errors import CompileError
from pydsl.frontend import limits, registry
from pydsl.frontend.advice import IN_A_FUNCTION
from pydsl.frontend.binding import bind_signature
from pydsl.frontend.callouts import call_python
from pydsl.frontend.context import call
from pydsl.frontend.frames import innermost
from pydsl.frontend.outside import capture, lift, no_attribute
from pydsl.frontend.registry import primitive, rule
from pydsl.frontend.values import Bound, BoxValue, active_heap, class_of
from pydsl.language.captures import MISSING
from pydsl.language.types import Bundle, Constant
from pydsl.library.random import distributions, sampling, standard  # noqa: F401
from pydsl.library.random.arguments import LEGACY, METHODS, NEW, STANDARD, method
from pydsl.library.random.streams import Stream, in_python, touch

_MAX_COPIES = 32
_PRIMITIVES = ("random", "getrandbits", "_randbelow", "randrange", "normalvariate")
"""The methods of `Random` that its others call."""


def _attribute(owner: Any, name: str) -> Any:
    stream = lift(owner)
    if (stream.cls, name) in METHODS:
        return Bound(Bound(_call_method, stream), name)
    if hasattr(stream.cls, name):
        raise CompileError(f"`{stream.cls.__name__}.{name}` is not supported", help=IN_A_FUNCTION)
    raise no_attribute(stream, name)


for _class in (Stream, *CLASSES):
    registry.fallback_attribute(_class)(_attribute)


def _has_boxes(*args: Any, **kwargs: Any) -> bool:
    return any(isinstance(value, BoxValue) for value in (*args, *kwargs.values()))


def _with_arrays(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Compile the call again, with arrays in place of the lists, which Python cannot be given."""

    def converted(value: Any) -> Any:
        return call(np.array, value) if isinstance(value, BoxValue) else value

    return call(function, *map(converted, args), **{k: converted(v) for k, v in kwargs.items()})


@primitive
def _call_method(stream: Stream, name: str, /, *args: Any, **kwargs: Any) -> Any:
    if not active_heap.get() and limits.budget.get().visits_of(innermost.get().node) > _MAX_COPIES:
        # With boxes, a long comprehension is a loop.
        raise CompileError("this draw is unrolled too many times", help="use a loop over a range")
    if stream.cls is STANDARD:
        for each in (name, *_PRIMITIVES):
            _check_original(each, capture("member", STANDARD, each))
    elif name != "shuffle" and _has_boxes(*args, **kwargs):
        return _with_arrays(_call_method, stream, name, *args, **kwargs)
    found = METHODS[stream.cls, name]
    signature, spelled = inspect.signature(found), f"{stream.cls.__name__}.{name}"
    bind_signature(signature, spelled, (stream, *args), kwargs)
    bound = signature.bind(stream, *args, **kwargs)
    bound.apply_defaults()
    return found(*bound.args, **bound.kwargs)


def _is_original(function: Any) -> bool:
    is_built_in = function is MISSING or inspect.ismethoddescriptor(function)
    return is_built_in or getattr(function, "__globals__", None) is vars(random)


def _check_original(name: str, function: Any) -> None:
    if not _is_original(function):
        raise CompileError(
            f"`Random.{name}` has been replaced, which compiled draws would not notice",
            help="replace the function of the `random` module instead",
        )


def _is_bound_method(callee: Any) -> bool:
    """Such as `np.random.rand` and `random.random`, whose generators are hidden globals."""
    if not inspect.isroutine(callee) or type(getattr(callee, "__self__", None)) not in CLASSES:
        return False
    function = getattr(callee, "__func__", MISSING)
    return not inspect.isfunction(function) or _is_original(function)


@registry.caller(_is_bound_method)
def _call_bound(callee: Any, /, *args: Any, **kwargs: Any) -> Any:
    owner = capture("attribute", callee, "__self__")
    return call(_attribute(owner, callee.__name__), *args, **kwargs)


def _hidden() -> Any:
    """The `RandomState` behind the functions of `np.random`."""
    return capture("attribute", np.random.mtrand, "_rand")


rule(np.random.ranf, np.random.sample)(
    lambda size=None: call(_attribute(_hidden(), "random"), size)
)


@rule(np.random.seed)
def _seed_hidden(seed: Any = None) -> Any:
    if _has_boxes(seed):
        return _with_arrays(np.random.seed, seed)
    return in_python(_hidden(), "seed", Constant(None), [seed], runner=run_function)


method("seed", LEGACY)(lambda self, seed=None: in_python(self, "seed", Constant(None), [seed]))


def _state_of(cls: type) -> Bundle:
    return Bundle(RandomType(cls).children())


@primitive
def _make(cls: type, maker: Any, /, *args: Any, **kwargs: Any) -> Any:
    given = [*args, *kwargs.values()]
    if _has_boxes(*given):
        return _with_arrays(_make, cls, maker, *args, **kwargs)
    if maker is np.random.default_rng and [*map(class_of, given)] == [NEW]:
        return given[0]
    for each in given:
        # The new generator goes on with this one's stream.
        if isinstance(each, Stream) and each.cls is not np.random.SeedSequence:
            touch(each.state)
    name = registry.name_of(maker)
    state = call_python(make, (maker, *args), kwargs, _state_of(cls), isolated=True, name=name)
    return Stream(cls, state)


for _class in CLASSES:
    rule(_class)(functools.partial(_make, _class, _class))
rule(np.random.default_rng)(functools.partial(_make, NEW, np.random.default_rng))


@primitive
def _derived(stream: Stream, name: str, *args: Any) -> Any:
    return Stream(stream.cls, in_python(stream, name, _state_of(stream.cls), args, runner=derive))


def _spawn(stream: Any, count: Any) -> Any:
    """Children are numbered in turn, so it makes no difference how many are asked for at once."""
    return [_derived(stream, "spawn", 1) for _ in range(count)]


method("spawn", NEW, np.random.SeedSequence, *BIT_GENERATORS)(
    lambda self, n_children: call(_spawn, self, n_children)
)
method("jumped", *(cls for cls in BIT_GENERATORS if hasattr(cls, "jumped")))(
    lambda self, jumps=1: _derived(self, "jumped", jumps)
)
rule(operator.truth, bool, when=lambda value: isinstance(value, Stream))(lambda _: True)
registry.modules.add(random.__name__)
