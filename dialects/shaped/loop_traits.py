"""The dictionary of maps and loop kinds that opens a `linalg.generic` or a `vector.contract`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ir import kinds
from ir.attributes import ArrayAttr, Attribute, DictAttr, StringAttr
from ir.core import Op

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

_ITERATORS = "iterator_types"


def parse_traits(parser: Parser, iterator_kind: kinds.Kind) -> dict[str, Attribute]:
    """The text spells each iterator type as a string, while the op holds an enum."""
    traits = parser.attribute()
    if not isinstance(traits, DictAttr):
        raise parser.error("expected a dictionary of indexing maps and iterator types")
    iterators = traits.get(_ITERATORS)
    if not isinstance(iterators, ArrayAttr):
        raise parser.error(f"expected an array named '{_ITERATORS}'")
    words = [item.value if isinstance(item, StringAttr) else item for item in iterators.items]
    return traits.as_dict() | {_ITERATORS: kinds.array_of(iterator_kind).wrap(words)}


def print_traits(printer: Printer, op: Op) -> None:
    declared = op.definition.props
    traits = {key: value for key, value in op.properties.items() if key in declared}
    traits[_ITERATORS] = kinds.array_of(kinds.STRING).wrap(declared[_ITERATORS].get(op))
    printer.write(" ", printer.dictionary(traits))
