"""The two public functions as LLVM IR, with the records that say what their calls must pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dialects.py import escape
from pydsl.datatypes.enums import EnumType
from pydsl.dispatch.plans import words_of
from pydsl.export.data import Data, Word
from pydsl.export.failures import refusal
from pydsl.export.header import refused
from pydsl.export.interface import CInterface, Leaf, leaves_of
from pydsl.export.variants import Variant
from pydsl.language.types import ArrayType, Scalar
from pydsl.runtime.library.standalone import (
    FREE,
    NUMBER,
    EqualityRecord,
    FunctionRecord,
    ItemRecord,
    VariantRecord,
)
from pydsl.runtime.words import WORD

Row = dict[str, Word]

_FUNCTIONS = """
declare i64 @pydsl_enter(ptr, ptr, ptr)
declare void @pydsl_disown(ptr)

define i32 @{name}({parameters}) nounwind {{
  %places = alloca ptr, i64 {count}
{stores}
  %wide = call i64 @pydsl_enter(ptr {function}, ptr %places, ptr %error)
  %status = trunc i64 %wide to i32
  ret i32 %status
}}

define void @{free}(ptr %owner) nounwind {{
  call void @pydsl_disown(ptr %owner)
  ret void
}}
"""


def variant_symbol(number: int) -> str:
    return f"pydsl.variant{number}"


def write_entry(interface: CInterface, variants: Sequence[Variant]) -> str:
    data = Data()
    parameters, stores, places = [], [], []
    for number, leaf in enumerate(interface.arguments):
        type = _llvm_type(leaf)
        parameters.append(f"{type} %argument{number}")
        places.append(f"%copy{number}" if leaf.is_by_value else f"%argument{number}")
        if leaf.is_by_value:
            stores += [f"{places[-1]} = alloca {type}", f"store {parameters[-1]}, ptr {places[-1]}"]
    places += [_embed(data, array, type) for array, type in variants[0].global_arrays]
    for number in range(len(interface.results)):
        parameters.append(f"ptr %result{number}")
        places.append(f"%result{number}")
    for number, place in enumerate(places):
        stores.append(f"%place{number} = getelementptr ptr, ptr %places, i64 {number}")
        stores.append(f"store ptr {place}, ptr %place{number}")
    functions = _FUNCTIONS.format(
        name=interface.name,
        free=interface.free,
        parameters=", ".join([*parameters, "ptr %error"]),
        count=len(places),
        stores="\n".join(stores),
        function=_function(data, interface, variants),
    )
    return functions + str(data)


def _llvm_type(leaf: Leaf) -> str:
    if not leaf.is_by_value:
        return "ptr"
    if isinstance(leaf.type, EnumType):
        return "i64"
    dtype = leaf.type.dtype
    return {"float32": "float", "float64": "double"}.get(dtype.name, f"i{8 * dtype.itemsize}")


def _embed(data: Data, array: np.ndarray[Any, Any], type: ArrayType) -> str:
    """A copy of a global array, as if C had passed it."""
    order: Any = "F" if type.layout == "F" else "C"
    copy = np.array(array, order=order)
    strides = [stride // copy.itemsize for stride in copy.strides]
    return data.words([data.variable(copy.tobytes(order)), *copy.shape, *strides, 0])


def _function(data: Data, interface: CInterface, variants: Sequence[Variant]) -> str:
    embedded = [
        Leaf("global", ArrayType(type.dtype, array.shape))
        for array, type in variants[0].global_arrays
    ]
    arguments = [*interface.arguments, *embedded]
    written = iter(variants[0].written)
    rows = [
        _argument(data, leaf, isinstance(leaf.type, ArrayType) and next(written))
        for leaf in arguments
    ]
    for row in rows[len(interface.arguments) :]:
        row["is_embedded"] = 1
    equalities = list(_equalities(data, arguments))
    arrays = refused(variants[-1].accepts)
    function: Row = {
        "arguments": data.records(ItemRecord, rows),
        "argument_count": len(arguments),
        "argument_words": sum(words_of(leaf.type) for leaf in arguments),
        "result_count": len(interface.results),
        "result_words": max(words_of(variant.program.result) for variant in variants),
        "equalities": data.records(EqualityRecord, equalities),
        "equality_count": len(equalities),
        "variants": data.records(
            VariantRecord, [_variant(data, *pair) for pair in enumerate(variants)]
        ),
        "variant_count": len(variants),
        "unsupported": refusal(data, TypeError, f"{interface.name} cannot take {arrays}"),
    }
    return data.records(FunctionRecord, [function])


def _variant(data: Data, number: int, variant: Variant) -> Row:
    code = f"@{variant_symbol(number)}"
    results = [_layout(leaf) for leaf in leaves_of("", variant.program.result)]
    return {
        "accepts": variant.accepts,
        "code": data.add(code, f"declare i32 {code}(ptr, ptr, ptr)"),
        "results": data.records(ItemRecord, results),
    }


def _layout(leaf: Leaf) -> Row:
    type = leaf.type
    return {
        "rank": type.ndim if isinstance(type, ArrayType) else NUMBER,
        "size": WORD if isinstance(type, EnumType) else type.dtype.itemsize,
        "words": words_of(type),
    }


def _argument(data: Data, leaf: Leaf, is_written: bool) -> Row:
    name, type = _literal(leaf.name), leaf.type
    if isinstance(type, Scalar):
        return _layout(leaf) | {"invalid": refusal(data, TypeError, f"`{name}` is null")}
    if isinstance(type, EnumType):
        invalid = refusal(data, ValueError, f"`{name}` is {{0}}, which is no {_literal(type)}", 1)
        return _layout(leaf) | {"members": len(type.cls), "invalid": invalid}
    shape = ", ".join(f"{{{axis}}}" for axis in range(type.ndim))
    misfit = f"`{name}` must be {type}, not of shape ({shape}{',' * (type.ndim == 1)})"
    invalid = f"`{name}` is null or unaligned, or its extents are negative or too big"
    return _layout(leaf) | {
        "alignment": type.dtype.alignment,
        "extents": data.words([e if isinstance(e, int) else FREE for e in type.shape]),
        "is_written": int(is_written),
        "is_tensor": int(type.tensor),
        "invalid": refusal(data, TypeError, invalid),
        "misfit": refusal(data, TypeError, misfit, type.ndim),
        "strided": refusal(data, TypeError, f"`{name}` is a Tensor, so it must be C-contiguous"),
    }


def _equalities(data: Data, arguments: Sequence[Leaf]) -> Iterator[Row]:
    firsts: dict[str, tuple[int, str]] = {}
    start = 0
    for name, type in arguments:
        for word, extent in enumerate(getattr(type, "shape", ()), start + 3):
            if isinstance(extent, str):
                first, holder = firsts.setdefault(extent, (word, name))
                message = "{} is {{0}} in `{}`, but {{1}} in `{}`"
                message = message.format(*map(_literal, (extent, holder, name)))
                if first != word:
                    site = refusal(data, TypeError, message, 2)
                    yield {"first": first, "second": word, "site": site}
        start += words_of(type)


def _literal(thing: object) -> str:
    return escape(str(thing))
