"""Any ufunc with numeric loops, generalised ones too, through its own inner loop."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dialects.py.attributes import RETRIED, UFUNC
from ir.core import Value
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import current
from pydsl.frontend.mlir_types import element_type
from pydsl.frontend.numbers import DType, convert
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import caller
from pydsl.frontend.values import ArrayValue, Extent, Number
from pydsl.language.types import DTYPES, Scalar
from pydsl.library.arrays import control, storage, windows
from pydsl.library.arrays.arguments import (
    as_array,
    as_dtype,
    as_operand,
    converted,
    fresh,
    is_array,
    known,
)
from pydsl.library.arrays.assignment import deliver, output_array
from pydsl.library.arrays.broadcasting import broadcast_shapes, require_broadcast, require_equal
from pydsl.library.arrays.extents import Shape
from pydsl.library.arrays.operators import element_type_of
from pydsl.library.arrays.reshaping import ravel
from pydsl.library.arrays.views import broadcast_to
from pydsl.library.foreign.calls import address_in, call_foreign
from pydsl.runtime.foreign import unwrapped


class InnerLoop(NamedTuple):
    name: str
    address: Value
    data: Value
    dtypes: Sequence[DType]
    """Of the inputs, and then of the outputs."""
    marks: Sequence[str]

    def call(
        self,
        dimensions: Sequence[Extent],
        operands: Sequence[Any],
        unwritten: int = 0,
    ) -> list[Number]:
        """Gives the outputs that have no operand. The first `unwritten` are only read."""
        values, missing = [each.value for each in operands], self.dtypes[len(operands) :]
        results = call_foreign(
            self.name,
            [self.data, *map(facts.index_value, dimensions), *values],
            list(map(element_type, missing)),
            address=self.address,
            convention=UFUNC,
            unwritten=values[:unwritten],
            marks=self.marks,
        )
        return list(map(Number, results, map(Scalar, missing)))


def resolve(
    ufunc: np.ufunc, operands: Sequence[Any], outs: Sequence[Any], **options: Any
) -> Sequence[DType]:
    """The dtypes of the loop that the ufunc picks. Raises its `TypeError` if it has none."""
    types = list(map(element_type_of, operands))
    are_weak = "signature" in options or not all(type.python for type in types)
    given = [t.cls if are_weak and t.python and t.kind != "b" else t.dtype for t in types]
    wanted = [None if out is None else out.dtype for out in outs]
    return ufunc.resolve_dtypes((*given, *wanted), **options)


def split_arguments(
    name: str, counts: tuple[int, int], arguments: Sequence[Any], out: Any
) -> tuple[list[Any], list[ArrayValue | None]]:
    """The operands, and an array or None for each output, given how many there are of each."""
    nin, nout = counts
    if not nin <= len(arguments) <= nin + nout:
        takes = f"takes from {nin} to {nin + nout} positional arguments"
        fail(TypeError, f"{name}() {takes} but {len(arguments)} were given")
    if out is not None and len(arguments) > nin:
        fail(TypeError, "cannot specify 'out' as both a positional and keyword argument")
    outs = [*arguments[nin:], *[None] * nout][:nout]
    if out is not None:
        outs = list(out) if isinstance(out, tuple) else [out]
    if len(outs) != nout:
        problem = ValueError if isinstance(out, tuple) else TypeError
        fail(problem, "'out' must be a tuple with exactly one entry per ufunc output")
    operands = [as_operand(argument) for argument in arguments[:nin]]
    return operands, [None if each is None else output_array(each) for each in outs]


@caller(lambda callee: isinstance(callee, np.ufunc))
def call_ufunc(
    function: Any,
    /,
    *arguments: Any,
    out: Any = None,
    dtype: Any = None,
    casting: Any = "same_kind",
    **others: Any,
) -> Any:
    ufunc = unwrapped(function)
    for keyword in others:
        raise CompileError(
            f"`{ufunc.__name__}` does not support the keyword `{keyword}`",
            help="it takes `out`, `dtype` and `casting`",
        )
    operands, outs = split_arguments(ufunc.__name__, (ufunc.nin, ufunc.nout), arguments, out)
    _check_errstate(ufunc.__name__)
    options = {"casting": known(casting, "casting")}
    if dtype is not None:
        options["signature"] = (None,) * ufunc.nin + (as_dtype(dtype),) * ufunc.nout
    try:
        loop = _inner_loop(function, ufunc, resolve(ufunc, operands, outs, **options))
    except TypeError as error:
        fail(TypeError, str(error))
    operands = [
        converted(x, type) if is_array(x) else Number(convert(x, type), Scalar(type))
        for x, type in zip(operands, loop.dtypes, strict=False)
    ]
    results: Sequence[Any]
    if ufunc.signature is not None:
        results = _generalized(loop, ufunc.signature, operands, outs)
    elif any(map(is_array, (*operands, *outs))):
        results = _elementwise(loop, operands, outs)
    else:
        results = loop.call([1], operands)
    answers = tuple(map(deliver, results, outs))
    return answers[0] if len(answers) == 1 else answers


def _check_errstate(name: str) -> None:
    context = current()
    if context.options.checks:
        context.captures.note_errstate()
        if context.options.raises:
            raise CompileError(
                f"cannot tell whether NumPy would report a floating-point fault in `{name}`",
                help='put it under `with np.errstate(all="ignore")`, or pass `checks=False`',
            )


def _inner_loop(function: Any, ufunc: np.ufunc, dtypes: Sequence[DType]) -> InnerLoop:
    def dtypes_of(types: str) -> list[DType]:
        return [np.dtype(letter) for letter in types.replace("->", "")]

    found = [types for types in ufunc.types if dtypes_of(types) == list(dtypes)]
    if not found or not all(dtype in DTYPES.values() for dtype in dtypes):
        raise CompileError(
            f"`{ufunc.__name__}` would compute in {', '.join(map(str, dtypes))}, "
            "and has no loop for that which a kernel can call",
            help="convert the operands, or call it outside the kernel",
        )
    address, data = (address_in(function, f"ufunc.{part}.{found[0]}") for part in ("loop", "data"))
    marks = [RETRIED] if function is ufunc and ufunc.signature is None else []
    return InnerLoop(ufunc.__name__, address, data, [np.dtype(each.str) for each in dtypes], marks)


def _loop_shape(inputs: Sequence[Shape], outputs: Sequence[Shape]) -> Shape:
    shape = broadcast_shapes([*inputs, *outputs])
    for own in outputs:
        require_broadcast(shape, own, "an output cannot be broadcast: it needs shape {}, not {}")
    return shape


def _elementwise(
    loop: InnerLoop, operands: Sequence[Any], outs: Sequence[ArrayValue | None]
) -> list[ArrayValue]:
    """New arrays, so that no input overlaps an output."""
    given = [out.shape for out in outs if out is not None]
    shape = _loop_shape([x.shape for x in operands if is_array(x)], given)
    results = [storage.allocate(shape, dtype) for dtype in loop.dtypes[len(operands) :]]

    def is_whole(array: ArrayValue) -> bool:
        is_alike = array.ndim == len(shape) and all(map(facts.same_extent, array.shape, shape))
        return is_alike and windows.is_known_contiguous(array)

    inputs: list[Any] = [storage.scalar_or_array(x) if is_array(x) else x for x in operands]
    if all(map(is_whole, filter(is_array, inputs))):
        rows: list[Any] = [ravel(x) if is_array(x) else x for x in (*inputs, *results)]
    else:
        rows = [*(broadcast_to(x, _ints(shape)) if is_array(x) else x for x in inputs), *results]
    _each_row(loop, rows[-1].shape, [], rows, len(inputs))
    return results


def _ints(shape: Sequence[Extent]) -> tuple[Any, ...]:
    return tuple(map(facts.as_int, shape))


def _each_row(
    loop: InnerLoop, shape: Shape, core: Sequence[Extent], operands: Sequence[Any], unwritten: int
) -> None:
    """Run the inner loop along the last axis of `shape`, with which each array's own starts."""

    def step(indices: Sequence[Value]) -> tuple[()]:
        rows = operands
        for index in indices:
            rows = [windows.item_at(row, index) if is_array(row) else row for row in rows]
        loop.call([shape[-1], *core], rows, unwritten)
        return ()

    control.loop_nest(shape[:-1], (), step)


def _generalized(
    loop: InnerLoop, signature: str, operands: Sequence[Any], outs: Sequence[ArrayValue | None]
) -> list[ArrayValue]:
    """Such a loop may read its outputs, and one of Numba's may write to its inputs."""
    if "?" in signature:
        raise CompileError(f"`{loop.name}` has optional axes, which is not supported")
    cores = [re.findall(r"\w+", names) for names in re.findall(r"\((.*?)\)", signature)]
    sizes: dict[str, Extent] = {name: int(name) for c in cores for name in c if name.isdigit()}
    arrays = [*map(as_array, operands), *outs]
    leading: list[list[Shape]] = [[], []]
    for number, (array, core) in enumerate(zip(arrays, cores, strict=True)):
        if array is None:
            continue
        subject = f"{loop.name}: operand {number} of the signature {signature}"
        if (rank := array.ndim - len(core)) < 0:
            fail(ValueError, f"{subject} does not have enough dimensions")
        own = array.shape[rank:]
        wanted = [sizes.setdefault(name, extent) for name, extent in zip(core, own, strict=True)]
        require_equal(own, wanted, ValueError, f"{subject} has a mismatch in a core dimension")
        leading[number >= len(operands)].append(array.shape[:rank])
    if any(name not in sizes for core in cores for name in core):
        fail(ValueError, f"{loop.name}: an output has a core dimension of unspecified size")
    shape = _loop_shape(*leading)
    every = []
    for number, (array, core, dtype) in enumerate(zip(arrays, cores, loop.dtypes, strict=True)):
        whole = [*shape, *(sizes[name] for name in core)]
        if array is None:
            every.append(storage.allocate(whole, dtype))
        else:
            is_input = number < len(operands)
            every.append(broadcast_to(array, _ints(whole)) if is_input else fresh(array, dtype))
    rows = every if shape else [windows.insert_axes(array, [0]) for array in every]
    order = dict.fromkeys(name for core in cores for name in core)
    _each_row(loop, shape or (1,), [sizes[name] for name in order], rows, 0)
    return every[len(operands) :]
