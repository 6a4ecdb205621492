"""The family `numba` of foreign functions: what a dispatcher compiles, and how that code raises.

It is imported only once a kernel has met an object of Numba's.
"""

from __future__ import annotations

import ctypes
import pickle
from collections.abc import Sequence
from typing import Any, NamedTuple

from numba.core import errors, serialize, types
from numba.core.runtime import _nrt_python

from pydsl.language.captures import Address
from pydsl.runtime.words import Words

_STOP_ITERATION = -3


class Call(NamedTuple):
    """The Numba types of a call's arguments. The last of them are given by `keywords`."""

    arguments: tuple[Any, ...]
    keywords: tuple[str, ...]

    def key(self, what: str) -> Any:
        """The key of a read. It is text, and so fit for the disk, if the types can be read back."""
        text = repr((what, *self))
        try:
            is_portable = "." not in text and _parse(text) == (what, *self)
        except (SyntaxError, NameError, TypeError):
            is_portable = False
        return f"numba.{text}" if is_portable else ("numba", (what, *self))

    def compiled(self, dispatcher: Any) -> Any:
        """The overload that a call from Python would take, or None if there is none."""
        count = len(self.arguments) - len(self.keywords)
        named = dict(zip(self.keywords, self.arguments[count:], strict=True))
        _, folded = dispatcher.fold_argument_types(self.arguments[:count], named)
        if dispatcher._can_compile:
            dispatcher._compilation_chain_init_hook()
            dispatcher.compile(tuple(folded))
            return dispatcher.overloads[tuple(folded)]
        known = dispatcher.nopython_signatures
        best = dispatcher.typingctx.resolve_overload(dispatcher.py_func, known, folded, {}, False)
        return best and dispatcher.overloads[best.args]


def _parse(text: str) -> Any:
    """Numba's own syntax for types is Python, over the names of `numba.types`."""
    return eval(text, {"__builtins__": {}, "bool": types.boolean}, vars(types))


def find(dispatcher: Any, member: Any) -> Any:
    """The address of the code for a call, or its signature."""
    what, *call = _parse(member) if isinstance(member, str) else member
    try:
        overload = Call(*call).compiled(dispatcher)
    except (errors.NumbaError, TypeError) as error:
        raise LookupError from error
    if overload is None or what == "signature":
        return overload and f"{overload.signature} {[*dispatcher._compiler.pysig.parameters]}"
    address = Address(overload.library.get_pointer_to_function(overload.fndesc.llvm_func_name))
    address.source = dispatcher.overloads, overload.signature.args, overload
    return address


def exception(status: int, record: Words) -> BaseException:
    """What a function has raised. `record` has a pickle, and what makes its run-time arguments."""
    if status == _STOP_ITERATION:
        return StopIteration()
    pickled = ctypes.string_at(record[0], ctypes.c_int32(record[1]).value)
    arguments: Sequence[Any] | None
    if ctypes.c_int32(record[4]).value > 0:
        values = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p)(record[3])(record[2])
        cls, arguments, _ = serialize.runtime_build_excinfo_struct(pickled, values)
        ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(_nrt_python.c_helpers["Free"])(record)
    else:
        cls, arguments, _ = pickle.loads(pickled)
    error: BaseException = cls(*arguments or ()) if cls else RuntimeError("No active exception")
    return error
