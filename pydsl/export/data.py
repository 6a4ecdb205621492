"""Constant data as LLVM IR, laid out as the run-time library's records."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from pydsl.runtime.abi import ALIGNMENT
from pydsl.runtime.words import Struct

Word = int | str
"""A number, or the `@name` of a symbol for its address."""

_ESCAPES = [f"\\{byte:02X}" for byte in range(256)]


class Data:
    """The definitions that one LLVM module gains."""

    def __init__(self) -> None:
        self._definitions: dict[str, str] = {}
        self._names: dict[str, str] = {}

    def __str__(self) -> str:
        return "".join(f"\n{definition}" for definition in self._definitions.values())

    def fresh_name(self) -> str:
        return f"@.data{len(self._definitions)}"

    def add(self, name: str, definition: str) -> str:
        self._definitions[name] = definition
        return name

    def _constant(self, value: str, name: str | None = None) -> str:
        if name is None and value in self._names:
            return self._names[value]
        name = self._names[value] = name or self.fresh_name()
        return self.add(name, f"{name} = private constant {value}")

    def text(self, text: str) -> str:
        return self._constant(_bytes(text.encode(errors="backslashreplace") + b"\0"))

    def variable(self, content: bytes) -> str:
        name = self.fresh_name()
        return self.add(name, f"{name} = private global {_bytes(content)}, align {ALIGNMENT}")

    def words(self, words: Sequence[Word], name: str | None = None) -> str:
        types = ["i64" if isinstance(word, int) else "ptr" for word in words]
        values = [f"{type} {word}" for type, word in zip(types, words, strict=True)]
        return self._constant(f"{{{', '.join(types)}}} {{{', '.join(values)}}}", name)

    def records(
        self, cls: type[Struct], rows: Iterable[Mapping[str, Word]], name: str | None = None
    ) -> str:
        """An array of records. A field that a row leaves out is zero."""
        fields = list(cls.__annotations__)
        return self.words([row.get(field, 0) for row in rows for field in fields], name)


def _bytes(content: bytes) -> str:
    return f'[{len(content)} x i8] c"{"".join(map(_ESCAPES.__getitem__, content))}"'
