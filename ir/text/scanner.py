"""The lexical layer. There are no token objects: each method matches straight on the text."""

from __future__ import annotations

import re
import string
from collections.abc import Callable, Collection
from typing import TypeVar

from ir.errors import IRError
from ir.location import FileLocation
from ir.support.deep import deep

T = TypeVar("T")

#: How deep types, attributes, locations and affine expressions may nest.
MAX_NESTING = 500
#: Up to this depth, parsing calls straight down, with no care for the size of the stack.
_SHALLOW = 8
#: The most digits in a decimal integer; converting one takes quadratic time.
MAX_DIGITS = 3000

SPACE = r"[ \t\r\n]*+(?://[^\r\n]*+[ \t\r\n]*+)*"
BARE_ID = r"[a-zA-Z_][a-zA-Z0-9_$.]*+"
SUFFIX_ID = r"(?:[0-9]++|[a-zA-Z_$.\-][a-zA-Z0-9_$.\-]*+)"
STRING_BODY = r'[^"\\\n\v\f]*+(?:\\.[^"\\\n\v\f]*+)*'

Matcher = Callable[[str, int], re.Match[str] | None]


def token(pattern: str) -> Matcher:
    """A matcher that also takes the space and comments that follow."""
    return re.compile(pattern + SPACE).match


_space = token("")
bare_id = token(f"({BARE_ID})")
_string = token(f'"({STRING_BODY})"')
_integer = token(r"(-?)\s*+(0x[0-9a-fA-F]++|[0-9]++(?!\.))")
_escape = re.compile(rb"\\([0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPES = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
_bracket = re.compile(rf'->|[<>()\[\]{{}}]|"{STRING_BODY}"|"').search
_CLOSERS = {"<": ">", "(": ")", "[": "]", "{": "}"}
_WORD_CHARACTERS = frozenset(string.ascii_letters + string.digits + "_$.")
#: For the last character of a token, those which would make it part of a longer one.
_CONTINUATIONS = dict.fromkeys(_WORD_CHARACTERS - {"."}, _WORD_CHARACTERS) | {"-": frozenset(">")}


class Scanner:
    """A position in a text. Between calls, `position` is at the start of a token or at the end.

    `at` looks, `accept` takes a token if it is there, and `expect` requires it. Likewise
    `optional_x` gives None where `x` raises.
    """

    def __init__(self, text: str, file: str = "<string>", first_line: int = 1) -> None:
        self.text = text
        self.file = file
        self.position = 0
        self.depth = 0
        self.deepest = 0
        self._counted_to = 0
        self._line = first_line
        self._line_start = 0
        self.skip_to(0)

    def skip_to(self, position: int) -> None:
        """Move to the first token at or after `position`."""
        self.position = _space(self.text, position).end()  # type: ignore[union-attr]

    def scan(self, matcher: Matcher) -> re.Match[str] | None:
        """Take what a `token` matcher matches here, if anything."""
        found = matcher(self.text, self.position)
        if found:
            self.position = found.end()
        return found

    @property
    def at_end(self) -> bool:
        return self.position >= len(self.text)

    def at(self, token: str) -> bool:
        """Whether this keyword or punctuation comes next. `%`, `@`, `^` and `"` work too."""
        if not self.text.startswith(token, self.position):
            return False
        end = self.position + len(token)
        return self.text[end : end + 1] not in _CONTINUATIONS.get(token[-1], ())

    def accept(self, token: str) -> bool:
        text, position = self.text, self.position
        if not text.startswith(token, position):
            return False
        end = position + len(token)
        if text[end : end + 1] in _CONTINUATIONS.get(token[-1], ()):
            return False
        self.position = _space(text, end).end()  # type: ignore[union-attr]
        return True

    def expect(self, *tokens: str) -> None:
        """Take each of the tokens in turn."""
        for token in tokens:
            if not self.accept(token):
                raise self.expected(f"'{token}'")

    def optional_keyword(self, *choices: str) -> str | None:
        """A bare identifier; if `choices` are given, only one of them."""
        found = bare_id(self.text, self.position)
        if not found or (choices and found[1] not in choices):
            return None
        self.position = found.end()
        return found[1]

    def keyword(self, *choices: str) -> str:
        word = self.optional_keyword(*choices)
        if word is None:
            raise self.expected(" or ".join(f"'{c}'" for c in choices) or "valid keyword")
        return word

    def optional_integer(self) -> int | None:
        """A decimal or hexadecimal integer, perhaps negative."""
        start = self.position
        found = self.scan(_integer)
        if not found:
            return None
        magnitude = self.digits(found[2], start)
        return -magnitude if found[1] else magnitude

    def integer(self) -> int:
        """An integer that fits in 64 bits."""
        start = self.position
        value = self.optional_integer()
        if value is None:
            raise self.expected("integer value")
        if not -(1 << 63) <= value < 1 << 63:
            raise self.error("integer value too large", start)
        return value

    def digits(self, spelling: str, position: int) -> int:
        """The value of an unsigned integer literal."""
        if spelling.startswith("0x"):
            return int(spelling, 16)
        if len(spelling) > MAX_DIGITS:
            raise self.error(f"decimal integers are limited to {MAX_DIGITS} digits", position)
        return int(spelling)

    def string(self) -> str:
        start = self.position
        found = self.scan(_string)
        if not found:
            if self.at('"'):
                raise self.error("expected '\"' in string literal")
            raise self.expected("string")
        if "\\" not in found[1]:
            return found[1]

        def unescape(escape: re.Match[bytes]) -> bytes:
            if len(escape[1]) == 2:
                return bytes([int(escape[1], 16)])
            if escape[1] not in _ESCAPES:
                raise self.error("unknown escape in string literal", start)
            return _ESCAPES[escape[1]]

        raw = _escape.sub(unescape, found[1].encode("utf-8", "surrogateescape"))
        return raw.decode("utf-8", "surrogateescape")

    def name(self) -> str:
        """A bare identifier or a string."""
        return self.string() if self.at('"') else self.keyword()

    def choice(self, cases: Collection[str]) -> str:
        """One of `cases`, bare or quoted."""
        start = self.position
        word = self.string() if self.at('"') else self.optional_keyword()
        if word is None or word not in cases:
            raise self.error(f"expected one of: {', '.join(cases)}", start)
        return word

    def symbol(self) -> str:
        """`@name` or `@"any name"`."""
        if not self.at("@"):
            raise self.expected("valid '@'-identifier for symbol name")
        self.position += 1
        if not self.at('"') and not bare_id(self.text, self.position):
            raise self.error("@ identifier expected to start with letter or '_'")
        return self.name()

    def separated(self, item: Callable[[], T]) -> list[T]:
        """One or more items with commas between."""
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def delimited(self, opener: str, item: Callable[[], T], closer: str) -> list[T]:
        """Any number of items with commas between, in brackets."""
        self.expect(opener)
        if self.accept(closer):
            return []
        items = self.separated(item)
        if not self.accept(closer):
            raise self.expected(f"',' or '{closer}'")
        return items

    def balanced(self) -> str:
        """The text from the `<` here to its `>`, both included."""
        start = position = self.position
        closers: list[str] = []
        while found := _bracket(self.text, position):
            piece, position = found[0], found.end()
            if piece in _CLOSERS:
                closers.append(_CLOSERS[piece])
            elif len(piece) == 1 and piece != closers.pop():
                raise self.error(f"unbalanced '{piece}' in pretty dialect name", found.start())
            if not closers:
                self.skip_to(position)
                return self.text[start:position]
        raise self.error("unbalanced '<' character in pretty dialect name", start)

    def nested(self, parse: Callable[..., T], *arguments: object) -> T:
        """Call `parse` one level deeper. An error without a location gets the current one."""
        start = self.position
        self.depth += 1
        try:
            self.reach(self.depth)
            return parse(*arguments) if self.depth < _SHALLOW else deep(parse)(*arguments)
        except IRError as error:
            if not error.location.line:
                error.location = self.location_at(start)
            raise
        finally:
            self.depth -= 1

    def reach(self, depth: int) -> None:
        """Note that something is nested `depth` deep."""
        if depth > self.deepest:
            if depth > MAX_NESTING:
                raise self.error(f"types and attributes may nest at most {MAX_NESTING} deep")
            self.deepest = depth

    def location_at(self, position: int) -> FileLocation:
        """Lines are counted from the last position asked about, which is seldom far."""
        text, previous = self.text, self._counted_to
        if position >= previous:
            lines = text.count("\n", previous, position)
        else:
            lines = -text.count("\n", position, previous)
        if lines:
            self._line += lines
            self._line_start = text.rfind("\n", 0, position) + 1
        self._counted_to = position
        return FileLocation(self.file, self._line, position - self._line_start + 1)

    def error(self, message: str, position: int | None = None) -> IRError:
        """An error to raise, placed at `position` or else at the next token."""
        return IRError(message, self.location_at(self.position if position is None else position))

    def expected(self, what: str) -> IRError:
        """An error to raise for something missing, placed just after the last token."""
        end = self.position
        while end:
            start = self.text.rfind("\n", 0, end) + 1
            code = self.text[start:end]
            if end != self.position:
                code = code.partition("//")[0]
            if code.strip():
                return self.error(f"expected {what}", start + len(code.rstrip()))
            end = max(start - 1, 0)
        return self.error(f"expected {what}")
