"""The bit layouts of the builtin floating-point types, and exact conversions to and from them."""

from __future__ import annotations

import math
import struct
from typing import Literal, NamedTuple

_DOUBLE_FRACTION_BITS = 52


class FloatFormat(NamedTuple):
    """A binary floating-point layout.

    `special` says how values that are not finite are encoded: as IEEE 754 does, with no infinity
    and one NaN in place of the greatest magnitude or of negative zero, or not at all.
    """

    exponent_bits: int
    fraction_bits: int
    bias: int
    special: Literal["ieee", "nan is all ones", "nan is minus zero", "none"] = "ieee"
    signed: bool = True
    stores_leading_bit: bool = False
    struct_code: str = ""

    @property
    def width(self) -> int:
        return self.signed + self.exponent_bits + self.stores_leading_bit + self.fraction_bits

    @property
    def precision(self) -> int:
        """Significant bits, the leading one included."""
        return self.fraction_bits + 1

    @property
    def _all_ones(self) -> int:
        return (1 << self.exponent_bits + self.fraction_bits) - 1

    @property
    def _greatest(self) -> int:
        """The magnitude bits of the greatest finite value."""
        if self.special == "ieee":
            return self._all_ones - (1 << self.fraction_bits)
        return self._all_ones - (self.special == "nan is all ones")

    def encode(self, value: float) -> int:
        """The bits of the nearest value, ties to even. An int is rounded only once."""
        if isinstance(value, int):
            return self.encode_ratio(value < 0, abs(value), 1)
        if self.struct_code and abs(value) < 65504.0:  # in range for every such format
            return int.from_bytes(struct.pack(f"<{self.struct_code}", value), "little")
        negative = math.copysign(1.0, value) < 0
        if math.isnan(value):
            payload = int.from_bytes(struct.pack("<d", value), "little")
            return self._nan(negative, payload & (1 << _DOUBLE_FRACTION_BITS) - 1)
        if math.isinf(value):
            return self._overflow(negative)
        return self.encode_ratio(negative, *abs(value).as_integer_ratio())

    def encode_ratio(self, negative: bool, numerator: int, denominator: int) -> int:
        """The bits of the value nearest to a fraction of non-negative ints."""
        if negative and numerator and not self.signed:
            return self._nan(False, 0)
        magnitude = self._round(numerator, denominator) if numerator else 0
        if magnitude > self._greatest:
            return self._overflow(negative)
        if magnitude == 0 and self.special == "nan is minus zero":
            return 0
        return self._join(negative, magnitude)

    def _round(self, numerator: int, denominator: int) -> int:
        exponent = numerator.bit_length() - denominator.bit_length()
        if numerator << max(-exponent, 0) < denominator << max(exponent, 0):
            exponent -= 1
        exponent = max(exponent, self._least_exponent)
        shift = self.fraction_bits - exponent
        divisor = denominator << max(-shift, 0)
        significand, remainder = divmod(numerator << max(shift, 0), divisor)
        if 2 * remainder + significand % 2 > divisor:
            significand += 1
        # The significand's leading bit, and any carry out of it, add to the exponent field.
        return max((exponent + self.bias - 1 << self.fraction_bits) + significand, 0)

    @property
    def _least_exponent(self) -> int:
        """Without fraction bits there are no subnormals, so the zero exponent field is normal."""
        return (1 if self.fraction_bits else 0) - self.bias

    def _overflow(self, negative: bool) -> int:
        if self.special == "ieee":
            return self._join(negative, self._greatest + 1)
        if self.special == "none":
            return self._join(negative, self._greatest)
        return self._nan(negative, 0)

    def _nan(self, negative: bool, double_payload: int) -> int:
        if self.special == "ieee":
            payload = (double_payload << self.fraction_bits) >> _DOUBLE_FRACTION_BITS
            quiet = 1 << self.fraction_bits - 1
            return self._join(negative, self._greatest + 1 + (payload or quiet))
        if self.special == "nan is all ones":
            return self._join(negative, self._all_ones)
        return self._join(self.special == "nan is minus zero", 0)

    def _join(self, negative: bool, magnitude: int) -> int:
        if self.stores_leading_bit:
            exponent, fraction = divmod(magnitude, 1 << self.fraction_bits)
            magnitude = (exponent << 1 | (exponent != 0)) << self.fraction_bits | fraction
        return magnitude | (negative and self.signed) << self.width - 1

    def _split(self, bits: int) -> tuple[bool, int]:
        negative = self.signed and bits >> self.width - 1 == 1
        exponent = bits >> self.fraction_bits + self.stores_leading_bit
        fraction = bits & (1 << self.fraction_bits) - 1
        return negative, (exponent << self.fraction_bits | fraction) & self._all_ones

    def exact(self, bits: int) -> tuple[bool, int, int] | None:
        """A finite value as its sign, an integer significand and a power of two; else None."""
        negative, magnitude = self._split(bits)
        if magnitude > self._greatest:
            return None
        if self.special == "nan is minus zero" and negative and magnitude == 0:
            return None
        field, significand = divmod(magnitude, 1 << self.fraction_bits)
        if field or not self.fraction_bits:
            significand += 1 << self.fraction_bits
        exponent = max(field - self.bias, self._least_exponent)
        return negative, significand, exponent - self.fraction_bits

    def decode(self, bits: int) -> float:
        """The value as a Python float, which is exact for all but f80 and f128."""
        if finite := self.exact(bits):
            negative, significand, exponent = finite
            try:
                size = (significand << max(exponent, 0)) / (1 << max(-exponent, 0))
            except OverflowError:
                size = math.inf
            return -size if negative else size
        if self.special != "ieee":
            return math.nan
        negative, magnitude = self._split(bits)
        fraction = magnitude - self._greatest - 1
        payload = (fraction << _DOUBLE_FRACTION_BITS) >> self.fraction_bits or fraction != 0
        double = negative << 63 | 0x7FF << _DOUBLE_FRACTION_BITS | payload
        return float(struct.unpack("<d", double.to_bytes(8, "little"))[0])


FORMATS = {
    "f4E2M1FN": FloatFormat(2, 1, 1, "none"),
    "f6E2M3FN": FloatFormat(2, 3, 1, "none"),
    "f6E3M2FN": FloatFormat(3, 2, 3, "none"),
    "f8E3M4": FloatFormat(3, 4, 3),
    "f8E4M3": FloatFormat(4, 3, 7),
    "f8E4M3FN": FloatFormat(4, 3, 7, "nan is all ones"),
    "f8E4M3FNUZ": FloatFormat(4, 3, 8, "nan is minus zero"),
    "f8E4M3B11FNUZ": FloatFormat(4, 3, 11, "nan is minus zero"),
    "f8E5M2": FloatFormat(5, 2, 15),
    "f8E5M2FNUZ": FloatFormat(5, 2, 16, "nan is minus zero"),
    "f8E8M0FNU": FloatFormat(8, 0, 127, "nan is all ones", signed=False),
    "bf16": FloatFormat(8, 7, 127),
    "f16": FloatFormat(5, 10, 15, struct_code="e"),
    "tf32": FloatFormat(8, 10, 127),
    "f32": FloatFormat(8, 23, 127, struct_code="f"),
    "f64": FloatFormat(11, 52, 1023, struct_code="d"),
    "f80": FloatFormat(15, 63, 16383, stores_leading_bit=True),
    "f128": FloatFormat(15, 112, 16383),
}
