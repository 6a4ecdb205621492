"""The rules that say what calling an object, or reading an attribute, compiles to.

Rules are found by object, never by spelling. Syntax maps to the `operator` module: `a + b` is a
call of `operator.add`, `a += b` of `operator.iadd` (and failing that, of `operator.add`),
`a[i]` of `operator.getitem`, a condition of `operator.truth`, and `for` of `iter`.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pydsl import lazy
from pydsl.frontend.values import Bound

F = TypeVar("F", bound=Callable[..., Any])


class Rule(NamedTuple):
    function: Callable[..., Any]
    when: Callable[..., bool] | None
    is_dsl: bool
    """Whether the function is compiled in place of the call, rather than run."""


rules: dict[Any, list[Rule]] = {}
wrappers: dict[Any, Callable[..., Any]] = {}
foldables: set[Any] = set()
routines: set[Any] = set()
never_inlined: set[Any] = set()
recursives: set[Any] = set()
shared_functions: dict[Any, bool] = {}
"""Those that are `outlined`, and whether each is cold."""
foreign_names: dict[Any, Callable[..., str]] = {}
exact: set[Any] = set()
handing_on: set[Any] = set()
taking_as_given: set[Any] = set()
adapters: list[Callable[..., Any]] = []
"""Each may compile a call with other arguments in place of some boxes."""
interceptors: list[Callable[..., Any]] = []
"""Each is offered every call, for values that the rules must not see."""
shortcuts: list[Callable[..., Any]] = []
attributes: dict[tuple[type, str], Callable[[Any], Any]] = {}
fallback_attributes: dict[type, Callable[[Any, str], Any]] = {}
attribute_readers: list[Callable[[Any, str], Any]] = []
"""In a translation with boxes, each is asked first for an attribute of any value."""
constructors: dict[type, Callable[..., Any]] = {}
"""The rule for calling any subclass of a class. It is given the subclass first."""
callers: list[tuple[Callable[[Any], bool], Callable[..., Any]]] = []
"""Tests of objects that have no rules of their own, each with the primitive that calls them."""
modules: set[str] = set()
"""Standard modules whose methods have rules, so that their Python code is never compiled."""
wrapping: set[str] = set()
"""Modules of the library whose NumPy arithmetic is their own, so that `np.errstate` ignores it."""
variadics: dict[Any, Any] = {}
"""For `function(*items)` with a run-time number of items: a function that takes them as one."""
index_classes: set[type] = set()
"""Classes other than numbers whose instances index an array, through `operator.index`."""


_unloaded = list(lazy.LATE_RULES)


def _registrar(targets: tuple[Any, ...], when: Any, is_dsl: bool) -> Callable[[F], F]:
    def register(function: F) -> F:
        for target in targets:
            rules.setdefault(target, []).insert(0, Rule(function, when, is_dsl))
        return function

    return register


def rule(*targets: Any, when: Callable[..., bool] | None = None) -> Callable[[F], F]:
    """Run this function on the compile-time values of the arguments, to emit a call's ops.

    Later rules are tried first. One is passed over if `when`, given the positional arguments,
    is false, or if it returns `NotImplemented`.
    """
    return _registrar(targets, when, is_dsl=False)


def implements(*targets: Any, when: Callable[..., bool] | None = None) -> Callable[[F], F]:
    """Compile this function wherever a kernel calls one of `targets`. It stays plain Python."""
    return _registrar(targets, when, is_dsl=True)


def around(*targets: Any) -> Callable[[F], F]:
    """Run this function in place of the targets' rules, which its last argument applies.

    The others are the target, and the call's positional and keyword arguments.
    """

    def register(function: F) -> F:
        wrappers.update(dict.fromkeys(targets, function))
        return function

    return register


def primitive(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a rule that the DSL can call directly. There its values look like NumPy's own."""
    return rule(function)(function)


def caller(accepts: Callable[[Any], bool]) -> Callable[[F], F]:
    """Make the rule for calling any object that passes a test. It is given the object first."""

    def register(function: F) -> F:
        callers.append((accepts, primitive(function)))
        return function

    return register


def routine(function: F) -> F:
    """Compile a function of the library once for each signature, instead of at every call.

    It runs without checks, so it must raise nothing, and its run-time indices must be in bounds
    and not negative.
    """
    routines.add(function)
    return function


def large_routine(function: F) -> F:
    """A `routine` that not even LLVM copies to its many callers."""
    never_inlined.add(function)
    return routine(function)


def recursive(function: F) -> F:
    """Let a function of the library follow a recursive structure, as a user's would: by calls."""
    recursives.add(function)
    return function


def outlined(function: F, is_cold: bool = False) -> F:
    """Like `routine`, but with the caller's checks, so that it may raise or run a user's code.

    Its own loops have no polls, so the size of a box must bound them. If cold, it is never inlined.
    """
    shared_functions[function] = is_cold
    return function


def foreign(name: Callable[..., str]) -> Callable[[F], F]:
    """Make a routine the stand-in for a C function of `pydsl.runtime.foreign`.

    `name` is given the types of the arguments. Arrays must be contiguous and aligned.
    """

    def register(function: F) -> F:
        foreign_names[function] = name
        return routine(function)

    return register


def keeps_classes(function: F) -> F:
    """Join this function's numbers into unions, as a user's are.

    That is for those that stand for Python's own code, or whose loops run a user's generator. The
    rest of the library computes in the dtypes that NumPy would, so it takes the common type.
    """
    exact.add(function)
    return function


def is_exact(function: Any) -> bool:
    """Whether a function of the library `keeps_classes`, as all methods of datatypes do."""
    return function in exact or function.__module__.startswith("pydsl.datatypes.")


def takes_as_given(*functions: Any) -> None:
    """Give these functions optionals, variants and unions as they are, to store or to hand on."""
    taking_as_given.update(functions)


def hands_on(*functions: Any) -> None:
    """Give these functions unions as they are: their rules use numbers only through other calls.

    Any other function is compiled once for each member of a union, unless it has a `shortcut`.
    """
    handing_on.update(functions)


def shortcut(function: F) -> F:
    """Make a rule for calls on unions, which spares the branch where the class does not matter.

    It is given the function, its arguments and keywords, and the unions among them.
    """
    shortcuts.append(function)
    return function


def foldable(*functions: Any) -> None:
    """Let CPython itself run these pure functions when all arguments are known at compile time."""
    foldables.update(functions)


def attribute(cls: type, *names: str) -> Callable[[F], F]:
    """Say what an attribute of a value is. `cls` is the value's class while compiling."""

    def register(getter: F) -> F:
        attributes.update({(cls, name): getter for name in names})
        return getter

    return register


def fallback_attribute(cls: type) -> Callable[[F], F]:
    """Say what every attribute of a value is. The getter is also given the name."""

    def register(getter: F) -> F:
        fallback_attributes[cls] = getter
        return getter

    return register


def method(cls: type, name: str, function: Any) -> None:
    """Make `value.name(...)` a call of `function(value, ...)`, which has rules."""
    attributes[cls, name] = lambda receiver: Bound(function, receiver)


def lookup(function: Any) -> list[Rule]:
    try:
        if function in rules or function in foldables:
            return rules.get(function, [])
    except TypeError:
        load_foreign_rules(function)
        return []
    name = name_of(function)
    while name.startswith("np.") and not name.startswith("np.random.") and function not in rules:
        if not load_late_rules():
            break
    if function not in rules:
        load_foreign_rules(function)
    return rules.get(function, [])


def load_foreign_rules(thing: Any) -> None:
    """Load the rules for the library that a function, a class or an instance comes from."""
    named: Any = (thing if isinstance(thing, type) else type(thing)).__mro__
    if inspect.isroutine(thing) and hasattr(thing, "__qualname__"):
        named = [*named, thing, type(getattr(thing, "__self__", None))]
    names = [f"{getattr(each, '__module__', '')}.{each.__qualname__}" for each in named]
    for prefixes, module in lazy.FOREIGN_RULES.items():
        if any(name.startswith(prefixes) for name in names):
            lazy.load(module)


def load_late_rules() -> bool:
    """Load the next part of the library. False if the tables hold all of it already."""
    if not _unloaded:
        return False
    lazy.load(_unloaded[0])
    del _unloaded[0]
    return True


def load_all_rules() -> None:
    while load_late_rules():
        pass
    for module in lazy.BOX_RULES:
        lazy.load(module)


def name_of(function: Any) -> str:
    """How a user would spell a function."""
    name = getattr(function, "__qualname__", None) or getattr(function, "__name__", None)
    if name is None:
        return type(function).__name__
    module = getattr(function, "__module__", None) or ""
    if isinstance(owner := getattr(function, "__self__", None), np.ufunc):
        return f"{name_of(owner)}.{function.__name__}"
    if isinstance(function, np.ufunc) and vars(np).get(name) is not function:
        # A ufunc does not know its module.
        is_special = getattr(sys.modules.get("scipy.special"), name, None) is function
        return f"scipy.special.{name}" if is_special else str(name)
    if module.startswith("numpy") or isinstance(function, np.ufunc):
        package = module.partition(".")[2].replace("lib.scimath", "emath")
        return f"np.{package}.{name}" if package[:1].isalpha() else f"np.{name}"
    return f"{module}.{name}" if module in ("math", "cmath", "random", "time") else name


def is_numpy(function: Any) -> bool:
    is_ufunc = np.ufunc in (type(function), type(getattr(function, "__self__", None)))
    return is_ufunc or name_of(function).startswith("np.")
