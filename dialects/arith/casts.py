"""Conversions between number types."""

from __future__ import annotations

from dialects.arith.elementwise import Elementwise
from dialects.arith.flags import FASTMATH, NO_FLAGS, OVERFLOW, ROUNDING_MODE
from ir.core import Value
from ir.fields import operand, prop, result_type
from ir.traits import SPECULATABLE
from ir.types import Type


class Cast(Elementwise, traits=SPECULATABLE):
    input: Value = operand()
    to: Type = result_type()
    format = "$input attr-dict `:` type($input) `to` type($to)"


class TruncI(Cast, name="arith.trunci"):
    overflow: frozenset[str] = prop(OVERFLOW, default=NO_FLAGS, name="overflowFlags")


class ExtF(Cast, name="arith.extf"):
    fastmath: frozenset[str] | None = prop(FASTMATH, default=None)


class TruncF(Cast, name="arith.truncf"):
    rounding: str | None = prop(ROUNDING_MODE, default=None, name="roundingmode")
    fastmath: frozenset[str] | None = prop(FASTMATH, default=None)


class ExtSI(Cast, name="arith.extsi"):
    """Widen."""


class ExtUI(Cast, name="arith.extui"):
    """Widen."""


class SIToFP(Cast, name="arith.sitofp"):
    """Convert."""


class UIToFP(Cast, name="arith.uitofp"):
    """Convert."""


class FPToSI(Cast, name="arith.fptosi"):
    """Convert."""


class FPToUI(Cast, name="arith.fptoui"):
    """Convert."""


class IndexCast(Cast, name="arith.index_cast"):
    """Convert."""


class IndexCastUI(Cast, name="arith.index_castui"):
    """Convert."""


class Bitcast(Cast, name="arith.bitcast"):
    """Convert."""
