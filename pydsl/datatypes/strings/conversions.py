"""Between strings and numbers, and between text and bytes. CPython takes what is unusual."""

from __future__ import annotations

import operator
import sys
from typing import Any

import numpy as np

from pydsl.datatypes.strings.characters import ASCII, in_ascii_class, isascii
from pydsl.datatypes.strings.sequence import concatenated, from_code
from pydsl.datatypes.strings.splitting import padded
from pydsl.datatypes.strings.views import between, blank, code, in_python, set_code, string, view
from pydsl.frontend.registry import large_routine, primitive

_MAX_QUOTED = 18
"""CPython cuts the `repr` of a longer string short, in the message of its error."""
DIGITS = {"b": "01", "o": "01234567", "d": "0123456789", "x": "0123456789abcdef"}
DIGITS["X"] = DIGITS["x"].upper()
_BYTES = bytes(range(256))
_MAX_BASE = 36
_EXACT_POWERS = 22
"""Up to here a power of ten is a float, so one operation with it rounds rightly."""


def to_code(text: Any) -> Any:
    if len(text) != 1:
        raise TypeError(f"ord() expected a character, but string of length {len(text)} found")
    return code(text, 0)


def to_character(number: Any) -> Any:
    point = operator.index(number)
    if not 0 <= point <= sys.maxunicode:
        raise ValueError("chr() arg not in range(0x110000)")
    return view(from_code(point), 0, 1)


@large_routine
def digits(number: Any, alphabet: str, prefix: str = "") -> Any:
    base = len(alphabet)
    size = np.uint64(np.int64(number) if type(number) is int else number)
    size = np.uint64(0) - size if number < 0 else size
    at = room = (21 if base >= 10 else 65) + len(prefix)
    made = blank(str, room)
    while size or at == room:
        digit, size, at = int(size % np.uint64(base)), size // np.uint64(base), at - 1
        set_code(made, at, ord("0") + digit if base <= 10 else code(string(alphabet), digit))
    for character in reversed("-" + prefix):
        at -= 1
        set_code(made, at, ord(character))
    return between(made, at + int(number >= 0), room)


def with_prefix(prefix: str, alphabet: str, given: Any) -> Any:
    """`bin`, `oct` and `hex`."""
    return digits(
        given if isinstance(given, np.integer) else operator.index(given), alphabet, prefix
    )


def _trimmed(text: Any) -> Any:
    """What lies between ASCII white space, without a sign, and whether that was a minus."""
    low, high = 0, len(text)
    while low < high and in_ascii_class(bytes, "isspace", code(text, low)):
        low += 1
    while low < high and in_ascii_class(bytes, "isspace", code(text, high - 1)):
        high -= 1
    first = code(text, low) if low < high else 0
    return between(text, low + (first in (ord("-"), ord("+"))), high), first == ord("-")


def _digit(number: Any) -> Any:
    """The value of a digit, or one that is too large for any base."""
    if in_ascii_class(str, "isdigit", number):
        return number - ord("0")
    return (number | 32) - ord("a") + 10 if in_ascii_class(str, "isalpha", number) else _MAX_BASE


@large_routine
def _plain_int(text: Any, base: int) -> tuple[int, bool, bool]:
    """The number, whether the text was that simple, and if not, whether it is surely no number."""
    body, is_negative = _trimmed(text)
    if not (body and 2 <= base <= _MAX_BASE):
        return 0, False, not body and base == 10
    total = 0
    for k in range(len(body)):
        digit = _digit(code(body, k))
        if digit >= base or total >> 57:
            is_plain = in_ascii_class(str, "isalpha", code(body, k)) or code(body, k) == ord(".")
            return 0, False, is_plain and base == 10
        total = total * base + digit
    return -total if is_negative else total, True, False


def to_int(text: Any, /, base: Any = 10) -> Any:
    number, is_known, is_wrong = _plain_int(text, operator.index(base))
    if is_wrong and len(text) <= _MAX_QUOTED:
        raise ValueError(f"invalid literal for int() with base 10: {text!r}")
    return number if is_known else in_python(int, int, text, base)


@large_routine
def _plain_float(text: Any) -> tuple[float, bool, bool]:
    """Like `_plain_int`, for few enough digits that a float holds them exactly."""
    body, is_negative = _trimmed(text)
    whole, count, point, at = 0, 0, -1, 0
    while at < len(body) and not whole >> 53:
        if in_ascii_class(str, "isdigit", code(body, at)):
            whole, count = whole * 10 + code(body, at) - ord("0"), count + 1
        elif code(body, at) == ord(".") and point < 0:
            point = count
        else:
            break
        at += 1
    if not count:
        letter = code(body, at) | 32 if at < len(body) else ord("a")
        is_word = in_ascii_class(str, "isalpha", letter) and letter not in (ord("i"), ord("n"))
        return 0.0, False, is_word and (at == len(body) or code(body, at) > ord(" "))
    exponent, is_known = 0, at == len(body)
    if at + 1 < len(body) and code(body, at) | 32 == ord("e") and code(body, at + 1) > ord(" "):
        exponent, is_known, _ = _plain_int(between(body, at + 1, len(body)), 10)
    exponent -= count - point if point >= 0 else 0
    if not is_known or whole >> 53 or abs(exponent) > _EXACT_POWERS:
        return 0.0, False, False
    scale = 1.0
    for _ in range(abs(exponent)):
        scale *= 10.0
    number = whole * scale if exponent >= 0 else whole / scale
    return -number if is_negative else number, True, False


def to_float(text: Any, /) -> Any:
    number, is_known, is_wrong = _plain_float(text)
    if is_wrong:
        raise ValueError(f"could not convert string to float: {text!r}")
    return number if is_known else in_python(float, float, text)


@large_routine
def quoted(text: Any) -> Any:
    """`repr` of a `str`."""
    for k in range(len(text)):
        number = code(text, k)
        if not ord(" ") <= number < ASCII - 1 or number in (ord("'"), ord("\\")):
            return in_python(str, repr, text)
    return padded(text, 1, 1, ord("'"))


@primitive
def _keeps_ascii(encoding: Any, errors: Any) -> bool:
    names = ("utf8", "ascii", "latin1", "iso88591")
    is_usual = isinstance(encoding, str) and encoding.lower().replace("-", "") in names
    return is_usual and isinstance(errors, str)


@large_routine
def _recoded(text: Any, cls: Any) -> Any:
    made = blank(cls, len(text))
    for k in range(len(text)):
        set_code(made, k, code(text, k))
    return made


def encode(text: Any, /, encoding: Any = "utf-8", errors: Any = "strict") -> Any:
    if _keeps_ascii(encoding, errors) and isascii(text):
        return _recoded(text, bytes)
    return in_python(bytes, "encode", text, encoding, errors)


def decode(data: Any, /, encoding: Any = "utf-8", errors: Any = "strict") -> Any:
    if _keeps_ascii(encoding, errors) and isascii(data):
        return _recoded(data, str)
    return in_python(str, "decode", data, encoding, errors)


def as_byte(given: Any, complaint: str = "byte must be in range(0, 256)") -> Any:
    number = operator.index(given)
    if not 0 <= number < 256:
        raise ValueError(complaint)
    return number


def to_bytes(source: Any) -> Any:
    """`bytes` of a count, or of some ints."""
    if isinstance(source, (int, np.integer)):
        if source < 0:
            raise ValueError("negative count")
        return b"\0" * source
    made, each = blank(bytes, 0, 16), string(_BYTES)
    for number in source:
        made = concatenated(made, view(each, as_byte(number, "bytes must be in range(0, 256)"), 1))
    return made


def _is_big_endian(order: Any) -> Any:
    if order not in ("big", "little"):
        raise ValueError("byteorder must be either 'little' or 'big'")
    return order == "big"


def int_to_bytes(
    number: Any, length: Any = 1, byteorder: Any = "big", *, signed: Any = False
) -> Any:
    size, is_big = operator.index(length), _is_big_endian(byteorder)
    if size < 0:
        raise ValueError("length argument must be non-negative")
    if number < 0 and not signed:
        raise OverflowError("can't convert negative int to unsigned")
    rest = ~number if number < 0 else int(number)
    if size < 8 and rest.bit_length() + bool(signed and rest) > 8 * size:
        raise OverflowError("int too big to convert")
    made = blank(bytes, size)
    for k in range(size):
        set_code(made, size - 1 - k if is_big else k, number >> 8 * min(k, 8) & 255)
    return made


def int_from_bytes(bytes: Any, byteorder: Any = "big", *, signed: Any = False) -> Any:
    data = _as_bytes(bytes)
    data = data if _is_big_endian(byteorder) else data[::-1]
    number = -1 if signed and data and data[0] > 127 else 0
    for byte in data:
        number = number * 256 + byte
    return number


def _as_bytes(source: Any) -> Any:
    if isinstance(source, (int, np.integer, str)):
        raise TypeError("cannot convert this object to bytes")
    return bytes(source)


def maketrans(old: Any, new: Any = None, dropped: Any = "", /) -> Any:
    if new is None:
        return {ord(key) if isinstance(key, str) else key: value for key, value in old.items()}
    if len(old) != len(new):
        raise ValueError("the first two maketrans arguments must have equal length")
    table: dict[int, Any] = {ord(a): ord(b) for a, b in zip(old, new, strict=False)}
    for character in dropped:
        table[ord(character)] = None
    return table


def translate(text: Any, table: Any, /) -> Any:
    made = blank(str, 0, len(text))
    for character in text:
        found = table.get(ord(character), ord(character))
        if found is not None:
            made += found if isinstance(found, str) else chr(found)
    return made


def to_array(data: Any) -> Any:
    made = np.empty(len(data), np.uint8)
    for k in range(len(data)):
        made[k] = code(data, k)
    return made
