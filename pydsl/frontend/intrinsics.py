"""Calls of intrinsics: the user's own Python, run while compiling, to emit any ops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ir import builder, equivalent, traits
from ir import types as mlir
from ir.attributes import StringAttr
from ir.core import Op, Value
from ir.errors import IRError
from ir.symbols import symbol_name
from ir.verifier import verify, verify_fields
from pydsl.errors import CompileError
from pydsl.frontend import facts, models
from pydsl.frontend.binding import bind_signature, convert_arguments
from pydsl.frontend.context import current, declared_symbols, location
from pydsl.frontend.lattice import collapse
from pydsl.frontend.mlir_types import element_type
from pydsl.frontend.numbers import materialize
from pydsl.frontend.outside import watch_call
from pydsl.frontend.unions.narrowing import check_exact
from pydsl.frontend.values import (
    ArrayValue,
    Number,
    Opaque,
    Symbolic,
    describe,
    is_number,
    parts,
    scalar_type,
)
from pydsl.language.annotations import CONST, declared_types, signature_of
from pydsl.language.types import ANY, DTYPES, ArrayType, Scalar
from pydsl.language.vectors import Vector, VectorType


def call_intrinsic(emit: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    signature, declared = signature_of(emit), declared_types(emit)
    values = convert_arguments(emit, bind_signature(signature, emit.__name__, args, kwargs))
    bound = signature.bind_partial()
    watch_call(emit, values.values())
    for name, value in values.items():
        bound.arguments[name] = value if declared.get(name) is CONST else _unwrap(value)
    with builder.located(location()) as point:
        outer, point.created = point.created, []
        try:
            result = emit(*bound.args, **bound.kwargs)
            _verify(point.created)
            _move_to_module(point.created)
        except IRError as error:
            raise CompileError(f"intrinsic `{emit.__name__}`: {error.message}") from None
        finally:
            if outer is not None:
                outer += point.created
    return _wrap(result, declared.get("return"), list(parts(tuple(values.values()))))


def _verify(ops: list[Op]) -> None:
    for op in ops:
        if op.parent is not None:
            verify_fields(op)
            op.verify()
            op.verify_regions()


def _move_to_module(ops: list[Op]) -> None:
    """Keep the functions and globals among the ops for the module, one of each name."""
    for op in ops:
        if op.parent is None or not op.has(traits.SYMBOL) or (name := symbol_name(op)) is None:
            continue
        if op.dialect != "llvm":
            op.set_property("sym_visibility", StringAttr("private"))
        verify(op.detach())
        if not equivalent(declared_symbols.get().setdefault(name, op), op):
            raise op.error(f"is not the same as an earlier @{name}")


def _unwrap(value: Any) -> Any:
    if is_number(value):
        check_exact(value)
        return materialize(collapse(value)).value
    if isinstance(value, ArrayValue) and value.is_tensor:
        from pydsl.frontend.tensors import to_tensor

        return to_tensor(value.value)
    if isinstance(value, ArrayValue | Opaque):
        return value.value
    if type(value) in (tuple, list):
        return type(value)(map(_unwrap, value))
    if isinstance(value, Symbolic):
        raise CompileError(
            f"an intrinsic cannot take a {describe(value)}", help="pass numbers, arrays or tuples"
        )
    return value


def _wrap(result: Any, declared: Any, arguments: list[Any]) -> Any:
    if isinstance(result, Op):
        result = result.results[0] if len(result.results) == 1 else result.results or None
    if isinstance(result, tuple | list):
        return tuple(_wrap(item, None, arguments) for item in result)
    if not isinstance(result, Value):
        return result
    if result.type is mlir.index:
        return facts.as_int(result)
    shaped = result.type if isinstance(result.type, mlir.ShapedType) else None
    scalar = _scalar_type(mlir.element_type(result.type), declared, arguments)
    if scalar is None:
        return Opaque(result)
    if shaped is None:
        return Number(result, scalar)
    if isinstance(shaped, mlir.VectorType):
        is_plain = shaped.rank == 1 and scalar.kind in "biuf" and scalar.dtype != np.float16
        detail = VectorType(scalar.dtype, shaped.shape[0] or 0) if is_plain else None
        return Opaque(result, Vector if is_plain else Value, detail)
    shape = tuple(ANY if extent is None else extent for extent in shaped.shape)
    if isinstance(shaped, mlir.TensorType):
        from pydsl.frontend.tensors import to_buffer

        type = ArrayType(scalar.dtype, shape, tensor=current().has_tensors)
        return models.unflatten(type, iter([to_buffer(result)]))
    # It may be a view of any argument.
    writable = all(array.writable is True for array in arguments if isinstance(array, ArrayValue))
    return models.unflatten(ArrayType(scalar.dtype, shape, "A", writable), iter([result]))


def _scalar_type(element: mlir.Type, declared: Any, arguments: list[Any]) -> Scalar | None:
    """MLIR's integers have no sign: go by the annotation, then by the arguments, then signed."""
    candidates = [declared] if isinstance(declared, Scalar) else []
    for argument in arguments:
        if (type := scalar_type(argument)) is not None:
            candidates.append(type)
        elif hasattr(holder := getattr(argument, "detail", argument), "dtype"):
            candidates.append(Scalar(holder.dtype))
    candidates += map(Scalar, DTYPES.values())
    return next((c for c in candidates if element_type(c.dtype) is element), None)
