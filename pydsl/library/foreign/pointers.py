"""The addresses of arrays, and calls of C functions that may use any of them.

An address is a plain int, so that all arithmetic works on it. The function being built lists the
buffers whose addresses it has taken, and each C call has those as operands. So they stay alive, and
every pass sees that the call may read and write them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from dialects import func, memref
from dialects.analysis.accesses import origin
from dialects.py.attributes import NEEDS_GIL, OPAQUE
from ir import traits
from ir.core import Value
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call, current, is_visible
from pydsl.frontend.facts import Bounded
from pydsl.frontend.mlir_types import element_type
from pydsl.frontend.numbers import DType, cast, literal
from pydsl.frontend.registry import attribute
from pydsl.frontend.values import ArrayValue, Number, Record
from pydsl.language.types import BOOL, INT, NotPassed, Scalar
from pydsl.library.arrays import storage
from pydsl.library.arrays.attributes import PYTHON_CLASSES
from pydsl.library.foreign.calls import call_foreign

ArrayInterface: type = type(np.empty(0).ctypes)
"""The class of `a.ctypes`."""
BYTE = np.dtype(np.uint8)


@attribute(ArrayValue, "ctypes")
def _ctypes(array: ArrayValue) -> Record:
    storage.require_layout(array, "address")
    return Record(ArrayInterface, {"_arr": array, "_data": NotPassed})


@attribute(ArrayInterface, "data")
def _data(interface: Any) -> Any:
    return Number(address_of(interface.fields["_arr"]), INT)


def address_of(array: ArrayValue) -> Value:
    """The address of the first element, as an i64."""
    storage.require_layout(array, "address")
    start = Bounded(memref.ExtractAlignedPointerAsIndex(array.value).result)
    offset = Bounded(memref.metadata(array.value).offset) * array.dtype.itemsize
    address: Value = facts.recast((start + offset).value)
    current().exposed[address] = origin(array.value)
    return address


def c_string(text: bytes) -> Value:
    """The address of a copy of some bytes, with a zero after them."""
    copy = storage.allocate([len(text) + 1], BYTE)
    for position, byte in enumerate(text + b"\0"):
        storage.store(copy, [position], literal(byte, BYTE))
    return address_of(copy)


def python_number(value: Value, dtype: DType) -> Number:
    """A number of C as Python's own. An unsigned one that `int` has no room for raises."""
    number: Number = call(PYTHON_CLASSES[dtype.kind], Number(value, Scalar(dtype)))
    return number


def call_c(
    name: str,
    address: Value,
    arguments: Sequence[Number],
    result: DType | None,
    needs_gil: bool = False,
) -> Value | None:
    """Call a C function that may do anything."""
    # Some calling conventions leave it to the caller to widen what is narrower than an int.
    values = [
        cast(n.value, n.type.dtype, np.dtype(np.int32)) if n.type.dtype.itemsize < 4 else n.value
        for n in arguments
    ]
    carrier = BYTE if result == BOOL.dtype else result
    results = call_foreign(
        name,
        values,
        [] if carrier is None else [element_type(carrier)],
        address=address,
        reached=exposed_buffers(),
        marks=[OPAQUE, *[NEEDS_GIL] * needs_gil],
    )
    return None if carrier is None or result is None else cast(results[0], carrier, result)


def exposed_buffers() -> list[Value]:
    """The buffers to which C may have a pointer."""
    exposed = current().exposed
    for address, buffer in exposed.items():
        if not is_visible(buffer) and _outlives(address, buffer):
            raise CompileError(
                "an address is kept past the branch or the iteration that makes its array",
                storage.owner_of(address).location,
                help="keep the array in the variable, and take its address at the call",
            )
    return list(dict.fromkeys(filter(is_visible, exposed.values())))


def _outlives(address: Value, buffer: Value) -> bool:
    """Whether an address, or a number made from it, leaves the block that defines its buffer."""
    seen, pending = {address}, [address]
    while pending:
        for user in pending.pop().users:
            is_exit = user.has(traits.TERMINATOR)
            if is_exit and user.parent is buffer.block:
                return True
            maker = user.parent_op if is_exit else user
            if maker is not None and not isinstance(maker, func.Call):
                pending += set(maker.results) - seen
                seen.update(maker.results)
    return False
