"""Named passes, and pipelines of them in `mlir-opt`'s syntax."""

from __future__ import annotations

import importlib
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from ir.core import Op
from ir.errors import IRError
from ir.verifier import verify as verify_op

PassFunction = TypeVar("PassFunction", bound=Callable[..., None])
Observer = Callable[[str, Op, float], None]
"""Called after each pass with its name, the op that it ran on and the seconds taken."""

_passes: dict[str, Callable[..., None]] = {}
_modules: dict[str, str] = {}

_STEP = re.compile(r"\s*([\w.-]+)\s*(?:\{([^{}]*)\})?\s*(\()?")


def register_pass(name: str) -> Callable[[PassFunction], PassFunction]:
    """Name a function that changes an op in place. Its keyword-only parameters are options."""

    def register(function: PassFunction) -> PassFunction:
        _passes[name] = function
        return function

    return register


def declare_passes(modules: Mapping[str, str]) -> None:
    """Say which module registers each pass, without importing it yet."""
    _modules.update(modules)


def pass_names() -> list[str]:
    return sorted({*_passes, *_modules})


def lookup_pass(name: str) -> Callable[..., None]:
    if name not in _passes and name in _modules:
        importlib.import_module(_modules[name])
    if name not in _passes:
        import difflib

        nearest = difflib.get_close_matches(name, pass_names(), 1)
        hint = f"; did you mean '{nearest[0]}'?" if nearest else ""
        raise IRError(f"there is no pass named '{name}'{hint}")
    return _passes[name]


class PipelineElement(NamedTuple):
    """A pass with its options, or, with `nested`, a pipeline for each op of that name."""

    name: str
    options: dict[str, Any]
    nested: list[PipelineElement] | None = None


def parse_pipeline(text: str) -> list[PipelineElement]:
    """Read a pipeline such as `builtin.module(func.func(cse), inline{threshold=40})`."""
    stack: list[list[PipelineElement]] = [[]]
    rest = text.strip()
    while rest:
        if rest[0] == ")" and len(stack) > 1:
            stack.pop()
            rest = rest[1:].lstrip()
        elif (match := _STEP.match(rest)) is None:
            raise IRError(f"expected the name of a pass at '{rest}'")
        elif match[3]:
            nested: list[PipelineElement] = []
            stack[-1].append(PipelineElement(match[1], {}, nested))
            stack.append(nested)
            rest = rest[match.end() :].lstrip()
            continue
        else:
            stack[-1].append(PipelineElement(match[1], _parse_options(match[1], match[2] or "")))
            rest = rest[match.end() :]
        if rest and rest[0] not in ",)":
            raise IRError(f"expected ',' between passes at '{rest}'")
        rest = rest.removeprefix(",").lstrip()
    if len(stack) > 1:
        raise IRError("the pipeline lacks a closing ')'")
    return stack[0]


def _parse_options(name: str, text: str) -> dict[str, Any]:
    """Each option is read as the type of its default."""
    defaults = lookup_pass(name).__kwdefaults__ or {}
    options: dict[str, Any] = {}
    for item in text.split():
        option, _, value = item.partition("=")
        key = option.replace("-", "_")
        if key not in defaults:
            known = ", ".join(key.replace("_", "-") for key in defaults) or "none"
            raise IRError(f"pass '{name}' has no option '{option}' (its options: {known})")
        try:
            if isinstance(defaults[key], bool):
                options[key] = {"": True, "true": True, "1": True, "false": False, "0": False}[
                    value
                ]
            else:
                options[key] = int(value) if isinstance(defaults[key], int) else value
        except (KeyError, ValueError):
            raise IRError(f"'{value}' is no value for option '{option}' of '{name}'") from None
    return options


def run_passes(
    module: Op, pipeline: str, *, verify: bool = True, observer: Observer | None = None
) -> None:
    """Run a pipeline, such as `"canonicalize,cse"`, in place, verifying after each pass."""
    steps = parse_pipeline(pipeline)
    if len(steps) == 1 and steps[0].nested is not None and steps[0].name in (module.name, "any"):
        steps = steps[0].nested
    pending = [(module, step) for step in reversed(steps)]
    while pending:
        op, step = pending.pop()
        if step.nested is not None:
            anchors = [child for child in op.children() if step.name in (child.name, "any")]
            pending += reversed([(anchor, inner) for anchor in anchors for inner in step.nested])
            continue
        start = time.perf_counter()
        lookup_pass(step.name)(op, **step.options)
        seconds = time.perf_counter() - start
        if verify:
            verify_op(op)
        if observer is not None:
            observer(step.name, op, seconds)
