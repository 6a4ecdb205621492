"""The two public functions as llvm ops, with the records that say what their calls must pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dialects import llvm
from dialects.lowering.to_llvm.values import stored_type
from dialects.py import escape
from ir.builtin import Module
from ir.core import Value
from ir.types import Type, f16, i16, i32, i64
from pydsl.dispatch.plans import words_of
from pydsl.export.data import DataEmitter, Row, extending
from pydsl.export.failures import refusal
from pydsl.export.header import refused
from pydsl.export.interface import CInterface, Leaf, leaves_of
from pydsl.export.variants import Variant
from pydsl.frontend.mlir_types import element_type
from pydsl.language.types import ArrayType, Scalar
from pydsl.runtime.library import standalone
from pydsl.runtime.library.standalone import FREE, NUMBER, ItemRecord, VariantRecord

_VARIANT = llvm.FunctionType(i32, [llvm.ptr] * 3)


def variant_symbol(number: int) -> str:
    return f"pydsl.variant{number}"


def entry_module(interface: CInterface, variants: Sequence[Variant]) -> Module:
    module = Module()
    with extending(module) as data:
        _define_entry(data, interface, variants)
        with data.define(interface.free, llvm.void, [llvm.ptr]) as owner:
            data.call_external("pydsl_disown", owner)
            llvm.Return()
    return module


def _define_entry(data: DataEmitter, interface: CInterface, variants: Sequence[Variant]) -> None:
    """The function passes `pydsl_enter` the address of each argument, global array and result."""
    inputs = [*map(_passed_as, interface.arguments), *[llvm.ptr] * len(interface.results)]
    with data.define(interface.name, i32, [*inputs, llvm.ptr]) as (*given, error):
        count = len(interface.arguments)
        embedded = [_embed(data, array, type) for array, type in variants[0].global_arrays]
        values = [*given[:count], *embedded, *given[count:]]
        places = data.stack_slot(llvm.ptr, len(values))
        for position, value in enumerate(values):
            place = value
            if value.type is not llvm.ptr:
                place = data.stack_slot(value.type)
                llvm.Store(value, place)
            llvm.Store(place, data.advance(places, position, llvm.ptr))
        function = _function(data, interface, variants)
        status = data.call_external("pydsl_enter", [function, places, error], i64)
        llvm.Return(llvm.Trunc(status.result, i32).result)


def _passed_as(leaf: Leaf) -> Type:
    if not leaf.is_by_value:
        return llvm.ptr
    type = stored_type(element_type(leaf.type.dtype))
    return i16 if type is f16 else type


def _embed(data: DataEmitter, array: np.ndarray[Any, Any], type: ArrayType) -> Value:
    """A copy of a global array, as if C had passed it."""
    order: Any = "F" if type.layout == "F" else "C"
    copy = np.array(array, order=order)
    strides = [stride // copy.itemsize for stride in copy.strides]
    return data.words([data.variable(copy.tobytes(order)), *copy.shape, *strides, 0])


def _function(data: DataEmitter, interface: CInterface, variants: Sequence[Variant]) -> Value:
    embedded = [ArrayType(type.dtype, array.shape) for array, type in variants[0].global_arrays]
    arguments = [*interface.arguments, *(Leaf("global", type, type) for type in embedded)]
    written = iter(variants[0].written)
    rows = [
        _argument(data, leaf, isinstance(leaf.type, ArrayType) and next(written))
        for leaf in arguments
    ]
    for row in rows[len(interface.arguments) :]:
        row["is_embedded"] = 1
    equalities = list(_equalities(data, arguments))
    entries = [_variant(data, number, variant) for number, variant in enumerate(variants)]
    arrays = refused(variants[-1].accepts)
    function: Row = {
        "arguments": data.records(ItemRecord, rows),
        "argument_count": len(arguments),
        "argument_words": sum(words_of(leaf.type) for leaf in arguments),
        "result_count": len(interface.results),
        "result_words": max(words_of(variant.program.result) for variant in variants),
        "equalities": data.records(standalone.EqualityRecord, equalities),
        "equality_count": len(equalities),
        "variants": data.records(VariantRecord, entries),
        "variant_count": len(variants),
        "unsupported": refusal(data, TypeError, f"{interface.name} cannot take {arrays}"),
    }
    return data.records(standalone.FunctionRecord, [function])


def _variant(data: DataEmitter, number: int, variant: Variant) -> Row:
    results = [_layout(leaf.type) for leaf in leaves_of("", variant.program.result)]
    return {
        "accepts": variant.accepts,
        "code": data.declare(variant_symbol(number), _VARIANT),
        "results": data.records(ItemRecord, results),
    }


def _layout(type: Scalar | ArrayType) -> Row:
    rank = type.ndim if isinstance(type, ArrayType) else NUMBER
    return {"rank": rank, "size": type.dtype.itemsize, "words": words_of(type)}


def _argument(data: DataEmitter, leaf: Leaf, is_written: bool) -> Row:
    name, type = escape(leaf.name), leaf.type
    if cases := leaf.holds.case_names():
        message = f"`{name}` is {{0}}, which is no {escape(str(leaf.holds))}"
        site = refusal(data, ValueError, message, 1)
        return _layout(type) | {"cases": len(cases), "invalid": site}
    if isinstance(type, Scalar):
        return _layout(type) | {"invalid": refusal(data, TypeError, f"`{name}` is null")}
    shape = ", ".join(f"{{{axis}}}" for axis in range(type.ndim))
    misfit = f"`{name}` must be {type}, not of shape ({shape}{',' * (type.ndim == 1)})"
    invalid = f"`{name}` is null or unaligned, or its extents are negative or too big"
    return _layout(type) | {
        "alignment": type.dtype.alignment,
        "extents": data.words([e if isinstance(e, int) else FREE for e in type.shape]),
        "is_written": int(is_written),
        "is_tensor": int(type.tensor),
        "invalid": refusal(data, TypeError, invalid),
        "misfit": refusal(data, TypeError, misfit, type.ndim),
        "strided": refusal(data, TypeError, f"`{name}` is a Tensor, so it must be C-contiguous"),
    }


def _equalities(data: DataEmitter, arguments: Sequence[Leaf]) -> Iterator[Row]:
    firsts: dict[str, tuple[int, str]] = {}
    start = 0
    for name, type, _ in arguments:
        for word, extent in enumerate(getattr(type, "shape", ()), start + 3):
            if isinstance(extent, str):
                first, holder = firsts.setdefault(extent, (word, name))
                message = "{} is {{0}} in `{}`, but {{1}} in `{}`"
                message = message.format(*map(escape, (extent, holder, name)))
                if first != word:
                    site = refusal(data, TypeError, message, 2)
                    yield {"first": first, "second": word, "site": site}
        start += words_of(type)
