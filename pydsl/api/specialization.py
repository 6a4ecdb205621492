"""What `kernel.specialize(...)` gives."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from pydsl.dispatch.dispatcher import Dispatcher, HiddenFrames
from pydsl.dispatch.reads import generalized
from pydsl.dispatch.versions import Version
from pydsl.language.captures import Varying
from pydsl.language.strings import loosened
from pydsl.language.types import ArrayType, Bundle, Type
from pydsl.runtime.locking import needs_stack
from pydsl.runtime.steps import Overlap

if TYPE_CHECKING:
    from ir.builtin import Module


class Specialization:
    """One compiled version of a kernel, and all that the compiler made on the way to it.

    What it shows is the code for arguments that do not overlap.
    """

    def __init__(self, kernel: Dispatcher, types: tuple[Type, ...]) -> None:
        self._kernel = kernel
        self._types = types
        request = kernel._request(types)

        def load(version: Version, values: list[Any]) -> Varying:
            version.address(Overlap.NONE, request)
            return version.choice

        self._source = request.translate(kernel._with_version(request, load))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        found = self._kernel._bind(args, kwargs).types
        strings = self._source.program.strings
        if _erased(loosened(found, strings)) != _erased(loosened(self._types, strings)):
            raise TypeError(f"{self!r} cannot take ({', '.join(map(str, found))})")
        return self._kernel(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<specialization {self._kernel.__qualname__}({', '.join(map(str, self._types))})>"

    @functools.cached_property
    def module(self) -> Module:
        """The module whose text `kernel.mlir()` gives."""
        return self._source.tidied()

    @functools.cached_property
    @needs_stack
    def stages(self) -> Mapping[str, str]:
        """The text after each stage, in order: `ast`, `frontend`, and then the pipeline's."""
        tree = self._source.program.sources[0].syntax_tree()
        return MappingProxyType({"ast": tree, **self._source.stages()})

    @functools.cached_property
    def ctypes(self) -> Any:
        """It as a C function, which `scipy.LowLevelCallable`, Numba and C itself can call.

        An array is a pointer, whose extents are numbers or the names of int parameters, and None
        is a `void *` that is ignored. An exception goes to `sys.unraisablehook`, and the result is
        then NaN or 0. Unlike a kernel, it does not see what is rebound after it is made.
        """
        from pydsl.dispatch.callbacks import c_function

        with HiddenFrames():
            return c_function(self._kernel, self._types)

    def llvm_ir(self) -> str:
        """The LLVM IR, after LLVM has optimised it."""
        return self._source.lower().optimized()

    def assembly(self) -> str:
        """The assembly, for this processor."""
        return self._source.lower().assembly()

    @needs_stack
    def explain(self) -> str:
        """The source, with each line's types, optimisations, checks and allocations."""
        from pydsl.explorer.text import explain

        return explain(self._source)

    @needs_stack
    def html(self) -> str:
        """One self-contained web page, with the source beside the IR at every stage."""
        from pydsl.explorer.page import page

        return page(self._source)

    def _repr_html_(self) -> str:
        from pydsl.explorer.page import framed

        return framed(self.html(), self._kernel.__qualname__)


def _erased(types: tuple[Type, ...]) -> Type:
    """The types without what may vary between calls, such as an array's strides."""
    return Bundle(generalized(types)).map(
        lambda t: (
            ArrayType(t.elements().dtype, (None,) * t.elements().rank)
            if isinstance(t, ArrayType)
            else t
        )
    )
