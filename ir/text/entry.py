"""From text to a verified module, and back."""

from __future__ import annotations

from ir.builtin import Module
from ir.core import Op
from ir.errors import IRError
from ir.support.collector import collector_paused
from ir.support.deep import TooDeepError
from ir.text.parser import Parser
from ir.text.printer import Printer
from ir.verifier import verify

#: The longest text that is read, in bytes.
MAX_INPUT_SIZE = 1 << 27
_BYTECODE_MAGIC = b"ML\xefR"


@collector_paused()
def read(source: str | bytes, allow_unregistered: bool, file: str, first_line: int = 1) -> Module:
    text = decode(source, file)
    try:
        module = Parser(text, file, first_line, allow_unregistered).module()
        verify(module)
    except IRError as error:
        error.sources[file] = "\n" * (first_line - 1) + text
        raise
    return module


def decode(source: str | bytes, file: str) -> str:
    """The text of a file, without a byte order mark. Bytes that are not UTF-8 survive."""
    try:
        raw = source.encode("utf-8", "surrogateescape") if isinstance(source, str) else source
    except UnicodeEncodeError:
        raise IRError(f"{file} is not valid Unicode") from None
    if len(raw) > MAX_INPUT_SIZE:
        raise IRError(f"{file} is larger than the limit of {MAX_INPUT_SIZE >> 20} MiB")
    if raw.startswith((_BYTECODE_MAGIC, _BYTECODE_MAGIC.decode("latin-1").encode())):
        raise IRError(
            f"{file} is MLIR bytecode, which is not supported; `mlir-opt` turns it into text"
        )
    encoding = "utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    text = raw.decode(encoding, "replace" if encoding == "utf-16" else "surrogateescape")
    return text if "\n" in text else text.replace("\r", "\n")


@collector_paused()
def write(op: Op, generic: bool, locations: bool, aliases: bool = True) -> str:
    try:
        return Printer(generic, locations, aliases and op.parent is None).text_of(op)
    except TooDeepError as error:
        raise IRError(str(error), op.location) from None
    except Exception:
        # Custom printers assume a valid op, so print an invalid one in generic form.
        if generic or _is_valid(op):
            raise
        return write(op, True, locations, aliases)


def _is_valid(op: Op) -> bool:
    try:
        verify(op)
    except IRError:
        return False
    return True
