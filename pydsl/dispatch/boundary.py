"""Writes the tables by which the native library copies objects into boxes, and back."""

from __future__ import annotations

import array
import functools
import itertools
import sys
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from pydsl.dispatch import linker
from pydsl.dispatch.plans import element_fields, string_layout
from pydsl.language.boxes import Form, family_of, public, size_of, slot_of
from pydsl.language.strings import BUFFER, StringType
from pydsl.language.types import (
    FLOAT,
    INT,
    UNBOUND,
    ArrayType,
    BoxType,
    Bundle,
    Constant,
    MaybeType,
    OptionalType,
    Scalar,
    Type,
)
from pydsl.language.unions import UnionType, VariantType
from pydsl.runtime import cpython, steps
from pydsl.runtime.boxes import Attribute, Boundary, BoxCodec, Codec, CodecKind
from pydsl.runtime.steps import CallPlan, PlanStep, StepKind
from pydsl.runtime.words import WORD, Struct

S = TypeVar("S", bound=Struct)
Objects = Sequence[tuple[int, Type | None]]

_NEVER = Constant(object())
"""The type of a part in which nothing is stored."""
_PYTHON_STEPS = {"b": StepKind.BOOL, "c": StepKind.COMPLEX}


class BoundaryWriter:
    """The tables for the forms of one version. They last as long as this does."""

    def __init__(self, forms: Sequence[Form]) -> None:
        self.forms = forms
        self._kept: list[object] = []
        self._codecs = {form.number: self._new(BoxCodec) for form in forms}
        for form in forms:
            self._describe(form)

    def attach(self, plan: CallPlan, objects: Objects, result: Type) -> None:
        """Have a plan convert these words of its arguments, and the boxes of its result."""
        results: list[tuple[int, BoxType]] = []
        word = 0
        for leaf in result.leaves():
            results += [(word, leaf)] if isinstance(leaf, BoxType) and leaf.number != BUFFER else []
            word += -(-size_of(leaf) // WORD)
        plan.boundary = self._boundary(objects, results)
        plan.read_boxes = linker.address_of("pydsl_read_boxes")
        plan.write_boxes = linker.address_of("pydsl_write_boxes")

    def fits(self, given: Sequence[tuple[object, BoxType | None]]) -> bool:
        """Whether a call could take these objects as these boxes, with the others kept apart."""
        boundary = self._boundary([(word, box) for word, (_, box) in enumerate(given)], ())
        words = self._table([id(thing) for thing, _ in given])
        function = cpython.function_at(linker.address_of("pydsl_boxes_fit"), 2)
        try:
            return bool(function(boundary, words))
        except Exception:
            return False

    def _keep(self, thing: object) -> int:
        self._kept.append(thing)
        return 0 if thing is None else id(thing)

    def _table(self, numbers: Sequence[int]) -> int:
        self._keep(table := array.array("q", numbers))
        return table.buffer_info()[0]

    def _new(self, cls: type[S], /, **fields: int) -> S:
        record = cls(self._table([0] * (cls.SIZE // WORD)))
        for name, value in fields.items():
            setattr(record, name, value)
        return record

    def _boundary(self, arguments: Objects, results: Objects) -> int:
        def pairs(objects: Objects) -> int:
            codecs = [
                (word, self._codec(box, itertools.count()) if box else 0) for word, box in objects
            ]
            return self._table([number for pair in codecs for number in pair])

        # What is kept apart must be known before any box is made.
        ordered = sorted(arguments, key=lambda each: each[1] is not None)
        counts = {"inputs": len(arguments), "outputs": len(results)}
        return self._new(Boundary, arguments=pairs(ordered), results=pairs(results), **counts)

    def _describe(self, form: Form) -> None:
        codec, family = self._codecs[form.number], family_of(form.cls)
        assert family is not None
        fields, items = form.field_places, form.item_places
        counts = [fields.size, items.size, len(fields.references), len(items.references)]
        codec.layout = self._table([*counts, *fields.references, *items.references])  # type: ignore[assignment]
        names, columns = public({**family.fields, **dict(form.fields)}), public(family.columns)
        if family.is_open:
            names = tuple(dict(form.fields))
            words = [word for name in names for word in self._attribute(form, name)]
            codec.attributes, codec.unset = Attribute(self._table(words)), id(UNBOUND)
        types, offsets = dict((*form.fields, *(form.columns or ()))), fields.offsets | items.offsets
        parts = [
            self._codec(types.get(n, _NEVER), iter(offsets.get(n, ()))) for n in names + columns
        ]
        codec.fields, codec.columns, codec.parts = len(names), len(columns), self._table(parts)  # type: ignore[assignment]
        codec.contents, codec.blank, codec.fill = map(
            self._keep, family.converters(form.cls, names)
        )
        codec.is_written, codec.is_hashed = form.is_written, family.is_hashed
        codec.deleted = offsets.get(family.deleted or "", [-1])[0]

    def _attribute(self, form: Form, name: str) -> list[int]:
        """The words of an `Attribute`."""
        is_slot = slot_of(form.cls, name) is not None
        is_loaded = name in form.loaded and (is_slot or form.cls.__dictoffset__ != 0)
        return [self._keep(sys.intern(name)), is_slot, is_loaded, name in form.assigned]

    def _codec(self, type: Type, offsets: Iterator[int]) -> int:
        """`offsets` gives those of the type's leaves."""
        new = functools.partial(self._new, Codec)
        if conversion := type.conversion():
            cls, read, make = map(self._keep, (conversion.cls, conversion.read, conversion.make))
            inner = [self._codec(conversion.inner, offsets)]
            return self._with_parts(inner, kind=CodecKind.CONVERT, cls=cls, subject=read, make=make)
        match type:
            case Constant(value):
                return new(kind=CodecKind.CONSTANT, subject=self._keep(value) or id(None))
            case Scalar():
                return self._number(type, next(offsets))
            case ArrayType():
                return self._array(type, offsets)
            case BoxType(number=number):
                place = {"cls": self._keep(type.cls), "offset": next(offsets)}
                return new(kind=CodecKind.BOX, subject=self._codecs[number], **place)
            case StringType():
                offset, *_ = (next(offsets) for _ in type.leaves())
                place = {"cls": id(type.cls), "offset": offset, "size": type.unit}
                return new(kind=CodecKind.STRING, subject=self._table(string_layout(type)), **place)
            case Bundle(items):
                parts = [self._codec(item, offsets) for item in items]
                return self._with_parts(parts, kind=CodecKind.TUPLE, cls=id(tuple))
            case UnionType(members):
                own = [next(offsets) for _ in type.leaves()]
                places = [
                    [own[type.payload_of(m)]] if isinstance(m, Scalar) else [] for m in members
                ]
                parts = list(map(self._codec, members, map(iter, places)))
                return self._with_parts(parts, kind=CodecKind.CHOICE, offset=own[1])
        assert isinstance(type, OptionalType | MaybeType | VariantType)
        tag = next(offsets)
        absent = Constant(UNBOUND if isinstance(type, MaybeType) else None)
        choices = type.members if isinstance(type, VariantType) else (absent, type.inner)
        parts = [self._codec(choice, offsets) for choice in choices]
        return self._with_parts(parts, kind=CodecKind.CHOICE, offset=tag)

    def _with_parts(self, parts: Sequence[int], **fields: int) -> int:
        return self._new(Codec, count=len(parts), parts=self._table(parts), **fields)

    def _number(self, type: Scalar, offset: int) -> int:
        kind = {INT: CodecKind.INT, FLOAT: CodecKind.FLOAT}.get(type, CodecKind.NUMBER)
        cls, size = id(type.cls), size_of(type)
        step = self._new(PlanStep, holder=cls, subject=self._keep(type.dtype), size=size)
        step.kind = _PYTHON_STEPS.get(type.kind, 0) if type.python else StepKind.SCALAR
        return self._new(Codec, kind=kind, cls=cls, offset=offset, size=size, step=step)

    def _array(self, type: ArrayType, offsets: Iterator[int]) -> int:
        offset, tag = next(offsets), next(offsets) if type.writable is None else -1
        extents = [
            n if isinstance(n, int) else steps.NOT_ONE if n is None else steps.ANY_EXTENT
            for n in type.shape
        ]
        fields: dict[str, Any] = {"kind": StepKind.ARRAY, **element_fields(type, self._keep)}
        needed = steps.C_CONTIGUOUS * (type.layout == "C") | steps.WRITABLE * (
            type.writable is True
        )
        mask = needed | steps.WRITABLE * (type.writable is False)
        key = self._table(extents)
        read = self._new(PlanStep, key=key, mask=mask, flags=needed, rows=steps.ANY_ROWS, **fields)
        flags = steps.WRITABLE * (type.writable is not False)
        make = self._new(PlanStep, mask=type.writable is None, flags=flags, **fields)
        place = {"cls": id(np.ndarray), "offset": offset, "size": size_of(type), "tag": tag}
        return self._new(Codec, kind=CodecKind.ARRAY, step=read, make=make, **place)
