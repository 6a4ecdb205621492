"""MLIR in pure Python: read, verify, transform and print it. `import dialects` adds the dialects.

The text layer is imported on first use, so that programs which only build IR do not pay for it.
"""

from __future__ import annotations

from ir import (
    affine,
    attributes,
    builder,
    constraints,
    conversion,
    core,
    elements,
    fields,
    interfaces,
    kinds,
    rewrite,
    traits,
    types,
)
from ir.analysis.equivalence import equivalent
from ir.builtin import Module
from ir.core import Block, Op, Region, Value
from ir.errors import IRError
from ir.passes.manager import register_pass, run_passes
from ir.registry import register_lowering
from ir.support import interning
from ir.verifier import verify

_PROJECT = "pydsl"
"""pydsl looks for this line, to notice when another project has overwritten this file."""

__all__ = [
    "Block",
    "IRError",
    "Module",
    "Op",
    "Region",
    "Value",
    "affine",
    "attributes",
    "builder",
    "constraints",
    "conversion",
    "elements",
    "equivalent",
    "fields",
    "interfaces",
    "kinds",
    "parse",
    "register_lowering",
    "register_pass",
    "rewrite",
    "run_passes",
    "to_text",
    "traits",
    "types",
    "verify",
]


def parse(text: str | bytes, allow_unregistered: bool = False, *, file: str = "<string>") -> Module:
    """Read and verify MLIR text. Errors and locations name `file`.

    With `allow_unregistered`, the ops, types and attributes of unknown dialects pass through.
    """
    from ir.text.entry import read

    return read(text, allow_unregistered, file)


def to_text(op: Op, generic: bool = False, locations: bool = False) -> str:
    """An op's text, in custom or `generic` form, with or without `locations`."""
    from ir.text.entry import write

    return write(op, generic, locations)


def _interned_text(item: interning.Interned) -> str:
    from ir.text.printer import Printer

    return Printer().spell(item)


def _format_of(cls: type[Op]) -> object:
    from ir.text.format import format_of

    core.hooks["format"] = format_of
    return format_of(cls)


core.hooks.update(parse=parse, text=to_text, format=_format_of)
interning.hooks["text"] = _interned_text
